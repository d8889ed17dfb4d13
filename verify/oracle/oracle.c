#include "oracle/oracle.h"

#include <math.h>
#include <stdbool.h>

#include "oracle/activations.h"
#include "oracle/number.h"

enum { PARTIAL_SUMS = 8 };

/* Three spatial axes, the missing ones of extent 1. `at` is the position of the first output. */
typedef struct {
    int64_t in[3], kernel[3], stride[3], dilation[3], pad[3], at[3];
    int64_t taps, area;
} geometry;

/* `count` neighbouring outputs in one row of y. The first is element number `first`, at `index`. */
typedef struct {
    int64_t first, index[SWB_MAX_RANK], count;
    double *restrict value, *restrict magnitude;
} segment;

struct oracle_definition {
    void (*add_sums)(const oracle_inputs *in, const segment *s);
    bool bias_along_rows; /* otherwise it runs along axis 1 */
    /* For a matmul: which rows of x and w an output multiplies. */
    matmul_rows (*rows)(const oracle_inputs *in, int64_t element);
};

/* The spatial axes of images follow the batch and the channels. Those of patches follow the batch.
 */
enum { IN_PATCHES = 1, IN_IMAGES = 2 };

static geometry geometry_of(const swb_problem *p, const segment *s, int first_in_x,
                            int first_in_y) {
    geometry g = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0}, {0}, 1, 1};
    int spatial = p->operand[SWB_X].rank - 2;
    for (int from = 0, to = 3 - spatial; from < spatial; from++, to++) {
        g.in[to] = p->operand[SWB_X].extent[from + first_in_x];
        g.at[to] = s->index[from + first_in_y];
        g.kernel[to] = p->kernel[from];
        g.stride[to] = p->stride[from];
        g.dilation[to] = p->dilation[from];
        g.pad[to] = p->pad_before[from];
        g.taps *= g.kernel[to];
        g.area *= g.in[to];
    }
    return g;
}

/* The input that a tap of an output reads, or -1. */
static int64_t gathered(const geometry *g, int axis, int64_t output, int64_t tap) {
    int64_t in = output * g->stride[axis] + tap * g->dilation[axis] - g->pad[axis];
    return in >= 0 && in < g->in[axis] ? in : -1;
}

/* The input that a tap scatters onto an output, or -1. */
static int64_t scattered(const geometry *g, int axis, int64_t output, int64_t tap) {
    int64_t spread = output + g->pad[axis] - tap * g->dilation[axis], in = spread / g->stride[axis];
    return spread >= 0 && spread % g->stride[axis] == 0 && in < g->in[axis] ? in : -1;
}

static void add_term(const segment *s, int64_t i, double term) {
    s->value[i] += term;
    s->magnitude[i] += fabs(term);
}

/* A diagnosis may ask about channels that the gate lacks. */
static double gate_at(const oracle_inputs *in, const segment *s, int64_t channel) {
    const int64_t channels = in->problem->operand[SWB_GATE].extent[1];
    const double *gate = in->values[SWB_GATE];
    return gate && channel < channels ? gate[s->index[0] * channels + channel] : 1;
}

/* Adds one tap, over a group's channels, to the outputs for which it falls inside the row. */
static void add_tap(const oracle_inputs *in, const segment *s, const geometry *g, int64_t tap,
                    const double *row, const double *w, int64_t group) {
    const int64_t channels = in->problem->operand[SWB_W].extent[1];
    const double zero = in->problem->x_zero_point;
    int64_t first = 0, end = s->count, step = g->stride[2];
    while (first < end && gathered(g, 2, g->at[2] + first, tap) < 0) first++;
    while (end > first && gathered(g, 2, g->at[2] + end - 1, tap) < 0) end--;
    if (first == end) return;
    for (int64_t c = 0; c < channels; c++) {
        const double *restrict x = row + c * g->area + gathered(g, 2, g->at[2] + first, tap);
        const double weight =
            (w[c * g->taps] - in->problem->w_zero_point) * gate_at(in, s, group * channels + c);
        for (int64_t i = first; i < end; i++)
            add_term(s, i, weight * (x[(i - first) * step] - zero));
    }
}

