/* From x to the points of a segment's tiles, and from their products to y. Both go through a small
 * window, [depth][row][column][16], in which the slower axes are transformed in place. */
#include <assert.h>
#include <string.h>

#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/input.h"
#include "cpu/interleave.h"
#include "cpu/tiled/tiled.h"

/* The part of the epilogue that the last inverse transform applies. */
typedef struct {
    const float *bias;
    sw_activation_desc clamp;
} early_epilogue;

static const early_epilogue nothing = {0};

static sw_strides window_strides(const sw_tiled *t) {
    int64_t row = t->row_pitch * 4;
    return (sw_strides){SW_F32, {0, row * t->axis[SW_H].transform.points, row, SW_LINE_BYTES, 4}};
}

/* Copies the inputs that a part reads, and zeros for the padding and for missing channels. `taps`
 * are the first of the part on each axis. */
static void fill_window(const sw_job *job, float *window, const sw_segment *s, const int64_t *taps,
                        int64_t columns, int64_t channel, int64_t channels) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_tiled *t = job->plan->state;
    const sw_strides strides = window_strides(t);
    assert(columns * SW_SLAB <= t->row_pitch && channels <= t->slab_depth);
    sw_strides from = problem->x;
    sw_overlap inside[SW_AXES];
    int64_t extent[SW_BOX_AXES] = {1, [SW_C] = channels};
    int64_t source = s->first[SW_N] * from.stride[SW_N] + channel * from.stride[SW_C], corner = 0;
    for (int a = SW_D; a < SW_AXES; a++) {
        const sw_axis *axis = &problem->axis[a];
        int64_t step = a == SW_W && t->whole_rows ? 1 : t->axis[a].in_step;
        inside[a] = sw_overlap_of(axis, s->first[a], taps[a], step,
                                  a == SW_W ? columns : t->axis[a].transform.size);
        extent[a] = inside[a].count;
        source += inside[a].source * from.stride[a];
        corner += inside[a].skipped * strides.stride[a];
        if (extent[a] > 1) from.stride[a] *= step;
    }
    for (int64_t d = 0; d < t->axis[SW_D].transform.size; d++)
        for (int64_t h = 0; h < t->axis[SW_H].transform.size; h++) {
            float *row = window + (d * strides.stride[SW_D] + h * strides.stride[SW_H]) / 4;
            bool covered = sw_covers(inside[SW_D], d) && sw_covers(inside[SW_H], h) &&
                           channels == t->slab_depth;
            int64_t end = covered ? inside[SW_W].skipped + extent[SW_W] : 0;
            if (covered && inside[SW_W].skipped)
                memset(row, 0, (size_t)inside[SW_W].skipped * SW_LINE_BYTES);
            if (end < columns)
                memset(row + end * SW_SLAB, 0, (size_t)(columns - end) * SW_LINE_BYTES);
        }
    sw_input_box box = {job->x + source, from, .image = s->first[SW_N], .channel = channel};
    memcpy(box.extent, extent, sizeof extent);
    sw_read_input(job, &box, &(sw_encoding){0}, (char *)window + corner, &strides);
}

/* Along SW_D or SW_H, in `rows` places along the other. */
static void transform_window(const sw_plan *plan, float *window, int axis, int64_t rows,
                             int64_t columns, bool inverse, early_epilogue e) {
    const sw_tiled *t = plan->state;
    const sw_transform *f = &t->axis[axis].transform;
    if (f->kind == SW_IDENTITY) return;
    const sw_strides strides = window_strides(t);
    int64_t step = strides.stride[axis] / 4, across = strides.stride[SW_D + SW_H - axis] / 4;
    const sw_transform_kernels *kernels = &sw_kernels_of(plan)->transform[f->kind];
    (inverse ? kernels->inverse
             : kernels->forward)(&(sw_lines){.from = window,
                                             .to = window,
                                             .from_step = step,
                                             .to_step = step,
                                             .from_line = SW_SLAB,
                                             .to_line = SW_SLAB,
                                             .lines = columns,
                                             .from_row = across,
                                             .to_row = across,
                                             .rows = rows,
                                             .constants = inverse ? f->inverse : f->forward,
                                             .outputs = (int)f->outputs,
                                             .bias = e.bias,
                                             .clamp = e.clamp});
}

/* Along SW_W, from the window into the inputs of the GEMMs. */
static void forward_rows(const sw_plan *plan, const sw_segment *s, const float *window,
                         float *inputs) {
    const sw_tiled *t = plan->state;
    const sw_transform *f = &t->axis[SW_W].transform;
    int64_t step = (t->whole_rows ? t->axis[SW_W].in_step : 1) * SW_SLAB;
    sw_lines lines = {.from_step = step,
                      .from_line = f->outputs * step,
                      .from_row = t->row_pitch,
                      .to_step = t->input_pitch,
                      .to_line = t->interleaved * SW_SLAB,
                      .to_row = f->points * t->input_pitch,
                      .rows = t->axis[SW_D].transform.points * t->axis[SW_H].transform.points,
                      .constants = f->forward};
    for (int64_t i = 0; i < sw_min(t->interleaved, s->tiles); i++) {
        lines.from = window + i * plan->problem.axis[SW_W].stride * SW_SLAB;
        lines.to = inputs + (s->tile + i) * SW_SLAB;
        lines.lines = sw_ceil_div(s->tiles - i, t->interleaved);
        sw_kernels_of(plan)->transform[f->kind].forward(&lines);
    }
}

