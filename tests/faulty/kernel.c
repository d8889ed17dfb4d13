#include "kernel.h"

#include <math.h>
#include <stdlib.h>

#include "oracle/blocks.h"
#include "oracle/number.h"

typedef struct {
    const swb_problem *p;
    const swb_buffers *buffers;
    const flaws *f;
} task;

static char *address(const task *t, swb_operand o, const int64_t *index) {
    const swb_tensor *tensor = &t->p->operand[o];
    int64_t offset = 0;
    for (int a = 0; a < tensor->rank; a++) offset += index[a] * tensor->stride[a];
    if (t->f->offsets_in_32_bits && o == SWB_X && offset > 0) offset &= UINT32_MAX;
    return t->buffers->data[o] + (tensor->offset + offset);
}

static inline double keep_bits(double value, int bits) {
    return bits ? round_to((number_format){bits, 0x1p-126, INFINITY}, value) : value;
}

static inline double load_from(const task *t, swb_operand o, const char *from) {
    swb_type type = t->p->operand[o].type;
    double value = read_number(type, from);
    if (t->f->flushes_subnormals && o == SWB_W && fabs(value) < format_of(type).smallest_normal)
        return 0;
    return keep_bits(value, t->f->operand_bits);
}

static double load(const task *t, swb_operand o, const int64_t *index) {
    return load_from(t, o, address(t, o, index));
}

static inline double accumulate(const task *t, double sum, double term) {
    sum = keep_bits(sum + term, t->f->sum_bits);
    return t->f->sums_overflow && fabs(sum) > 65504 ? sum * INFINITY : sum;
}

/* Fills in where tap number `tap` of an output lies in x and w. False if it is to count as zero. */
static bool locate_tap(const task *t, int64_t *x, int64_t *w, const int64_t *out, int64_t tap) {
    const swb_problem *p = t->p;
    const swb_tensor *input = &p->operand[SWB_X];
    bool inside = true;
    for (int a = input->rank - 1; a >= 2; tap /= p->kernel[a - 2], a--) {
        w[a] = tap % p->kernel[a - 2];
        x[a] = out[a - 2] * p->stride[a - 2] + w[a] * p->dilation[a - 2] - p->pad_before[a - 2];
        bool columns = a == input->rank - 1, padding = x[a] < 0 || x[a] >= input->extent[a];
        if (columns && padding && t->f->padding_is_edge) x[a] = x[a] < 0 ? 0 : input->extent[a] - 1;
        else if (padding && !(columns && t->f->padding_is_memory)) inside = false;
    }
    return inside;
}

static int64_t tap_count(const swb_problem *p) {
    int64_t taps = 1;
    for (int a = 0; a < p->operand[SWB_X].rank - 2; a++) taps *= p->kernel[a];
    return taps;
}

static double convolve(const task *t, const int64_t *out, bool short_sum) {
    const swb_problem *p = t->p;
    int64_t channels = p->operand[SWB_W].extent[1], taps = tap_count(p),
            block = t->f->channel_block;
    int64_t group = t->f->one_group ? 0 : out[1] / (p->operand[SWB_W].extent[0] / p->groups);
    int64_t summed = block && channels > block ? channels / block * block : channels;
    double sum = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t x[SWB_MAX_RANK] = {out[0], group * channels}, w[SWB_MAX_RANK] = {out[1]};
        if (!locate_tap(t, x, w, out + 2, tap)) continue;
        const char *input = address(t, SWB_X, x), *weight = address(t, SWB_W, w);
        for (int64_t c = 0; c < summed - short_sum; c++)
            sum = accumulate(t, sum,
                             load_from(t, SWB_X, input + c * p->operand[SWB_X].stride[1]) *
                                 load_from(t, SWB_W, weight + c * p->operand[SWB_W].stride[1]));
    }
    return sum;
}

static double lost_in_pairs(const task *t, const int64_t *out) {
    const swb_problem *p = t->p;
    const int64_t channels = p->operand[SWB_W].extent[1],
                  group = out[1] / (p->operand[SWB_W].extent[0] / p->groups);
    double lost = 0;
    for (int64_t tap = 0; tap < tap_count(p); tap++) {
        int64_t x[SWB_MAX_RANK] = {out[0], group * channels}, w[SWB_MAX_RANK] = {out[1]};
        const bool inside = locate_tap(t, x, w, out + 2, tap);
        for (double pair = 0; w[1] < channels; x[1]++, w[1]++) {
            pair += ((inside ? load(t, SWB_X, x) : 0) - lowest_integer(p->operand[SWB_X].type)) *
                    load(t, SWB_W, w);
            if (w[1] % 2 == 0 && w[1] + 1 < channels) continue;
            lost += fmin(fmax(pair, -32768), 32767) - pair;
            pair = 0;
        }
    }
    return lost;
}

/* In 2-D. With `of_bias`, x counts as ones. */
static double sum_over_pixels(const task *t, const int64_t *out, bool of_bias) {
    const swb_problem *p = t->p;
    const int64_t *extent = p->operand[SWB_W].extent, pixels = extent[2] * extent[3];
    const int64_t channel = out[0] / (extent[1] / p->groups) * p->operand[SWB_Y].extent[1] + out[1];
    double sum = 0;
    for (int64_t i = 0;
         i < (t->f->sums_one_image && extent[0] && !of_bias ? 1 : extent[0]) * pixels; i++) {
        int64_t gradient[SWB_MAX_RANK] = {i / pixels, out[0], i % pixels / extent[3],
                                          i % extent[3]};
        int64_t x[SWB_MAX_RANK] = {i / pixels, channel}, tap[SWB_MAX_RANK];
        if (of_bias) sum += load(t, SWB_W, gradient);
        else if (locate_tap(t, x, tap, gradient + 2, out[2] * p->kernel[1] + out[3]))
            sum += load(t, SWB_W, gradient) * load(t, SWB_X, x);
    }
    return sum;
}

