/* Kernels count in 32 bits, and Vulkan may bind as little as 128 MiB of a buffer. So an axis is
 * halved until everything fits. Cutting K needs split-K, whose pieces then add up in its partial
 * sums. */
#include "gpu/cut.h"

#include <math.h>

#include "core/types.h"
#include "gpu/encode.h"
#include "gpu/split_k.h"

enum { MAX_COUNT = 1 << 30, MAX_COLUMNS_WITH_IDS = 2048, LARGE_WORK = 1 << 21 };

#define LAUNCH_COST 2000.0 /* in instructions of every thread that the device can hold */

typedef struct {
    sw_plan *parent;
    const sw_views *views;
    bool may_split_k;
    sw_error *error;
} destination;

typedef struct {
    int dimension, axis;
    int64_t gain; /* how much the axis adds to what is too large; 0 for no cut */
} cut;

static void consider(const sw_contraction *c, cut *best, int dimension, int axis, int64_t gain) {
    if (!c->whole[dimension] && gain > best->gain) *best = (cut){dimension, axis, gain};
}

static cut longest_axis(const sw_contraction *c, int first, int end) {
    cut best = {0};
    for (int i = first; i < end; i++)
        for (int a = 0; a < (i == SW_BATCH ? SW_EXPERT_AXIS : SW_DIMENSION_AXES); a++)
            consider(c, &best, i, a, c->axis[i][a].extent - 1);
    return best;
}

/* A coordinate must fit in 32 bits. The output's is also cut where it is mostly out of bounds,
 * since pieces that are wholly cropped cost nothing. */
static cut cut_for_coordinates(const sw_contraction *c) {
    cut best = {0};
    for (int t = SW_AT_INPUT; t < SW_AT_FIRST_K && !best.gain; t++) {
        const sw_range all = sw_offset_range(c, t), inside = sw_bounded_range(c, t);
        const int64_t size = all.high - all.low;
        if (size < MAX_COUNT && (t < SW_AT_OUTPUT || size / 16 <= inside.high - inside.low))
            continue;
        for (int i = 0; i < SW_DIMENSIONS; i++)
            for (int a = 0; a < SW_DIMENSION_AXES; a++)
                consider(c, &best, i, a,
                         (c->axis[i][a].extent - 1) * sw_abs(c->axis[i][a].step[t]));
    }
    return best;
}

/* An axis is cut at a multiple of this. Kernels dequantize weights four at a time. */
static int64_t unit_of(const sw_contraction *c, int dimension, int axis) {
    if (dimension != SW_GEMM_K || !sw_has_blocks(c)) return 1;
    const int64_t block = sw_traits_of(c->type[SW_AT_W]).length;
    return c->axis[dimension][axis].extent > block ? block : 4;
}

/* The first operand that one launch cannot address, or -1. */
static int too_wide(const sw_contraction *c, int64_t max_span) {
    for (int o = 0; o < SW_GPU_OPERANDS; o++)
        if (c->has[o] && sw_span(c, o).high - sw_span(c, o).low >= max_span) return o;
    return -1;
}

/* Cutting K costs a split-K, so it counts for a quarter. */
static cut cut_for_spans(const sw_contraction *c, int64_t max_span) {
    cut best = {0};
    const int o = too_wide(c, max_span);
    for (int i = 0; i < SW_DIMENSIONS && o >= 0; i++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++)
            if (c->axis[i][a].extent > unit_of(c, i, a))
                consider(c, &best, i, a, sw_ceil_div(sw_reach(c, o, i, a), i == SW_GEMM_K ? 4 : 1));
    return best;
}

/* A rough measure of how long a launch holds the device: its threads, times the K of each. */
static double steps_of(const sw_contraction *c, const sw_gpu_method *method) {
    return (double)sw_outputs_of(c) * fmin(method->kernel->threads_per_output(method->config), 1) *
           (double)sw_size_along(c, SW_GEMM_K);
}

static cut needed_cut(const sw_gpu_limits *limits, const sw_contraction *c,
                      const sw_gpu_method *method) {
    const int64_t experts = c->axis[SW_BATCH][SW_EXPERT_AXIS].extent,
                  splits = c->axis[SW_BATCH][SW_SPLIT_AXIS].extent;
    cut found = cut_for_coordinates(c);
    if (!found.gain) found = cut_for_spans(c, limits->span);
    if (found.gain) return found;
    if (sw_times(sw_outputs_of(c), experts) > MAX_COUNT) {
        found = longest_axis(c, SW_BATCH, SW_GEMM_K);
        consider(c, &found, SW_BATCH, SW_EXPERT_AXIS, experts - 1);
    } else if (c->has[SW_AT_IDS] && sw_size_along(c, SW_GEMM_N) > MAX_COLUMNS_WITH_IDS) {
        found = longest_axis(c, SW_GEMM_N, SW_GEMM_K);
    } else if (sw_size_along(c, SW_GEMM_K) > method->kernel->max_k * splits) {
        found = longest_axis(c, SW_GEMM_K, SW_DIMENSIONS);
    } else if (steps_of(c, method) > limits->max_steps) {
        found = longest_axis(c, SW_BATCH, SW_GEMM_K);
    }
    return found;
}

/* The split's axis has stepped SW_AT_FIRST_K by one so far. */
static void round_splits(sw_contraction_parameters *p, uint32_t k_unit) {
    p->k_per_split = sw_tiles_of(p->k_per_split, k_unit) * k_unit;
    for (int a = 0; a < SW_DIMENSION_AXES; a++)
        p->dimension[SW_BATCH].axis[a].step[SW_AT_FIRST_K] *= p->k_per_split;
}

