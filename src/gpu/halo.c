#include "gpu/halo.h"

#include <math.h>
#include <stdlib.h>

#include "gpu/encode.h"

enum { MAX_DEPTH_TAPS = 32, MAX_WINDOW = 1 << 20, MAX_POSITIONS = 1 << 30, SECTOR_BYTES = 32 };

/* Within MAX_IDLE_PRODUCTS, a problem is too small for the dropped products to matter. */
enum { MAX_IDLE_PRODUCTS = 1 << 22, MAX_POSITIONS_FOR_AN_OUTPUT = 4 };

const char *sw_check_halo(const sw_problem_desc *problem) {
    if (problem->integer) return "its sums are not integers";
    if (problem->taps == 1) return "a filter of one tap has no halo";
    if (problem->axis[SW_D].taps > MAX_DEPTH_TAPS) return "the filter is too deep";
    for (int a = SW_D; a < SW_AXES; a++) {
        const sw_axis *axis = &problem->axis[a];
        if (axis->stride > MAX_WINDOW || sw_times(axis->taps, axis->dilation) > MAX_WINDOW)
            return "the stride or the window is too large for a patch";
    }
    return NULL;
}

/* A single output may have any stride, and one that equals the dilation needs the fewest slots. */
void sw_keep_window(sw_contraction *c) {
    c->keeps_axes = c->whole[SW_GEMM_K] = true;
    for (int a = SW_D, t = SW_AT_INPUT; a < SW_AXES; a++, t++)
        if (c->axis[SW_GEMM_N][a].extent == 1)
            c->axis[SW_GEMM_N][a].step[t] = c->axis[SW_GEMM_K][a].step[t];
}

typedef struct {
    int64_t outputs, phases, period, tap_shift, halo;
    int64_t shared; /* positions of padding at both ends */
} window;

static window window_of(const sw_contraction *c, int a) {
    const int t = SW_AT_INPUT + a - SW_D;
    const int64_t taps = c->axis[SW_GEMM_K][a].extent,
                  stride = sw_max(c->axis[SW_GEMM_N][a].step[t], 1),
                  dilation = sw_max(c->axis[SW_GEMM_K][a].step[t], 1),
                  common = sw_gcd(stride, dilation);
    window w = {.outputs = c->axis[SW_GEMM_N][a].extent,
                .period = stride / common,
                .tap_shift = dilation / common};
    w.phases = sw_min(taps, w.period);
    w.halo = (taps - 1) / w.period * w.tap_shift;
    const int64_t before = -(c->start[t] + (w.phases - 1) * dilation),
                  after = c->start[t] + (w.outputs + w.halo - 1) * stride - c->limit[t] + 1;
    w.shared = sw_min(sw_ceil_div(sw_max(sw_min(before, after), 0), stride), w.halo);
    return w;
}

typedef struct {
    int64_t strips, width, pitch, lines, plane, slots, positions;
} sheets;

static sheets cut_into(int64_t strips, const window *rows, const window *columns, int64_t slices,
                       int64_t tile) {
    sheets s = {.width = sw_ceil_div(columns->outputs, strips),
                .lines = rows->outputs + rows->halo - rows->shared};
    s.strips = sw_ceil_div(columns->outputs, s.width);
    s.pitch = s.width + columns->halo - (s.strips == 1 ? columns->shared : 0);
    s.plane = tile + rows->halo * s.pitch + columns->halo;
    s.slots = sw_times(s.plane, rows->phases * columns->phases);
    /* The sequence ends with the last output. */
    s.positions = sw_times(slices * s.strips, s.lines * s.pitch);
    s.positions -= (s.lines - rows->outputs) * s.pitch + s.pitch - s.width;
    return s;
}

static sw_halo_axis encode_window(const window *w, int64_t positions, int64_t outputs,
                                  int64_t position_step) {
    return (sw_halo_axis){.positions = sw_divisor_of((uint32_t)positions),
                          .phases = sw_divisor_of((uint32_t)w->phases),
                          .period = sw_divisor_of((uint32_t)w->period),
                          .outputs = (uint32_t)outputs,
                          .tap_shift = (uint32_t)(w->tap_shift * position_step)};
}

