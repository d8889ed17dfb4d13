/* Cutting the tiles into blocks, and what that will cost. */
#include <math.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/tiled/tiled.h"

/* Beyond these, a window of whole rows would be mostly inputs that no tile reads. */
enum { MAX_WHOLE_ROW_STEP = 16, MAX_WHOLE_ROW_FILTER = 1024 };

static void shape_window(sw_tiled *t, const sw_problem_desc *problem, const sw_f32_tuning *tuning) {
    const sw_axis *axis = &problem->axis[SW_W];
    const sw_tiled_axis *a = &t->axis[SW_W];
    t->whole_rows = a->in_step <= MAX_WHOLE_ROW_STEP &&
                    sw_times(axis->taps, axis->dilation) <= MAX_WHOLE_ROW_FILTER;
    t->interleaved = t->segment_tiles = t->whole_rows ? a->out_step : 1;
    if (t->whole_rows) {
        int64_t columns = sw_max(tuning->tiled_window_lines / (t->points / a->transform.points),
                                 tuning->tiled_min_columns);
        t->segment_tiles *= sw_clamp(columns / (a->transform.outputs * a->in_step), 1,
                                     sw_ceil_div(a->tiles, t->interleaved));
    }
    t->row_pitch = (sw_window_columns(t, axis, t->segment_tiles) | 1) * SW_SLAB;
}

static int64_t band_slabs(const sw_problem_desc *problem) {
    return sw_ceil_div(sw_min(problem->out_channels, SW_BAND), SW_SLAB);
}

static double weight_bytes(const sw_plan *plan) {
    return 4 * (double)sw_packed_floats(plan) / (double)plan->problem.groups;
}

/* Each block reads all the weights, so the further away they are, the larger it should be. */
static int64_t block_tiles(const sw_plan *plan, const sw_tiled *t) {
    int64_t tile_bytes =
        t->points * (t->parts * t->slabs + band_slabs(&plan->problem)) * SW_LINE_BYTES;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    int64_t wanted = tuning->tiled_tiles_small;
    if (weight_bytes(plan) > (double)tuning->tiled_medium_weight_bytes)
        wanted = tuning->tiled_tiles_medium;
    if (weight_bytes(plan) > (double)tuning->tiled_large_weight_bytes)
        wanted = tuning->tiled_tiles_large;
    if (t->compact) return sw_max(tuning->compact_tiles, t->interleaved);
    wanted = sw_max(wanted, tuning->tiled_min_block_bytes / tile_bytes);
    return sw_max(sw_min(wanted, tuning->tiled_max_block_bytes / tile_bytes), t->interleaved);
}

/* Cycles to take a slab of one tile through the transforms, one way. */
static double transform_cycles(const sw_plan *plan, const sw_tiled *t, const sw_strides *operand) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    double vectors = 0, lines = 1;
    for (int a = SW_D; a < SW_AXES; a++) lines *= (double)t->axis[a].transform.outputs;
    for (int a = SW_D; a < SW_AXES; a++) {
        const sw_transform *f = &t->axis[a].transform;
        lines *= (double)f->points / (double)f->outputs;
        if (f->kind != SW_IDENTITY || a == SW_W)
            vectors +=
                lines * (sw_is_fft(f->kind) ? tuning->fft_transform : tuning->winograd_transform);
    }
    const sw_transform *w = &t->axis[SW_W].transform;
    double copied =
        (double)(t->axis[SW_D].transform.size * t->axis[SW_H].transform.size * w->outputs);
    vectors += copied * (sw_is_channels_last(operand) ? tuning->tiled_copy_channels_last
                         : t->whole_rows              ? tuning->tiled_copy_rows
                                                      : tuning->tiled_copy_scattered);
    return vectors * SW_SLAB / sw_kernels_of(plan)->lanes +
           3 * sw_tuning_of(plan)->call / (double)t->segment_tiles;
}

