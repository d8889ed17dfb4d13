#include "oracle/oracle.h"

#include <math.h>
#include <stdbool.h>

/* Three spatial axes, the missing ones of extent 1. `at` is the position of the first output. */
typedef struct {
    int64_t in[3], kernel[3], stride[3], dilation[3], pad[3], at[3];
    int64_t taps, area;
} geometry;

typedef struct {
    int64_t index[SWB_MAX_RANK], count;
    double *restrict value, *restrict magnitude;
} segment;

static geometry geometry_of(const swb_problem *p, const segment *s) {
    geometry g = {{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {0}, {0}, 1, 1};
    int spatial = p->operand[SWB_X].rank - 2;
    for (int from = 0, to = 3 - spatial; from < spatial; from++, to++) {
        g.in[to] = p->operand[SWB_X].extent[from + (p->op == SWB_COL2IM ? 1 : 2)];
        g.at[to] = s->index[from + (p->op == SWB_IM2COL ? 1 : 2)];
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

/* Adds one tap, over `channels` channels, to the outputs for which it falls inside the row. */
static void add_tap(const segment *s, const geometry *g, int64_t tap, const double *row,
                    const double *w, int64_t channels) {
    int64_t first = 0, end = s->count, step = g->stride[2];
    while (first < end && gathered(g, 2, g->at[2] + first, tap) < 0) first++;
    while (end > first && gathered(g, 2, g->at[2] + end - 1, tap) < 0) end--;
    if (first == end) return;
    for (int64_t c = 0; c < channels; c++) {
        const double *restrict x = row + c * g->area + gathered(g, 2, g->at[2] + first, tap);
        double weight = w[c * g->taps];
        for (int64_t i = first; i < end; i++) add_term(s, i, weight * x[(i - first) * step]);
    }
}

static void convolve(const oracle_inputs *in, const segment *s) {
    const swb_problem *p = in->problem;
    const geometry g = geometry_of(p, s);
    const int64_t *w_extent = p->operand[SWB_W].extent, channels = w_extent[1];
    int64_t output = s->index[1], group = output / (w_extent[0] / p->groups);
    const double *x =
        in->values[SWB_X] + (s->index[0] * p->operand[SWB_X].extent[1] + group * channels) * g.area;
    const double *w = in->values[SWB_W] + output * channels * g.taps;
    for (int64_t kd = 0; kd < g.kernel[0]; kd++)
        for (int64_t kh = 0; kh < g.kernel[1]; kh++) {
            int64_t d = gathered(&g, 0, g.at[0], kd), h = gathered(&g, 1, g.at[1], kh);
            for (int64_t kw = 0; kw < g.kernel[2] && d >= 0 && h >= 0; kw++)
                add_tap(s, &g, kw, x + (d * g.in[1] + h) * g.in[2],
                        w + (kd * g.kernel[1] + kh) * g.kernel[2] + kw, channels);
        }
}

/* Adds what one input position contributes to one output through one tap. */
static void add_scattered(const oracle_inputs *in, const segment *s, const geometry *g, int64_t i,
                          int64_t position, int64_t tap) {
    const swb_problem *p = in->problem;
    int64_t image = s->index[0], output = s->index[1];
    if (p->op == SWB_COL2IM) {
        int64_t row = p->operand[SWB_Y].extent[1] * g->taps;
        add_term(s, i,
                 in->values[SWB_X][(image * g->area + position) * row + output * g->taps + tap]);
        return;
    }
    int64_t inputs = p->operand[SWB_W].extent[0], outputs = p->operand[SWB_W].extent[1];
    int64_t channels = inputs / p->groups, first = output / outputs * channels;
    for (int64_t c = first; c < first + channels; c++)
        add_term(s, i,
                 in->values[SWB_X][(image * inputs + c) * g->area + position] *
                     in->values[SWB_W][(c * outputs + output % outputs) * g->taps + tap]);
}

static void scatter(const oracle_inputs *in, const segment *s) {
    const geometry g = geometry_of(in->problem, s);
    for (int64_t tap = 0; tap < g.taps; tap++) {
        int64_t d = scattered(&g, 0, g.at[0], tap / g.kernel[2] / g.kernel[1]);
        int64_t h = scattered(&g, 1, g.at[1], tap / g.kernel[2] % g.kernel[1]);
        for (int64_t i = 0; i < s->count && d >= 0 && h >= 0; i++) {
            int64_t w = scattered(&g, 2, g.at[2] + i, tap % g.kernel[2]);
            if (w >= 0) add_scattered(in, s, &g, i, (d * g.in[1] + h) * g.in[2] + w, tap);
        }
    }
}

static void unfold(const oracle_inputs *in, const segment *s) {
    const swb_tensor *x = &in->problem->operand[SWB_X];
    const geometry g = geometry_of(in->problem, s);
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

/* Neighbouring slices of x share a slice of w. */
static void multiply(const oracle_inputs *in, const segment *s) {
    const swb_tensor *x = &in->problem->operand[SWB_X], *w = &in->problem->operand[SWB_W];
    int last = x->rank - 1;
    int64_t x_row = 0, w_row = 0, length = x->extent[last];
    for (int a = 0; a < last; a++) {
        x_row = x_row * x->extent[a] + s->index[a];
        w_row = w_row * w->extent[a] +
                (a < last - 1 ? s->index[a] / (x->extent[a] / w->extent[a]) : s->index[last]);
    }
    for (int64_t i = 0; i < s->count; i++)
        for (int64_t k = 0; k < length; k++)
            add_term(s, i,
                     in->values[SWB_X][x_row * length + k] *
                         in->values[SWB_W][(w_row + i) * length + k]);
}

static double activate(const swb_problem *p, double v) {
    switch (p->activation) {
    case SWB_RELU: return v < 0 ? 0 : v;
    case SWB_CLAMP: return v < p->clamp_min ? p->clamp_min : v > p->clamp_max ? p->clamp_max : v;
    case SWB_SILU: return v / (1 + exp(-v));
    case SWB_GELU: return 0.5 * v * erfc(-v * sqrt(0.5));
    default: return v;
    }
}

void oracle_compute(const oracle_inputs *in, int64_t first, int64_t count, double *value,
                    double *magnitude) {
    const swb_problem *p = in->problem;
    const swb_tensor *y = &p->operand[SWB_Y];
    segment s = {.count = count, .value = value, .magnitude = magnitude};
    int64_t rest = first;
    for (int a = y->rank - 1; a >= 0; a--) {
        s.index[a] = rest % y->extent[a];
        rest /= y->extent[a];
    }
    for (int64_t i = 0; i < count; i++) value[i] = magnitude[i] = 0;
    switch (p->op) {
    case SWB_CONV: convolve(in, &s); break;
    case SWB_CONV_TRANSPOSE:
    case SWB_COL2IM: scatter(in, &s); break;
    case SWB_IM2COL: unfold(in, &s); break;
    case SWB_MATMUL: multiply(in, &s); break;
    }
    const double *bias = in->values[SWB_BIAS], *residual = in->values[SWB_RESIDUAL];
    for (int64_t i = 0; i < count && (bias || residual || p->activation); i++) {
        if (bias)
            add_term(&s, i, bias[p->op == SWB_MATMUL ? s.index[y->rank - 1] + i : s.index[1]]);
        if (residual) add_term(&s, i, residual[first + i]);
        value[i] = activate(p, value[i]);
    }
}