void sw_tiled_gather(const sw_job *job, float *scratch, const sw_segment *s, int64_t group,
                     int64_t slab) {
    const sw_plan *plan = job->plan;
    const sw_problem_desc *problem = &plan->problem;
    const sw_tiled *t = plan->state;
    const int64_t parts[] = {1, t->axis[SW_D].parts, t->axis[SW_H].parts, t->axis[SW_W].parts};
    int64_t channel = slab * t->slab_depth,
            channels = sw_min(t->slab_depth, problem->in_channels - channel);
    int64_t columns = sw_window_columns(t, &problem->axis[SW_W], s->tiles), part[SW_AXES] = {0},
            taps[SW_AXES];
    float *window = scratch + t->window_at, *inputs = scratch + t->inputs_at + slab * t->slab_pitch;
    do {
        for (int a = 0; a < SW_AXES; a++) taps[a] = sw_part_first_tap(&t->axis[a], part[a]);
        /* A window of whole rows serves every part along SW_W, each with a shift of its own. */
        if (!t->whole_rows || !part[SW_W]) {
            fill_window(job, window, s, taps, columns, group * problem->in_channels + channel,
                        channels);
            transform_window(plan, window, SW_D, t->axis[SW_H].transform.size, columns, false,
                             nothing);
            transform_window(plan, window, SW_H, t->axis[SW_D].transform.points, columns, false,
                             nothing);
        }
        int64_t shift = t->whole_rows ? taps[SW_W] * problem->axis[SW_W].dilation : 0;
        forward_rows(plan, s, window + shift * SW_SLAB, inputs);
        inputs += t->slabs * t->slab_pitch;
    } while (sw_next_index(part, parts, SW_AXES));
}

/* Along SW_W, from the products of the GEMMs into the window. */
static void inverse_rows(const sw_plan *plan, const sw_segment *s, const float *products,
                         float *window, early_epilogue e) {
    const sw_tiled *t = plan->state;
    const sw_transform *f = &t->axis[SW_W].transform;
    int64_t step = t->interleaved * SW_SLAB;
    sw_lines lines = {.from_step = t->product_pitch,
                      .from_line = step,
                      .from_row = f->points * t->product_pitch,
                      .to_step = step,
                      .to_line = f->outputs * step,
                      .to_row = t->row_pitch,
                      .rows = t->axis[SW_D].transform.points * t->axis[SW_H].transform.points,
                      .constants = f->inverse,
                      .outputs = (int)f->outputs,
                      .bias = e.bias,
                      .clamp = e.clamp};
    for (int64_t i = 0; i < sw_min(t->interleaved, s->tiles); i++) {
        lines.from = products + (s->tile + i) * SW_SLAB;
        lines.to = window + i * SW_SLAB;
        lines.lines = sw_ceil_div(s->tiles - i, t->interleaved);
        sw_kernels_of(plan)->transform[f->kind].inverse(&lines);
    }
}

void sw_tiled_scatter(const sw_job *job, float *scratch, const sw_segment *s, const float *products,
                      int64_t channel, int64_t channels, const float *bias) {
    const sw_plan *plan = job->plan;
    const sw_tiled *t = plan->state;
    int64_t first[SW_BOX_AXES] = {s->first[SW_N], [SW_C] = channel};
    int64_t count[SW_BOX_AXES] = {1, [SW_C] = channels}, step[SW_AXES] = {1};
    for (int a = SW_D; a < SW_AXES; a++) {
        int64_t outputs = t->axis[a].transform.outputs,
                left = plan->problem.axis[a].out - s->first[a];
        if (a == SW_W) outputs *= sw_round_up(s->tiles, t->interleaved);
        first[a] = s->first[a];
        step[a] = a == SW_W && t->whole_rows ? 1 : t->axis[a].out_step;
        count[a] = sw_min(outputs, step[a] == 1 ? left : sw_ceil_div(left, step[a]));
    }
    const bool only_clamps =
        !plan->problem.has_residual && sw_at_most_clamps(plan->problem.activation.kind);
    const early_epilogue e = {bias, only_clamps ? plan->problem.activation : nothing.clamp};
    int last = t->axis[SW_D].transform.kind ? SW_D : t->axis[SW_H].transform.kind ? SW_H : SW_W;
    float *window = scratch + t->window_at;
    inverse_rows(plan, s, products, window, last == SW_W ? e : nothing);
    transform_window(plan, window, SW_H, t->axis[SW_D].transform.points, count[SW_W], true,
                     last == SW_H ? e : nothing);
    transform_window(plan, window, SW_D, count[SW_H], count[SW_W], true, e);
    const sw_strides strides = window_strides(t);
    if (only_clamps)
        sw_write_outputs(&(sw_outputs){plan, first, count, step, &strides}, window, job->y,
                         &plan->problem.y);
    else sw_emit_spaced(job, first, count, step, window, &strides, scratch + t->residual_at);
}
