#include "gpu/contraction.h"

#include "core/arithmetic.h"
#include "core/blocks.h"

sw_contraction sw_blank_contraction(void) {
    sw_contraction c = {.experts = 1};
    for (int i = 0; i < SW_INDICES; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++) c.axis[i][a].extent = 1;
    for (int t = SW_AT_READ; t < SW_AT_FIRST_TERM; t++) c.limit[t] = 1;
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        c.type[o] = SW_GPU_ABSENT;
        c.source[o] = (sw_source)o;
    }
    return c;
}

int64_t sw_count(const sw_contraction *c, int index) {
    int64_t count = 1;
    for (int a = 0; a < SW_INDEX_AXES; a++) count = sw_times(count, c->axis[index][a].extent);
    return count;
}

int64_t sw_outputs_of(const sw_contraction *c) {
    const int64_t groups = sw_count(c, SW_GROUPS) / c->axis[SW_GROUPS][SW_EXPERT_AXIS].extent;
    return sw_times(groups, sw_times(sw_count(c, SW_ROWS), sw_count(c, SW_COLUMNS)));
}

static void widen(sw_range *r, int64_t one_end, int64_t other_end) {
    r->low += sw_min(one_end, other_end);
    r->high += sw_max(one_end, other_end);
}

sw_range sw_track_range(const sw_contraction *c, int track) {
    sw_range r = {c->start[track], c->start[track]};
    for (int i = 0; i < SW_INDICES; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++)
            widen(&r, 0, (c->axis[i][a].extent - 1) * c->axis[i][a].step[track]);
    return r;
}

sw_range sw_window_range(const sw_contraction *c, int track) {
    const sw_range r = sw_track_range(c, track);
    return (sw_range){sw_max(r.low, 0), sw_min(r.high, c->limit[track] - 1)};
}

bool sw_misses_windows(const sw_contraction *c, int first_window) {
    for (int t = first_window; t < first_window + SW_WINDOWS; t++) {
        const sw_range r = sw_window_range(c, t);
        if (r.high < r.low) return true;
    }
    return false;
}

static int64_t blocks_in(const sw_contraction *c, int64_t terms) {
    return terms / sw_format_of((sw_type)c->type[SW_AT_W]).length;
}

sw_range sw_span(const sw_contraction *c, int operand) {
    sw_range r = sw_track_range(c, operand);
    for (int w = 0; w < SW_WINDOWS; w++) {
        const sw_range inside = sw_window_range(c, sw_first_window(operand) + w);
        const int64_t stride = c->window_stride[operand][w];
        widen(&r, inside.low * stride, inside.high * stride);
    }
    if (operand == SW_AT_W && sw_has_blocks(c))
        widen(&r, 0, blocks_in(c, sw_count(c, SW_TERMS) - 1) * c->block_step);
    r.high += sw_format_of((sw_type)c->type[operand]).bytes - 1;
    return r;
}

int64_t sw_reach(const sw_contraction *c, int operand, int index, int axis) {
    const sw_gpu_axis *along = &c->axis[index][axis];
    if (index == SW_TERMS && operand == SW_AT_W && sw_has_blocks(c))
        return sw_max(blocks_in(c, along->extent) - 1, 0) * sw_abs(c->block_step);
    int64_t reach = (along->extent - 1) * sw_abs(along->step[operand]);
    for (int w = 0, t = sw_first_window(operand); w < SW_WINDOWS; w++, t++) {
        const sw_range inside = sw_window_range(c, t);
        reach += sw_min((along->extent - 1) * sw_abs(along->step[t]), inside.high - inside.low) *
                 sw_abs(c->window_stride[operand][w]);
    }
    return reach;
}

void sw_narrow_axis(sw_contraction *c, int index, int axis, int64_t first, int64_t end) {
    for (int t = 0; t < SW_TRACKS; t++) c->start[t] += first * c->axis[index][axis].step[t];
    if (index == SW_TERMS && sw_has_blocks(c)) {
        c->start[SW_AT_W] += blocks_in(c, first) * c->block_step;
        if (!blocks_in(c, first)) c->skipped_terms += first;
    }
    if (index == SW_GROUPS && axis == SW_EXPERT_AXIS) c->first_expert += first;
    c->axis[index][axis].extent = end - first;
}

void sw_clear_track(sw_contraction *c, int track) {
    c->start[track] = 0;
    c->limit[track] = 1;
    for (int i = 0; i < SW_INDICES; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++) c->axis[i][a].step[track] = 0;
}

void sw_clear_windows(sw_contraction *c, int first_window) {
    for (int w = 0; w < SW_WINDOWS; w++) sw_clear_track(c, first_window + w);
}

void sw_drop_operand(sw_contraction *c, int operand) {
    sw_clear_track(c, operand);
    c->type[operand] = SW_GPU_ABSENT;
    for (int w = 0; w < SW_WINDOWS; w++) c->window_stride[operand][w] = 0;
}

void sw_clear_terms(sw_contraction *c) {
    for (int a = 0; a < SW_INDEX_AXES; a++) c->axis[SW_TERMS][a] = (sw_gpu_axis){.extent = a > 0};
    c->axis[SW_GROUPS][SW_EXPERT_AXIS] = (sw_gpu_axis){.extent = 1};
    c->experts = 1;
    c->first_expert = 0;
    sw_clear_windows(c, SW_AT_READ);
    sw_drop_operand(c, SW_AT_X);
    sw_drop_operand(c, SW_AT_W);
    sw_drop_operand(c, SW_AT_IDS);
}