static void compute_bias_gradient(const task *t) {
    const swb_tensor *bias = &t->p->operand[SWB_BIAS];
    for (int64_t out[SWB_MAX_RANK] = {0}; bias->rank && out[0] < bias->extent[0]; out[0]++)
        write_number(bias->type, address(t, SWB_BIAS, out),
                     sum_over_pixels(t, out, true) +
                         (t->f->adds_to_bias_gradient ? load(t, SWB_BIAS, out) : 0));
}

static double unfold(const task *t, const int64_t *out) {
    int64_t column = out[t->p->operand[SWB_Y].rank - 1], taps = tap_count(t->p);
    int64_t x[SWB_MAX_RANK] = {out[0], column / taps}, w[SWB_MAX_RANK];
    return locate_tap(t, x, w, out + 1, column % taps) ? load(t, SWB_X, x) : 0;
}

static double largest_of_32(const task *t, const int64_t *first) {
    double largest = 0;
    for (int64_t i = 0; i < 32; i++)
        largest =
            fmax(largest,
                 fabs(load(t, SWB_X,
                           (int64_t[SWB_MAX_RANK]){first[0], first[1], first[2], first[3] + i})));
    return largest;
}

/* A matmul's w, dense and in logical order. The caller frees it. */
static double *decode_weights(const task *t) {
    const swb_tensor *w = &t->p->operand[SWB_W];
    const int64_t *extent = w->extent, count = extent[0] * extent[1] * extent[2] * extent[3];
    double *values = calloc((size_t)count + 1, sizeof *values);
    if (!values) abort();
    for (int64_t i = 0; i < count; i += w->block_length) {
        const int64_t row = i / extent[3], slice = row / extent[2];
        const int64_t at[SWB_MAX_RANK] = {slice / extent[1], slice % extent[1], row % extent[2],
                                          i % extent[3] / w->block_length};
        if (!block_format_of(w->type)) values[i] = load(t, SWB_W, at);
        else decode_block(w->type, address(t, SWB_W, at), values + i);
    }
    return values;
}

static double multiply(const task *t, const double *weights, const int64_t *out) {
    const int64_t *x_extent = t->p->operand[SWB_X].extent, *w_extent = t->p->operand[SWB_W].extent;
    int64_t x[SWB_MAX_RANK] = {out[0], out[1], out[2]}, slice = 0;
    for (int a = 0; a < 2; a++)
        slice = slice * w_extent[a] + (t->f->repeats_by_remainder
                                           ? out[a] % w_extent[a]
                                           : out[a] / (x_extent[a] / w_extent[a]));
    const double *row = weights + (slice * w_extent[2] + out[3]) * w_extent[3];
    double sum = 0, step = 0;
    for (; x[3] < x_extent[3]; x[3]++) {
        if (t->f->rounds_x && x[3] % 32 == 0) step = largest_of_32(t, x) / 127;
        const double value = load(t, SWB_X, x);
        sum = accumulate(t, sum, (step > 0 ? rint(value / step) * step : value) * row[x[3]]);
    }
    return sum;
}

static bool is_left_out(const task *t, const int64_t *out) {
    const swb_tensor *y = &t->p->operand[SWB_Y];
    int64_t columns = y->extent[y->rank - 1], block = t->f->column_block;
    return (block && out[y->rank - 1] >= columns / block * block) ||
           (t->f->max_images && out[0] >= t->f->max_images) ||
           (t->f->max_channels && out[1] >= t->f->max_channels);
}

static double stray_terms(const task *t, const int64_t *out) {
    const swb_buffers *b = t->buffers;
    double sum = 0;
    if (t->f->adds_to_y) sum += load(t, SWB_Y, out);
    if (t->f->adds_workspace) sum += read_number(SWB_F32, b->workspace);
    if (t->f->reads_past_x)
        sum += 0 * read_number(t->p->operand[SWB_X].type, b->data[SWB_X] + b->bytes[SWB_X]);
    return sum;
}

void compute(const swb_problem *p, const swb_buffers *buffers, const flaws *f) {
    const task t = {p, buffers, f};
    const swb_tensor *y = &p->operand[SWB_Y];
    const bool gradient = p->op == SWB_CONV_BACKWARD_WEIGHTS;
    if (gradient) compute_bias_gradient(&t);
    double *weights = p->op == SWB_MATMUL ? decode_weights(&t) : NULL;
    int64_t count = 1;
    for (int a = 0; a < y->rank; a++) count *= y->extent[a];
    for (int64_t i = 0; i < count; i++) {
        int64_t out[SWB_MAX_RANK] = {0}, rest = i;
        for (int a = y->rank - 1; a >= 0; rest /= y->extent[a], a--) out[a] = rest % y->extent[a];
        if (is_left_out(&t, out)) continue;
        double value = p->op == SWB_CONV     ? convolve(&t, out, i + 1 == f->short_sum)
                       : p->op == SWB_IM2COL ? unfold(&t, out)
                       : weights             ? multiply(&t, weights, out)
                                             : sum_over_pixels(&t, out, false);
        if (f->saturates_pairs) value += lost_in_pairs(&t, out);
        if (p->operand[SWB_BIAS].rank && !gradient)
            value += load(&t, SWB_BIAS, &out[p->op == SWB_CONV ? 1 : 3]);
        write_number(y->type, address(&t, SWB_Y, out), value + stray_terms(&t, out));
    }
    free(weights);
}
