/* Packing a convolution's filters for the halo kernels. A group's are
 *
 *     [block of 32 rows][slab of channels][tap][part of the element][256 words]
 *
 * with zeros past the last row and channel. The 256 words are a step: eight for each row, which
 * hold the slab in the element's form. A thread writes one word of each part. */
#include "gpu/kernel_file.h"

CONFIG(1, ELEMENT)
CONFIG(2, ORDER)

#define STEP_WORDS (SW_STEP_BYTES / 4)

#if SW_SECTION == SW_HOST_CODE
#include "gpu/halo_filters.h"

static double threads_per_output(const uint32_t *config) {
    (void)config;
    return 1;
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t channels = p->dimension[SW_GEMM_K].axis[0].extent.value,
                   values = SW_VALUES_IN_WORD(launch->config[ELEMENT]);
    sw_set_grid(launch, sw_size_of(launch, SW_GEMM_K) / channels, sw_tiles_of(channels, 8 * values),
                sw_tiles_of(sw_size_of(launch, SW_GEMM_M), SW_BLOCK_ROWS),
                sw_size_of(launch, SW_BATCH));
    p->workgroups *= STEP_WORDS / launch->config[THREADS];
    return (sw_gpu_schedule){values * 2 * limits->load_cost, 1, 1};
}

extern const sw_gpu_code sw_pack_filters_code;

static const sw_gpu_kernel kernel = {.code = &sw_pack_filters_code,
                                     .threads_per_output = threads_per_output,
                                     .schedule = schedule,
                                     .min_k = INT32_MAX,
                                     .max_k = INT32_MAX};

const sw_gpu_method sw_pack_filters_method = {&kernel, {[THREADS] = 128}};

#elif SW_SECTION == SW_DEVICE_CODE

/* Which of the step's words lies at index i, as 8 * row + word.
 *
 *     SW_BY_EIGHTS    [half of the slab][row % 8][row / 8][word % 4], so that four neighbouring
 *                     threads of prelude/warps.glsl read four neighbouring chunks.
 *     SW_BY_FRAGMENT  [pair of fragments][lane][fragment][register], as mma.sync takes its B. */
FUNCTION uint word_at_index(uint i) {
    if (ORDER == SW_BY_EIGHTS) return 8 * (i / 4 % 4 * 8 + i / 16 % 8) + i / 128 * 4 + i % 4;
    if (ORDER != SW_BY_FRAGMENT) return i;
    uint lane = i / 4 % 32, fragment = i / 128 * 2 + i / 2 % 2;
    return 8 * (lane / 8 * 8 + 2 * fragment + lane / 4 % 2) + i % 2 * 4 + lane % 4;
}

FUNCTION void run() {
    uint item = workgroup_index() * THREADS + thread_index(), index = item % STEP_WORDS;
    grid_position position = locate_in_grid(item / STEP_WORDS);
    uint values = SW_VALUES_IN_WORD(ELEMENT), word = word_at_index(index);
    uint m = position.index[2] * SW_BLOCK_ROWS + word / 8;
    uint channel = (8 * position.index[1] + word % 8) * values;
    coordinates at = advance(advance(origin(), SW_BATCH, position.index[3]), SW_GEMM_M, m);
    uint tap = position.index[0];
    UNROLLED
    for (uint axis = SW_DIMENSION_AXES - 1; axis > 0; axis--) {
        sw_divisor taps = parameters.dimension[SW_GEMM_K].axis[axis].extent;
        uint rest = quotient(tap, taps);
        at = step_along(at, SW_GEMM_K, axis, tap - rest * taps.value);
        tap = rest;
    }
    uint bits[2];
    UNROLLED
    for (uint i = 0; i < 2; i++) {
        bool wanted = i < values && m < size_along(SW_GEMM_M) &&
                      channel + i < parameters.dimension[SW_GEMM_K].axis[0].extent.value;
        bits[i] =
            load_factor(SW_AT_W, step_along(at, SW_GEMM_K, 0, channel + i).offset[SW_AT_W], wanted);
    }
    uint number = (position.index[2] * parameters.grid[1].value + position.index[1]) *
                      parameters.grid[0].value +
                  position.index[0];
    UNROLLED
    for (uint part = 0; part < SW_PARTS(ELEMENT); part++)
        store_bytes(at.offset[SW_AT_Y] + (number * SW_PARTS(ELEMENT) + part) * SW_STEP_BYTES +
                        4 * index,
                    element_word(ELEMENT, bits[0], bits[1], part), 4, true);
}

#else

template <uint TO, uint IN_ORDER = SW_BY_FRAGMENT> sw_cuda_instance packing() {
    return instance<kernel<sized<128, TO, IN_ORDER>, float_weights<>>>();
}

const sw_cuda_instance instances[] = {packing<SW_GPU_F32, SW_BY_EIGHTS>(),
                                      packing<SW_GPU_F16>(),
                                      packing<SW_GPU_BF16>(),
                                      packing<SW_GPU_TF32>(),
                                      packing<SW_GPU_BF16X3>(),
                                      {}};

#endif
