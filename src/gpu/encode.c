#include "gpu/encode.h"

#include <assert.h>

#include "core/types.h"

_Static_assert(sizeof(sw_dimension_parameters) % 16 == 0 &&
                   sizeof(sw_contraction_parameters) % 16 == 0,
               "std140 rounds each struct up to 16 bytes");
_Static_assert(SW_AT_X == SW_BUFFER_X && SW_AT_W == SW_BUFFER_W && SW_AT_Y == SW_BUFFER_Y &&
                   SW_AT_BIAS == SW_BUFFER_BIAS && SW_AT_RESIDUAL == SW_BUFFER_RESIDUAL &&
                   SW_AT_IDS == SW_BUFFER_IDS,
               "operands are numbered as their buffers are");

/* For each bounded coordinate of the kernel, the contraction's, or 0 if it is unused. */
typedef int coordinate_map[SW_OFFSETS];

/* Granlund and Montgomery's division by an invariant integer. With 2^shift the least power of two
 * that is not below the value, n / value = n * (2^32 + multiplier) >> (32 + shift). */
sw_divisor sw_divisor_of(uint32_t value) {
    assert(value);
    uint32_t shift = 0;
    while (UINT64_C(1) << shift < value) shift++;
    const uint64_t excess = (UINT64_C(1) << shift) - value;
    return (sw_divisor){
        .value = value, .multiplier = (uint32_t)((excess << 32) / value + 1), .shift = shift};
}

static uint32_t type_code(const sw_contraction *c, int operand) {
    const sw_type_traits t = sw_traits_of(c->type[operand]);
    return c->has[operand]
               ? (uint32_t)SW_TYPE_CODE((int)c->type[operand], t.length, t.bytes, t.flags)
               : SW_GPU_ABSENT;
}

/* The coordinates that can leave their bounds come first, and their number is returned. The rest
 * stay at 0 with a limit of 1, and so pass a check that is made anyway. */
static uint32_t encode_bounds(const sw_contraction *c, int first, coordinate_map map,
                              sw_contraction_parameters *p) {
    int next = first;
    for (int i = first; i < first + SW_BOUNDED_AXES; i++) {
        p->limit[i] = 1;
        const sw_range all = sw_offset_range(c, i), inside = sw_bounded_range(c, i);
        /* A kernel that keeps the axes also looks past their ends. */
        const bool always = c->keeps_axes && first == SW_AT_INPUT;
        if (!always && all.low == inside.low && all.high == inside.high) continue;
        p->start[next] = (uint32_t)(c->start[i] - inside.low);
        p->limit[next] = (uint32_t)(inside.high - inside.low + 1);
        map[next++] = i;
    }
    return (uint32_t)(next - first);
}

/* It may wrap round, since only addresses within the bounds are used. */
static uint64_t address_of(const sw_contraction *c, const int64_t *offsets, int operand) {
    const int64_t *coordinates = offsets + sw_first_coordinate(operand);
    uint64_t address = (uint64_t)offsets[operand];
    for (int a = 0; a < SW_BOUNDED_AXES; a++)
        address += (uint64_t)coordinates[a] * (uint64_t)c->bounded_stride[operand][a];
    return c->has[operand] ? address : 0;
}

static sw_axis_parameters encode_axis(const sw_contraction *c, const sw_gpu_axis *axis,
                                      const coordinate_map map) {
    sw_axis_parameters encoded = {.extent.value = (uint32_t)axis->extent};
    for (int o = 0; o < SW_GPU_OPERANDS; o++)
        encoded.step[o] = (uint32_t)address_of(c, axis->step, o);
    for (int i = SW_AT_INPUT; i < SW_AT_FIRST_K; i++)
        encoded.step[i] = map[i] ? (uint32_t)axis->step[map[i]] : 0;
    /* In splits, until the kernel has said what their length must be a multiple of. */
    encoded.step[SW_AT_FIRST_K] = axis == &c->axis[SW_BATCH][SW_SPLIT_AXIS];
    return encoded;
}

