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

static int64_t row_count(const sw_problem_desc *problem) {
    return problem->has_y ? sw_positions(problem->y_extent) / problem->y_extent[SW_W] : 0;
}

static double count_products(const sw_problem_desc *problem) {
    const sw_gemm_shape *matmul = &problem->matmul;
    if (!problem->has_w) return 0;
    if (sw_is_matmul(problem->op)) return (double)matmul->n * (double)matmul->k * (double)matmul->m;
    const int64_t positions =
        sw_scatters(problem->op) ? sw_positions(problem->x_extent) : problem->pixels;
    return (double)positions * (double)problem->taps *
           (double)(problem->groups * problem->in_channels) * (double)problem->out_channels;
}

static sw_status plan_naive(sw_plan *plan, sw_error *error) {
    (void)error;
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    double outputs = (double)sw_positions(problem->y_extent) * (double)problem->y_extent[SW_C];
    plan->tasks = row_count(problem) + (problem->has_bias_gradient ? problem->w_extent[SW_C] : 0);
    plan->cost = outputs * (sw_scatters(problem->op) ? tuning->naive_scattered_output
                                                     : tuning->naive_output) +
                 tuning->naive_product * count_products(problem);
    if (problem->has_w && sw_op_has(problem->op, SW_PACKS_WEIGHTS)) {
        plan->pack_tasks = 1;
        sw_set_packed_floats(plan, sw_positions(problem->w_extent) * problem->w_extent[SW_C]);
    }
    return SW_OK;
}

static void pack_naive(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_problem_desc *problem = &plan->problem;
    const int64_t *e = problem->w_extent;
    sw_strides dense = sw_dense_strides(e, true);
    if (problem->op == SW_OP_CONV_TRANSPOSE) {
        dense = sw_dense_strides((int64_t[]){e[SW_C], e[SW_D], e[SW_H], e[SW_W], e[SW_N]}, true);
        dense.stride[SW_C] = dense.stride[SW_N];
        dense.stride[SW_N] = 4;
    }

    sw_copy_box(sw_kernels_of(plan), problem->w_extent, packed, &dense, w, &problem->w);
}

static void locate_row(const sw_problem_desc *problem, int64_t task, int64_t at[SW_BOX_AXES]) {
    for (int a = SW_H; a >= SW_N; a--) {
        at[a] = task % problem->y_extent[a];
        task /= problem->y_extent[a];
    }
}

