/* Backward-weights with few input channels to a group, and the lanes across groups. It is the
 * depthwise kernel with the output's gradient as its filter, slid over the taps of a row. */
#include <string.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/group_window.h"
#include "cpu/solvers/gradient.h"
#include "cpu/solvers/solver.h"

typedef struct {
    sw_grid pixels;
    sw_group_window window;
    int64_t width; /* groups in a task */
    int64_t sums_at, spare_at, gradient_at, totals_at, runs_at;
} gradient_depthwise;

static sw_status plan_gradient_depthwise(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const int64_t inputs = problem->in_channels;
    const bool is_depthwise = plan->solver->variant;
    if (is_depthwise && inputs != 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has more than one input channel");
    if (!is_depthwise && (inputs == 1 || inputs > SW_MOST_GROUP_CHANNELS || problem->groups == 1))
        return SW_FAIL(error, SW_UNSUPPORTED, "it is for many groups of a few channels");
    gradient_depthwise *g = sw_allocate_state(plan, sizeof *g, 0, error);
    if (!g) return SW_OUT_OF_MEMORY;
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_BY_PHASE};
    const int64_t lanes = sw_kernels_of(plan)->lanes;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    g->width =
        sw_min(sw_is_channels_last(&problem->x) && is_depthwise ? tuning->gradient_groups
                                                                : tuning->gradient_planar_groups,
               sw_round_up(problem->groups, lanes));
    g->pixels = sw_cut_pixels(problem, tuning->gradient_depthwise_pixels);
    const sw_status status =
        sw_plan_group_window(&g->window, plan, rules, g->pixels.largest, g->width, error);
    if (status) return status;
    const int64_t pixels = sw_positions(g->pixels.largest), taps = problem->taps * inputs;
    g->sums_at = sw_reserve_floats(plan, taps * g->width);
    g->spare_at = sw_reserve_floats(plan, taps * g->width);
    g->gradient_at = sw_reserve_floats(plan, pixels * g->width);
    g->totals_at = sw_reserve_floats(plan, 2 * (taps + 1) * g->width);
    g->runs_at = sw_reserve_floats(plan, pixels * (int64_t)(sizeof(sw_tap_run) / sizeof(float)));
    plan->tasks = sw_ceil_div(problem->groups, g->width) * problem->out_channels;
    double vectors = (double)problem->pixels * (double)g->width / (double)lanes;
    plan->cost = (double)plan->tasks *
                 (vectors * ((double)taps + tuning->gradient_depthwise_output) +
                  (double)sw_grid_tasks(&g->pixels) * sw_group_window_cycles(plan, &g->window));
    return SW_OK;
}

/* The pixels of a block, as runs along its rows. */
static int64_t list_runs(const sw_window *window, const int64_t count[SW_AXES], sw_tap_run *runs) {
    int64_t at[SW_AXES] = {0}, listed = 0;
    do {
        int64_t row = 0;
        for (int a = 0; a < SW_W; a++)
            row += at[a] * window->axis[a].out_step * window->axis[a].pitch;
        for (int64_t w = 0; w < count[SW_W]; w += SW_MAX_RUN_TAPS)
            runs[listed++] = (sw_tap_run){(int32_t)(row + w * window->axis[SW_W].pitch),
                                          (int32_t)sw_min(SW_MAX_RUN_TAPS, count[SW_W] - w)};
    } while (sw_next_index(at, count, SW_W));
    return listed;
}

