/* Backward-weights as implicit-gemm with its two tables of offsets exchanged: the rows are input
 * channels and taps, the sum runs over pixels, and the output's gradient stands in for the weights.
 */
#include <string.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/gradient.h"
#include "cpu/solvers/solver.h"

enum { MIN_PIXELS = 16 };
enum { BLOCKS_IN_A_SUM = 256 }; /* longer sums get a further level, to keep their precision */

typedef struct {
    sw_grid pixels;
    sw_grid weights; /* SW_N counts input channels, and SW_C vectors of output channels */
    sw_window window;
    int64_t window_at, sums_at, totals_at, spare_at, gradient_at, bias_at, offsets_at;
    int32_t rows[]; /* the offsets of a chunk's channels and taps in the window */
} gradient_gemm;

static void cut_blocks(gradient_gemm *g, const sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_kernels *kernels = sw_kernels_of(plan);
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    const int64_t vectors = sw_ceil_div(problem->out_channels, kernels->lanes);
    int64_t channels = sw_max(kernels->tuning->gradient_chunk_rows / problem->taps, 1);
    int64_t rows = sw_min(channels, problem->in_channels) * problem->taps;
    int64_t panels = sw_max(kernels->tuning->gradient_sums_floats / rows / kernels->panel, 1);
    g->weights = sw_grid_cut((int64_t[]){problem->in_channels, 1, 1, 1, vectors}, problem->groups,
                             channels, 1, panels * kernels->panel / kernels->lanes);
    for (int64_t pixels = kernels->tuning->gradient_pixels;; pixels = pixels * 3 / 4) {
        g->pixels = sw_cut_pixels(problem, pixels);
        g->window = sw_window_shape(problem->axis, rules, g->pixels.largest,
                                    g->weights.largest[SW_N], sw_is_channels_last(&problem->x));
        if (g->window.floats <= kernels->tuning->gradient_window_floats || pixels <= MIN_PIXELS)
            return;
    }
}

static double estimate(const sw_plan *plan, const gradient_gemm *g) {
    const sw_problem_desc *problem = &plan->problem;
    const double blocks = (double)sw_grid_tasks(&g->pixels),
                 chunks = (double)g->weights.parts[SW_N];
    const double products =
        sw_gemm_cycles(sw_kernels_of(plan), problem->in_channels * problem->taps,
                       problem->out_channels, (double)problem->pixels / blocks);
    const double copies = chunks * (double)problem->pixels * (double)problem->out_channels / 2;
    return (double)problem->groups * (blocks * products + copies) + sw_shared_line_cycles(plan) +
           blocks * (double)sw_grid_tasks(&g->weights) *
               (sw_window_cycles(plan, &g->window) + 3 * sw_tuning_of(plan)->call);
}

static sw_status plan_gradient_gemm(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    gradient_gemm shape = {.window_at = 0};
    cut_blocks(&shape, plan);
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");
    plan->cost = estimate(plan, &shape);
    sw_grid_balance(&shape.weights, plan->threads,
                    problem->out_channels >= (int64_t)2 * sw_kernels_of(plan)->panel &&
                        problem->taps > 1);
    plan->tasks = sw_grid_tasks(&shape.weights);

    const int64_t rows = shape.weights.largest[SW_N] * problem->taps,
                  panel = sw_kernels_of(plan)->panel;
    const int64_t columns = shape.weights.largest[SW_C] * sw_kernels_of(plan)->lanes;
    const int64_t pixels = sw_positions(shape.pixels.largest);
    shape.window_at = sw_reserve_floats(plan, shape.window.floats);
    shape.sums_at = sw_reserve_floats(plan, rows * columns);
    shape.spare_at =
        sw_reserve_floats(plan, problem->has_residual ? rows * sw_min(panel, columns) : 0);
    shape.gradient_at = sw_reserve_floats(plan, pixels * panel);
    shape.bias_at = sw_reserve_floats(plan, 2 * columns);
    shape.totals_at = sw_reserve_floats(
        plan, sw_grid_tasks(&shape.pixels) > BLOCKS_IN_A_SUM ? rows * columns : 0);
    shape.offsets_at = sw_reserve_floats(plan, pixels);

    gradient_gemm *g = sw_allocate_state(plan, sizeof *g, rows * 4, error);
    if (!g) return SW_OUT_OF_MEMORY;
    *g = shape;
    sw_window_tap_offsets(&g->window, problem, g->weights.largest[SW_N], g->rows);
    return SW_OK;
}

/* A task's channels, counted over all groups. */
typedef struct {
    int64_t input, inputs, output, outputs;
    double *bias_sums; /* NULL if they are another task's */
} share;

