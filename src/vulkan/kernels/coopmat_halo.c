/* The halo convolution of gpu/halo.h on cooperative matrices. For each tap, a subgroup loads its
 * positions from the patch, where they are a constant pitch apart, and its weights straight from
 * the packed filters. */
#include "gpu/kernel_file.h"

#include "vulkan/prelude/matrices.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)

#define STEP_CHUNKS (SW_STEP_BYTES / SW_CHUNK_BYTES)

#if SW_SECTION == SW_HOST_CODE
#include "gpu/halo_filters.h"

static const char *check(sw_plan *plan, uint32_t *config) {
    const char *reason = sw_check_matrices(plan, config);
    return reason ? reason : sw_check_halo_tile(plan, config);
}

/* After the shifts, from the next whole chunk on, each subgroup has room for a step of weights. */
static const char *lay_out(const sw_contraction *c, sw_launch *launch,
                           const sw_gpu_limits *limits) {
    const char *reason = sw_lay_out_patch(c, launch, limits, sw_slot_chunks(launch->config),
                                          SW_MATRIX_SUBGROUPS * 4 * STEP_CHUNKS + 3);
    if (launch->shared_words < SW_SUM_WORDS) launch->shared_words = SW_SUM_WORDS;
    return reason;
}

extern const sw_gpu_code sw_coopmat_halo_code;

static const sw_gpu_kernel kernel = SW_HALO_KERNEL(&sw_coopmat_halo_code, check, lay_out);

#define METHOD(m, n)                                                                               \
    (const sw_gpu_method) {                                                                        \
        &kernel, { 0, m, n, SW_GPU_F16, 1, SW_BY_ROW }                                             \
    }
#define SOLVER(m, n)                                                                               \
    SW_GPU_SOLVER_TO_PROVE("coopmat-halo-" #m "x" #n, SW_CONVOLUTIONS, METHOD(m, n))

const sw_solver sw_coopmat_halo_solvers[] = {
    SOLVER(32, 128), SOLVER(64, 128), SOLVER(128, 64), {0}};

#else

#define ELEMENT SW_GPU_F16
#define STAGES 1
#define SLAB_CHUNKS 2
#define CHANNEL_DIMENSION SW_GEMM_K
#include "vulkan/prelude/matrices.glsl"

#include "gpu/prelude/halo_patch.glsl"

uint next_address;

void begin_weights(uint address, bool wide) { next_address = address; }

/* A matrix must be loaded from an aligned address. Other weights go through shared memory. */
uint stage_weights() {
    uint own = (table_of_shifts() + halo.taps + 3) / 4 + gl_SubgroupID * STEP_CHUNKS;
    subgroupBarrier();
    for (uint i = gl_SubgroupInvocationID; i < STEP_CHUNKS; i += THREADS / SW_MATRIX_SUBGROUPS)
        store_shared_chunk(own + i, load_packed(false, next_address, i * SW_CHUNK_BYTES));
    subgroupBarrier();
    return own;
}

void multiply(uint first_chunk, bool wide) {
    ROLLED
    for (uint tap = 0; tap < halo.taps; tap++, next_address += SW_STEP_BYTES) {
        uint slots =
            subgroup_column() * SLOT_CHUNKS + first_chunk + shared_memory[table_of_shifts() + tap];
        uint step_chunk = wide ? next_address / SW_CHUNK_BYTES : stage_weights();
        for (uint c = 0; c < SLAB_CHUNKS; c += MATRIX_K / 8) {
            if (wide) {
                UNROLLED
                for (uint j = 0; j < B_MATRICES; j++)
                    coopMatLoad(weights[j], w_chunks, step_chunk + j * MATRIX_N * SLAB_CHUNKS + c,
                                SLAB_CHUNKS, gl_CooperativeMatrixLayoutColumnMajor);
            } else {
                load_shared_weights(4 * (step_chunk + c), 4 * SLAB_CHUNKS);
            }
            multiply_columns(4 * (slots + c), 4 * SLOT_CHUNKS);
        }
    }
}

#include "gpu/prelude/halo_loop.glsl"

halo_tile own_tile;

void finish_column_of_tile(eight_rows rows, uint column, eight values) {
    located p = locate_position(own_tile.batch, own_tile.first_position + column);
    if (p.is_output) finish_column(rows, p.at, values);
}

void run() {
    clear_matrices();
    own_tile = sum_tile(subgroup_row());
    finish_matrices(own_tile.batch, own_tile.first_m);
}

#endif
