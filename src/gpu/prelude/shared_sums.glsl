/* A tile of TILE_M by TILE_N outputs whose sums the threads of a workgroup share out. Each thread
 * has an accumulator for every output. TILE_N is 1 with ids, since each column has an expert of its
 * own. It needs THREADS + 1 words of shared memory for each output. */

PRIVATE(uint, acc, (TILE_M * TILE_N))
/* A tile that overhangs repeats the last row or column, and does not store it. */
PRIVATE(uint, rows, TILE_M) /* addresses in w */
PRIVATE(coordinates, columns, TILE_N)

struct share {
    coordinates batch;
    uint first_m, first_n, id;
    bool ours;         /* its expert is this launch's */
    uint first_k, end; /* no K unless it is ours */
};

FUNCTION share locate_share() {
    grid_position position = locate_in_grid(workgroup_index());
    share s;
    s.first_n = position.index[0] * TILE_N;
    s.first_m = position.index[1] * TILE_M;
    s.batch = advance(origin(), SW_BATCH, position.index[2]);
    UNROLLED
    for (uint j = 0; j < TILE_N; j++)
        columns[j] = advance(s.batch, SW_GEMM_N, min(s.first_n + j, size_along(SW_GEMM_N) - 1));
    s.id = id_at(columns[0]);
    s.ours = expert_of(s.id) < parameters.experts.count;
    s.first_k = s.batch.offset[SW_AT_FIRST_K];
    s.end = s.ours ? end_of_k(s.batch) : 0;
    coordinates expert = with_expert(s.batch, expert_of(s.id));
    UNROLLED
    for (uint i = 0; i < TILE_M; i++) {
        uint m = min(s.first_m + i, size_along(SW_GEMM_M) - 1);
        rows[i] = advance(expert, SW_GEMM_M, m).offset[SW_AT_W];
    }
    UNROLLED
    for (uint i = 0; i < TILE_M * TILE_N; i++) acc[i] = 0;
    return s;
}

/* Each subgroup adds its own up. Then thread i adds the subgroups' sums of output i. The odd pitch
 * spreads the outputs over the banks. */
FUNCTION void add_up_and_finish(share s) {
    UNROLLED
    for (uint i = 0; i < TILE_M * TILE_N; i++) {
        uint part = subgroup_sum(acc[i]);
        if (leads_subgroup()) shared_memory[i * (THREADS + 1) + subgroup_index()] = part;
    }
    barrier();
    uint thread = thread_index(), m = s.first_m + thread / TILE_N, n = s.first_n + thread % TILE_N;
    if (!s.ours || thread >= TILE_M * TILE_N) return;
    if (m >= size_along(SW_GEMM_M) || n >= size_along(SW_GEMM_N)) return;
    uint sum = 0;
    for (uint other = 0; other < subgroup_count(); other++)
        sum = add_sums(sum, shared_memory[thread * (THREADS + 1) + other]);
    finish(advance(advance(s.batch, SW_GEMM_M, m), SW_GEMM_N, n), unless_id_is_bad(s.id, sum));
}