static int64_t distance(uint32_t step) { return sw_abs((int32_t)step); }

static bool continues(const sw_axis_parameters *inner, const sw_axis_parameters *outer) {
    for (int i = 0; i < SW_OFFSETS; i++)
        if (outer->step[i] != inner->step[i] * inner->extent.value) return false;
    return true;
}

/* Sorts the axes by their step in memory, so that neighbouring indices touch neighbouring bytes,
 * and joins those that continue each other, which saves the kernel a division. */
static void encode_dimension(const sw_contraction *c, int dimension, const coordinate_map map,
                             sw_dimension_parameters *encoded) {
    const int key = dimension != SW_GEMM_K ? SW_AT_Y : c->has[SW_AT_X] ? SW_AT_X : SW_AT_W;
    sw_axis_parameters sorted[SW_DIMENSION_AXES];
    int count = 0;
    int64_t size = 1;
    for (int a = 0; a < SW_DIMENSION_AXES; a++) {
        const sw_gpu_axis *axis = &c->axis[dimension][a];
        if (dimension == SW_BATCH && a == SW_EXPERT_AXIS) continue;
        size *= axis->extent;
        if (axis->extent < 2) continue;
        const sw_axis_parameters next = encode_axis(c, axis, map);
        int at = count++;
        for (; at && distance(sorted[at - 1].step[key]) > distance(next.step[key]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    assert(size <= INT32_MAX);
    encoded->size = (uint32_t)size;
    encoded->axis[0].extent = sw_divisor_of(1);
    sw_axis_parameters *last = NULL;
    for (int a = 0; a < count; a++) {
        uint32_t extent = sorted[a].extent.value;
        if (last && continues(last, &sorted[a])) {
            extent *= last->extent.value;
        } else {
            last = &encoded->axis[encoded->rank++];
            *last = sorted[a];
        }
        last->extent = sw_divisor_of(extent);
    }
}

/* Only M loses its axes of one entry, since the kernel decomposes it as a whole. */
static void encode_as_it_is(const sw_contraction *c, int dimension, const coordinate_map map,
                            sw_dimension_parameters *encoded) {
    encoded->size = (uint32_t)sw_size_along(c, dimension);
    encoded->axis[0].extent = sw_divisor_of(1);
    for (int a = 0; a < SW_DIMENSION_AXES; a++) {
        const sw_gpu_axis *axis = &c->axis[dimension][a];
        if (dimension == SW_GEMM_M && axis->extent == 1) continue;
        encoded->axis[encoded->rank] = encode_axis(c, axis, map);
        encoded->axis[encoded->rank++].extent = sw_divisor_of((uint32_t)axis->extent);
    }
}

static bool has_rows_in_eights(const sw_contraction_parameters *p) {
    const sw_axis_parameters *rows = &p->dimension[SW_GEMM_M].axis[0];
    for (int i = SW_AT_OUTPUT; i < SW_AT_FIRST_K; i++)
        if (rows->step[i]) return false;
    return rows->extent.value % 8 == 0;
}

static sw_binding bind(const sw_contraction *c, int operand, const sw_contraction_parameters *p) {
    if (!c->has[operand]) return (sw_binding){.buffer = (sw_buffer)operand, .alignment = 1};
    const sw_range span = sw_span(c, operand);
    const uint64_t start = address_of(c, c->start, operand);
    /* A block's f16 scales are read in pairs of bytes, unless its size is odd. */
    const int bytes = sw_type_size(c->type[operand]);
    const uint32_t size = (uint32_t)(sw_is_quantized(c->type[operand]) ? 2 - bytes % 2 : bytes);
    uint32_t all_steps = (uint32_t)(start - (uint64_t)span.low);
    if (operand == SW_AT_W) all_steps |= p->experts.w_step | p->block_step;
    for (int d = 0; d < SW_DIMENSIONS; d++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++)
            all_steps |= p->dimension[d].axis[a].step[operand];
    return (sw_binding){(sw_buffer)operand,          span.low, span.high - span.low + 1, start,
                        all_steps % size ? 0 : size, 0};
}

/* How far apart the elements are that neighbouring threads would touch, if they went along a
 * dimension. A short axis soon jumps to the next, so it counts as more. */
static int64_t spacing(const sw_contraction_parameters *p, int dimension, int operand) {
    const sw_axis_parameters *fastest = &p->dimension[dimension].axis[0];
    if (fastest->extent.value == 1) return INT64_MAX;
    return distance(fastest->step[operand]) * (fastest->extent.value < 8 ? 4 : 1);
}

static void choose_directions(sw_contraction_parameters *p) {
    /* A copy has no K, and its x goes along M instead. */
    const int other = p->dimension[SW_GEMM_K].size == 1 ? SW_GEMM_M : SW_GEMM_K;
    p->spec[SW_SPEC_X_ALONG_K] = spacing(p, other, SW_AT_X) < spacing(p, SW_GEMM_N, SW_AT_X);
    p->spec[SW_SPEC_W_ALONG_K] = spacing(p, SW_GEMM_K, SW_AT_W) < spacing(p, SW_GEMM_M, SW_AT_W);
    int densest = SW_GEMM_N;
    for (int d = SW_BATCH; d < SW_GEMM_N; d++)
        if (spacing(p, d, SW_AT_Y) < spacing(p, densest, SW_AT_Y)) densest = d;
    p->spec[SW_SPEC_Y_ALONG] = (uint32_t)densest;
}

void sw_encode(const sw_contraction *c, sw_launch *launch) {
    *launch = (sw_launch){0};
    sw_contraction_parameters *p = &launch->parameters.contraction;
    coordinate_map map = {0};
    p->spec[SW_SPEC_INPUT_BOUNDS] = encode_bounds(c, SW_AT_INPUT, map, p);
    p->spec[SW_SPEC_OUTPUT_BOUNDS] = encode_bounds(c, SW_AT_OUTPUT, map, p);
    for (int d = 0; d < SW_DIMENSIONS; d++)
        (c->keeps_axes && d != SW_BATCH ? encode_as_it_is : encode_dimension)(c, d, map,
                                                                              &p->dimension[d]);
    p->rows_in_eights = has_rows_in_eights(p);
    const sw_gpu_axis *experts = &c->axis[SW_BATCH][SW_EXPERT_AXIS];
    p->experts =
        (sw_expert_parameters){.total = (uint32_t)sw_min(c->experts, INT64_C(1) << 31),
                               .first = (uint32_t)sw_min(c->first_expert, INT64_C(1) << 31),
                               .count = (uint32_t)experts->extent,
                               .w_step = (uint32_t)experts->step[SW_AT_W]};
    p->block_step = sw_has_blocks(c) ? (uint32_t)c->block_step : 0;
    p->skipped_k = (uint32_t)c->skipped_k;
    p->splits = (uint32_t)c->axis[SW_BATCH][SW_SPLIT_AXIS].extent;
    p->k_per_split = (uint32_t)sw_ceil_div(sw_size_along(c, SW_GEMM_K), p->splits);
    p->alpha = c->activation.alpha;
    p->beta = c->activation.beta;
    p->residual_role = c->residual_role;
    p->requantizes = c->requantizes;
    p->x_zero_point = (uint32_t)c->x_zero_point;
    p->w_zero_point = (uint32_t)c->w_zero_point;
    p->residual_scale = c->rescaling.residual_scale;
    p->residual_zero_point = c->rescaling.residual_zero_point;
    p->y_factor = c->rescaling.y_factor;
    p->y_zero_point = c->rescaling.y_zero_point;
    p->spec[SW_SPEC_ACTIVATION] =
        (uint32_t)((int)c->activation.kind | sw_activation_flags(c->activation.kind) << 8);
    p->spec[SW_SPEC_ADDS_TO_Y] = c->adds_to_y;
    p->spec[SW_SPEC_INTEGER_SUMS] = c->integer;
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        p->spec[o] = type_code(c, o);
        launch->operand[o] = bind(c, o, p);
    }
    choose_directions(p);
}
