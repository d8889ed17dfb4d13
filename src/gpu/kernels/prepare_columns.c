/* Putting each column of x into the form that a kernel reads. A thread takes 32 values.
 *
 * In f16 or bf16 a column is simply its values. The other forms are planes that have one chunk for
 * each group, so that threads with neighbouring groups read neighbouring chunks:
 *
 *     SW_GPU_F32  eight planes, each with four of the group's values
 *     SW_GPU_I8   the first 16 codes, the last 16, and four factors: the scale, the scale times the
 *                 sum of each half's codes, and -1.5 times the scale (for int8_mma.cu) */
#include "gpu/kernel_file.h"

CONFIG(1, FORM)

#if SW_SECTION == SW_HOST_CODE
#include "gpu/columns.h"

static double threads_per_output(const uint32_t *config) {
    (void)config;
    return 1;
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t groups = sw_size_of(launch, SW_GEMM_K) / SW_GROUP,
                   n = sw_size_of(launch, SW_GEMM_N);
    const bool along_k = p->spec[SW_SPEC_X_ALONG_K];
    sw_set_grid(launch, along_k ? groups : n, along_k ? n : groups, sw_size_of(launch, SW_BATCH),
                1);
    p->workgroups = sw_tiles_of(p->work_items, launch->config[THREADS]);
    const bool wide = sw_allow_chunks(launch, SW_AT_X, SW_GEMM_K, 8);
    return (sw_gpu_schedule){SW_GROUP * (4 + limits->load_cost / (wide ? 4 : 1)), 1, SW_GROUP};
}

extern const sw_gpu_code sw_prepare_columns_code;

static const sw_gpu_kernel kernel = {.code = &sw_prepare_columns_code,
                                     .threads_per_output = threads_per_output,
                                     .schedule = schedule,
                                     .min_k = INT32_MAX,
                                     .max_k = INT32_MAX};

const sw_gpu_method sw_prepare_columns_method = {&kernel, {[THREADS] = 64}};

#elif SW_SECTION == SW_DEVICE_CODE

#include "gpu/prelude/eights.glsl"

PRIVATE(eight, values, 4)

/* The sizes are compared by their bits, so that a NaN is the largest. Any value that is not finite
 * makes the scale a NaN. Two low bits of the scale are cleared, so that 1.5 times it is exact. */
FUNCTION void quantize(uint to, uint plane_bytes) {
    uint largest = 0;
    UNROLLED
    for (uint i = 0; i < SW_GROUP; i++)
        largest = max(largest, values[i / 8].bits[i % 8] & 0x7fffffff);
    bool finite = largest < 0x7f800000, usual = finite && largest >= 7U << 23;
    float scale = uintBitsToFloat(
        finite ? floatBitsToUint(uintBitsToFloat(largest) * (1.0F / 127)) & ~3U : 0x7fc00000U);
    float inverse = usual ? 1 / scale : 0.0F;
    chunk codes, factors;
    UNROLLED
    for (uint plane = 0; plane < 2; plane++) {
        int sum = 0;
        UNROLLED
        for (uint i = 0; i < 16; i++) {
            float value = uintBitsToFloat(values[2 * plane + i / 8].bits[i % 8]);
            int code = usual ? int(roundEven(value * inverse)) : 0;
            sum += code;
            uint placed = (uint(code) & 255) << i % 4 * 8;
            codes.word[i / 4] = i % 4 == 0 ? placed : codes.word[i / 4] | placed;
        }
        store_chunk(to + plane * plane_bytes, codes);
        factors.word[1 + plane] = floatBitsToUint(scale * float(sum));
    }
    factors.word[0] = floatBitsToUint(scale);
    factors.word[3] = floatBitsToUint(-1.5F * scale);
    store_chunk(to + 2 * plane_bytes, factors);
}

FUNCTION void run() {
    uint item = workgroup_index() * THREADS + thread_index();
    if (item >= parameters.work_items) return;
    grid_position position = locate_in_grid(item);
    bool along_k = spec(SW_SPEC_X_ALONG_K) != 0;
    uint group = along_k ? position.index[0] : position.index[1];
    coordinates at = advance(advance(origin(), SW_BATCH, position.index[2]), SW_GEMM_N,
                             along_k ? position.index[1] : position.index[0]);
    UNROLLED
    for (uint i = 0; i < 4; i++)
        values[i] = load_eight_floats(
            SW_AT_X, step_along(at, SW_GEMM_K, 0, SW_GROUP * group + 8 * i).offset[SW_AT_X],
            SW_GEMM_K);
    uint column = at.offset[SW_AT_Y],
         plane_bytes = size_along(SW_GEMM_K) / SW_GROUP * SW_CHUNK_BYTES;
    if (FORM == SW_GPU_I8) {
        quantize(column + group * SW_CHUNK_BYTES, plane_bytes);
    } else if (FORM == SW_GPU_F32) {
        UNROLLED
        for (uint i = 0; i < SW_PLANES_OF_F32; i++)
            store_chunk(column + group * SW_CHUNK_BYTES + i * plane_bytes,
                        as_element(SW_GPU_F32, values[i / 2], i % 2));
    } else {
        UNROLLED
        for (uint i = 0; i < 4; i++)
            store_chunk(column + (4 * group + i) * SW_CHUNK_BYTES, as_element(FORM, values[i], 0));
    }
}

#else

template <uint TO, class Spec = in_floats<>> sw_cuda_instance preparing() {
    return instance<kernel<sized<64, TO>, Spec>>();
}

/* With no branch between them, a thread's loads are all under way at once. */
using plain_f32 =
    in_floats<SW_AT_X, SW_GPU_F32, SW_SPEC_ALIGNED, SW_ELEMENTS_ALIGNED | SW_WIDE(SW_AT_X)>;

const sw_cuda_instance instances[] = {preparing<SW_GPU_I8, plain_f32>(),
                                      preparing<SW_GPU_F32, plain_f32>(),
                                      preparing<SW_GPU_I8>(),
                                      preparing<SW_GPU_F32>(),
                                      preparing<SW_GPU_F16>(),
                                      preparing<SW_GPU_BF16>(),
                                      {}};

#endif