static void add_block(const sw_job *job, float *scratch, const share *s, int64_t index) {
    const sw_plan *plan = job->plan;
    const gradient_gemm *g = plan->state;
    sw_block block = sw_grid_block(&g->pixels, index);
    int32_t *offsets = (void *)(scratch + g->offsets_at);
    block.first[SW_C] = s->input;
    block.count[SW_C] = s->inputs;
    sw_window_fill(&g->window, job, block.first, block.count, false, scratch + g->window_at);
    sw_window_output_offsets(&g->window, block.count, offsets);
    sw_gemm gemm = {.m = s->inputs * plan->problem.taps,
                    .k = sw_positions(block.count),
                    .a = scratch + g->window_at,
                    .b = scratch + g->gradient_at,
                    .row_offset = g->rows,
                    .offset = offsets,
                    .accumulate = index % BLOCKS_IN_A_SUM > 0};
    for (int64_t done = 0; done < s->outputs; done += sw_kernels_of(plan)->panel) {
        int64_t outputs = sw_min(sw_kernels_of(plan)->panel, s->outputs - done);
        gemm.n = sw_round_up(outputs, sw_kernels_of(plan)->lanes);
        gemm.c = (char *)(scratch + g->sums_at + done * gemm.m);
        gemm.c_pitch = gemm.n * 4;
        sw_load_gradient(job, &block, s->output + done, 1, outputs, gemm.n,
                         scratch + g->gradient_at);
        sw_kernels_of(plan)->gemm_gather_a(&gemm);
        if (s->bias_sums) sw_add_rows(gemm.b, gemm.k, gemm.n, s->bias_sums + done);
    }
}

static void add_blocks(const sw_job *job, float *scratch, const share *s) {
    const gradient_gemm *g = job->plan->state;
    const int64_t blocks = sw_grid_tasks(&g->pixels);
    const int64_t floats = s->inputs * job->plan->problem.taps *
                           sw_round_up(s->outputs, sw_kernels_of(job->plan)->lanes);
    float *sums = scratch + g->sums_at, *totals = scratch + g->totals_at;
    for (int64_t first = 0; first < blocks; first += BLOCKS_IN_A_SUM) {
        if (first) memcpy(totals, sums, (size_t)floats * sizeof *sums);
        for (int64_t i = first; i < sw_min(first + BLOCKS_IN_A_SUM, blocks); i++)
            add_block(job, scratch, s, i);
        for (int64_t i = 0; i < floats && first; i++) sums[i] += totals[i];
    }
}

static void run_gradient_gemm(const sw_job *job, float *scratch, int64_t task) {
    const sw_problem_desc *problem = &job->plan->problem;
    const gradient_gemm *g = job->plan->state;
    const int64_t lanes = sw_kernels_of(job->plan)->lanes, panel = sw_kernels_of(job->plan)->panel;
    const sw_block own = sw_grid_block(&g->weights, task);
    const share s = {
        .input = own.group * problem->in_channels + own.first[SW_N],
        .inputs = own.count[SW_N],
        .output = own.group * problem->out_channels + own.first[SW_C] * lanes,
        .outputs = sw_min(own.count[SW_C] * lanes, problem->out_channels - own.first[SW_C] * lanes),
        .bias_sums =
            problem->has_bias_gradient && !own.first[SW_N] ? (void *)(scratch + g->bias_at) : NULL};
    memset(scratch + g->bias_at, 0, (size_t)(own.count[SW_C] * lanes) * sizeof(double));
    add_blocks(job, scratch, &s);
    if (s.bias_sums) sw_store_bias_gradient(job, s.output, 1, s.outputs, s.bias_sums);

    const int64_t *kernel = problem->y_extent;
    for (int64_t done = 0; done < s.outputs; done += panel) {
        const int64_t outputs = sw_min(panel, s.outputs - done),
                      row = sw_round_up(outputs, lanes) * 4;
        const sw_strides strides = {
            SW_F32,
            {4, row * kernel[SW_H] * kernel[SW_W], row * kernel[SW_W], row, row * problem->taps}};
        sw_emit(job, (int64_t[]){s.output + done, 0, 0, 0, own.first[SW_N]},
                (int64_t[]){outputs, kernel[SW_D], kernel[SW_H], kernel[SW_W], s.inputs},
                scratch + g->sums_at + done * s.inputs * problem->taps, &strides,
                scratch + g->spare_at);
    }
}

static const sw_cpu_algorithm algorithm = {.plan = plan_gradient_gemm, .run = run_gradient_gemm};

const sw_solver sw_gradient_gemm_solvers[] = {
    {SW_CPU_SOLVER("implicit-gemm", SW_OP_BIT(SW_OP_CONV_BACKWARD_WEIGHTS), algorithm)}, {0}};
