#include "gpu/contraction.h"

#include <assert.h>

#include "core/arithmetic.h"
#include "core/types.h"

sw_contraction sw_blank_contraction(void) {
    sw_contraction c = {.experts = 1};
    for (int d = 0; d < SW_DIMENSIONS; d++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++) c.axis[d][a].extent = 1;
    for (int i = SW_AT_INPUT; i < SW_AT_FIRST_K; i++) c.limit[i] = 1;
    return c;
}

void sw_add_operand(sw_contraction *c, int operand, sw_type type) {
    c->has[operand] = true;
    c->type[operand] = type;
}

bool sw_has_blocks(const sw_contraction *c) {
    return c->has[SW_AT_W] && sw_is_quantized(c->type[SW_AT_W]);
}

int64_t sw_size_along(const sw_contraction *c, int dimension) {
    int64_t count = 1;
    for (int a = 0; a < SW_DIMENSION_AXES; a++)
        count = sw_times(count, c->axis[dimension][a].extent);
    return count;
}

int64_t sw_outputs_of(const sw_contraction *c) {
    const int64_t batch = sw_size_along(c, SW_BATCH) / c->axis[SW_BATCH][SW_EXPERT_AXIS].extent;
    return sw_times(batch, sw_times(sw_size_along(c, SW_GEMM_M), sw_size_along(c, SW_GEMM_N)));
}

static void widen(sw_range *r, int64_t one_end, int64_t other_end) {
    r->low += sw_min(one_end, other_end);
    r->high += sw_max(one_end, other_end);
}

sw_range sw_offset_range(const sw_contraction *c, int offset) {
    sw_range r = {c->start[offset], c->start[offset]};
    for (int d = 0; d < SW_DIMENSIONS; d++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++)
            widen(&r, 0, (c->axis[d][a].extent - 1) * c->axis[d][a].step[offset]);
    return r;
}

sw_range sw_bounded_range(const sw_contraction *c, int coordinate) {
    const sw_range r = sw_offset_range(c, coordinate);
    return (sw_range){sw_max(r.low, 0), sw_min(r.high, c->limit[coordinate] - 1)};
}

bool sw_has_padding(const sw_contraction *c) {
    for (int i = SW_AT_INPUT; i < SW_AT_OUTPUT; i++) {
        const sw_range r = sw_offset_range(c, i);
        if (r.low < 0 || r.high >= c->limit[i]) return true;
    }
    return false;
}

bool sw_is_all_out_of_bounds(const sw_contraction *c, int first_coordinate) {
    for (int i = first_coordinate; i < first_coordinate + SW_BOUNDED_AXES; i++) {
        const sw_range r = sw_bounded_range(c, i);
        if (r.high < r.low) return true;
    }
    return false;
}

static int64_t blocks_in(const sw_contraction *c, int64_t k) {
    return k / sw_traits_of(c->type[SW_AT_W]).length;
}

sw_range sw_span(const sw_contraction *c, int operand) {
    sw_range r = sw_offset_range(c, operand);
    for (int b = 0; b < SW_BOUNDED_AXES; b++) {
        const sw_range inside = sw_bounded_range(c, sw_first_coordinate(operand) + b);
        const int64_t stride = c->bounded_stride[operand][b];
        widen(&r, inside.low * stride, inside.high * stride);
    }
    if (operand == SW_AT_W && sw_has_blocks(c))
        widen(&r, 0, blocks_in(c, sw_size_along(c, SW_GEMM_K) - 1) * c->block_step);
    r.high += sw_type_size(c->type[operand]) - 1 + c->inner_bytes[operand];
    return r;
}

int64_t sw_reach(const sw_contraction *c, int operand, int dimension, int axis) {
    const sw_gpu_axis *along = &c->axis[dimension][axis];
    if (dimension == SW_GEMM_K && operand == SW_AT_W && sw_has_blocks(c))
        return sw_max(blocks_in(c, along->extent) - 1, 0) * sw_abs(c->block_step);
    int64_t reach = (along->extent - 1) * sw_abs(along->step[operand]);
    for (int b = 0, i = sw_first_coordinate(operand); b < SW_BOUNDED_AXES; b++, i++) {
        const sw_range inside = sw_bounded_range(c, i);
        reach += sw_min((along->extent - 1) * sw_abs(along->step[i]), inside.high - inside.low) *
                 sw_abs(c->bounded_stride[operand][b]);
    }
    return reach;
}

void sw_narrow_axis(sw_contraction *c, int dimension, int axis, int64_t first, int64_t end) {
    assert(0 <= first && first < end);
    /* Weights are dequantized four at a time. */
    assert(dimension != SW_GEMM_K || !sw_has_blocks(c) || first % 4 == 0);
    for (int i = 0; i < SW_OFFSETS; i++) c->start[i] += first * c->axis[dimension][axis].step[i];
    if (dimension == SW_GEMM_K && sw_has_blocks(c)) {
        c->start[SW_AT_W] += blocks_in(c, first) * c->block_step;
        if (!blocks_in(c, first)) c->skipped_k += first;
    }
    if (dimension == SW_BATCH && axis == SW_EXPERT_AXIS) c->first_expert += first;
    c->axis[dimension][axis].extent = end - first;
}

static void clear_offset(sw_contraction *c, int offset) {
    c->start[offset] = 0;
    c->limit[offset] = 1;
    for (int d = 0; d < SW_DIMENSIONS; d++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++) c->axis[d][a].step[offset] = 0;
}

void sw_clear_bounds(sw_contraction *c, int first_coordinate) {
    for (int b = 0; b < SW_BOUNDED_AXES; b++) clear_offset(c, first_coordinate + b);
}

void sw_drop_operand(sw_contraction *c, int operand) {
    clear_offset(c, operand);
    c->has[operand] = false;
    c->inner_bytes[operand] = 0;
    for (int b = 0; b < SW_BOUNDED_AXES; b++) c->bounded_stride[operand][b] = 0;
}

void sw_replace_operand(sw_contraction *c, int operand, int64_t bytes) {
    sw_drop_operand(c, operand);
    sw_add_operand(c, operand, SW_F32);
    c->inner_bytes[operand] = bytes - sw_type_size(SW_F32);
}

void sw_drop_output(sw_contraction *c) {
    sw_clear_bounds(c, SW_AT_OUTPUT);
    sw_drop_operand(c, SW_AT_Y);
    sw_drop_operand(c, SW_AT_BIAS);
    sw_drop_operand(c, SW_AT_RESIDUAL);
    c->activation.kind = SW_ACTIVATION_NONE;
    c->residual_role = SW_ADDED_FIRST;
    c->requantizes = false;
}

void sw_clear_k(sw_contraction *c) {
    c->keeps_axes = c->whole[SW_GEMM_M] = c->whole[SW_GEMM_K] = false;
    for (int a = 0; a < SW_DIMENSION_AXES; a++)
        c->axis[SW_GEMM_K][a] = (sw_gpu_axis){.extent = a > 0};
    c->axis[SW_BATCH][SW_EXPERT_AXIS] = (sw_gpu_axis){.extent = 1};
    c->experts = 1;
    c->first_expert = 0;
    c->x_zero_point = c->w_zero_point = 0;
    sw_clear_bounds(c, SW_AT_INPUT);
    sw_drop_operand(c, SW_AT_X);
    sw_drop_operand(c, SW_AT_W);
    sw_drop_operand(c, SW_AT_IDS);
}