/* Loading a slot, in taps of one position's products. Where x's columns lie side by side, the
 * channels are gathered one at a time, and each row of a strip fetches about a sector too much. */
static double cost_of_a_load(const sw_contraction *c, const sheets *s) {
    const int64_t stride = c->axis[SW_GEMM_N][SW_W].step[SW_AT_INPUT + SW_W - SW_D],
                  step = sw_times(llabs(c->bounded_stride[SW_AT_X][SW_W - SW_D]), llabs(stride));
    if (!step || step >= SECTOR_BYTES) return 1;
    return 2 * (1 + (s->strips > 1 ? (double)SECTOR_BYTES / (double)(step * s->pitch) : 0));
}

/* Wide strips drop fewer products, and narrow ones have smaller patches. A patch that leaves no
 * room for a second workgroup beside it counts for half as much again. */
const char *sw_lay_out_patch(const sw_contraction *c, sw_launch *launch,
                             const sw_gpu_limits *limits, uint32_t slot_chunks,
                             uint32_t own_words) {
    static const int64_t widths[] = {INT32_MAX, 128, 96, 64, 48, 32, 24, 16, 12, 8, 4};
    const window rows = window_of(c, SW_H), columns = window_of(c, SW_W);
    const int64_t tile = launch->config[SW_HALO_TILE_N],
                  taps = c->axis[SW_GEMM_K][SW_H].extent * c->axis[SW_GEMM_K][SW_W].extent,
                  slices = c->axis[SW_GEMM_N][SW_N].extent * c->axis[SW_GEMM_N][SW_D].extent;
    sheets best = {0};
    double least = INFINITY;
    for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
        const sheets s =
            cut_into(sw_ceil_div(columns.outputs, widths[i]), &rows, &columns, slices, tile);
        const int64_t words =
            sw_plus(sw_times(s.slots, 4 * (int64_t)slot_chunks), taps + own_words);
        if (words > limits->shared_bytes / 4 || s.positions > MAX_POSITIONS) continue;
        const double cost = (double)sw_ceil_div(s.positions, tile) *
                            ((double)(tile * taps) + cost_of_a_load(c, &s) * (double)s.slots) *
                            (9 * words > limits->shared_bytes ? 1.5 : 1);
        if (cost >= least) continue;
        least = cost;
        best = s;
        launch->shared_words = (uint32_t)words;
    }
    if (!best.slots) return "a tile's inputs do not fit in shared memory";
    const int64_t computed = sw_round_up(best.positions, tile);
    const double products = (double)computed * (double)sw_size_along(c, SW_BATCH) *
                            (double)sw_size_along(c, SW_GEMM_M) *
                            (double)sw_size_along(c, SW_GEMM_K);
    if (computed > MAX_POSITIONS_FOR_AN_OUTPUT * sw_size_along(c, SW_GEMM_N) &&
        products > MAX_IDLE_PRODUCTS)
        return "too few of a tile's positions would be outputs";
    launch->parameters.halo =
        (sw_halo_parameters){.rows = encode_window(&rows, best.lines, rows.outputs, best.pitch),
                             .columns = encode_window(&columns, best.pitch, best.width, 1),
                             .strips = sw_divisor_of((uint32_t)best.strips),
                             .plane = sw_divisor_of((uint32_t)best.plane),
                             .slots = (uint32_t)best.slots,
                             .taps = (uint32_t)taps,
                             .tiles = (uint32_t)(computed / tile)};
    return NULL;
}

sw_patch_cost sw_schedule_patch(sw_launch *launch, const sw_gpu_limits *limits, int dimension,
                                uint32_t channels) {
    const sw_halo_parameters *halo = &launch->parameters.halo;
    sw_set_grid(launch, sw_tiles_of(sw_size_of(launch, SW_GEMM_M), launch->config[SW_HALO_TILE_M]),
                halo->tiles, sw_size_of(launch, SW_BATCH), 1);
    sw_allow_wide_epilogue(launch);
    const bool wide = sw_allow_chunks(launch, SW_AT_X, dimension, 8);
    const double slots = (double)halo->slots / launch->config[SW_HALO_THREADS];
    return (sw_patch_cost){slots * 2 * SW_DECOMPOSE_COST,
                           slots * limits->load_cost * (wide ? 4 : 0.75 * channels)};
}
