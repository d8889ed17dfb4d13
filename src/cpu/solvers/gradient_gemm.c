/* Backward-weights as implicit-gemm with its two tables of offsets exchanged: the rows are input
 * channels and taps, the sum runs over pixels, and the output's gradient stands in for the weights.
 */
#include <string.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/gradient.h"

/* A task's sums, its window and a panel of the gradient share the L2 cache. */
enum { BLOCK_PIXELS = 256, FEWEST_PIXELS = 16, WINDOW_FLOATS = 64 << 10 };
enum { BLOCKS_IN_A_SUM = 256 }; /* longer sums get a further level, to keep their precision */
enum { CHUNK_ROWS = 432, SUMS_FLOATS = 112 << 10 };

typedef struct {
    sw_grid pixels;
    sw_grid weights; /* SW_N counts input channels, and SW_C vectors of output channels */
    sw_window window;
    int64_t window_at, sums_at, totals_at, spare_at, gradient_at, bias_at, offsets_at;
    int32_t rows[]; /* the offsets of a chunk's channels and taps in the window */
} gradient_gemm;

static void cut_blocks(gradient_gemm *g, const sw_plan *plan) {
    const sw_conv *conv = &plan->conv;
    const sw_kernels *kernels = plan->kernels;
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    const int64_t vectors = sw_ceil_div(conv->out_channels, kernels->lanes);
    int64_t channels = sw_max(CHUNK_ROWS / conv->taps, 1);
    int64_t rows = sw_min(channels, conv->in_channels) * conv->taps;
    int64_t panels = sw_max(SUMS_FLOATS / rows / kernels->panel, 1);
    g->weights = sw_grid_cut((int64_t[]){conv->in_channels, 1, 1, 1, vectors}, conv->groups,
                             channels, 1, panels * kernels->panel / kernels->lanes);
    for (int64_t pixels = BLOCK_PIXELS;; pixels = pixels * 3 / 4) {
        g->pixels = sw_cut_pixels(conv, pixels);
        g->window = sw_window_shape(conv->axis, rules, g->pixels.largest, g->weights.largest[SW_N],
                                    sw_is_channels_last(&conv->x));
        if (g->window.floats <= WINDOW_FLOATS || pixels <= FEWEST_PIXELS) return;
    }
}

static double estimate(const sw_plan *plan, const gradient_gemm *g) {
    const sw_conv *conv = &plan->conv;
    const double blocks = (double)sw_grid_tasks(&g->pixels),
                 chunks = (double)g->weights.parts[SW_N];
    const double products = sw_gemm_cycles(plan->kernels, conv->in_channels * conv->taps,
                                           conv->out_channels, (double)conv->pixels / blocks);
    const double copies = chunks * (double)conv->pixels * (double)conv->out_channels / 2;
    return (double)conv->groups * (blocks * products + copies) +
           blocks * (double)sw_grid_tasks(&g->weights) *
               (sw_window_cycles(plan, &g->window) + 3 * SW_CALL_CYCLES);
}

