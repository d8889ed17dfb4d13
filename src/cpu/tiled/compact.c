/* Compact Winograd, which transforms the filters as it goes. Transformed, a 3x3 filter in f16 grows
 * eight times for F(4x4, 3x3). In the deep layers of a U-Net, where a few tiles meet millions of
 * filters, writing those out or even reading them back would take longer than the products.
 *
 * For each chunk of input channels, the filters of a panel are transposed into scratch. One row of
 * their points is then made and multiplied at a time, so nothing transformed leaves the cache.
 * Packed weights are only transposed: [group][panel][channel][tap][output channel of the panel]. */
#include <string.h>

#include "cpu/box.h"
#include "cpu/tiled/tiled.h"

/* The output channels of one GEMM call. */
typedef struct {
    int64_t group, first, count, width;
} panel;

static panel panel_at(const sw_plan *plan, int64_t group, int64_t first) {
    const int64_t count = sw_min(sw_kernels_of(plan)->panel, plan->problem.out_channels - first);
    return (panel){group, first, count, sw_round_up(count, sw_kernels_of(plan)->lanes)};
}

static int64_t packed_offset(const sw_plan *plan, const panel *p, int64_t channel) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_tiled *t = plan->state;
    const int64_t before =
        p->group * sw_round_up(problem->out_channels, sw_kernels_of(plan)->lanes) + p->first;
    return (before * t->slabs * t->slab_depth + channel * p->width) * problem->taps;
}

static const char *filters_at(const sw_plan *plan, const char *w, const panel *p, int64_t channel) {
    const sw_problem_desc *problem = &plan->problem;
    return w + ((p->group * problem->out_channels + p->first) * problem->w.stride[SW_N] +
                channel * problem->w.stride[SW_C]);
}

/* Channels past the last, in or out, are zeros. */
static void transpose_filters(const sw_plan *plan, const char *w, const panel *p, int64_t channel,
                              int64_t depth, float *to) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_axis *axis = problem->axis;
    const int64_t present = sw_clamp(problem->in_channels - channel, 0, depth), tap = 4 * p->width;
    if (present < depth || p->count < p->width)
        memset(to, 0, (size_t)(depth * problem->taps * tap));
    const sw_strides strides = {SW_F32,
                                {4, axis[SW_H].taps * axis[SW_W].taps * tap, axis[SW_W].taps * tap,
                                 tap, problem->taps * tap}};
    if (present)
        sw_copy_box(
            sw_kernels_of(plan),
            (int64_t[]){p->count, axis[SW_D].taps, axis[SW_H].taps, axis[SW_W].taps, present}, to,
            &strides, filters_at(plan, w, p, channel), &problem->w);
}

void sw_compact_pack(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    const sw_tiled *t = plan->state;
    const int64_t size = sw_kernels_of(plan)->panel,
                  panels = sw_ceil_div(plan->problem.out_channels, size);
    const panel p = panel_at(plan, task / t->slabs / panels, task / t->slabs % panels * size);
    const int64_t channel = task % t->slabs * t->slab_depth;
    transpose_filters(plan, w, &p, channel, t->slab_depth,
                      packed + packed_offset(plan, &p, channel));
}

/* Fetches share number `point` of the filters of a later chunk. Each output channel's are too few
 * for the hardware to see them coming. */
static void fetch_filters(const sw_job *job, const panel *p, int64_t channel, int64_t point) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_tiled *t = job->plan->state;
    const int64_t depth = sw_min(t->chunk * t->slab_depth, problem->in_channels - channel);
    const int64_t bytes = depth * problem->taps * (job->packed ? 4 : sw_type_size(problem->w.type)),
                  pitch = job->packed ? bytes : problem->w.stride[SW_N];
    const char *from = job->packed
                           ? (const char *)(job->packed + packed_offset(job->plan, p, channel))
                           : filters_at(job->plan, job->w, p, channel);
    for (int64_t i = point * p->count / t->points; i < (point + 1) * p->count / t->points; i++)
        sw_fetch_bytes(from + i * pitch, bytes);
}

