/* The GEMV, for a few long sums, as in generating text. A workgroup takes TILE_M by TILE_N outputs.
 * Its threads share out K, so that they read a row of weights side by side, and then add their
 * accumulators up in shared memory. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N) /* 1 with ids, since each column has an expert of its own */

#if SW_SECTION == SW_HOST_CODE

static const char *check(sw_plan *plan, uint32_t *config) {
    (void)config;
    const bool few = sw_columns_per_matrix(&plan->problem) <= SW_MAX_GEMV_COLUMNS;
    return few ? NULL : "too many outputs share each weight";
}

static uint32_t shared_words(const uint32_t *config) {
    return config[TILE_M] * config[TILE_N] * (config[THREADS] + 1);
}

static double threads_per_output(const uint32_t *config) {
    return (double)config[THREADS] / config[TILE_M];
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    uint32_t *config = launch->config;
    const uint32_t n = sw_size_of(launch, SW_GEMM_N);
    if (n == 1 || launch->operand[SW_AT_IDS].bytes) config[TILE_N] = 1;
    else if (n <= 4) config[TILE_N] = 4;
    sw_set_grid(launch, sw_tiles_of(n, config[TILE_N]),
                sw_tiles_of(sw_size_of(launch, SW_GEMM_M), config[TILE_M]),
                sw_size_of(launch, SW_BATCH), 1);
    const double lines = config[TILE_M] + config[TILE_N],
                 turns = ceil((double)launch->parameters.contraction.k_per_split / config[THREADS]);
    const double turn =
        SW_DECOMPOSE_COST / 2 + limits->load_cost * lines + config[TILE_M] * config[TILE_N];
    const double reduction = limits->shared_load_cost * config[THREADS];
    return (sw_gpu_schedule){turns * turn + SW_DECOMPOSE_COST * lines + reduction, 1,
                             SW_USUAL_K_UNIT};
}

extern const sw_gpu_code sw_gemv_code;

static const sw_gpu_kernel kernel = {.code = &sw_gemv_code,
                                     .check = check,
                                     .shared_words = shared_words,
                                     .threads_per_output = threads_per_output,
                                     .schedule = schedule,
                                     .min_k = 4096,
                                     .max_k = 65536};

const sw_gpu_method sw_gemv_method = {&kernel, {[THREADS] = 64, [TILE_M] = 4, [TILE_N] = 8}};
const sw_solver sw_gemv_solvers[] = {
    SW_GPU_SOLVER("dot", SW_CONVOLUTIONS_AND_GRADIENT | SW_MATMULS, sw_gemv_method), {0}};

#elif SW_SECTION == SW_DEVICE_CODE

#include "gpu/prelude/shared_sums.glsl"

FUNCTION void run() {
    share own = locate_share();

    /* Quantized weights come four at a time. */
    uint k_step = is_quantized() ? 4 : 1, k = own.first_k + thread_index() * k_step;
    for (; k < own.end; k += THREADS * k_step) {
        coordinates along_k = decompose(SW_GEMM_K, k);
        four_weights dequantized[TILE_M];
        if (is_quantized()) {
            UNROLLED
            for (uint i = 0; i < TILE_M; i++) dequantized[i] = dequantize(rows[i], k);
        }
        UNROLLED
        for (uint p = 0; p < 4; p++) {
            if (p >= k_step) continue;
            uint x[TILE_N];
            UNROLLED
            for (uint j = 0; j < TILE_N; j++) {
                coordinates source =
                    step_along(add_coordinates(columns[j], along_k), SW_GEMM_K, 0, p);
                x[j] = load_factor(SW_AT_X, source.offset[SW_AT_X], in_bounds(source, SW_AT_INPUT));
            }
            UNROLLED
            for (uint i = 0; i < TILE_M; i++) {
                uint w = is_quantized()
                             ? floatBitsToUint(dequantized[i].value[p])
                             : load_factor(SW_AT_W, rows[i] + along_k.offset[SW_AT_W], true);
                UNROLLED
                for (uint j = 0; j < TILE_N; j++)
                    acc[i * TILE_N + j] = add_product(acc[i * TILE_N + j], w, x[j]);
            }
        }
    }

    add_up_and_finish(own);
}

#else

template <uint COLUMNS> sw_cuda_instance for_columns() {
    return instance<kernel<sized<64, 4, COLUMNS>, specialized<>>>();
}

const sw_cuda_instance instances[] = {for_columns<1>(), for_columns<4>(), for_columns<8>(), {}};

#endif
