/* A matmul of a few columns, on weights as they lie in the file. A workgroup takes TILE_M by TILE_N
 * outputs, and its threads share out K in groups of 32, so that they read a row side by side. x has
 * been prepared (prepare_columns.c), so the main loop is compiled for w's type alone.
 *
 * In the form SW_GPU_I8, four codes meet four bytes of x in one integer dot product, and the scales
 * are applied once for each group. In SW_GPU_F32 each weight becomes a float instead. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)
CONFIG(3, FORM)

#if SW_SECTION == SW_HOST_CODE
#include "core/types.h"
#include "gpu/columns.h"

static const char *check(sw_plan *plan, uint32_t *config) {
    const sw_problem_desc *p = &plan->problem;
    const sw_type_traits w = sw_traits_of(p->w.type);
    if (sw_columns_per_matrix(p) > SW_MAX_GEMV_COLUMNS) return "too many outputs share each weight";
    if (config[FORM] == SW_GPU_I8) return sw_check_int8(plan);
    if (w.flags & SW_QUANTIZED) return w.flags & SW_ROTATED ? "w must not be rotated" : NULL;
    return w.bytes > 1 && p->matmul.k % SW_GROUP == 0 && p->w.stride[SW_C] == w.bytes
               ? NULL
               : "w must be quantized, or have contiguous rows of floats in multiples of 32";
}

static sw_status prepare(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                         sw_error *error) {
    return sw_prepare_columns(plan, c, views, config[FORM], error);
}

static uint32_t shared_words(const uint32_t *config) {
    return config[TILE_M] * config[TILE_N] * (config[THREADS] + 1);
}

static double threads_per_output(const uint32_t *config) {
    return (double)config[THREADS] / config[TILE_M];
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    uint32_t *config = launch->config;
    const sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t n = sw_size_of(launch, SW_GEMM_N);
    if (n == 1 || launch->operand[SW_AT_IDS].bytes) config[TILE_N] = 1;
    if (config[TILE_N] == 1 && config[FORM] == SW_GPU_I8) config[TILE_M] = 4;
    sw_set_grid(launch, sw_tiles_of(n, config[TILE_N]),
                sw_tiles_of(sw_size_of(launch, SW_GEMM_M), config[TILE_M]),
                sw_size_of(launch, SW_BATCH), 1);
    if (SW_CODE_HAS(p->spec[SW_AT_W], SW_QUANTIZED)) sw_allow_wide_blocks(launch);
    else sw_allow_chunks(launch, SW_AT_W, SW_GEMM_K, SW_GROUP);

    const bool bytes = config[FORM] == SW_GPU_I8;
    const double row = sw_decoding_cost(launch, limits) + (bytes ? 0 : 2 * SW_GROUP),
                 column = limits->load_cost * (bytes ? SW_PLANES_OF_INT8 : SW_PLANES_OF_F32) / 2,
                 output = bytes ? 12 : SW_GROUP;
    const double turn = config[TILE_M] * (row + config[TILE_N] * output) + config[TILE_N] * column;
    return (sw_gpu_schedule){sw_tiles_of(p->k_per_split, SW_GROUP * config[THREADS]) * turn +
                                 SW_DECOMPOSE_COST * config[TILE_N] +
                                 limits->shared_load_cost * config[THREADS],
                             1, SW_GROUP};
}

extern const sw_gpu_code sw_block_gemv_code;

static const sw_gpu_kernel kernel = {.code = &sw_block_gemv_code,
                                     .check = check,
                                     .shared_words = shared_words,
                                     .threads_per_output = threads_per_output,
                                     .schedule = schedule,
                                     .min_k = 4096,
                                     .max_k = 1 << 18,
                                     .prepare = prepare};

static const sw_gpu_method in_floats = {&kernel, {64, 2, 4, SW_GPU_F32}},
                           in_bytes = {&kernel, {64, 2, 4, SW_GPU_I8}};

const sw_solver sw_block_gemv_solvers[] = {
    SW_GPU_SOLVER_TO_PROVE("block-dot", SW_MATMULS, in_floats),
    SW_GPU_SOLVER_TO_PROVE("int8-dot", SW_MATMULS, in_bytes),
    {0}};

#elif SW_SECTION == SW_DEVICE_CODE

#include "gpu/prelude/shared_sums.glsl"

PRIVATE(int, sums_of_codes, (TILE_M * TILE_N))

FUNCTION chunk chunk_of_x(uint column, uint plane, uint group) {
    uint groups = size_along(SW_GEMM_K) / SW_GROUP;
    return load_chunk(
        SW_AT_X, columns[column].offset[SW_AT_X] + (plane * groups + group) * SW_CHUNK_BYTES, 0);
}

FUNCTION uint word_of(chunk c, uint i) {
    return i % 4 < 2 ? (i % 2 == 0 ? c.word[0] : c.word[1]) : i % 2 == 0 ? c.word[2] : c.word[3];
}

FUNCTION void add_to(uint output_index, float a, float b) {
    acc[output_index] = add_product(acc[output_index], floatBitsToUint(a), floatBitsToUint(b));
}

/* Without wide loads the type is unknown, and a decoder for each row would be too much code. */
FUNCTION uint rows_at_once(bool wide) { return wide ? TILE_M : 1; }

