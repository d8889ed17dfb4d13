/* The definitions as plain loops, one row of outputs to a task. Sums are f64. These accept every
 * problem, empty operands included, and need no scratch. Packed weights are w, dense, with its
 * input channels fastest. */
#include "cpu/solvers/naive.h"

#include "core/element.h"
#include "core/matmul.h"
#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/matmul/rows.h"
#include "cpu/scatter.h"

static int64_t row_count(const sw_conv *conv) {
    return conv->has_y ? sw_positions(conv->y_extent) / conv->y_extent[SW_W] : 0;
}

static sw_status plan_naive(sw_plan *plan, sw_error *error) {
    (void)error;
    const sw_conv *conv = &plan->conv;
    double outputs = (double)sw_positions(conv->y_extent) * (double)conv->y_extent[SW_C];
    double positions =
        (double)(sw_scatters(conv->op) ? sw_positions(conv->x_extent) : conv->pixels);
    double terms = positions * (double)conv->taps * (double)(conv->groups * conv->in_channels) *
                   (double)conv->out_channels;
    plan->tasks = row_count(conv) + (conv->has_bias_gradient ? conv->w_extent[SW_C] : 0);
    plan->cycles = outputs * (sw_scatters(conv->op) ? 200 : 24) + (conv->has_w ? 4 * terms : 0);
    if (conv->has_w && sw_packs_weights(conv->op)) {
        plan->pack_tasks = 1;
        plan->packed_floats = sw_positions(conv->w_extent) * conv->w_extent[SW_C];
    }
    return SW_OK;
}

static void pack_naive(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_conv *conv = &plan->conv;
    const int64_t *e = conv->w_extent;
    sw_strides dense = sw_dense_strides(e, true);
    if (conv->op == SW_OP_CONV_TRANSPOSE) {
        dense = sw_dense_strides((int64_t[]){e[SW_C], e[SW_D], e[SW_H], e[SW_W], e[SW_N]}, true);
        dense.stride[SW_C] = dense.stride[SW_N];
        dense.stride[SW_N] = 4;
    }

    sw_copy_box(plan->kernels, conv->w_extent, packed, &dense, w, &conv->w);
}

static void locate_row(const sw_conv *conv, int64_t task, int64_t at[SW_BOX_AXES]) {
    for (int a = SW_H; a >= SW_N; a--) {
        at[a] = task % conv->y_extent[a];
        task /= conv->y_extent[a];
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

/* Two sums, so that one addition need not wait for the other. */
__attribute__((always_inline)) static inline double dot_of(int64_t count, sw_type a_type,
                                                           const char *a, int64_t a_step,
                                                           sw_type b_type, const char *b,
                                                           int64_t b_step) {
    double even = 0, odd = 0;
    int64_t i = 0;
    for (; i + 1 < count; i += 2) {
        even += (double)sw_load(a_type, a + i * a_step) * sw_load(b_type, b + i * b_step);
        odd +=
            (double)sw_load(a_type, a + (i + 1) * a_step) * sw_load(b_type, b + (i + 1) * b_step);
    }
    if (i < count)
        even += (double)sw_load(a_type, a + i * a_step) * sw_load(b_type, b + i * b_step);
    return even + odd;
}

static double dot(int64_t count, sw_type a_type, const char *a, int64_t a_step, sw_type b_type,
                  const void *b, int64_t b_step) {
    if (a_type == SW_F32 && b_type == SW_F32)
        return dot_of(count, SW_F32, a, a_step, SW_F32, b, b_step);
    if (a_type == SW_F16 && b_type == SW_F32)
        return dot_of(count, SW_F16, a, a_step, SW_F32, b, b_step);
    if (a_type == SW_F16 && b_type == SW_F16)
        return dot_of(count, SW_F16, a, a_step, SW_F16, b, b_step);
    return dot_of(count, a_type, a, a_step, b_type, b, b_step);
}

static double correlate(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    const int64_t taps[] = {1, conv->axis[SW_D].taps, conv->axis[SW_H].taps, conv->axis[SW_W].taps};
    const float *w = job->packed + at[SW_C] * conv->in_channels * conv->taps;
    int64_t tap[SW_AXES] = {0}, first = at[SW_C] / conv->out_channels * conv->in_channels;
    double sum = 0;
    do {
        const char *x = locate_input(job, at, tap);
        if (x)
            sum += dot(conv->in_channels, conv->x.type, x + first * conv->x.stride[SW_C],
                       conv->x.stride[SW_C], SW_F32, w, 4);
        w += conv->in_channels;
    } while (sw_next_index(tap, taps, SW_AXES));
    return conv->integer ? (int32_t)(uint32_t)(int64_t)sum : sum;
}

/* What one input brings to an output channel through one tap. */
static double arrival(const sw_job *job, const char *x, int64_t tap, int64_t output) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->op == SW_OP_COL2IM)
        return sw_load(conv->x.type, x + (output * conv->taps + tap) * conv->x.stride[SW_C]);
    const int64_t first = output / conv->out_channels * conv->in_channels;
    const float *w =
        job->packed + (output % conv->out_channels * conv->taps + tap) * conv->w_extent[SW_N];
    return dot(conv->in_channels, conv->x.type, x + first * conv->x.stride[SW_C],
               conv->x.stride[SW_C], SW_F32, w + first, 4);
}