static void convolve(const oracle_inputs *in, const segment *s) {
    const swb_problem *p = in->problem;
    const geometry g = geometry_of(p, s, IN_IMAGES, IN_IMAGES);
    const int64_t *w_extent = p->operand[SWB_W].extent, channels = w_extent[1];
    int64_t output = s->index[1], group = output / (w_extent[0] / p->groups);
    const double *x =
        in->values[SWB_X] + (s->index[0] * p->operand[SWB_X].extent[1] + group * channels) * g.area;
    const double *w = in->values[SWB_W] + output * channels * g.taps;
    for (int64_t kd = 0; kd < g.kernel[0]; kd++)
        for (int64_t kh = 0; kh < g.kernel[1]; kh++) {
            int64_t d = gathered(&g, 0, g.at[0], kd), h = gathered(&g, 1, g.at[1], kh);
            for (int64_t kw = 0; kw < g.kernel[2] && d >= 0 && h >= 0; kw++)
                add_tap(in, s, &g, kw, x + (d * g.in[1] + h) * g.in[2],
                        w + (kd * g.kernel[1] + kh) * g.kernel[2] + kw, group);
        }
}

/* Neighbouring pixels of x, from number `pixel` on, which one tap carries to outputs of the segment
 * that lie one stride apart, from number `first` on. */
typedef struct {
    int64_t tap, pixel, first, count;
} scattered_run;

typedef void run_adder(const oracle_inputs *in, const segment *s, const geometry *g,
                       scattered_run run);

static void add_patch_elements(const oracle_inputs *in, const segment *s, const geometry *g,
                               scattered_run run) {
    const int64_t image = s->index[0], channel = s->index[1];
    const int64_t length = in->problem->operand[SWB_Y].extent[1] * g->taps;
    const double *x = in->values[SWB_X] + (image * g->area + run.pixel) * length;
    for (int64_t i = 0; i < run.count; i++)
        add_term(s, run.first + i * g->stride[2], x[i * length + channel * g->taps + run.tap]);
}

static void add_weighted_pixels(const oracle_inputs *in, const segment *s, const geometry *g,
                                scattered_run run) {
    const swb_problem *p = in->problem;
    const int64_t image = s->index[0], output = s->index[1], step = g->stride[2];
    const int64_t inputs = p->operand[SWB_W].extent[0], outputs = p->operand[SWB_W].extent[1];
    const int64_t channels = inputs / p->groups, group = output / outputs;
    for (int64_t c = group * channels; c < (group + 1) * channels; c++) {
        const double *restrict x = in->values[SWB_X] + (image * inputs + c) * g->area + run.pixel;
        double weight = in->values[SWB_W][(c * outputs + output % outputs) * g->taps + run.tap] *
                        gate_at(in, s, c);
        for (int64_t i = 0; i < run.count; i++) add_term(s, run.first + i * step, weight * x[i]);
    }
}

/* The run has a count of 0 if the tap carries no pixel of x to the segment. */
static scattered_run run_through(const segment *s, const geometry *g, int64_t tap) {
    const int64_t d = scattered(g, 0, g->at[0], tap / g->kernel[2] / g->kernel[1]);
    const int64_t h = scattered(g, 1, g->at[1], tap / g->kernel[2] % g->kernel[1]);
    for (int64_t first = 0; first < s->count && d >= 0 && h >= 0; first++) {
        const int64_t column = scattered(g, 2, g->at[2] + first, tap % g->kernel[2]);
        if (column < 0) continue;
        const int64_t outputs = (s->count - 1 - first) / g->stride[2] + 1;
        const int64_t inputs = g->in[2] - column;
        return (scattered_run){tap, (d * g->in[1] + h) * g->in[2] + column, first,
                               outputs < inputs ? outputs : inputs};
    }
    return (scattered_run){0};
}

static void scatter(const oracle_inputs *in, const segment *s, int first_in_x, run_adder *add) {
    const geometry g = geometry_of(in->problem, s, first_in_x, IN_IMAGES);
    for (int64_t tap = 0; tap < g.taps; tap++) {
        const scattered_run run = run_through(s, &g, tap);
        if (run.count) add(in, s, &g, run);
    }
}

static void convolve_transposed(const oracle_inputs *in, const segment *s) {
    scatter(in, s, IN_IMAGES, add_weighted_pixels);
}

static void fold_patches(const oracle_inputs *in, const segment *s) {
    scatter(in, s, IN_PATCHES, add_patch_elements);
}

