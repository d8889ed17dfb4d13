/* The main loop of the int8 kernels for many columns. Each step brings STEP_GROUPS groups of K into
 * shared memory for TILE_M rows and TILE_N columns. The weights are decoded on the way, so the
 * products see signed bytes whatever the type. Before this file, the kernel defines
 *
 *     multiply(type, w, x)    which adds one group's products, given its first chunks.
 *
 * A group's row or column is three chunks, each in a plane of its own: the first 16 codes, the
 * last 16, and the factors. kernels/prepare_columns.c lists x's factors. Those of w are the scales
 * of its two halves and then their minimums. The rows are in the order of row_of_line. */

PRIVATE(uint, row_addresses, 2) /* there are two threads for each row of the tile */
PRIVATE(uint, column_addresses, ((TILE_N * STEP_GROUPS + THREADS - 1) / THREADS))

/* A thread keeps to one group of the step, so that four neighbours read one run of a row. */
FUNCTION uint own_line(uint i) { return (i * THREADS + thread_index()) / STEP_GROUPS; }

FUNCTION void store_group(uint type, uint to, uint row, uint group) {
    chunk codes, factors;
    UNROLLED
    for (uint i = 0; i < SW_GROUP; i += 4) {
        four_codes c = decode(type, true, row, group, i);
        codes.word[i / 4 % 4] = c.codes;
        factors.word[i / 16] = floatBitsToUint(c.scale);
        factors.word[2 + i / 16] = floatBitsToUint(c.minimum * SUM_UNIT);
        if (i % 16 == 12) store_shared_chunk(to + i / 16 * TILE_M, codes);
    }
    store_shared_chunk(to + 2 * TILE_M, factors);
}

FUNCTION void store_group_slowly(uint type, uint to, uint row, uint group) {
    ROLLED
    for (uint i = 0; i < SW_GROUP; i += 4) {
        four_codes c = decode(type, false, row, group, i);
        shared_memory[4 * (to + i / 16 * TILE_M) + i / 4 % 4] = c.codes;
        shared_memory[4 * (to + 2 * TILE_M) + i / 16] = floatBitsToUint(c.scale);
        shared_memory[4 * (to + 2 * TILE_M) + 2 + i / 16] = floatBitsToUint(c.minimum * SUM_UNIT);
    }
}

FUNCTION void load_step(uint type, bool wide, uint group) {
    uint own = thread_index() % STEP_GROUPS,
         plane_bytes = size_along(SW_GEMM_K) / SW_GROUP * SW_CHUNK_BYTES;
    UNROLLED
    for (uint i = 0; i * THREADS < TILE_N * STEP_GROUPS; i++) {
        UNROLLED
        for (uint plane = 0; plane < SW_PLANES_OF_INT8; plane++) {
            if (TILE_N * STEP_GROUPS % THREADS == 0 || own_line(i) < TILE_N)
                copy_chunk(X_GROUPS + own * X_GROUP_CHUNKS + plane * TILE_N + own_line(i), SW_AT_X,
                           column_addresses[i] + plane * plane_bytes + group * SW_CHUNK_BYTES,
                           true);
        }
    }
    /* The largest tile has a multiprocessor to itself, so it loads both its rows at once. */
    uint at_once = OWN_COLUMNS == 8 && wide ? 2 : 1;
    ROLLED
    for (uint first = 0; first < 2; first += at_once) {
        UNROLLED
        for (uint i = 0; i < at_once; i++) {
            uint to = own * W_GROUP_CHUNKS + own_line(first + i),
                 row = first + i == 0 ? row_addresses[0] : row_addresses[1];
            if (wide) store_group(type, to, row, group);
            else store_group_slowly(type, to, row, group);
        }
    }
}

FUNCTION void main_loop(uint type, bool wide, uint first, uint end) {
    ROLLED
    for (; first < end; first += STEP_GROUPS) {
        uint group = first + thread_index() % STEP_GROUPS;
        if (group < end) load_step(type, wide, group);
        wait_for_copies();
        barrier();
        ROLLED
        for (uint i = 0; i < min(end - first, uint(STEP_GROUPS)); i++)
            multiply(type, i * W_GROUP_CHUNKS + warp_row(),
                     X_GROUPS + i * X_GROUP_CHUNKS + warp_column());
        barrier();
    }
}

FUNCTION void run() {
    tile t = locate_tile(COLUMN_NUMBERS);
    if (t.columns == 0) return;
    UNROLLED
    for (uint i = 0; i < 2; i++) row_addresses[i] = row_of_tile(t, row_of_line(own_line(i)));
    UNROLLED
    for (uint i = 0; i * THREADS < TILE_N * STEP_GROUPS; i++)
        column_addresses[i] = column_of_tile(t, COLUMN_NUMBERS, own_line(i)).offset[SW_AT_X];
    clear_accumulators();
    uint first = t.batch.offset[SW_AT_FIRST_K] / SW_GROUP, end = end_of_k(t.batch) / SW_GROUP;
    BY_TYPE_OF_W(false, main_loop(type, wide, first, end));

    UNROLLED
    for (uint i = 0; i < OWN_COLUMNS * 8; i++) acc[i] *= 1 / SUM_UNIT;
    eight_rows rows = locate_rows(t.batch, t.first_m + own_row());
    ROLLED
    for (uint n = own_column(); n < min(own_column() + 8 * OWN_COLUMNS, t.columns); n += 8)
        finish_column(rows, column_of_tile(t, COLUMN_NUMBERS, n), take_column());
}
