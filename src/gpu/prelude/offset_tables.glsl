/* The offsets of each row and column of a tile, and of each k of a step of TILE_K. They are
 * decomposed once, into the tables that offset_tables.h places. */

FUNCTION void write_entry(uint entry, uint entries, coordinates c) {
    shared_memory[entry] = c.offset[SW_AT_X];
    UNROLLED
    for (uint a = 0; a < SW_BOUNDED_AXES; a++) {
        if (a < spec(SW_SPEC_INPUT_BOUNDS))
            shared_memory[entry + (2 + a) * entries] = c.offset[SW_AT_INPUT + a];
    }
}

FUNCTION coordinates read_entry(uint entry, uint entries) {
    coordinates c = zero_coordinates();
    c.offset[SW_AT_X] = shared_memory[entry];
    UNROLLED
    for (uint a = 0; a < SW_BOUNDED_AXES; a++) {
        if (a < spec(SW_SPEC_INPUT_BOUNDS))
            c.offset[SW_AT_INPUT + a] = shared_memory[entry + (2 + a) * entries];
    }
    return c;
}

FUNCTION void fill_k_table(uint first_k) {
    for (uint k = thread_index(); k < TILE_K; k += THREADS) {
        coordinates c = decompose(SW_GEMM_K, first_k + k);
        write_entry(K_TABLE + k, TILE_K, c);
        shared_memory[K_OFFSETS_IN_W + k] = c.offset[SW_AT_W];
    }
}

/* All three, for the first step. */
FUNCTION void fill_tables(tile t) {
    for (uint i = thread_index(); i < TILE_M; i += THREADS)
        shared_memory[M_TABLE + i] = row_of_tile(t, i);
    for (uint i = thread_index(); i < TILE_N; i += THREADS)
        write_entry(N_TABLE + i, TILE_N, column_of_tile(t, COLUMN_NUMBERS, i));
    fill_k_table(t.batch.offset[SW_AT_FIRST_K]);
    barrier();
}