static double sum_arrivals(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    sw_arrivals arrivals[SW_AXES];
    int64_t counts[SW_AXES], which[SW_AXES] = {0}, input[SW_AXES];
    for (int a = 0; a < SW_AXES; a++) {
        arrivals[a] = sw_arrivals_at(&conv->axis[a], at[a]);
        counts[a] = arrivals[a].count;
    }
    if (!sw_positions(counts)) return 0;
    double sum = 0;
    do {
        int64_t tap = sw_locate_arrival(conv, arrivals, which, input);
        sum += arrival(job, job->x + sw_position_offset(&conv->x, input), tap, at[SW_C]);
    } while (sw_next_index(which, counts, SW_AXES));
    return sum;
}

static double weight_gradient(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    const sw_axis *across = &conv->axis[SW_W];
    const sw_overlap inside = sw_overlap_of(across, 0, at[SW_W], across->stride, across->out);
    const int64_t tap[] = {0, at[SW_D], at[SW_H], at[SW_W]};
    const int64_t input = at[SW_N] / conv->out_channels * conv->in_channels + at[SW_C];
    int64_t row[SW_BOX_AXES] = {[SW_W] = inside.skipped, [SW_C] = at[SW_N]};
    if (!inside.count) return 0;
    double sum = 0;
    do {
        const char *x = locate_input(job, row, tap);
        if (x)
            sum += dot(inside.count, conv->x.type, x + input * conv->x.stride[SW_C],
                       inside.count > 1 ? across->stride * conv->x.stride[SW_W] : 0, conv->w.type,
                       job->w + sw_box_offset(&conv->w, row), conv->w.stride[SW_W]);
    } while (sw_next_index(row, conv->w_extent, SW_W));
    return sum;
}

double sw_naive_bias_gradient(const sw_job *job, int64_t channel) {
    const sw_conv *conv = &job->plan->conv;
    int64_t pixel[SW_BOX_AXES] = {[SW_C] = channel};
    double sum = 0;
    if (!conv->has_w) return 0;
    do sum += sw_load(conv->w.type, job->w + sw_box_offset(&conv->w, pixel));
    while (sw_next_index(pixel, conv->w_extent, SW_AXES));
    return sum;
}

static double dot_product(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    int64_t row[SW_AXES] = {[SW_W] = at[SW_C]};
    if (conv->op == SW_OP_MATMUL_ID) row[SW_H] = sw_expert_at(conv, job->ids, at);
    else
        for (int a = SW_D; a < SW_W; a++) row[a] = at[a] / (conv->x_extent[a] / conv->w_extent[a]);
    double sum = 0;
    for (int64_t first = 0; first < conv->in_channels; first += SW_LONGEST_BLOCK) {
        float x[SW_LONGEST_BLOCK], w[SW_LONGEST_BLOCK];
        const int64_t count = sw_min(SW_LONGEST_BLOCK, conv->in_channels - first);
        sw_read_activations(job, at, first, count, x);
        sw_read_weights(job->plan, job->w + sw_position_offset(&conv->w, row), 1, first, count, w,
                        SW_LONGEST_BLOCK);
        for (int64_t i = 0; i < count; i++) sum += (double)x[i] * w[i];
    }
    return sum;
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
    bool empty = !conv->has_x || (!conv->has_w && conv->op != SW_OP_COL2IM);
    return sw_finish_one(job, at,
                         empty                    ? 0
                         : sw_is_matmul(conv->op) ? dot_product(job, at)
                         : sw_scatters(conv->op)  ? sum_arrivals(job, at)
                         : conv->op == SW_OP_CONV ? correlate(job, at)
                                                  : weight_gradient(job, at));
}

static void run_naive(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch;
    const sw_conv *conv = &job->plan->conv;
    if (task >= row_count(conv)) {
        int64_t channel = task - row_count(conv);
        sw_store_wide(conv->bias.type, job->bias_gradient + channel * conv->bias.stride[SW_C],
                      sw_naive_bias_gradient(job, channel));
        return;
    }
    int64_t at[SW_BOX_AXES];
    locate_row(conv, task, at);
    for (at[SW_C] = 0; at[SW_C] < conv->y_extent[SW_C]; at[SW_C]++)
        for (at[SW_W] = 0; at[SW_W] < conv->y_extent[SW_W]; at[SW_W]++)
            sw_store_wide(conv->y.type, sw_output_address(job, at), sw_naive_output(job, at));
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

#define NAIVE(of, runner)                                                                          \
    [of] = {.name = "naive", .op = (of), .plan = plan_naive, .pack = pack_naive, .run = (runner)}

const sw_solver sw_naive[] = {
    NAIVE(SW_OP_CONV, run_naive),           NAIVE(SW_OP_IM2COL, run_im2col),
    NAIVE(SW_OP_CONV_TRANSPOSE, run_naive), NAIVE(SW_OP_CONV_BACKWARD_WEIGHTS, run_naive),
    NAIVE(SW_OP_COL2IM, run_naive),         NAIVE(SW_OP_MATMUL, run_naive),
    NAIVE(SW_OP_MATMUL_ID, run_naive)};