/* One block's sums for every tap. Taps that are neighbours in a strip share a call. */
static void slide_over_taps(const sw_plan *plan, sw_depthwise call, const float *window,
                            float *sums) {
    const gradient_depthwise *g = plan->state;
    const sw_window_axis *across = &g->window.plane.axis[SW_W];
    const int64_t *kernel = plan->problem.y_extent, width = kernel[SW_W];
    const int64_t calls = across->tap_step == 1 ? across->strips : width;
    call.y_step = calls * g->width * 4;
    for (int64_t d = 0; d < kernel[SW_D]; d++)
        for (int64_t h = 0; h < kernel[SW_H]; h++, sums += width * g->width)
            for (int64_t w = 0; w < calls; w++) {
                call.x = window + sw_window_tap(&g->window.plane, SW_D, d) +
                         sw_window_tap(&g->window.plane, SW_H, h) +
                         sw_window_tap(&g->window.plane, SW_W, w);
                call.y = (char *)(sums + w * g->width);
                call.steps = sw_ceil_div(width - w, calls);
                sw_kernels_of(plan)->depthwise(&call);
            }
}

static void run_gradient_depthwise(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const sw_problem_desc *problem = &plan->problem;
    const gradient_depthwise *g = plan->state;
    const int64_t step = problem->out_channels, group = task / step * g->width;
    const int64_t groups = sw_min(g->width, problem->groups - group),
                  output = group * step + task % step;
    float *sums = scratch + g->sums_at, *spare = scratch + g->spare_at;
    const int64_t plane = problem->taps * g->width, count = plane * problem->in_channels;
    double *totals = (void *)(scratch + g->totals_at), *bias = totals + count;
    float *window = scratch + g->window.planes_at, *gradient = scratch + g->gradient_at;
    sw_tap_run *runs = (void *)(scratch + g->runs_at);
    memset(sums, 0, (size_t)count * sizeof *sums);
    memset(totals, 0, (size_t)(count + g->width) * sizeof *totals);
    sw_depthwise call = {.width = groups, .w = gradient, .w_pitch = g->width, .runs = runs};
    call.x_step = g->window.plane.axis[SW_W].pitch;
    for (int64_t i = 0; i < sw_grid_tasks(&g->pixels); i++) {
        sw_block block = sw_grid_block(&g->pixels, i);
        block.first[SW_C] = group;
        block.count[SW_C] = groups;
        sw_fill_group_window(&g->window, job, block, scratch);
        sw_load_gradient(job, &block, output, step, groups, g->width, gradient);
        call.run_count = list_runs(&g->window.plane, block.count, runs);
        for (int64_t input = 0; input < problem->in_channels; input++)
            slide_over_taps(plan, call, window + input * g->window.plane_pitch,
                            sums + input * plane);
        sw_add_rows(sums, 1, count, totals);
        if (problem->has_bias_gradient)
            sw_add_rows(gradient, sw_positions(block.count), g->width, bias);
    }
    if (problem->has_bias_gradient) sw_store_bias_gradient(job, output, step, groups, bias);
    for (int64_t i = 0; i < count; i++) sums[i] = (float)totals[i];
    const int64_t *kernel = problem->y_extent, row = g->width * 4;
    const sw_strides strides = {
        SW_F32, {4, row * kernel[SW_H] * kernel[SW_W], row * kernel[SW_W], row, 4 * plane}};
    sw_emit_spaced(job, (int64_t[]){output, 0, 0, 0, 0},
                   (int64_t[]){groups, kernel[SW_D], kernel[SW_H], kernel[SW_W], kernel[SW_C]},
                   (int64_t[]){step, 1, 1, 1}, sums, &strides, spare);
}

static const sw_cpu_algorithm algorithm = {.plan = plan_gradient_depthwise,
                                           .run = run_gradient_depthwise};

/* The variant lets "depthwise" name the first, which is for one input channel to a group. */
const sw_solver sw_gradient_depthwise_solvers[] = {
    {SW_CPU_SOLVER("depthwise-channels", SW_OP_BIT(SW_OP_CONV_BACKWARD_WEIGHTS), algorithm),
     .variant = &(const bool){true}},
    {SW_CPU_SOLVER("grouped", SW_OP_BIT(SW_OP_CONV_BACKWARD_WEIGHTS), algorithm)},
    {0}};