static sw_status plan_gradient_gemm(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    gradient_gemm shape = {.window_at = 0};
    cut_blocks(&shape, plan);
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");
    plan->cycles = estimate(plan, &shape);
    sw_grid_balance(&shape.weights, plan->executor.threads,
                    conv->out_channels >= (int64_t)2 * plan->kernels->panel && conv->taps > 1);
    plan->tasks = sw_grid_tasks(&shape.weights);

    const int64_t rows = shape.weights.largest[SW_N] * conv->taps, panel = plan->kernels->panel;
    const int64_t columns = shape.weights.largest[SW_C] * plan->kernels->lanes;
    const int64_t pixels = sw_positions(shape.pixels.largest);
    shape.window_at = sw_reserve(plan, shape.window.floats);
    shape.sums_at = sw_reserve(plan, rows * columns);
    shape.spare_at = sw_reserve(plan, conv->has_residual ? rows * sw_min(panel, columns) : 0);
    shape.gradient_at = sw_reserve(plan, pixels * panel);
    shape.bias_at = sw_reserve(plan, 2 * columns);
    shape.totals_at =
        sw_reserve(plan, sw_grid_tasks(&shape.pixels) > BLOCKS_IN_A_SUM ? rows * columns : 0);
    shape.offsets_at = sw_reserve(plan, pixels);

    gradient_gemm *g = sw_allocate_state(plan, sizeof *g, rows * 4, error);
    if (!g) return SW_OUT_OF_MEMORY;
    *g = shape;
    sw_window_tap_offsets(&g->window, conv, g->weights.largest[SW_N], g->rows);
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
    sw_window_fill(&g->window, plan->kernels, &plan->conv, job->x, block.first, block.count, false,
                   scratch + g->window_at);
    sw_window_output_offsets(&g->window, block.count, offsets);
    sw_gemm gemm = {.rows = s->inputs * plan->conv.taps,
                    .depth = sw_positions(block.count),
                    .a = scratch + g->window_at,
                    .b = scratch + g->gradient_at,
                    .row_offset = g->rows,
                    .offset = offsets,
                    .accumulate = index % BLOCKS_IN_A_SUM > 0};
    for (int64_t done = 0; done < s->outputs; done += plan->kernels->panel) {
        int64_t outputs = sw_min(plan->kernels->panel, s->outputs - done);
        gemm.columns = sw_round_up(outputs, plan->kernels->lanes);
        gemm.c = (char *)(scratch + g->sums_at + done * gemm.rows);
        gemm.c_pitch = gemm.columns * 4;
        sw_load_gradient(job, &block, s->output + done, 1, outputs, gemm.columns,
                         scratch + g->gradient_at);
        plan->kernels->gemm_gather_a(&gemm);
        if (s->bias_sums) sw_add_rows(gemm.b, gemm.depth, gemm.columns, s->bias_sums + done);
    }
}

static void add_blocks(const sw_job *job, float *scratch, const share *s) {
    const gradient_gemm *g = job->plan->state;
    const int64_t blocks = sw_grid_tasks(&g->pixels);
    const int64_t floats =
        s->inputs * job->plan->conv.taps * sw_round_up(s->outputs, job->plan->kernels->lanes);
    float *sums = scratch + g->sums_at, *totals = scratch + g->totals_at;
    for (int64_t first = 0; first < blocks; first += BLOCKS_IN_A_SUM) {
        if (first) memcpy(totals, sums, (size_t)floats * sizeof *sums);
        for (int64_t i = first; i < sw_min(first + BLOCKS_IN_A_SUM, blocks); i++)
            add_block(job, scratch, s, i);
        if (first) job->plan->kernels->finish(sums, totals, floats, SW_ACTIVATION_NONE, 0, 0);
    }
}

static void run_gradient_gemm(const sw_job *job, float *scratch, int64_t task) {
    const sw_conv *conv = &job->plan->conv;
    const gradient_gemm *g = job->plan->state;
    const int64_t lanes = job->plan->kernels->lanes, panel = job->plan->kernels->panel;
    const sw_block own = sw_grid_block(&g->weights, task);
    const share s = {
        .input = own.group * conv->in_channels + own.first[SW_N],
        .inputs = own.count[SW_N],
        .output = own.group * conv->out_channels + own.first[SW_C] * lanes,
        .outputs = sw_min(own.count[SW_C] * lanes, conv->out_channels - own.first[SW_C] * lanes),
        .bias_sums =
            conv->has_bias_gradient && !own.first[SW_N] ? (void *)(scratch + g->bias_at) : NULL};
    memset(scratch + g->bias_at, 0, (size_t)(own.count[SW_C] * lanes) * sizeof(double));
    add_blocks(job, scratch, &s);
    if (s.bias_sums) sw_store_bias_gradient(job, s.output, 1, s.outputs, s.bias_sums);

    const int64_t *kernel = conv->y_extent;
    for (int64_t done = 0; done < s.outputs; done += panel) {
        const int64_t outputs = sw_min(panel, s.outputs - done),
                      row = sw_round_up(outputs, lanes) * 4;
        const sw_strides strides = {
            SW_F32,
            {4, row * kernel[SW_H] * kernel[SW_W], row * kernel[SW_W], row, row * conv->taps}};
        sw_emit(job, (int64_t[]){s.output + done, 0, 0, 0, own.first[SW_N]},
                (int64_t[]){outputs, kernel[SW_D], kernel[SW_H], kernel[SW_W], s.inputs},
                scratch + g->sums_at + done * s.inputs * conv->taps, &strides,
                scratch + g->spare_at);
    }
}

const sw_solver sw_gradient_gemm = {.name = "implicit-gemm",
                                    .op = SW_OP_CONV_BACKWARD_WEIGHTS,
                                    .plan = plan_gradient_gemm,
                                    .run = run_gradient_gemm};
