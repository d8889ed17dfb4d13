/* Which TILE_M rows and TILE_N columns a workgroup computes, in a grid from sw_set_grid_of_tiles.
 * In a matmul-id the columns are those that name one expert. */

struct tile {
    coordinates batch; /* with the expert's weights */
    uint first_m;
    uint columns; /* 0 if the workgroup has nothing to do */
};

/* Lists a tile's worth of the columns that name an expert, and counts such columns from the tile's
 * first on. The tile begins `skipped` of them after column `leader`. If no tile begins there, the
 * count is 0.
 *
 * Each thread searches a range of the ids, and a prefix sum over the threads places what it found.
 * The columns are few enough for two counts to share a word: in the low half all that name the
 * expert, and in the high half those of them before the leader. */
FUNCTION uint gather_columns(uint list, coordinates batch, uint expert, uint leader, uint skipped) {
    uint columns = size_along(SW_GEMM_N), share = (columns + THREADS - 1) / THREADS;
    uint first = thread_index() * share, end = min(first + share, columns), found = 0, before = 0,
         total = 0;
    ROLLED
    for (uint column = first; column < end; column++)
        if (expert_of(id_at(advance(batch, SW_GEMM_N, column))) == expert)
            found += 1 + (uint(column < leader) << 16);
    shared_memory[thread_index()] = found;
    barrier();
    for (uint thread = 0; thread * share < columns; thread++) {
        if (thread == thread_index()) before = total & 0xffff;
        total += shared_memory[thread];
    }
    skipped += total >> 16;
    total &= 0xffff;
    if (skipped % TILE_N != 0) return 0;
    ROLLED
    for (uint column = first; column < end; column++) {
        if (expert_of(id_at(advance(batch, SW_GEMM_N, column))) != expert) continue;
        if (before - skipped < TILE_N) shared_memory[list + before - skipped] = column;
        before++;
    }
    return total - min(total, skipped);
}

/* Lists the columns' numbers in shared memory from word `list` on, and uses its first THREADS words
 * meanwhile. Every thread gets the same count, so all leave or none. */
FUNCTION tile locate_tile(uint list) {
    grid_position position = locate_in_grid(workgroup_index());
    uint first_n = position.index[1] * TILE_N, expert = position.index[2], leader = 0;
    tile t;
    t.batch = advance(origin(), SW_BATCH, position.index[3]);
    t.first_m = position.index[0] * TILE_M;
    t.columns = 0;
    if (has(SW_AT_IDS) && parameters.grid_by_column != 0) {
        leader = position.index[2];
        expert = expert_of(id_at(advance(t.batch, SW_GEMM_N, leader)));
        if (expert >= parameters.experts.count) return t;
    }
    t.batch = with_expert(t.batch, expert);
    if (has(SW_AT_IDS)) {
        t.columns = gather_columns(list, t.batch, expert, leader, first_n);
    } else {
        t.columns = size_along(SW_GEMM_N) - first_n;
        for (uint i = thread_index(); i < TILE_N; i += THREADS)
            shared_memory[list + i] = first_n + i;
    }
    t.columns = min(t.columns, TILE_N);
    barrier();
    return t;
}

/* A tile that overhangs repeats its last column, and the last row. */
FUNCTION coordinates column_of_tile(tile t, uint list, uint i) {
    return advance(t.batch, SW_GEMM_N, shared_memory[list + min(i, t.columns - 1)]);
}

FUNCTION uint row_of_tile(tile t, uint i) {
    return advance(t.batch, SW_GEMM_M, min(t.first_m + i, size_along(SW_GEMM_M) - 1))
        .offset[SW_AT_W];
}
