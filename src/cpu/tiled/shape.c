/* Choosing each axis's transform. This decides the arithmetic and the order of the weights, so none
 * of it depends on the image's size or on the threads. */
#include <assert.h>
#include <math.h>

#include "cpu/tiled/tiled.h"

/* The error budget, as RMS error over the output's RMS on independent data. ROUNDING is what one
 * rounding to f32 leaves. ROUNDINGS_IN_TRANSFORMS is an allowance for the three transforms' own
 * additions. MAX_ERROR lets a 2-D F(6x6, 3x3) through with short sums, and little more. */
#define MAX_ERROR 4.3e-6
#define ROUNDING 2.6e-8
#define ROUNDINGS_IN_TRANSFORMS 10.0
#define ROUNDINGS_IN_F32_FILTERS 6.0 /* more, where the filters are transformed in f32 */

enum {
    MAX_TILE_POINTS = 47 * 47, /* a 2-D FFT of 32 */
    DEEPEST_CHUNK = 256,
    DEEPEST_COMPACT_CHUNK = 64, /* its filters and points must share L2 with the products */
    SHALLOWEST_CHUNK = 32,
    MAX_PAIRS_OF_SLABS = 1 << 22,
    MAX_WEIGHTS = 1 << 27
};

/* How long a part should be for the fewest products to an output. Of two lengths that tie, the
 * longer wins, since it has fewer parts to transform. So with 6 inputs, 5 taps are one F(2, 5) and
 * not two F(4, 3). */
static int64_t part_taps(sw_transform_kind kind, int64_t phase_taps) {
    int64_t best = 1;
    double lowest = INFINITY;
    for (int64_t taps = sw_min(phase_taps, sw_transform_max_taps(kind)); taps > 1; taps--) {
        double cost =
            (double)sw_ceil_div(phase_taps, taps) / (double)(sw_transform_size(kind) - taps + 1);
        if (cost >= lowest) continue;
        lowest = cost;
        best = taps;
    }
    return best;
}

static sw_tiled_axis shape_axis(const sw_axis *axis, sw_transform_kind kind) {
    int64_t common = sw_gcd(axis->stride, axis->dilation),
            taps = part_taps(kind, sw_phase_taps(axis));
    sw_tiled_axis a = {.transform = sw_transform_of(taps > 1 ? kind : SW_IDENTITY, taps),
                       .tap_step = axis->stride / common,
                       .out_step = taps > 1 ? axis->dilation / common : 1};
    a.in_step = sw_times(a.out_step, axis->stride);
    a.phases = sw_min(axis->taps, a.tap_step);
    /* One piece of every phase covers `round` taps, and a set of interleaved tiles `span` outputs.
     */
    int64_t round = sw_times(taps, a.tap_step), span = sw_times(a.transform.outputs, a.out_step);
    a.parts = axis->taps / round * a.phases + sw_min(axis->taps % round, a.phases);
    a.tiles = axis->out / span * a.out_step + sw_min(axis->out % span, a.out_step);
    return a;
}

/* Blocked summation. In a sum of n terms, the partial sums have on average half the variance of the
 * total, so its error is that of n / 2 roundings of the total. Summing chunks of c terms and then
 * adding those up makes that (c + n / c) / 2. This takes the deepest chunk that keeps the error,
 * magnified by the transforms' gain, within the budget. False if none is shallow enough. A gain of
 * 1 means that nothing is transformed, and a plain sum of any length is accepted. */
static bool choose_chunk(sw_tiled *t, double gain) {
    const int64_t slabs = sw_times(t->slabs, t->parts);
    for (int64_t depth = t->compact ? DEEPEST_COMPACT_CHUNK : DEEPEST_CHUNK;
         depth >= SHALLOWEST_CHUNK; depth -= SW_SLAB) {
        int64_t chunks = sw_ceil_div(slabs, depth / t->slab_depth);
        t->chunk = sw_ceil_div(slabs, chunks);
        double roundings = (double)(t->chunk * t->slab_depth + chunks) / 2 +
                           ROUNDINGS_IN_TRANSFORMS + t->compact * ROUNDINGS_IN_F32_FILTERS;
        if (gain * ROUNDING * sqrt(roundings) <= MAX_ERROR || gain == 1) return true;
    }
    return false;
}