/* Where a tap of an output reads channel 0, or NULL in the padding. */
static const char *locate_input(const sw_job *job, const int64_t *at, const int64_t *tap) {
    const sw_problem_desc *problem = &job->plan->problem;
    int64_t in[SW_AXES];
    for (int a = 0; a < SW_AXES; a++) {
        in[a] = at[a] * problem->axis[a].stride + tap[a] * problem->axis[a].dilation -
                problem->axis[a].pad;
        if (in[a] < 0 || in[a] >= problem->axis[a].in) return NULL;
    }
    return job->x + sw_position_offset(&problem->x, in);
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

/* One pixel of x, over a group's channels from `first` on, times so many packed weights. */
static double weigh_pixel(const sw_job *job, const char *x, int64_t image, int64_t first,
                          const float *w) {
    const sw_problem_desc *problem = &job->plan->problem;
    const int64_t step = problem->x.stride[SW_C];
    x += first * step;
    if (!problem->has_gate && !problem->x_zero_point && !problem->w_zero_point)
        return dot(problem->in_channels, problem->x.type, x, step, SW_F32, w, 4);
    double sum = 0;
    for (int64_t c = 0; c < problem->in_channels; c++) {
        double value = (double)sw_load(problem->x.type, x + c * step) - problem->x_zero_point;
        if (problem->has_gate)
            value *= sw_load(
                problem->gate.type,
                job->gate + sw_box_offset(&problem->gate, (int64_t[]){image, 0, 0, 0, first + c}));
        sum += value * ((double)w[c] - problem->w_zero_point);
    }
    return sum;
}

static double correlate(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    const int64_t taps[] = {1, problem->axis[SW_D].taps, problem->axis[SW_H].taps,
                            problem->axis[SW_W].taps};
    const float *w = job->packed + at[SW_C] * problem->in_channels * problem->taps;
    int64_t tap[SW_AXES] = {0}, first = at[SW_C] / problem->out_channels * problem->in_channels;
    double sum = 0;
    do {
        const char *x = locate_input(job, at, tap);
        if (x) sum += weigh_pixel(job, x, at[SW_N], first, w);
        w += problem->in_channels;
    } while (sw_next_index(tap, taps, SW_AXES));
    return problem->integer ? (int32_t)(uint32_t)(int64_t)sum : sum;
}

/* What one input brings to an output channel through one tap. */
static double arrival(const sw_job *job, const char *x, int64_t tap, const int64_t *at) {
    const sw_problem_desc *problem = &job->plan->problem;
    const int64_t output = at[SW_C];
    if (problem->op == SW_OP_COL2IM)
        return sw_load(problem->x.type,
                       x + (output * problem->taps + tap) * problem->x.stride[SW_C]);
    const int64_t first = output / problem->out_channels * problem->in_channels;
    const float *w = job->packed + (output % problem->out_channels * problem->taps + tap) *
                                       problem->w_extent[SW_N];
    return weigh_pixel(job, x, at[SW_N], first, w + first);
}

static double sum_arrivals(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    sw_arrivals arrivals[SW_AXES];
    int64_t counts[SW_AXES], which[SW_AXES] = {0}, input[SW_AXES];
    for (int a = 0; a < SW_AXES; a++) {
        arrivals[a] = sw_arrivals_at(&problem->axis[a], at[a]);
        counts[a] = arrivals[a].count;
    }
    if (!sw_positions(counts)) return 0;
    double sum = 0;
    do {
        int64_t tap = sw_locate_arrival(problem, arrivals, which, input);
        sum += arrival(job, job->x + sw_position_offset(&problem->x, input), tap, at);
    } while (sw_next_index(which, counts, SW_AXES));
    return sum;
}

static double weight_gradient(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_axis *across = &problem->axis[SW_W];
    const sw_overlap inside = sw_overlap_of(across, 0, at[SW_W], across->stride, across->out);
    const int64_t tap[] = {0, at[SW_D], at[SW_H], at[SW_W]};
    const int64_t input = at[SW_N] / problem->out_channels * problem->in_channels + at[SW_C];
    int64_t row[SW_BOX_AXES] = {[SW_W] = inside.skipped, [SW_C] = at[SW_N]};
    if (!inside.count) return 0;
    double sum = 0;
    do {
        const char *x = locate_input(job, row, tap);
        if (x)
            sum += dot(inside.count, problem->x.type, x + input * problem->x.stride[SW_C],
                       inside.count > 1 ? across->stride * problem->x.stride[SW_W] : 0,
                       problem->w.type, job->w + sw_box_offset(&problem->w, row),
                       problem->w.stride[SW_W]);
    } while (sw_next_index(row, problem->w_extent, SW_W));
    return sum;
}

double sw_naive_bias_gradient(const sw_job *job, int64_t channel) {
    const sw_problem_desc *problem = &job->plan->problem;
    int64_t pixel[SW_BOX_AXES] = {[SW_C] = channel};
    double sum = 0;
    if (!problem->has_w) return 0;
    do sum += sw_load(problem->w.type, job->w + sw_box_offset(&problem->w, pixel));
    while (sw_next_index(pixel, problem->w_extent, SW_AXES));
    return sum;
}

static double dot_product(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    int64_t row[SW_AXES] = {[SW_W] = at[SW_C]};
    if (problem->op == SW_OP_MATMUL_ID) row[SW_H] = sw_expert_at(problem, job->ids, at);
    else
        for (int a = SW_D; a < SW_W; a++)
            row[a] = at[a] / (problem->x_extent[a] / problem->w_extent[a]);
    double sum = 0;
    for (int64_t first = 0; first < problem->matmul.k; first += SW_LONGEST_BLOCK) {
        float copy[SW_LONGEST_BLOCK], w[SW_LONGEST_BLOCK];
        const int64_t count = sw_min(SW_LONGEST_BLOCK, problem->matmul.k - first);
        const float *x = sw_read_activations(job, at, first, count, copy);
        sw_read_weights(job->plan, job->w + sw_position_offset(&problem->w, row), 1, first, count,
                        w, SW_LONGEST_BLOCK);
        for (int64_t i = 0; i < count; i++) sum += (double)x[i] * w[i];
    }
    return sum;
}

static double patch_entry(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    int64_t tap[SW_AXES], rest = at[SW_C];
    for (int a = SW_W; a >= SW_N; rest /= problem->axis[a--].taps)
        tap[a] = rest % problem->axis[a].taps;
    const char *x = locate_input(job, at, tap);
    return x ? sw_load(problem->x.type, x + rest * problem->x.stride[SW_C]) : 0;
}

double sw_naive_output(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    if (problem->op == SW_OP_IM2COL) return patch_entry(job, at);
    double sum;
    if (sw_has_empty_operand(problem)) sum = 0;
    else if (sw_is_matmul(problem->op)) sum = dot_product(job, at);
    else if (sw_scatters(problem->op)) sum = sum_arrivals(job, at);
    else if (problem->op == SW_OP_CONV) sum = correlate(job, at);
    else sum = weight_gradient(job, at);
    return sw_finish_one(job, at, sum);
}

static void run_naive(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch;
    const sw_problem_desc *problem = &job->plan->problem;
    if (task >= row_count(problem)) {
        int64_t channel = task - row_count(problem);
        sw_store_wide(problem->bias.type, job->bias_gradient + channel * problem->bias.stride[SW_C],
                      sw_naive_bias_gradient(job, channel));
        return;
    }
    int64_t at[SW_BOX_AXES];
    locate_row(problem, task, at);
    for (at[SW_C] = 0; at[SW_C] < problem->y_extent[SW_C]; at[SW_C]++)
        for (at[SW_W] = 0; at[SW_W] < problem->y_extent[SW_W]; at[SW_W]++)
            sw_store_wide(problem->y.type, sw_output_address(job, at), sw_naive_output(job, at));
}

static void run_im2col(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch;
    const sw_problem_desc *problem = &job->plan->problem;
    const int64_t taps[] = {1, problem->axis[SW_D].taps, problem->axis[SW_H].taps,
                            problem->axis[SW_W].taps};
    int64_t at[SW_BOX_AXES], tap[SW_AXES] = {0};
    locate_row(problem, task, at);
    for (at[SW_W] = 0; at[SW_W] < problem->axis[SW_W].out; at[SW_W]++) {
        at[SW_C] = 0;
        do {
            const char *x = locate_input(job, at, tap);
            char *y = sw_output_address(job, at);
            for (int64_t c = 0; c < problem->in_channels; c++)
                sw_store(problem->y.type, y + c * problem->taps * problem->y.stride[SW_C],
                         x ? sw_load(problem->x.type, x + c * problem->x.stride[SW_C]) : 0);
            at[SW_C]++;
        } while (sw_next_index(tap, taps, SW_AXES));
    }
}

static const sw_cpu_algorithm by_output = {.pack = pack_naive, .run = run_naive},
                              by_patch = {.run = run_im2col};

const sw_solver sw_naive_solvers[] = {{.name = "naive",
                                       .ops = SW_EVERY_OP & ~SW_OP_BIT(SW_OP_IM2COL),
                                       .plan = plan_naive,
                                       .implementation = &by_output},
                                      {.name = "naive",
                                       .ops = SW_OP_BIT(SW_OP_IM2COL),
                                       .plan = plan_naive,
                                       .implementation = &by_patch},
                                      {0}};