/* Makes the next row the first, and the first the last. */
FUNCTION void rotate_rows() {
    UNROLLED
    for (uint m = 1; m < TILE_M; m++) {
        uint row = rows[m];
        rows[m] = rows[m - 1];
        rows[m - 1] = row;
        UNROLLED
        for (uint o = m * TILE_N; o < (m + 1) * TILE_N; o++) {
            uint sum = acc[o];
            acc[o] = acc[o - TILE_N];
            acc[o - TILE_N] = sum;
        }
    }
}

/* These two add terms i to i + 3 of a group to the outputs of those rows. */
FUNCTION void add_codes(uint type, bool wide, uint group, uint i) {
    UNROLLED
    for (uint m = 0; m < rows_at_once(wide); m++) {
        four_codes w = decode(type, wide, rows[m], group, i);
        UNROLLED
        for (uint n = 0; n < TILE_N; n++) {
            uint o = m * TILE_N + n;
            sums_of_codes[o] = dot_product(w.codes, word_of(chunk_of_x(n, i / 16, group), i / 4),
                                           sums_of_codes[o]);
            if (!ends_scale(type, i)) continue;
            chunk factors = chunk_of_x(n, 2, group);
            float first = uintBitsToFloat(factors.word[1]),
                  second = uintBitsToFloat(factors.word[2]);
            add_to(o, float(sums_of_codes[o]) * uintBitsToFloat(factors.word[0]), w.scale);
            if (SW_CODE_HAS(type, SW_HAS_MINIMUM))
                add_to(o, w.minimum,
                       !SW_CODE_HAS(type, SW_SCALE_PER_16) ? first + second
                       : i < 16                            ? first
                                                           : second);
            sums_of_codes[o] = 0;
        }
    }
}

FUNCTION four_weights four_floats(uint type, bool wide, uint row, uint group, uint i) {
    four_weights w;
    uint size = SW_CODE_BYTES(type), address = row + SW_GROUP * size * group;
    UNROLLED
    for (uint k = 0; k < 4; k++) {
        uint at = (i + k) * size, bits;
        if (wide) {
            bits = word_of(load_chunk(SW_AT_W, address, at / 16 * 16), at / 4) >> at % 4 * 8;
            bits = type == SW_GPU_F16 ? floatBitsToUint(widen_half(bits & 0xffff))
                                      : bits << (32 - 8 * size);
        } else {
            bits = load_element(SW_AT_W, address + at);
        }
        w.value[k] = uintBitsToFloat(bits);
    }
    return w;
}

FUNCTION void add_floats(uint type, bool wide, uint group, uint i) {
    UNROLLED
    for (uint m = 0; m < rows_at_once(wide); m++) {
        four_weights w;
        if (SW_CODE_HAS(type, SW_QUANTIZED))
            w = scaled(type, decode(type, wide, rows[m], group, i));
        else w = four_floats(type, wide, rows[m], group, i);
        UNROLLED
        for (uint n = 0; n < TILE_N; n++) {
            chunk x = chunk_of_x(n, i / 4, group);
            UNROLLED
            for (uint k = 0; k < 4; k++)
                add_to(m * TILE_N + n, w.value[k], uintBitsToFloat(x.word[k]));
        }
    }
}

FUNCTION void add_terms(uint type, bool wide, uint group, uint i) {
    if (FORM == SW_GPU_I8) add_codes(type, wide, group, i);
    else add_floats(type, wide, group, i);
}

FUNCTION void main_loop(uint type, bool wide, uint first, uint end) {
    ROLLED
    for (uint group = first + thread_index(); group < end; group += THREADS) {
        UNROLLED
        for (uint o = 0; o < TILE_M * TILE_N; o++) sums_of_codes[o] = 0;
        if (wide) {
            UNROLLED
            for (uint i = 0; i < SW_GROUP; i += 4) add_terms(type, true, group, i);
        } else {
            ROLLED
            for (uint i = 0; i < TILE_M * SW_GROUP; i += 4) {
                add_terms(type, false, group, i % SW_GROUP);
                if (i % SW_GROUP == SW_GROUP - 4) rotate_rows();
            }
        }
    }
}

FUNCTION void run() {
    share own = locate_share();
    BY_TYPE_OF_W(FORM != SW_GPU_I8,
                 main_loop(type, wide, own.first_k / SW_GROUP, own.end / SW_GROUP));
    add_up_and_finish(own);
}

#else

template <uint ROWS, uint COLUMNS, uint IN_FORM, class Spec> sw_cuda_instance for_tile() {
    return instance<kernel<sized<64, ROWS, COLUMNS, IN_FORM>, Spec>, 4>();
}

#define FOR_EACH_FORM(spec)                                                                        \
    for_tile<4, 1, SW_GPU_I8, spec>(), for_tile<2, 4, SW_GPU_I8, spec>(),                          \
        for_tile<2, 1, SW_GPU_F32, spec>(), for_tile<2, 4, SW_GPU_F32, spec>()

const sw_cuda_instance instances[] = {FOR_EACH_FORM(wide_weights), FOR_EACH_FORM(in_floats<>), {}};

#endif
