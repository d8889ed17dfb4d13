/* The tiled engine, behind the Winograd and FFT solvers.
 *
 * The method. transforms.h gives a fast 1-D correlation, y = A'[(G g) * (B' d)]: a tile of inputs d
 * and a filter g are each transformed into "points", which are multiplied one by one and
 * transformed back. Applying it along each spatial axis in turn gives 2-D and 3-D, so F(4x4, 3x3)
 * has 6 x 6 points. Since A' is linear, the sum over input channels can be taken before it. For
 * each point that sum is a GEMM, with M the tiles, N the output channels and K the input channels.
 * This is the scheme of Lavin and Gray, whose transforms Lavin's wincnn derives for any points.
 *
 * Strides, dilations and long filters. With stride s, dilation d and c = gcd(s, d), taps that are
 * s / c apart read inputs that are s * d / c apart, and so do outputs that are d / c apart. Such
 * taps are a phase of the filter, and on such outputs a phase is a correlation with neither stride
 * nor dilation. A phase that is too long for the transform is cut again. Each piece is a "part".
 * Parts have transformed inputs and weights of their own, and add up like further input channels.
 * Huang et al. cut filters in this way in "DWM: A Decomposable Winograd Method for Convolution
 * Acceleration" (2020).
 *
 * Take a 3x3 filter with stride 2. Along each axis, taps 0 and 2 are one phase and tap 1 is the
 * other, so there are 2 x 2 parts, of 2x2, 2x1, 1x2 and 1x1 taps. Each is padded with zeros to 2x2
 * and slides over every second input. A transform of 6 inputs then computes F(5x5, 2x2).
 *
 * The loops. A task takes a "block" of tiles and does all three stages in its scratch, so that
 * nothing transformed goes out to memory:
 *     segments.c  transforms the inputs of each "segment", a run of tiles along one row
 *     run.c       for each "band" of 64 output channels, does the GEMMs of every point
 *     segments.c  transforms that band's products back, and stores them through the epilogue
 * shape.c chooses the transforms within an error budget, schedule.c sizes the blocks, and pack.c
 * transforms the weights. compact.c is a way to transform them in the middle stage instead.
 *
 * The layouts. Channels travel in "slabs" of 16, one cache line, so a transform's vectors lie
 * across channels and it needs no shuffles. A "panel" is the output channels of one GEMM call.
 *
 * - The inputs are [point][part][slab][tile][16].
 * - The products are [point][slab][tile][16].
 * - The weights are [group][panel][point][part][channel][output channel of the panel]. */
#ifndef SW_CPU_TILED_TILED_H
#define SW_CPU_TILED_TILED_H

#include "cpu/cpu.h"
#include "cpu/tiled/transforms.h"

enum { SW_SLAB = SW_LINE_FLOATS, SW_BAND = 64 /* output channels that are finished together */ };

typedef struct {
    sw_transform transform;
    int64_t phases, parts; /* part i is piece i / phases of phase i % phases */
    int64_t tap_step;      /* between the taps of a part: s / c */
    int64_t out_step; /* between the outputs of a tile: d / c, so that so many tiles interleave */
    int64_t in_step;  /* between the inputs of a tile: s * d / c */
    int64_t tiles;
    const double *matrix; /* G, as [point][tap] */
} sw_tiled_axis;

/* Neighbouring tiles of one row, which share a window. */
typedef struct {
    int64_t first[SW_BOX_AXES]; /* output */
    int64_t tile, tiles;        /* in the block */
} sw_segment;

typedef struct {
    sw_tiled_axis axis[SW_AXES];
    bool compact;
    int64_t points, parts; /* products over the axes */
    int64_t slabs;         /* of one part */
    int64_t slab_depth;    /* the channels in a slab: at most 16, spread evenly */
    int64_t chunk;         /* slabs that one GEMM call sums, which bounds the rounding error */
    /* A part with fewer taps than its transform has a zero at the point at infinity. Such pairs of
     * point and part are left out of the packed weights and of the GEMMs, unless a part is a
     * single slab. */
    int64_t kept;
    const int32_t *weight_slot; /* of each [point][part] among the kept pairs, or -1 */

    /* The window is the scratch in which a segment's inputs lie while the slower axes are
     * transformed. It holds every column of a segment, unless the stride or dilation would leave
     * most of them unread. Then it holds one tile of one part. */
    bool whole_rows;
    int64_t interleaved; /* tiles whose outputs alternate along a row */
    int64_t segment_tiles, row_pitch;

    int64_t tiles, blocks, ranges; /* a task is a block of tiles and a range of bands */
    int64_t slab_pitch, input_pitch, product_pitch; /* floats; the last two from point to point */
    int64_t window_floats;
    /* Offsets in a task's scratch. The residual has a window of its own. */
    int64_t window_at, residual_at, inputs_at, products_at, segments_at;
    int64_t filters_at, points_at; /* if it is compact */
} sw_tiled;

/* The kind of transform that each axis should get if it has a filter to transform. */
sw_status sw_tiled_plan(sw_plan *plan, const sw_transform_kind kinds[SW_AXES], bool compact,
                        sw_error *error);
void sw_tiled_pack(const sw_plan *plan, const char *w, float *packed, int64_t task);
void sw_tiled_run(const sw_job *job, float *scratch, int64_t task);

/* The second does the GEMMs of the band from `channel` on. `gemm` has the block's shape. */
void sw_compact_pack(const sw_plan *plan, const char *w, float *packed, int64_t task);
void sw_compact_multiply(const sw_job *job, float *scratch, int64_t group, int64_t channel,
                         sw_gemm gemm);

/* Declines a problem on which the transform `kind` is unused or cannot pay. A family's smallest
 * variant skips this, so that it takes whatever fits in scratch. */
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
    return (group * sw_round_up(plan->problem.out_channels, sw_kernels_of(plan)->lanes) + output) *
           t->kept * t->slabs * t->slab_depth;
}

#endif
