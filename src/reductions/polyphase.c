#include "reductions/polyphase.h"

#include <assert.h>

#include "core/arithmetic.h"

enum { MAX_SEPARATE = 4, MAX_FAMILIES = MAX_SEPARATE + 2 };

/* Neighbouring phases of one axis that have equally many taps. */
typedef struct {
    sw_axis reads;              /* the forward convolution */
    sw_axis lands;              /* where its outputs go in y, as in sw_phases */
    int64_t last_tap, tap_step; /* of the first phase */
} family;

typedef struct {
    family items[MAX_FAMILIES];
    int count;
} family_list;

/* Output u of phase r lands on u * stride + r * spacing - pad. Adds nothing if none lands in y. */
static void add_family(family_list *list, const sw_axis *axis, int64_t first, int64_t end,
                       int64_t stride, int64_t spacing, int64_t taps) {
    if (first >= end) return;
    const int64_t common = sw_gcd(axis->stride, axis->dilation), pad = axis->pad - first * spacing;
    /* From the first u at which the last phase lands in y, to the last at which the first does. */
    const int64_t low = -sw_floor_div((end - first - 1) * spacing - pad, stride);
    const int64_t outputs = sw_floor_div(axis->out - 1 + pad, stride) + 1 - low;
    if (outputs < 1) return;
    assert(list->count < MAX_FAMILIES);
    const int64_t dilation = taps > 1 ? axis->dilation / common : 1, step = axis->stride / common;
    list->items[list->count++] =
        (family){.reads = {axis->in, outputs, taps, 1, dilation, (taps - 1) * dilation - low},
                 .lands = {axis->out, outputs, end - first, stride, spacing, pad - low * stride},
                 .last_tap = first + (taps - 1) * step,
                 .tap_step = step};
}

static family_list list_families(const sw_axis *axis, bool separate) {
    const int64_t common = sw_gcd(axis->stride, axis->dilation), phases = axis->stride / common;
    const int64_t taps = axis->taps / phases, longer = axis->taps % phases;
    family_list list = {.count = 0};
    if (separate && phases <= MAX_SEPARATE) {
        for (int64_t r = 0; r < phases; r++)
            add_family(&list, axis, r, r + 1, axis->stride, axis->dilation, taps + (r < longer));
    } else {
        add_family(&list, axis, 0, longer, axis->stride, axis->dilation, taps + 1);
        add_family(&list, axis, longer, phases, axis->stride, axis->dilation, taps);
    }
    /* A factor that stride and dilation share leaves outputs between the phases. */
    add_family(&list, axis, 1, common, common, 1, 0);
    return list;
}

/* w is [input][output], so its first two axes change places. The taps run backwards from the last.
 */
static void view_weights(sw_part *part, const sw_problem_desc *whole, const family *chosen) {
    sw_problem_desc *problem = &part->problem;
    problem->w.stride[SW_N] = whole->w.stride[SW_C];
    problem->w.stride[SW_C] = whole->w.stride[SW_N];
    for (int a = SW_D; a < SW_AXES; a++) {
        const int64_t stride = whole->w.stride[a];
        part->w_offset += chosen[a].last_tap * stride;
        problem->w.stride[a] = chosen[a].reads.taps > 1 ? -chosen[a].tap_step * stride : 0;
        problem->phases.w_stride[a] = stride;
        part->order = sw_hash_numbers(part->order,
                                      (int64_t[]){chosen[a].last_tap, chosen[a].tap_step,
                                                  chosen[a].lands.taps, problem->phases.block},
                                      4);
    }
}

/* The outputs of a single phase are a view like any other. */
static void view_output(const sw_problem_desc *problem, sw_strides *strides, int64_t *offset) {
    for (int a = SW_D; a < SW_AXES; a++) {
        const sw_axis *lands = &problem->phases.axis[a];
        *offset -= lands->pad * strides->stride[a];
        strides->stride[a] *= lands->out > 1 ? lands->stride : 0;
    }
}

static sw_part make_part(const sw_problem_desc *whole, const family *chosen) {
    sw_part part = {.problem = *whole};
    sw_problem_desc *problem = &part.problem;
    problem->op = SW_OP_CONV;
    problem->taps = problem->pixels = 1;
    for (int a = 0; a < SW_AXES; a++) {
        problem->axis[a] = chosen[a].reads;
        problem->phases.axis[a] = chosen[a].lands;
        problem->taps *= chosen[a].reads.taps;
        problem->pixels = sw_times(problem->pixels, chosen[a].reads.out);
        problem->phases.count = sw_times(problem->phases.count, chosen[a].lands.taps);
    }
    problem->out_channels = sw_times(whole->out_channels, problem->phases.count);
    problem->has_w = problem->taps > 0;

    if (problem->phases.count == 1) {
        view_output(problem, &problem->y, &part.y_offset);
        view_output(problem, &problem->residual, &part.residual_offset);
    } else if (sw_is_channels_last(&whole->y)) {
        problem->phases.block = whole->out_channels;
    }
    if (problem->has_w) view_weights(&part, whole, chosen);
    return part;
}

/* Where an axis has no tap, the faster ones need no cutting. False for a choice that repeats
 * another. */
static bool choose(const sw_problem_desc *whole, const family_list *lists, const int64_t *which,
                   family *chosen) {
    bool blank = false;
    for (int a = 0; a < SW_AXES; a++) {
        const int64_t out = whole->axis[a].out;
        if (blank && which[a]) return false;
        chosen[a] = blank ? (family){.reads = {1, out, 0, 1, 1, 0}, .lands = {out, out, 1, 1, 1, 0}}
                          : lists[a].items[which[a]];
        blank |= !chosen[a].reads.taps;
    }
    return true;
}

/* With one input the stride means nothing. One as long as the filter gives each tap a phase of its
 * own, where a shorter one would multiply all the other taps by padding. */
static sw_axis with_best_stride(sw_axis axis) {
    const int64_t stride = sw_times(axis.taps, axis.dilation);
    if (axis.in == 1 && axis.taps > 1 && sw_times(stride, axis.dilation) < SW_TOO_LARGE)
        axis.stride = stride;
    return axis;
}

int sw_split_by_phase(const sw_problem_desc *whole, bool separate, sw_part *parts) {
    assert(whole->op == SW_OP_CONV_TRANSPOSE && !sw_has_empty_operand(whole));
    family_list lists[SW_AXES];
    int64_t counts[SW_AXES], which[SW_AXES] = {0};
    for (int a = 0; a < SW_AXES; a++) {
        if (sw_times(whole->axis[a].stride, whole->axis[a].dilation) >= SW_TOO_LARGE) return -1;
        const sw_axis axis = with_best_stride(whole->axis[a]);
        lists[a] = list_families(&axis, separate);
        counts[a] = lists[a].count;
    }
    int count = 0;
    do {
        family chosen[SW_AXES];
        if (!choose(whole, lists, which, chosen)) continue;
        if (parts) parts[count] = make_part(whole, chosen);
        count++;
    } while (sw_next_index(which, counts, SW_AXES));
    return count;
}