static double estimate(const sw_plan *plan, const sw_tiled *t, int64_t blocks) {
    const sw_problem_desc *problem = &plan->problem;
    double slabs = (double)(t->kept * t->slabs),
           calls = fmax(slabs / (double)t->chunk, (double)t->points);
    double products =
        calls * (sw_gemm_cycles(sw_kernels_of(plan), sw_ceil_div(t->tiles, blocks),
                                problem->out_channels, slabs * (double)t->slab_depth / calls) +
                 sw_tuning_of(plan)->call);
    if (t->compact)
        products = products * sw_tuning_of(plan)->compact_products +
                   slabs * (double)t->slab_depth * sw_tuning_of(plan)->compact_point *
                       (double)sw_ceil_div(problem->out_channels, sw_kernels_of(plan)->lanes);
    double fetching = sw_fetch_cycles(plan, weight_bytes(plan));
    double transforms = (double)(t->parts * t->slabs) * transform_cycles(plan, t, &problem->x) +
                        (double)sw_ceil_div(problem->out_channels, SW_SLAB) *
                            transform_cycles(plan, t, &problem->y);
    /* Fetching the weights overlaps the products, but only in part: hence hypot, not a sum or a
     * maximum. */
    return (double)problem->groups *
               ((double)blocks * hypot(products, fetching) + (double)t->tiles * transforms) +
           sw_shared_line_cycles(plan);
}

/* More blocks read the weights more often; more ranges transform the input more often. */
static void share_out(sw_tiled *t, const sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const int64_t threads = plan->threads;
    int64_t bands = sw_ceil_div(problem->out_channels, SW_BAND),
            tasks = t->blocks * problem->groups;
    t->ranges = 1;
    if (tasks % threads == 0 || tasks > 16 * threads) return;
    int64_t even = sw_round_up(t->blocks, threads), ranges = threads / sw_gcd(tasks, threads);
    if (t->tiles / even < sw_tuning_of(plan)->tiled_min_tiles_per_thread &&
        (bands % ranges == 0 || bands >= 4 * ranges))
        t->ranges = ranges;
    else t->blocks = sw_min(even, sw_ceil_div(t->tiles, t->interleaved));
}

void sw_tiled_schedule(sw_plan *plan, sw_tiled *t) {
    const sw_problem_desc *problem = &plan->problem;
    shape_window(t, problem, sw_tuning_of(plan));
    t->blocks = sw_ceil_div(t->tiles, block_tiles(plan, t));
    plan->cost = estimate(plan, t, t->blocks);
    share_out(t, plan);
    plan->tasks = problem->groups * t->blocks * t->ranges;

    /* Odd numbers of lines, so that the points of a tile fall in different sets of the cache. */
    int64_t max_tiles = sw_ceil_div(t->tiles, t->blocks) + t->interleaved - 1;
    t->slab_pitch = max_tiles * SW_SLAB;
    t->input_pitch = (t->parts * t->slabs * max_tiles | 1) * SW_SLAB;
    t->product_pitch = (band_slabs(problem) * max_tiles | 1) * SW_SLAB;
    int64_t window = t->points / t->axis[SW_W].transform.points * t->row_pitch;
    t->window_floats = window;
    t->window_at = sw_reserve_floats(plan, window);
    t->residual_at = sw_reserve_floats(plan, problem->has_residual ? window : 0);
    t->inputs_at = sw_reserve_floats(plan, t->points * t->input_pitch);
    t->products_at = sw_reserve_floats(plan, t->points * t->product_pitch);
    const int64_t chunk = t->compact ? t->chunk * t->slab_depth * sw_kernels_of(plan)->panel : 0;
    if (t->compact) {
        t->filters_at = sw_reserve_floats(plan, problem->taps * chunk);
        t->points_at =
            sw_reserve_floats(plan, t->axis[SW_W].transform.points * (chunk + SW_LINE_FLOATS));
    }
    t->segments_at =
        sw_reserve_floats(plan, max_tiles * (int64_t)(sizeof(sw_segment) / sizeof(float)));
}
