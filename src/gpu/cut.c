/* Kernels count in 32 bits, and Vulkan may bind as little as 128 MiB of a buffer. So an axis is
 * halved until everything fits. If that cuts a sum, the pieces add up in the workspace, and a last
 * pass applies the epilogue. The same pass joins the slices of a sum that has too few outputs to
 * fill the device. The order is fixed, so results repeat. */
#include "gpu/cut.h"

#include <math.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/status.h"
#include "gpu/encode.h"

enum { LARGEST_COUNT = 1 << 30, MOST_LAUNCHES = 1 << 18, MOST_SLICES = 256, FEW_OUTPUTS = 1 << 16 };
enum { MOST_COLUMNS_WITH_IDS = 2048, USUAL_WORKSPACE = 128 << 20 };

typedef enum { WHOLE, PARTIAL_SUMS, LAST_PASS } stage;

typedef struct {
    int index, axis;
    int64_t gain; /* 0 for no cut */
} cut;

static void consider(cut *best, int index, int axis, int64_t gain) {
    if (gain > best->gain) *best = (cut){index, axis, gain};
}

static cut longest_axis(const sw_contraction *c, int first_index, int end_index) {
    cut best = {0};
    for (int i = first_index; i < end_index; i++)
        for (int a = 0; a < (i == SW_GROUPS ? SW_EXPERT_AXIS : SW_INDEX_AXES); a++)
            consider(&best, i, a, c->axis[i][a].extent - 1);
    return best;
}

/* Also when most outputs land outside a window, since pieces that all do are dropped. */
static cut cut_for_windows(const sw_contraction *c) {
    cut best = {0};
    for (int t = SW_AT_READ; t < SW_AT_FIRST_TERM && !best.gain; t++) {
        const sw_range all = sw_track_range(c, t), inside = sw_window_range(c, t);
        const int64_t size = all.high - all.low;
        if (size < LARGEST_COUNT && (t < SW_AT_LAND || size / 16 <= inside.high - inside.low))
            continue;
        for (int i = 0; i < SW_INDICES; i++)
            for (int a = 0; a < SW_INDEX_AXES; a++)
                consider(&best, i, a, (c->axis[i][a].extent - 1) * sw_abs(c->axis[i][a].step[t]));
    }
    return best;
}

/* An axis is cut at a multiple of this. Kernels decode quantized weights four at a time. */
static int64_t unit_of(const sw_contraction *c, int index, int axis) {
    if (index != SW_TERMS || !sw_has_blocks(c)) return 1;
    const int64_t block = sw_format_of((sw_type)c->type[SW_AT_W]).length;
    return c->axis[index][axis].extent > block ? block : 4;
}

/* The first operand that one launch cannot address, or -1. */
static int too_wide(const sw_contraction *c, int64_t most) {
    for (int o = 0; o < SW_GPU_OPERANDS; o++)
        if (sw_has(c, o) && sw_span(c, o).high - sw_span(c, o).low >= most) return o;
    return -1;
}

static cut cut_for_spans(const sw_contraction *c, int64_t most) {
    cut best = {0};
    const int o = too_wide(c, most);
    for (int i = 0; i < SW_INDICES && o >= 0; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++)
            if (c->axis[i][a].extent > unit_of(c, i, a))
                consider(&best, i, a, sw_ceil_div(sw_reach(c, o, i, a), i == SW_TERMS ? 4 : 1));
    return best;
}

/* A rough measure of how long a launch holds the device: its threads, times the terms of each. */
static double steps_of(const sw_contraction *c, const sw_method *method) {
    return (double)sw_outputs_of(c) * fmin(method->threads_for_output, 1) *
           (double)sw_count(c, SW_TERMS);
}

static cut needed_cut(const sw_builder *b, const sw_contraction *c, const sw_method *method) {
    const sw_gpu_axis *groups = c->axis[SW_GROUPS];
    cut found = cut_for_windows(c);
    if (!found.gain) found = cut_for_spans(c, b->limits->span);
    if (found.gain) return found;
    if (sw_times(sw_outputs_of(c), groups[SW_EXPERT_AXIS].extent) > LARGEST_COUNT) {
        found = longest_axis(c, SW_GROUPS, SW_TERMS);
        consider(&found, SW_GROUPS, SW_EXPERT_AXIS, groups[SW_EXPERT_AXIS].extent - 1);
    } else if (sw_has(c, SW_AT_IDS) && sw_count(c, SW_COLUMNS) > MOST_COLUMNS_WITH_IDS) {
        found = longest_axis(c, SW_COLUMNS, SW_TERMS);
    } else if (sw_count(c, SW_TERMS) > method->most_terms * groups[SW_SLICE_AXIS].extent) {
        found = longest_axis(c, SW_TERMS, SW_INDICES);
    } else if (steps_of(c, method) > b->limits->most_steps) {
        found = longest_axis(c, SW_GROUPS, SW_TERMS);
    }
    return found;
}

static void append(sw_builder *b, const sw_contraction *c, const sw_method *method) {
    if (b->count == MOST_LAUNCHES) {
        b->status = SW_FAIL(b->error, SW_UNSUPPORTED, "it would take over %d launches", b->count);
        return;
    }
    if (b->count == b->capacity) {
        sw_launch *more = realloc(b->launches, (size_t)(2 * b->count + 1) * sizeof *more);
        if (!more) {
            b->status = SW_FAIL(b->error, SW_OUT_OF_MEMORY, "no memory for a plan");
            return;
        }
        b->launches = more;
        b->capacity = 2 * b->count + 1;
    }
    sw_launch *launch = &b->launches[b->count++];
    sw_encode(c, launch);
    launch->steps = steps_of(c, method);
    b->cost += sw_shape_launch(method, b->limits, launch);
}