/* Adds a row of the gradient, times the row of x that it met, to each tap of the segment. */
static void add_row_products(const segment *s, const geometry *g, const double *x,
                             const double *gradient, int64_t length) {
    for (int64_t i = 0; i < s->count; i++)
        for (int64_t output = 0; output < length; output++) {
            int64_t column = gathered(g, 2, output, g->at[2] + i);
            if (column >= 0) add_term(s, i, gradient[output] * x[column]);
        }
}

/* The segment's position is a tap. */
static void sum_over_pixels(const oracle_inputs *in, const segment *s) {
    const swb_problem *p = in->problem;
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    const geometry g = geometry_of(p, s, IN_IMAGES, IN_IMAGES);
    int64_t out[3] = {1, 1, 1};
    for (int a = 2; a < w->rank; a++) out[a + 3 - w->rank] = w->extent[a];
    const int64_t output = s->index[0], group = output / (w->extent[1] / p->groups);
    const int64_t channel = group * (x->extent[1] / p->groups) + s->index[1],
                  rows = out[0] * out[1];
    for (int64_t image = 0; image < x->extent[0]; image++)
        for (int64_t row = 0; row < rows; row++) {
            int64_t d = gathered(&g, 0, row / out[1], g.at[0]),
                    h = gathered(&g, 1, row % out[1], g.at[1]);
            if (d < 0 || h < 0) continue;
            add_row_products(s, &g,
                             in->values[SWB_X] + (image * x->extent[1] + channel) * g.area +
                                 (d * g.in[1] + h) * g.in[2],
                             in->values[SWB_W] +
                                 ((image * w->extent[1] + output) * rows + row) * out[2],
                             out[2]);
        }
}

static void unfold(const oracle_inputs *in, const segment *s) {
    const swb_tensor *x = &in->problem->operand[SWB_X];
    const geometry g = geometry_of(in->problem, s, IN_IMAGES, IN_PATCHES);
    int64_t column = s->index[x->rank - 1], channel = column / g.taps;
    int64_t tap[] = {column / g.kernel[2] / g.kernel[1] % g.kernel[0],
                     column / g.kernel[2] % g.kernel[1], column % g.kernel[2]};
    for (int64_t i = 0; i < s->count; i++) {
        int64_t d = gathered(&g, 0, g.at[0], tap[0]), h = gathered(&g, 1, g.at[1], tap[1]);
        int64_t w = gathered(&g, 2, g.at[2], tap[2]), plane = s->index[0] * x->extent[1] + channel;
        if (d >= 0 && h >= 0 && w >= 0)
            add_term(s, i, in->values[SWB_X][plane * g.area + (d * g.in[1] + h) * g.in[2] + w]);
        int axis = 2;
        while (axis >= 0 && ++tap[axis] == g.kernel[axis]) tap[axis--] = 0;
        channel += axis < 0;
    }
}

static matmul_rows rows_by_id(const oracle_inputs *in, int64_t element) {
    const swb_problem *p = in->problem;
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W], *y = &p->operand[SWB_Y];
    const int64_t m = y->extent[y->rank - 1], row = element / m;
    const double expert = in->values[SWB_IDS][row];
    const bool in_range = expert >= 0 && expert < (double)w->extent[0];
    /* With one row of x for each token, all of the token's experts share it. */
    return (matmul_rows){.x = x->extent[1] == 1 ? row / y->extent[1] : row,
                         .w = in_range ? (int64_t)expert * m + element % m : -1};
}

/* On each batch axis, neighbouring slices of x share one slice of w. */
static matmul_rows rows_by_slice(const oracle_inputs *in, int64_t element) {
    const swb_problem *p = in->problem;
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W], *y = &p->operand[SWB_Y];
    const int64_t m = y->extent[y->rank - 1], row = element / m;
    matmul_rows rows = {.x = row, .w = element % m};
    int64_t slice = row / y->extent[y->rank - 2], rows_in_a_step = m;
    for (int a = y->rank - 3; a >= 0; a--) {
        const int64_t sharing = x->extent[a] / w->extent[a];
        rows.w += slice % x->extent[a] / sharing * rows_in_a_step;
        slice /= x->extent[a];
        rows_in_a_step *= w->extent[a];
    }
    return rows;
}

matmul_rows rows_of_output(const oracle_inputs *in, int64_t element) {
    return in->definition->rows(in, element);
}