/* The weights by which the rows of a filter add up to one row of its points. */
static void weigh_rows(const sw_tiled *t, int64_t row, sw_filter_points *f, float *weights) {
    const sw_tiled_axis *d = &t->axis[SW_D], *h = &t->axis[SW_H];
    const int64_t taps = h->transform.taps;
    f->first_row = f->rows;
    f->end_row = 0;
    for (int64_t i = 0; i < f->rows; i++) {
        weights[i] = (float)(d->matrix[row / h->transform.points * d->transform.taps + i / taps] *
                             h->matrix[row % h->transform.points * taps + i % taps]);
        if (weights[i] == 0) continue;
        f->first_row = sw_min(f->first_row, i);
        f->end_row = i + 1;
    }
}

static void multiply_chunk(const sw_job *job, float *scratch, const panel *p, int64_t slab,
                           sw_gemm gemm) {
    const sw_plan *plan = job->plan;
    const sw_tiled *t = plan->state;
    const sw_tiled_axis *across = &t->axis[SW_W];
    const int64_t channel = slab * t->slab_depth, next = channel + gemm.k;
    float matrix[8 * SW_COMPACT_TAPS], weights[SW_COMPACT_TAPS * SW_COMPACT_TAPS];
    for (int64_t i = 0; i < across->transform.points * SW_COMPACT_TAPS; i++)
        matrix[i] = (float)across->matrix[i];
    sw_filter_points f = {.filters = scratch + t->filters_at,
                          .to = scratch + t->points_at,
                          .depth = gemm.k,
                          .width = p->width,
                          .rows = plan->problem.taps / SW_COMPACT_TAPS,
                          .points = across->transform.points,
                          .point_pitch = gemm.k * p->width + SW_LINE_FLOATS,
                          .row_weights = weights,
                          .matrix = matrix};
    if (job->packed) f.filters = job->packed + packed_offset(plan, p, channel);
    else transpose_filters(plan, job->w, p, channel, gemm.k, scratch + t->filters_at);

    const bool ends_panel = next >= plan->problem.in_channels;
    const panel upcoming = ends_panel ? panel_at(plan, p->group, p->first + p->count) : *p;
    for (int64_t point = 0; point < t->points; point++) {
        if (point % f.points == 0) {
            weigh_rows(t, point / f.points, &f, weights);
            sw_kernels_of(plan)->filter_points(&f);
        }
        if (upcoming.count) fetch_filters(job, &upcoming, ends_panel ? 0 : next, point);
        gemm.b = f.to + point % f.points * f.point_pitch;
        sw_kernels_of(plan)->gemm_slabs(&gemm);
        gemm.a += t->input_pitch;
        gemm.c += 4 * t->product_pitch;
    }
}

void sw_compact_multiply(const sw_job *job, float *scratch, int64_t group, int64_t channel,
                         sw_gemm gemm) {
    const sw_tiled *t = job->plan->state;
    const int64_t outputs = sw_min(SW_BAND, job->plan->problem.out_channels - channel);
    for (int64_t i = 0; i < outputs; i += sw_kernels_of(job->plan)->panel) {
        const panel p = panel_at(job->plan, group, channel + i);
        gemm.n = p.width;
        gemm.c = (char *)(scratch + t->products_at + i / SW_SLAB * t->slab_pitch + i % SW_SLAB);
        for (int64_t slab = 0; slab < t->slabs; slab += t->chunk) {
            gemm.a = scratch + t->inputs_at + slab * t->slab_pitch;
            gemm.k = sw_min(t->chunk, t->slabs - slab) * t->slab_depth;
            gemm.accumulate = slab > 0;
            multiply_chunk(job, scratch, &p, slab, gemm);
        }
    }
}