static int64_t room_for_sums(const sw_builder *b) {
    return sw_min(sw_min(b->most_workspace, b->limits->span), USUAL_WORKSPACE) / 4;
}

static int64_t slices_for(const sw_builder *b, const sw_contraction *c, const sw_method *method) {
    const int64_t terms = sw_count(c, SW_TERMS), outputs = sw_outputs_of(c);
    const int64_t threads = 1 + (int64_t)((double)outputs * method->threads_for_output);
    int64_t slices = sw_min(b->limits->busy_threads / threads, terms / method->fewest_terms);
    if (outputs <= FEW_OUTPUTS) slices = sw_max(slices, sw_ceil_div(terms, method->most_terms));
    return sw_clamp(sw_min(slices, room_for_sums(b) / outputs), 1, MOST_SLICES);
}

static bool lacks_bindings(const sw_builder *b, const sw_contraction *c) {
    const int addends = sw_has(c, SW_AT_BIAS) + sw_has(c, SW_AT_RESIDUAL);
    return sw_has(c, SW_AT_IDS) ? addends > 0
                                : addends > 1 && b->limits->few_bindings && sw_has(c, SW_AT_W);
}

/* Each call halves an axis, which bounds the depth. NOLINTBEGIN(misc-no-recursion) */
static void add(sw_builder *b, const sw_contraction *given, const sw_method *method, stage now);

static void add_two_passes(sw_builder *b, const sw_contraction *c, const sw_method *method) {
    sw_contraction sums = *c, last = *c;
    sw_clear_terms(&last);
    sw_clear_windows(&sums, SW_AT_LAND);
    for (int o = SW_AT_Y; o <= SW_AT_RESIDUAL; o++) sw_drop_operand(&sums, o);
    sums.activation = SW_ACTIVATION_NONE;
    sums.type[SW_AT_Y] = last.type[SW_AT_X] = c->integer ? SW_I32 : SW_F32;
    sums.source[SW_AT_Y] = last.source[SW_AT_X] = SW_FROM_WORKSPACE;
    const int64_t slices = slices_for(b, c, method);
    sums.axis[SW_GROUPS][SW_SLICE_AXIS].extent = slices;
    int64_t bytes = 4;
    for (int i = SW_COLUMNS; i >= SW_GROUPS; i--)
        for (int a = i == SW_GROUPS ? SW_EXPERT_AXIS : SW_INDEX_AXES; a-- > 0;
             bytes *= c->axis[i][a].extent)
            sums.axis[i][a].step[SW_AT_Y] = last.axis[i][a].step[SW_AT_X] = bytes;
    sums.axis[SW_GROUPS][SW_SLICE_AXIS].step[SW_AT_Y] = bytes;
    last.axis[SW_TERMS][0] = (sw_gpu_axis){slices, {[SW_AT_X] = bytes}};
    b->workspace = sw_max(b->workspace, bytes * slices);
    add(b, &sums, method, PARTIAL_SUMS);
    add(b, &last, &sw_plain_method, LAST_PASS);
}

static void add(sw_builder *b, const sw_contraction *given, const sw_method *method, stage now) {
    if (b->status || sw_misses_windows(given, SW_AT_LAND)) return;
    sw_contraction c = *given;
    if (sw_misses_windows(&c, SW_AT_READ)) sw_clear_terms(&c);
    if (!sw_count(&c, SW_TERMS)) method = &sw_plain_method;
    cut at = needed_cut(b, &c, method);
    const bool cuts_sums =
        at.gain && (at.index == SW_TERMS || (at.index == SW_GROUPS && at.axis == SW_EXPERT_AXIS));
    if (now == WHOLE &&
        (at.gain ? cuts_sums : lacks_bindings(b, &c) || slices_for(b, &c, method) > 1)) {
        if (sw_outputs_of(&c) <= room_for_sums(b)) {
            add_two_passes(b, &c, method);
            return;
        }
        at = longest_axis(&c, SW_GROUPS, SW_TERMS);
        if (!at.gain)
            b->status =
                SW_FAIL(b->error, SW_UNSUPPORTED, "workspace_limit leaves no room for a sum");
    }
    if (!b->status && !at.gain && too_wide(&c, b->limits->span) >= 0)
        b->status =
            SW_FAIL(b->error, SW_UNSUPPORTED,
                    "four neighbouring terms of x span more than the device can address at once");
    if (b->status) return;
    if (!at.gain) {
        append(b, &c, method);
        return;
    }
    const int64_t extent = c.axis[at.index][at.axis].extent, unit = unit_of(&c, at.index, at.axis);
    const int64_t middle = extent / unit / 2 * unit;
    c.axis[at.index][at.axis].extent = middle;
    add(b, &c, method, now);
    sw_narrow_axis(&c, at.index, at.axis, middle, extent);
    c.adds_to_y |= at.index == SW_TERMS;
    add(b, &c, method, now);
}
/* NOLINTEND(misc-no-recursion) */

void sw_add_contraction(sw_builder *b, const sw_contraction *c, const sw_method *method) {
    add(b, c, method, WHOLE);
}
