/* A matmul of many columns on quantized weights as they lie in the file, with integer mma.sync.
 * gpu/prelude/block_tiles.glsl has the main loop, and this file the products.
 *
 * One mma.sync sums a group, or half of one where the type has two scales. That integer s must then
 * become a float and meet both scales, which costs more instructions than the products did. So the
 * sum starts from the bits of the float 1.5. Since |s| < 2^22, it ends as the float 1.5 + s 2^-23,
 * and one fused multiply-add with x's scale and -1.5 times that scale gives s 2^-23 times the
 * scale. The accumulators therefore count in units of 2^23 until the end. */
#include "cuda/prelude/instance.cuh"

extern "C" {
#include "gpu/columns.h"
}

#define VALUE(name) name
#include "gpu/prelude/block_tiles.h"

template <class Config, class Spec> struct int8_mma {
#include "cuda/prelude/members.cuh"

    static constexpr uint TILE_M = Config::at(1), TILE_N = Config::at(2);
    static constexpr uint OWN_COLUMNS = TILE_M * TILE_N / THREADS / 8, ONE_AND_A_HALF = 0x3fc00000;
    static constexpr float SUM_UNIT = 0x1p-23F;

#include "cuda/prelude/fragments.cuh"
#include "gpu/prelude/tiles.glsl"

    /* One mma.sync for each pair of fragments, over half `which` of a group if the type has two
     * scales and else over all of it. */
    FUNCTION void multiply_run(uint type, uint w, uint x, uint which) {
        const bool halves = SW_CODE_HAS(type, SW_SCALE_PER_16),
                   has_minimum = SW_CODE_HAS(type, SW_HAS_MINIMUM);
        const uint *rows =
                       shared_memory +
                       4 * (w + (halves ? which * TILE_M + lane()
                                        : lane() / 8 % 2 * TILE_M + lane() / 16 * 8 + lane() % 8)),
                   *row_factors = shared_memory + 4 * (w + 2 * TILE_M + lane() % 4 * 2) + which,
                   *columns =
                       shared_memory + 4 * (x + (which ^ lane() / 16) * TILE_N + lane() % 16),
                   *column_factors = shared_memory + 4 * (x + 2 * TILE_N + lane() / 4);
        uint b[2][4];
        ldmatrix_x4(b[0], rows);
        if (!halves) ldmatrix_x4(b[1], rows + 4 * 16);
        float scale[8], minimum[8];
        UNROLLED
        for (uint i = 0; i < 8; i++) {
            const uint *factors = row_factors + 4 * row_of_line(i);
            scale[i] = uintBitsToFloat(load_shared<uint>(factors));
            minimum[i] = has_minimum ? uintBitsToFloat(load_shared<uint>(factors + 2)) : 0;
        }
        UNROLLED
        for (uint f = 0; f < OWN_COLUMNS / 2; f++) {
            uint a[4];
            ldmatrix_x4(a, columns + 4 * 16 * f);
            float column[2][4];
            UNROLLED
            for (uint i = 0; i < 2; i++) {
                const chunk factors = load_shared<chunk>(column_factors + 4 * (16 * f + 8 * i));
                UNROLLED
                for (uint k = 0; k < 4; k++) column[i][k] = uintBitsToFloat(factors.word[k]);
                column[i][1] = !halves      ? column[i][1] + column[i][2]
                               : which == 0 ? column[i][1]
                                            : column[i][2];
            }
            UNROLLED
            for (uint j = 0; j < 4; j++) {
                uint d[4];
                if (halves) mma_bytes_half(d, a[0], a[1], b[0][j], ONE_AND_A_HALF);
                else mma_bytes(d, a, b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1], ONE_AND_A_HALF);
                UNROLLED
                for (uint i = 0; i < 4; i++) {
                    const float *factors = column[i / 2];
                    float &sum = sum_of(f, j, i);
                    sum = fma(fma(uintBitsToFloat(d[i]), factors[0], factors[3]),
                              scale[2 * j + i % 2], sum);
                    if (has_minimum) sum = fma(minimum[2 * j + i % 2], factors[1], sum);
                }
            }
        }
    }

    FUNCTION void multiply(uint type, uint w, uint x) {
        ROLLED
        for (uint which = 0; which < (SW_CODE_HAS(type, SW_SCALE_PER_16) ? 2 : 1); which++)
            multiply_run(type, w, x, which);
    }

#include "gpu/prelude/block_tiles.glsl"
};

namespace {

constexpr uint THREADS = 256, ROWS = 128;

template <uint COLUMNS, class Spec, uint BLOCKS_PER_SM> sw_cuda_instance for_tile() {
    return instance<int8_mma<sized<THREADS, ROWS, COLUMNS>, Spec>, BLOCKS_PER_SM>();
}

const sw_cuda_instance instances[] = {for_tile<32, wide_weights, 2>(),
                                      for_tile<64, wide_weights, 2>(),
                                      for_tile<128, wide_weights, 1>(),
                                      for_tile<32, in_floats<>, 1>(),
                                      for_tile<64, in_floats<>, 1>(),
                                      for_tile<128, in_floats<>, 1>(),
                                      {}};
const sw_gpu_code code = {instances};

uint32_t shared_words(const uint32_t *config) {
    const uint TILE_M = config[1], TILE_N = config[2];
    return END_OF_STEP;
}

/* Bytes are twice as fast as f16, and on a consumer card, which halves f16's rate, four times. */
sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    return sw_schedule_int8_tiles(launch, limits, fmax(2 * limits->matrix_rate, 8));
}

const sw_gpu_kernel kernel = {&code,        sw_check_int8_tile,
                              shared_words, sw_threads_per_tile_output,
                              schedule,     256,
                              1 << 16,      sw_quantize_columns,
                              nullptr,      false};

template <uint COLUMNS> const sw_gpu_method method = {&kernel, {THREADS, ROWS, COLUMNS}};

} // namespace

extern "C" const sw_solver sw_int8_mma_solvers[] = {
    SW_GPU_SOLVER_TO_PROVE("int8-mma-128x32", SW_MATMULS, method<32>),
    SW_GPU_SOLVER_TO_PROVE("int8-mma-128x64", SW_MATMULS, method<64>),
    SW_GPU_SOLVER_TO_PROVE("int8-mma-128x128", SW_MATMULS, method<128>),
    {}};