static void multiply(const oracle_inputs *in, const segment *s) {
    const swb_tensor *t = &in->problem->operand[SWB_X];
    const int64_t length = t->extent[t->rank - 1];
    const matmul_rows rows = rows_of_output(in, s->first);
    for (int64_t i = 0; i < s->count && rows.w < 0; i++) add_term(s, i, NAN);
    for (int64_t i = 0; i < s->count && rows.w >= 0; i++) {
        const double *x = in->values[SWB_X] + rows.x * length,
                     *w = in->values[SWB_W] + (rows.w + i) * length;
        double value[PARTIAL_SUMS] = {0}, magnitude[PARTIAL_SUMS] = {0};
        int64_t k = 0;
        for (; k + PARTIAL_SUMS <= length; k += PARTIAL_SUMS)
            for (int j = 0; j < PARTIAL_SUMS; j++) {
                value[j] += x[k + j] * w[k + j];
                magnitude[j] += fabs(x[k + j] * w[k + j]);
            }
        for (; k < length; k++) add_term(s, i, x[k] * w[k]);
        for (int j = 0; j < PARTIAL_SUMS; j++) {
            s->value[i] += value[j];
            s->magnitude[i] += magnitude[j];
        }
    }
}

const oracle_definition oracle_conv = {.add_sums = convolve};
const oracle_definition oracle_conv_transpose = {.add_sums = convolve_transposed};
const oracle_definition oracle_weight_gradient = {.add_sums = sum_over_pixels};
const oracle_definition oracle_im2col = {.add_sums = unfold};
const oracle_definition oracle_col2im = {.add_sums = fold_patches};
const oracle_definition oracle_matmul = {multiply, .bias_along_rows = true, .rows = rows_by_slice};
const oracle_definition oracle_matmul_id = {multiply, .bias_along_rows = true, .rows = rows_by_id};

static void apply_epilogue(const oracle_inputs *in, const segment *s, int64_t i) {
    const swb_problem *p = in->problem;
    const double *bias = in->values[SWB_BIAS], *residual = in->values[SWB_RESIDUAL],
                 *scale = in->values[SWB_SCALE];
    const int64_t channel =
        in->definition->bias_along_rows ? s->index[p->operand[SWB_Y].rank - 1] + i : s->index[1];
    const double added =
        residual ? (residual[s->first + i] - p->residual_zero_point) * residual_scale_of(p) : 0;
    if (requantizes(p)) s->magnitude[i] = fabs(s->value[i] *= scale[channel]);
    if (bias) add_term(s, i, bias[channel]);
    if (residual && !p->residual_last) add_term(s, i, added);
    s->value[i] = activation_of(p)->apply(p, s->value[i]);
    if (takes_slopes(p) && s->value[i] < 0) s->value[i] *= scale[channel];
    if (residual && p->residual_last) add_term(s, i, added);
    if (!requantizes(p)) return;
    s->value[i] /= y_scale_of(p);
    s->magnitude[i] /= fabs(y_scale_of(p));
    add_term(s, i, p->y_zero_point);
}

void oracle_compute(const oracle_inputs *in, int64_t first, int64_t count, double *value,
                    double *magnitude) {
    const swb_problem *p = in->problem;
    const swb_tensor *y = &p->operand[SWB_Y];
    segment s = {.first = first, .count = count, .value = value, .magnitude = magnitude};
    int64_t rest = first;
    for (int a = y->rank - 1; a >= 0; a--) {
        s.index[a] = rest % y->extent[a];
        rest /= y->extent[a];
    }
    for (int64_t i = 0; i < count; i++) value[i] = magnitude[i] = 0;
    in->definition->add_sums(in, &s);
    /* Integer sums wrap at 32 bits, as the header says. */
    for (int64_t i = 0; i < count && is_integer(p->operand[SWB_X].type); i++)
        value[i] -= 0x1p32 * floor(value[i] * 0x1p-32 + 0.5);
    const bool has_epilogue =
        in->values[SWB_BIAS] || in->values[SWB_RESIDUAL] || p->activation || requantizes(p);
    for (int64_t i = 0; i < count && has_epilogue; i++) apply_epilogue(in, &s, i);
    for (int64_t i = 0; i < count && is_integer(y->type); i++) {
        if (isnan(value[i])) continue;
        /* A requantized value is left unrounded, so that the judge can see how near a tie it is. */
        value[i] = requantizes(p)
                       ? fmin(fmax(value[i], lowest_integer(y->type)), highest_integer(y->type))
                       : saturate(y->type, value[i]);
    }
}
