/* A matmul of many columns on quantized weights as they lie in the file, with integer dot products.
 * gpu/prelude/block_tiles.glsl has the main loop, and this file the products. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)

#include "gpu/prelude/block_tiles.h"

#if SW_SECTION == SW_HOST_CODE
#include "gpu/columns.h"

static uint32_t shared_words(const uint32_t *config) { return END_OF_STEP; }

/* A dot product has four terms, and each word of them is also read from shared memory. */
static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    return sw_schedule_int8_tiles(launch, limits, 4 / (1 + limits->shared_load_cost / 4));
}

extern const sw_gpu_code sw_int8_gemm_code;

static const sw_gpu_kernel kernel = {.code = &sw_int8_gemm_code,
                                     .check = sw_check_int8_tile,
                                     .shared_words = shared_words,
                                     .threads_per_output = sw_threads_per_tile_output,
                                     .schedule = schedule,
                                     .min_k = 256,
                                     .max_k = 1 << 16,
                                     .prepare = sw_quantize_columns};

#define METHOD(n)                                                                                  \
    (const sw_gpu_method) {                                                                        \
        &kernel, { 128, 64, n }                                                                    \
    }
#define SOLVER(n) SW_GPU_SOLVER_TO_PROVE("int8-gemm-64x" #n, SW_MATMULS, METHOD(n))

const sw_solver sw_int8_gemm_solvers[] = {SOLVER(16), SOLVER(64), {0}};

#else

#define OWN_COLUMNS (TILE_N / 16)
#define SUM_UNIT 1.0F
#include "gpu/prelude/eights.glsl"

#include "gpu/prelude/columns.glsl"
#include "gpu/prelude/tiles.glsl"
#include "gpu/prelude/warps.glsl"

void multiply(uint type, uint w, uint x) {
    w += thread_index() % 4 * 2;
    x += thread_index() % 32 / 4;
    bool halves = SW_CODE_HAS(type, SW_SCALE_PER_16);
    chunk columns[OWN_COLUMNS * SW_PLANES_OF_INT8];
    UNROLLED
    for (uint i = 0; i < OWN_COLUMNS * SW_PLANES_OF_INT8; i++)
        columns[i] = shared_chunk(x + i % 3 * TILE_N + i / 3 * 8);
    UNROLLED
    for (uint i = 0; i < 8; i++) {
        chunk row[SW_PLANES_OF_INT8];
        UNROLLED
        for (uint plane = 0; plane < SW_PLANES_OF_INT8; plane++)
            row[plane] = shared_chunk(w + plane * TILE_M + row_of_line(i));
        UNROLLED
        for (uint j = 0; j < OWN_COLUMNS; j++) {
            chunk factors = columns[3 * j + 2];
            int sum = 0;
            UNROLLED
            for (uint plane = 0; plane < 2; plane++) {
                UNROLLED
                for (uint k = 0; k < 4; k++)
                    sum = dot_product(row[plane].word[k], columns[3 * j + plane].word[k], sum);
                if (SW_CODE_HAS(type, SW_HAS_MINIMUM))
                    acc[8 * j + i] = fma(uintBitsToFloat(row[2].word[2 + plane]),
                                         uintBitsToFloat(factors.word[1 + plane]), acc[8 * j + i]);
                if (plane == 0 && !halves) continue;
                acc[8 * j + i] = fma(float(sum) * uintBitsToFloat(factors.word[0]),
                                     uintBitsToFloat(row[2].word[plane]), acc[8 * j + i]);
                sum = 0;
            }
        }
    }
}

#include "gpu/prelude/block_tiles.glsl"

#endif
