/* The engine behind Winograd and FFT. Each axis has a 1-D transform. For a block of tiles it
 * transforms the input, does one GEMM for each point, and transforms back, all within cache.
 *
 * A filter is cut into parts: one for each phase of the stride, and more if it is long. The parts
 * add up like further input channels. With a dilation, a tile's outputs lie several apart.
 *
 * Channels travel in slabs of one cache line.
 *     inputs    [point][part][slab][tile][16]
 *     products  [point][slab][tile][16]
 *     weights   [group][panel][point][part][channel][output channel of the panel] */
#ifndef SW_CPU_TILED_TILED_H
#define SW_CPU_TILED_TILED_H

#include "cpu/tiled/transforms.h"
#include "plan/solver.h"

enum { SW_SLAB = SW_LINE_FLOATS, SW_BAND = 64 /* output channels that are finished together */ };

typedef struct {
    sw_transform transform;
    int64_t phases, parts;
    int64_t tap_step, out_step,
        in_step; /* between the taps of a part, and a tile's outputs and inputs */
    int64_t tiles;
    const double *matrix;
} sw_tiled_axis;

/* Neighbouring tiles of one row, which share a window. */
typedef struct {
    int64_t first[SW_BOX_AXES]; /* output */
    int64_t tile, tiles;        /* in the block */
} sw_segment;

typedef struct {
    sw_tiled_axis axis[SW_AXES];
    int64_t points, parts;
    int64_t slabs, slab_depth; /* of one part, and the channels in each */
    int64_t chunk;             /* slabs that are summed before they join the rest */
    int64_t kept;              /* pairs of point and part that do not vanish */
    const int32_t *place;      /* of each [point][part] among those, or -1 */

    /* A window holds every column of a segment, unless the stride or dilation would leave most of
     * them unread. Then it holds one tile of one part. */
    bool whole_rows;
    int64_t interleaved; /* tiles whose outputs alternate along a row */
    int64_t segment_tiles, row_pitch;

    int64_t tiles, blocks, ranges; /* a task is a block of tiles and a range of bands */
    int64_t slab_pitch, input_pitch, product_pitch; /* floats; the last two from point to point */
    int64_t window_at, spare_at, inputs_at, products_at, segments_at;
} sw_tiled;

/* The kind of transform that each axis should get if it has a filter to transform. */
sw_status sw_tiled_plan(sw_plan *plan, const sw_transform_kind kinds[SW_AXES], sw_error *error);
void sw_tiled_pack(const sw_plan *plan, const char *w, float *packed, int64_t task);
void sw_tiled_run(const sw_job *job, float *scratch, int64_t task);

/* A family's smallest variant takes every problem. The others need this. */
sw_status sw_tiled_check_worth(const sw_plan *plan, sw_transform_kind kind, sw_error *error);

/* Chooses the blocks, and sets the plan's tasks, scratch and estimate. */
void sw_tiled_schedule(sw_plan *plan, sw_tiled *t);

/* One slab of one segment, on its way in and out. */
void sw_tiled_gather(const sw_job *job, float *scratch, const sw_segment *s, int64_t group,
                     int64_t slab);
void sw_tiled_scatter(const sw_job *job, float *scratch, const sw_segment *s, const float *products,
                      int64_t channel, int64_t channels, const float *bias);

/* The most taps that one phase of the stride has. */
static inline int64_t sw_phase_taps(const sw_axis *axis) {
    return sw_ceil_div(axis->taps, axis->stride / sw_gcd(axis->stride, axis->dilation));
}

static inline int64_t sw_part_first_tap(const sw_tiled_axis *a, int64_t part) {
    return a->parts == 1 ? 0
                         : part % a->phases + part / a->phases * a->transform.taps * a->tap_step;
}

static inline int64_t sw_part_taps(const sw_tiled_axis *a, const sw_axis *axis, int64_t part) {
    return sw_min(sw_ceil_div(axis->taps - sw_part_first_tap(a, part), a->tap_step),
                  a->transform.taps);
}

/* The columns in the window of so many tiles. */
static inline int64_t sw_window_columns(const sw_tiled *t, const sw_axis *axis, int64_t tiles) {
    const sw_tiled_axis *a = &t->axis[SW_W];
    if (!t->whole_rows) return a->transform.size;
    return ((sw_ceil_div(tiles, t->interleaved) - 1) * a->transform.outputs + a->transform.size -
            1) *
               a->in_step +
           (t->interleaved - 1) * axis->stride +
           sw_part_first_tap(a, a->parts - 1) * axis->dilation + 1;
}

static inline int64_t sw_panel_offset(const sw_plan *plan, int64_t group, int64_t output) {
    const sw_tiled *t = plan->state;
    return (group * sw_round_up(plan->conv.out_channels, plan->kernels->lanes) + output) * t->kept *
           t->slabs * t->slab_depth;
}

#endif