/* Where the tile would be too large or too inexact, the slowest axes go without a transform. */
static void shape_axes(sw_tiled *t, const sw_problem_desc *problem,
                       const sw_transform_kind *kinds) {
    for (int first = SW_D;; first++) {
        double gain = 1;
        t->points = t->parts = t->tiles = 1;
        for (int a = 0; a < SW_AXES; a++) {
            const sw_tiled_axis *axis = &t->axis[a];
            t->axis[a] = shape_axis(&problem->axis[a], a < first ? SW_IDENTITY : kinds[a]);
            t->points *= axis->transform.points;
            t->parts *= axis->parts;
            t->tiles *= axis->tiles;
            /* The worst case stands for all phases: the shortest has the least signal to set
             * against the rounding. */
            gain *= sw_transform_gain(&axis->transform, problem->axis[a].taps / axis->phases);
        }
        if (t->points <= MAX_TILE_POINTS && choose_chunk(t, gain)) return;
        assert(first < SW_AXES); /* with no transform at all, the gain is 1 */
    }
}

static bool vanishes(const sw_tiled *t, const sw_problem_desc *problem, int64_t point,
                     int64_t part) {
    for (int a = SW_W; a > SW_N; a--) {
        const sw_tiled_axis *axis = &t->axis[a];
        if (sw_point_vanishes(&axis->transform, point % axis->transform.points,
                              sw_part_taps(axis, &problem->axis[a], part % axis->parts)))
            return true;
        point /= axis->transform.points;
        part /= axis->parts;
    }
    return false;
}

static void fill_tables(sw_tiled *t, const sw_problem_desc *problem) {
    double *matrix = (void *)(t + 1);
    for (sw_tiled_axis *a = t->axis; a < t->axis + SW_AXES; a++) {
        sw_transform_matrix(&a->transform, matrix);
        a->matrix = matrix;
        matrix += a->transform.points * a->transform.taps;
    }
    int32_t *weight_slot = (void *)matrix;
    t->weight_slot = weight_slot;
    /* Leaving out a part of a few channels would cost more in calls than it saves. */
    for (int64_t i = 0; i < t->points * t->parts; i++)
        weight_slot[i] = t->slabs > 1 && vanishes(t, problem, i / t->parts, i % t->parts)
                             ? -1
                             : (int32_t)t->kept++;
}

static bool suits_compact(const sw_tiled *t, const sw_problem_desc *problem) {
    for (int a = SW_D; a < SW_AXES; a++)
        if (problem->axis[a].taps != SW_COMPACT_TAPS && (a == SW_W || problem->axis[a].taps != 1))
            return false;
    return t->parts == 1;
}

sw_status sw_tiled_plan(sw_plan *plan, const sw_transform_kind kinds[SW_AXES], bool compact,
                        sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_tiled shape = {.compact = compact, .slabs = sw_ceil_div(problem->in_channels, SW_SLAB)};
    shape.slab_depth = sw_ceil_div(problem->in_channels, shape.slabs);
    shape_axes(&shape, problem, kinds);
    if (compact && !suits_compact(&shape, problem))
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "it needs a whole filter of 3 taps in each tile, within the error budget");
    int64_t pairs = sw_times(shape.points, shape.parts), bytes = pairs * 4;
    if (sw_times(pairs, shape.slabs) > MAX_PAIRS_OF_SLABS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a tile in scratch");
    plan->format = SW_HASH_START;
    for (const sw_tiled_axis *a = shape.axis; a < shape.axis + SW_AXES; a++) {
        bytes += a->transform.points * a->transform.taps * 8;
        plan->format = sw_hash_numbers(
            plan->format, (int64_t[]){a->transform.kind, a->transform.taps, a->tap_step}, 3);
    }
    sw_tiled *t = sw_allocate_state(plan, sizeof *t, bytes, error);
    if (!t) return SW_OUT_OF_MEMORY;
    *t = shape;
    fill_tables(t, problem);
    sw_set_packed_floats(
        plan, sw_times((compact ? problem->taps : t->kept) * t->slabs * t->slab_depth,
                       sw_times(problem->groups,
                                sw_round_up(problem->out_channels, sw_kernels_of(plan)->lanes))));
    plan->pack_tasks =
        problem->groups * sw_ceil_div(problem->out_channels, sw_kernels_of(plan)->panel) * t->slabs;
    plan->packing_is_optional = compact;
    sw_tiled_schedule(plan, t);
    return SW_OK;
}

sw_status sw_tiled_check_worth(const sw_plan *plan, sw_transform_kind kind, sw_error *error) {
    const sw_tiled *t = plan->state;
    if (plan->problem.groups > 1 && plan->problem.in_channels == 1)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "one channel to a group cannot repay a large transform");
    if (sw_packed_floats(plan) > MAX_WEIGHTS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the transformed weights would take over 512 MiB");
    for (int a = SW_D; a < SW_AXES; a++)
        if (t->axis[a].transform.kind == kind) return SW_OK;
    return SW_FAIL(error, SW_UNSUPPORTED, "no axis suits a transform of this size");
}