/* What no cut could mend, or NULL. */
static const char *remaining_excess(const sw_gpu_limits *limits, const sw_contraction *c,
                                    const sw_gpu_method *method) {
    if (!c->whole[SW_GEMM_K])
        return too_wide(c, limits->span) < 0
                   ? NULL
                   : "four neighbouring terms of x span more than the device can address at once";
    bool fits = too_wide(c, limits->span) < 0 && sw_outputs_of(c) <= MAX_COUNT &&
                sw_size_along(c, SW_GEMM_K) <=
                    method->kernel->max_k * c->axis[SW_BATCH][SW_SPLIT_AXIS].extent;
    for (int t = SW_AT_INPUT; t < SW_AT_FIRST_K; t++)
        fits = fits && sw_offset_range(c, t).high - sw_offset_range(c, t).low < MAX_COUNT;
    return fits ? NULL : "its sums are too long or too wide for one launch of this kernel";
}

static sw_status add_launch(const destination *to, const sw_contraction *c,
                            const sw_gpu_method *method) {
    const sw_gpu_limits *limits = sw_limits_of(to->parent);
    const sw_gpu_kernel *kernel = method->kernel;
    const char *excess = remaining_excess(limits, c, method);
    if (excess) return SW_FAIL(to->error, SW_UNSUPPORTED, "%s", excess);
    sw_launch launch;
    sw_contraction_parameters *p = &launch.parameters.contraction;
    sw_encode(c, &launch);
    launch.code = kernel->code;
    for (int i = 0; i < SW_CONFIG_WORDS; i++) launch.config[i] = method->config[i];
    launch.steps = steps_of(c, method);
    launch.large = (double)sw_outputs_of(c) * fmax(p->k_per_split, 8) >= LARGE_WORK;
    launch.shared_words = 1;
    const char *reason = kernel->lay_out ? kernel->lay_out(c, &launch, limits) : NULL;
    if (reason) return SW_FAIL(to->error, SW_UNSUPPORTED, "%s", reason);
    const sw_gpu_schedule schedule = kernel->schedule(&launch, limits);
    if (kernel->shared_words) launch.shared_words = kernel->shared_words(launch.config);
    round_splits(p, schedule.k_unit);

    /* Each thread also decomposes its batch, row and column. Too few threads take as long as enough
     * would. */
    const double instructions = 3 * SW_DECOMPOSE_COST + schedule.instructions;
    const double threads = fmax(schedule.busy_share * p->workgroups * launch.config[0],
                                sw_fewest_threads(limits, method));
    return sw_add_launch(to->parent, &launch, to->views,
                         instructions * threads + LAUNCH_COST * limits->busy_threads, to->error);
}

/* The ids share a binding with the bias, and on some devices the residual does too. The reduction
 * kernel has neither ids nor w, and so has room for both. */
static bool lacks_bindings(const sw_gpu_limits *limits, const sw_contraction *c) {
    const int addends = c->has[SW_AT_BIAS] + c->has[SW_AT_RESIDUAL];
    if (c->has[SW_AT_IDS]) return addends > 0;
    return addends > 1 && limits->few_bindings && c->has[SW_AT_W];
}

static bool needs_split_k(const sw_plan *plan, const sw_contraction *c, const sw_gpu_method *method,
                          cut at) {
    if (at.gain)
        return at.dimension == SW_GEMM_K || (at.dimension == SW_BATCH && at.axis == SW_EXPERT_AXIS);
    return lacks_bindings(sw_limits_of(plan), c) || sw_choose_splits(plan, c, method) > 1;
}

/* Each call halves an axis, which bounds the depth. NOLINTNEXTLINE(misc-no-recursion) */
static sw_status add(const destination *to, const sw_contraction *given,
                     const sw_gpu_method *method) {
    if (sw_is_all_out_of_bounds(given, SW_AT_OUTPUT)) return SW_OK;
    sw_contraction c = *given;
    if (sw_is_all_out_of_bounds(&c, SW_AT_INPUT)) sw_clear_k(&c);
    if (!sw_size_along(&c, SW_GEMM_K)) method = &sw_plain_method;
    cut at = needed_cut(sw_limits_of(to->parent), &c, method);
    if (to->may_split_k && needs_split_k(to->parent, &c, method, at)) {
        if (sw_outputs_of(&c) <= sw_max_partial_sums(to->parent))
            return sw_add_split_k(to->parent, &c, to->views, method, to->error);
        at = longest_axis(&c, SW_BATCH, SW_GEMM_K);
        if (!at.gain)
            return SW_FAIL(to->error, SW_UNSUPPORTED, "workspace_limit leaves no room for a sum");
    }
    if (!at.gain) return add_launch(to, &c, method);

    const int64_t extent = c.axis[at.dimension][at.axis].extent,
                  unit = unit_of(&c, at.dimension, at.axis);
    const int64_t middle = extent / unit / 2 * unit;
    c.axis[at.dimension][at.axis].extent = middle;
    const sw_status status = add(to, &c, method);
    sw_narrow_axis(&c, at.dimension, at.axis, middle, extent);
    c.adds_to_y |= at.dimension == SW_GEMM_K;
    return status ? status : add(to, &c, method);
}

sw_status sw_add_contraction(sw_plan *parent, const sw_contraction *c, const sw_views *views,
                             const sw_gpu_method *method, sw_error *error) {
    return add(&(destination){parent, views, true, error}, c, method);
}

sw_status sw_add_launches(sw_plan *parent, const sw_contraction *c, const sw_views *views,
                          const sw_gpu_method *method, sw_error *error) {
    return add(&(destination){parent, views, false, error}, c, method);
}
