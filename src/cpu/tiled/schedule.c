/* Cutting the tiles into blocks, and what that will cost. */
#include <math.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/tiled/tiled.h"

enum { WIDEST_STEP = 16, WIDEST_FILTER = 1024, WINDOW_LINES = 2200, FEWEST_COLUMNS = 48 };
enum { MOST_BLOCK_BYTES = 5 << 20, FEWEST_TO_SHARE = 24 };

static void shape_window(sw_tiled *t, const sw_conv *conv) {
    const sw_axis *axis = &conv->axis[SW_W];
    const sw_tiled_axis *a = &t->axis[SW_W];
    t->whole_rows =
        a->in_step <= WIDEST_STEP && sw_times(axis->taps, axis->dilation) <= WIDEST_FILTER;
    t->interleaved = t->segment_tiles = t->whole_rows ? a->out_step : 1;
    if (t->whole_rows) {
        int64_t columns = sw_max(WINDOW_LINES / (t->points / a->transform.points), FEWEST_COLUMNS);
        t->segment_tiles *= sw_clamp(columns / (a->transform.outputs * a->in_step), 1,
                                     sw_ceil_div(a->tiles, t->interleaved));
    }
    t->row_pitch = (sw_window_columns(t, axis, t->segment_tiles) | 1) * SW_SLAB;
}

static int64_t band_slabs(const sw_conv *conv) {
    return sw_ceil_div(sw_min(conv->out_channels, SW_BAND), SW_SLAB);
}

static double weight_bytes(const sw_plan *plan) {
    return 4 * (double)plan->packed_floats / (double)plan->conv.groups;
}

/* Each block reads all the weights, so the further away they are, the larger it should be. */
static int64_t block_tiles(const sw_plan *plan, const sw_tiled *t) {
    int64_t tile_bytes =
        t->points * (t->parts * t->slabs + band_slabs(&plan->conv)) * SW_LINE_BYTES;
    int64_t wanted = weight_bytes(plan) > 8e6 ? 96 : weight_bytes(plan) > 1e6 ? 72 : 48;
    wanted = sw_max(wanted, (256 << 10) / tile_bytes);

    return sw_max(sw_min(wanted, MOST_BLOCK_BYTES / tile_bytes), t->interleaved);
}

/* Cycles to take a slab of one tile through the transforms, one way. */
static double transform_cycles(const sw_plan *plan, const sw_tiled *t, const sw_strides *operand) {
    double vectors = 0, lines = 1;
    for (int a = SW_D; a < SW_AXES; a++) lines *= (double)t->axis[a].transform.outputs;
    for (int a = SW_D; a < SW_AXES; a++) {
        const sw_transform *f = &t->axis[a].transform;
        lines *= (double)f->points / (double)f->outputs;
        if (f->kind != SW_IDENTITY || a == SW_W)
            vectors += lines * (sw_is_fft(f->kind) ? 3.0 : 1.7);
    }
    const sw_transform *w = &t->axis[SW_W].transform;
    double copied =
        (double)(t->axis[SW_D].transform.size * t->axis[SW_H].transform.size * w->outputs);
    vectors += copied * (sw_is_channels_last(operand) ? 2.5 : t->whole_rows ? 4 : 24);
    return vectors * SW_SLAB / plan->kernels->lanes + 3 * SW_CALL_CYCLES / (double)t->segment_tiles;
}

static double estimate(const sw_plan *plan, const sw_tiled *t, int64_t blocks) {
    const sw_conv *conv = &plan->conv;
    double slabs = (double)(t->kept * t->slabs),
           calls = fmax(slabs / (double)t->chunk, (double)t->points);
    double products =
        calls * (sw_gemm_cycles(plan->kernels, sw_ceil_div(t->tiles, blocks), conv->out_channels,
                                slabs * (double)t->slab_depth / calls) +
                 SW_CALL_CYCLES);
    double fetching = sw_fetch_cycles(weight_bytes(plan));
    double transforms =
        (double)(t->parts * t->slabs) * transform_cycles(plan, t, &conv->x) +
        (double)sw_ceil_div(conv->out_channels, SW_SLAB) * transform_cycles(plan, t, &conv->y);
    return (double)conv->groups *
           ((double)blocks * hypot(products, fetching) + (double)t->tiles * transforms);
}

/* More blocks read the weights more often; more ranges transform the input more often. */
static void share_out(sw_tiled *t, const sw_conv *conv, int64_t threads) {
    int64_t bands = sw_ceil_div(conv->out_channels, SW_BAND), tasks = t->blocks * conv->groups;
    t->ranges = 1;
    if (tasks % threads == 0 || tasks > 16 * threads) return;
    int64_t even = sw_round_up(t->blocks, threads), ranges = threads / sw_gcd(tasks, threads);
    if (t->tiles / even < FEWEST_TO_SHARE && (bands % ranges == 0 || bands >= 4 * ranges))
        t->ranges = ranges;
    else t->blocks = sw_min(even, sw_ceil_div(t->tiles, t->interleaved));
}

void sw_tiled_schedule(sw_plan *plan, sw_tiled *t) {
    const sw_conv *conv = &plan->conv;
    shape_window(t, conv);
    t->blocks = sw_ceil_div(t->tiles, block_tiles(plan, t));
    plan->cycles = estimate(plan, t, t->blocks);
    share_out(t, conv, plan->executor.threads);
    plan->tasks = conv->groups * t->blocks * t->ranges;

    /* Odd numbers of lines, so that the points of a tile fall in different sets of the cache. */
    int64_t most = sw_ceil_div(t->tiles, t->blocks) + t->interleaved - 1;
    t->slab_pitch = most * SW_SLAB;
    t->input_pitch = (t->parts * t->slabs * most | 1) * SW_SLAB;
    t->product_pitch = (band_slabs(conv) * most | 1) * SW_SLAB;
    int64_t window = t->points / t->axis[SW_W].transform.points * t->row_pitch;
    t->window_at = sw_reserve(plan, window);
    t->spare_at = sw_reserve(plan, conv->has_residual ? window : 0);
    t->inputs_at = sw_reserve(plan, t->points * t->input_pitch);
    t->products_at = sw_reserve(plan, t->points * t->product_pitch);
    t->segments_at = sw_reserve(plan, most * (int64_t)(sizeof(sw_segment) / sizeof(float)));
}
