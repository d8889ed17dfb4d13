/* The main loop of the halo kernels that read packed filters. Before this file, the kernel defines
 *
 *     begin_weights(address, wide)   which is given the address of its 32 rows' first step, and
 *     multiply(first_chunk, wide)    which takes the next step for each tap, on one stage.
 *
 * `wide` says that the weights may be read in chunks. A turn is one slab at one tap in depth. With
 * two stages, a turn's patch is loaded while the one before is multiplied, and one barrier serves
 * both: it shows each thread the others' loads, and comes after everyone's last use of the stage
 * that is loaded next. */

struct halo_tile {
    coordinates batch;
    uint first_m, first_position;
};

FUNCTION void main_loop(uint type, uint access, uint first, uint end, uint address) {
    begin_weights(address, access != BY_BYTES);
    ROLLED
    for (uint turn = first; turn < end + STAGES - 1; turn++) {
        wait_for_copies();
        barrier();
        uint slab = quotient(turn, extent_of(SW_GEMM_K, DEPTH_AXIS));
        if (turn < end)
            load_patch(type, access, turn % STAGES * STAGE_CHUNKS, slab * SLAB_CHANNELS,
                       turn - slab * extent_of(SW_GEMM_K, DEPTH_AXIS).value);
        if (STAGES == 1) {
            wait_for_copies();
            barrier();
        }
        if (turn >= first + STAGES - 1)
            multiply((turn + 1) % STAGES * STAGE_CHUNKS, access != BY_BYTES);
    }
}

#ifndef VULKAN
/* Runs a main loop that is compiled for one type of x and one way to load it, if those are x's. */
template <uint TYPE, uint ACCESS>
FUNCTION bool ran_loop(uint access, uint first, uint end, uint address) {
    if constexpr (TYPE == SW_GPU_F32 || TYPE == ELEMENT) {
        if (type_of(SW_AT_X) != TYPE || access != ACCESS) return false;
        mark_loop<TYPE % 256 + 256 * ACCESS>();
        main_loop(TYPE, ACCESS, first, end, address);
        return true;
    }
    return false;
}

template <uint TYPE> FUNCTION bool ran_loop_for(uint access, uint first, uint end, uint address) {
    return ran_loop<TYPE, BY_CHUNKS>(access, first, end, address) ||
           ran_loop<TYPE, BY_ELEMENTS>(access, first, end, address);
}
#endif

/* `row` is the first of the caller's 32 in the tile. Past M's end it repeats the last 32. Under
 * split-K the planner shares out the turns, in place of K. */
FUNCTION halo_tile sum_tile(uint row) {
    grid_position in_grid = locate_in_grid(workgroup_index());
    halo_tile t;
    t.batch = advance(origin(), SW_BATCH, in_grid.index[2]);
    t.first_m = in_grid.index[0] * TILE_M;
    t.first_position = in_grid.index[1] * TILE_N;
    list_loads(t.batch, t.first_position);
    list_shifts();
    uint first = min(t.batch.offset[SW_AT_FIRST_K], halo.turns),
         end = min(first + parameters.k_per_split, halo.turns);
    uint block = min(t.first_m + row, size_along(SW_GEMM_M) - 1) / SW_BLOCK_ROWS;
    uint address = t.batch.offset[SW_AT_W] +
                   (block * halo.turns + first) * halo.taps * SW_PARTS(ELEMENT) * SW_STEP_BYTES;
    uint type = type_of(SW_AT_X), access = is_wide(SW_AT_W) ? access_to(SW_AT_X) : BY_BYTES;
#ifdef VULKAN
    main_loop(type, access, first, end, address);
#else
    if (!ran_loop_for<SW_GPU_F32>(access, first, end, address) &&
        !ran_loop_for<SW_GPU_F16>(access, first, end, address) &&
        !ran_loop_for<SW_GPU_BF16>(access, first, end, address))
        main_loop(type, BY_BYTES, first, end, address);
#endif
    return t;
}

/* For a kernel whose threads share the tile as warps.glsl says. */
#ifdef WARPS_ALONG_M
FUNCTION void run() {
    clear_accumulators();
#ifdef TAKES_PASSES
    halo_tile t;
    ROLLED
    do t = sum_tile(warp_row());
    while (TAKES_PASSES && begins_another_pass());
#else
    halo_tile t = sum_tile(warp_row());
#endif
    eight_rows rows = locate_rows(t.batch, t.first_m + own_row());
    ROLLED
    for (uint j = 0; j < OWN_COLUMNS; j++) {
        eight sums = take_column();
        located p = locate_position(t.batch, t.first_position + own_column() + 8 * j);
        if (p.is_output) finish_column(rows, p.at, sums);
    }
}
#endif
