/* Depthwise convolution that reads each input once, through the patch of gpu/halo.h. The groups are
 * the rows of its tile, and its one slab is their 16 channels in f32. A thread has eight of those
 * at each of its positions. The weights are read where they lie, into shared memory. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)

#define OWN_COLUMNS (VALUE(TILE_N) * 2 / VALUE(THREADS))
#define SLAB_CHUNKS 4

#if SW_SECTION == SW_HOST_CODE
#include "gpu/halo.h"

static const char *check(sw_plan *plan, uint32_t *config) {
    (void)config;
    const sw_problem_desc *p = &plan->problem;
    if (p->in_channels > 1 || p->out_channels > 1) return "a group has more than one channel";
    return sw_check_halo(p);
}

static sw_status prepare(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                         sw_error *error) {
    (void)plan, (void)views, (void)config;
    if (sw_size_along(c, SW_GEMM_M) > 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "several phases read each input");
    c->axis[SW_GEMM_M][0] = c->axis[SW_BATCH][0];
    c->axis[SW_BATCH][0] = (sw_gpu_axis){.extent = 1};
    sw_keep_window(c);
    return SW_OK;
}

/* The weights of each tap follow the shifts, from the next whole chunk on. */
static const char *lay_out(const sw_contraction *c, sw_launch *launch,
                           const sw_gpu_limits *limits) {
    const int64_t taps = c->axis[SW_GEMM_K][SW_H].extent * c->axis[SW_GEMM_K][SW_W].extent;
    return sw_lay_out_patch(c, launch, limits, SLAB_CHUNKS + 1,
                            (uint32_t)taps * launch->config[TILE_M] + 3);
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    const uint32_t *config = launch->config, columns = OWN_COLUMNS;
    const sw_patch_cost patch = sw_schedule_patch(launch, limits, SW_GEMM_M, config[TILE_M]);
    const double taps = sw_size_of(launch, SW_GEMM_K);
    return (sw_gpu_schedule){patch.listing + patch.loading * taps / launch->parameters.halo.taps +
                                 taps *
                                     (8 * columns + 2 * (columns + 1) * limits->shared_load_cost) +
                                 8 * columns * SW_EPILOGUE_COST / 4,
                             1, 1};
}

extern const sw_gpu_code sw_halo_depthwise_code;

/* These limits on K keep it from ever being split. */
static const sw_gpu_kernel kernel = {.code = &sw_halo_depthwise_code,
                                     .check = check,
                                     .threads_per_output = sw_threads_per_tile_output,
                                     .schedule = schedule,
                                     .min_k = INT32_MAX,
                                     .max_k = INT32_MAX,
                                     .prepare = prepare,
                                     .lay_out = lay_out};

static const sw_gpu_method method = {&kernel, {[THREADS] = 128, [TILE_M] = 16, [TILE_N] = 256}},
                           small = {&kernel, {[THREADS] = 128, [TILE_M] = 16, [TILE_N] = 64}};

const sw_solver sw_halo_depthwise_solvers[] = {
    SW_GPU_SOLVER_TO_PROVE("halo-depthwise-16x64", SW_CONVOLUTIONS, small),
    SW_GPU_SOLVER_TO_PROVE("halo-depthwise-16x256", SW_CONVOLUTIONS, method),
    {0}};

#elif SW_SECTION == SW_DEVICE_CODE

#define ELEMENT SW_GPU_F32
#define STAGES 1
#define CHANNEL_DIMENSION SW_GEMM_M
#include "gpu/prelude/eights.glsl"

#include "gpu/prelude/columns.glsl"
#include "gpu/prelude/halo_patch.glsl"

FUNCTION uint first_chunk_of_weights() { return (table_of_shifts() + halo.taps + 3) / 4; }

