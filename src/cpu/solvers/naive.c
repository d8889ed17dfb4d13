/* The definitions as plain loops, one row of outputs to a task. Sums are f64. These accept every
 * problem, empty operands included, and need no scratch. */
#include "cpu/solvers/naive.h"

#include <math.h>

#include "core/element.h"
#include "cpu/box.h"
#include "cpu/epilogue.h"

static sw_status plan_naive(sw_plan *plan, sw_error *error) {
    (void)error;
    const sw_conv *conv = &plan->conv;
    double outputs = (double)conv->pixels * (double)(conv->groups * conv->out_channels);
    double terms = conv->op == SW_OP_CONV ? (double)(conv->in_channels * conv->taps) : 1;
    plan->tasks = conv->has_y ? conv->pixels / conv->axis[SW_W].out : 0;
    plan->cycles = outputs * (20 + 4 * terms);
    if (conv->has_w) {
        plan->pack_tasks = 1;
        plan->packed_floats = conv->groups * conv->out_channels * conv->in_channels * conv->taps;
    }
    return SW_OK;
}

static void pack_naive(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_conv *conv = &plan->conv;
    int64_t depth = conv->axis[SW_D].taps, height = conv->axis[SW_H].taps;
    int64_t width = conv->axis[SW_W].taps, channel = 4, column = 4 * conv->in_channels;
    int64_t extent[] = {conv->groups * conv->out_channels, depth, height, width, conv->in_channels};
    sw_strides to = {
        SW_F32, {column * conv->taps, column * width * height, column * width, column, channel}};
    sw_copy_box(plan->kernels, extent, packed, &to, w, &conv->w);
}

static void locate_row(const sw_conv *conv, int64_t task, int64_t at[SW_BOX_AXES]) {
    for (int a = SW_H; a >= SW_N; a--) {
        at[a] = task % conv->axis[a].out;
        task /= conv->axis[a].out;
    }
}

/* Where a tap of an output reads channel 0, or NULL in the padding. */
static const char *locate_input(const sw_job *job, const int64_t *at, const int64_t *tap) {
    const sw_conv *conv = &job->plan->conv;
    int64_t in[SW_AXES];
    for (int a = 0; a < SW_AXES; a++) {
        in[a] = at[a] * conv->axis[a].stride + tap[a] * conv->axis[a].dilation - conv->axis[a].pad;
        if (in[a] < 0 || in[a] >= conv->axis[a].in) return NULL;
    }
    return job->x + sw_position_offset(&conv->x, in);
}

static double correlate(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    if (!conv->has_w || !conv->has_x) return 0;
    const int64_t taps[] = {1, conv->axis[SW_D].taps, conv->axis[SW_H].taps, conv->axis[SW_W].taps};
    const float *w = job->packed + at[SW_C] * conv->in_channels * conv->taps;
    int64_t tap[SW_AXES] = {0}, first = at[SW_C] / conv->out_channels * conv->in_channels;
    double sum = 0;
    do {
        const char *x = locate_input(job, at, tap);
        for (int64_t c = 0; x && c < conv->in_channels; c++)
            sum += (double)w[c] * sw_load(conv->x.type, x + (first + c) * conv->x.stride[SW_C]);
        w += conv->in_channels;
    } while (sw_next_index(tap, taps, SW_AXES));
    return sum;
}

static double activate(const sw_conv *conv, double x) {
    switch (conv->activation) {
    case SW_ACTIVATION_NONE: break;
    case SW_ACTIVATION_RELU: return x < 0 ? 0 : x;
    case SW_ACTIVATION_CLAMP:
        return x < conv->clamp_min ? conv->clamp_min : x > conv->clamp_max ? conv->clamp_max : x;
    case SW_ACTIVATION_SILU: return x / (1 + exp(-x));
    case SW_ACTIVATION_GELU: return x * erfc(-x / sqrt(2)) / 2;
    }
    return x;
}

static double patch_entry(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    int64_t tap[SW_AXES], rest = at[SW_C];
    for (int a = SW_W; a >= SW_N; rest /= conv->axis[a--].taps) tap[a] = rest % conv->axis[a].taps;
    const char *x = locate_input(job, at, tap);
    return x ? sw_load(conv->x.type, x + rest * conv->x.stride[SW_C]) : 0;
}

double sw_naive_output(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->op == SW_OP_IM2COL) return patch_entry(job, at);
    double sum = correlate(job, at);
    if (conv->has_bias)
        sum += sw_load(conv->bias.type, job->bias + at[SW_C] * conv->bias.stride[SW_C]);
    if (conv->has_residual)
        sum +=
            sw_load(conv->residual.type, job->residual + sw_position_offset(&conv->residual, at) +
                                             at[SW_C] * conv->residual.stride[SW_C]);
    return activate(conv, sum);
}

static void run_conv(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch;
    const sw_conv *conv = &job->plan->conv;
    int64_t at[SW_BOX_AXES];
    locate_row(conv, task, at);
    for (at[SW_C] = 0; at[SW_C] < conv->groups * conv->out_channels; at[SW_C]++)
        for (at[SW_W] = 0; at[SW_W] < conv->axis[SW_W].out; at[SW_W]++)
            sw_store(conv->y.type, sw_output_address(job, at), (float)sw_naive_output(job, at));
}

static void run_im2col(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch;
    const sw_conv *conv = &job->plan->conv;
    const int64_t taps[] = {1, conv->axis[SW_D].taps, conv->axis[SW_H].taps, conv->axis[SW_W].taps};
    int64_t at[SW_BOX_AXES], tap[SW_AXES] = {0};
    locate_row(conv, task, at);
    for (at[SW_W] = 0; at[SW_W] < conv->axis[SW_W].out; at[SW_W]++) {
        at[SW_C] = 0;
        do {
            const char *x = locate_input(job, at, tap);
            char *y = sw_output_address(job, at);
            for (int64_t c = 0; c < conv->in_channels; c++)
                sw_store(conv->y.type, y + c * conv->taps * conv->y.stride[SW_C],
                         x ? sw_load(conv->x.type, x + c * conv->x.stride[SW_C]) : 0);
            at[SW_C]++;
        } while (sw_next_index(tap, taps, SW_AXES));
    }
}

const sw_solver sw_naive = {
    .name = "naive", .op = SW_OP_CONV, .plan = plan_naive, .pack = pack_naive, .run = run_conv};
const sw_solver sw_naive_im2col = {
    .name = "naive", .op = SW_OP_IM2COL, .plan = plan_naive, .run = run_im2col};