FUNCTION void load_weights(coordinates slice, uint first_m) {
    ROLLED
    for (uint i = thread_index(); i < halo.taps * TILE_M; i += THREADS) {
        uint tap = i / TILE_M, m = first_m + i % TILE_M;
        uint row = quotient(tap, extent_of(SW_GEMM_K, COLUMN_AXIS));
        coordinates at = step_along(step_along(slice, SW_GEMM_M, 0, m), SW_GEMM_K, ROW_AXIS, row);
        at = step_along(at, SW_GEMM_K, COLUMN_AXIS,
                        tap - row * extent_of(SW_GEMM_K, COLUMN_AXIS).value);
        shared_memory[4 * first_chunk_of_weights() + i] =
            load_factor(SW_AT_W, at.offset[SW_AT_W], m < size_along(SW_GEMM_M));
    }
}

/* Each call is a loop of its own, compiled for its type and its loads. */
FUNCTION void load_inputs(uint first_m, uint depth_tap) {
    uint type = type_of(SW_AT_X), access = access_to(SW_AT_X);
#ifdef VULKAN
    load_patch(type, access, 0, first_m, depth_tap);
#else
    UNROLLED
    for (uint i = 0; i < 6; i++) {
        uint known = i < 2 ? SW_GPU_F32 : i < 4 ? SW_GPU_F16 : SW_GPU_BF16;
        if (type == known && access == BY_ELEMENTS + i % 2)
            load_patch(known, BY_ELEMENTS + i % 2, 0, first_m, depth_tap);
    }
    if (access == BY_BYTES) load_patch(type, BY_BYTES, 0, first_m, depth_tap);
#endif
}

/* Eight neighbouring threads have eight neighbouring positions, and the next eight threads have the
 * other half of their channels. */
FUNCTION uint own_half() { return thread_index() / 8 % 2; }
FUNCTION uint own_position(uint j) {
    return j * THREADS / 2 + thread_index() / 16 * 8 + thread_index() % 8;
}

FUNCTION void multiply() {
    ROLLED
    for (uint tap = 0; tap < halo.taps; tap++) {
        uint shift = shared_memory[table_of_shifts() + tap];
        UNROLLED
        for (uint c = 0; c < 2; c++) {
            chunk w =
                shared_chunk(first_chunk_of_weights() + SLAB_CHUNKS * tap + 2 * own_half() + c);
            UNROLLED
            for (uint j = 0; j < OWN_COLUMNS; j++) {
                chunk x = shared_chunk(own_position(j) * SLOT_CHUNKS + shift + 2 * own_half() + c);
                UNROLLED
                for (uint i = 0; i < 4; i++)
                    acc[8 * j + 4 * c + i] =
                        fma(uintBitsToFloat(w.word[i]), uintBitsToFloat(x.word[i]),
                            acc[8 * j + 4 * c + i]);
            }
        }
    }
}

FUNCTION void run() {
    grid_position in_grid = locate_in_grid(workgroup_index());
    uint first_m = in_grid.index[0] * TILE_M, first_position = in_grid.index[1] * TILE_N;
    coordinates batch = origin();
    list_loads(batch, first_position);
    list_shifts();
    clear_accumulators();
    ROLLED
    for (uint tap = 0; tap < extent_of(SW_GEMM_K, DEPTH_AXIS).value; tap++) {
        barrier();
        load_inputs(first_m, tap);
        load_weights(step_along(batch, SW_GEMM_K, DEPTH_AXIS, tap), first_m);
        wait_for_copies();
        barrier();
        multiply();
    }
    eight_rows rows = locate_rows(batch, first_m + 8 * own_half());
    ROLLED
    for (uint j = 0; j < OWN_COLUMNS; j++) {
        eight sums = take_column();
        located p = locate_position(batch, first_position + own_position(j));
        if (p.is_output) finish_column(rows, p.at, sums);
    }
}

#else

const sw_cuda_instance instances[] = {instance<kernel<sized<128, 16, 64>, float_weights<>>>(),
                                      instance<kernel<sized<128, 16, 256>, float_weights<>>>(),
                                      {}};

#endif
