/* Many groups of a few channels each, which would leave a GEMM's vectors mostly empty. The lanes
 * run across groups, and the depthwise kernel takes a group's input channels for further taps.
 *
 * Packed weights are [output channel of a group][input channel][tap in run order][group]. */
#include <string.h>

#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/group_window.h"
#include "cpu/solvers/solver.h"
#include "cpu/tap_runs.h"

enum { FEWEST_GROUPS = 4, MOST_OUTPUTS = 64 /* of a group, with the phases of a transposed one */ };

typedef struct {
    sw_grid grid; /* its SW_C counts vectors of groups */
    sw_group_window window;
    int64_t width, w_pitch; /* the groups of a block, and of all, in whole vectors */
    int64_t planes_at, sums_at, spare_at, bias_at, run_count;
    sw_tap_run runs[];
} grouped;

static double estimate(const sw_plan *plan, const grouped *g) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const double lanes = (double)problem->pixels * (double)(problem->out_channels * g->w_pitch),
                 blocks = (double)sw_grid_tasks(&g->grid);
    const double rows = lanes / (double)(g->grid.largest[SW_W] * g->width);
    const double taps = (double)(problem->taps * problem->in_channels);
    return lanes / sw_kernels_of(plan)->lanes *
               ((taps + (double)g->run_count) / 2 + tuning->depthwise_output) +
           rows * (tuning->call + tuning->grouped_run * (double)(g->run_count * g->width) /
                                      sw_kernels_of(plan)->lanes) +
           lanes * sw_regrouping_cycles(plan, problem->out_channels) +
           blocks * sw_group_window_cycles(plan, &g->window) + sw_emit_cycles(plan, true, false);
}

static sw_status plan_grouped(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const int64_t inputs = problem->in_channels, outputs = problem->out_channels;
    if (problem->integer) return SW_FAIL(error, SW_UNSUPPORTED, "it is for floats");
    if (problem->groups < FEWEST_GROUPS || inputs > SW_MOST_GROUP_CHANNELS ||
        outputs > MOST_OUTPUTS)
        return SW_FAIL(error, SW_UNSUPPORTED, "it is for many groups of a few channels");
    grouped *g = sw_allocate_state(plan, sizeof *g,
                                   inputs * problem->taps * (int64_t)sizeof *g->runs, error);
    if (!g) return SW_OUT_OF_MEMORY;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const int64_t lanes = sw_kernels_of(plan)->lanes;
    g->w_pitch = sw_round_up(problem->groups, lanes);
    g->width = sw_min(g->w_pitch, tuning->grouped_groups);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = g->w_pitch / lanes};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    const int64_t spread =
        sw_min(problem->axis[SW_H].stride, 4) * sw_min(problem->axis[SW_W].stride, 4);
    const int64_t pixels =
        sw_max(tuning->grouped_floats / g->width / sw_max(inputs * spread, outputs), 64);
    g->grid = sw_grid_cut(extent, 1, pixels, extent[SW_H] > 1 ? 32 : pixels, g->width / lanes);
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    g->width = g->grid.largest[SW_C] * lanes;
    const sw_status status =
        sw_plan_group_window(&g->window, plan, rules, g->grid.largest, g->width, error);
    if (status) return status;
    for (int64_t i = 0; i < inputs; i++)
        g->run_count += sw_list_tap_runs(problem, SW_W, &g->window.plane, i * g->window.plane_pitch,
                                         g->runs + g->run_count);
    const int64_t sums = sw_positions(g->grid.largest) * g->width * outputs;
    g->planes_at = sw_reserve_floats(plan, sums);
    g->sums_at = sw_reserve_floats(plan, sums);
    g->spare_at = sw_reserve_floats(plan, problem->has_residual ? sums : 0);
    g->bias_at = sw_reserve_floats(plan, g->width * outputs);
    plan->cost = estimate(plan, g);
    plan->tasks = sw_grid_tasks(&g->grid);
    plan->pack_tasks = outputs;
    sw_set_packed_floats(plan, sw_times(g->w_pitch, outputs * inputs * problem->taps));
    plan->format = sw_hash_number(SW_HASH_START, (uint64_t)sw_tap_order(&problem->axis[SW_W]));
    return SW_OK;
}

static void pack_grouped(const sw_plan *plan, const char *w, float *packed, int64_t output) {
    const sw_problem_desc *problem = &plan->problem;
    const int64_t pitch = ((const grouped *)plan->state)->w_pitch, inputs = problem->in_channels;
    packed += output * inputs * problem->taps * pitch;
    memset(packed, 0, (size_t)(inputs * problem->taps * pitch) * sizeof *packed);
    const sw_strides to = {SW_F32, {4, [SW_C] = 4 * problem->taps * pitch}},
                     from = {problem->w.type,
                             {problem->w_group_stride, [SW_C] = problem->w.stride[SW_C]}};
    sw_tap_cursor at = {0};
    do {
        sw_copy_box(
            sw_kernels_of(plan), (int64_t[]){problem->groups, 1, 1, 1, inputs}, packed, &to,
            w + (sw_filter_offset(problem, output) + sw_position_offset(&problem->w, at.tap)),
            &from);
        packed += pitch;
    } while (sw_next_tap(problem, SW_W, &at));
}

/* One output channel of each of the block's groups, as [position][group]. */
static void sum_plane(const sw_job *job, const float *window, const sw_block *block, int64_t output,
                      const float *bias, float *plane) {
    const sw_problem_desc *problem = &job->plan->problem;
    const grouped *g = job->plan->state;
    const sw_window_axis *axes = g->window.plane.axis;
    sw_depthwise call = {.steps = block->count[SW_W],
                         .width = block->count[SW_C],
                         .w = job->packed + block->first[SW_C] +
                              output * problem->in_channels * problem->taps * g->w_pitch,
                         .bias = bias,
                         .x_step = sw_times(axes[SW_W].out_step, axes[SW_W].pitch),
                         .w_pitch = g->w_pitch,
                         .runs = g->runs,
                         .run_count = g->run_count,
                         .y = (char *)plane,
                         .y_step = 4 * block->count[SW_C]};
    int64_t at[SW_AXES] = {0};
    do {
        call.x = window;
        for (int a = 0; a < SW_W; a++) call.x += at[a] * axes[a].out_step * axes[a].pitch;
        sw_kernels_of(job->plan)->depthwise(&call);
        call.y += call.steps * call.y_step;
    } while (sw_next_index(at, block->count, SW_W));
}

static void run_grouped(const sw_job *job, float *scratch, int64_t task) {
    const sw_problem_desc *problem = &job->plan->problem;
    const grouped *g = job->plan->state;
    const sw_kernels *kernels = sw_kernels_of(job->plan);
    sw_block block = sw_grid_block(&g->grid, task);
    const int64_t first = block.first[SW_C] *= kernels->lanes, outputs = problem->out_channels;
    const int64_t groups = block.count[SW_C] =
        sw_min(block.count[SW_C] * kernels->lanes, problem->groups - first);
    sw_fill_group_window(&g->window, job, block, scratch);
    const float *biases =
        sw_load_bias(job, first * outputs, groups * outputs, scratch + g->bias_at);
    float *sums = scratch + g->sums_at, *planes = outputs > 1 ? scratch + g->planes_at : sums;
    const int64_t plane = sw_positions(block.count) * groups;
    for (int64_t output = 0; output < outputs; output++) {
        /* The sums' own place is free until the planes are done. */
        float *bias = outputs > 1 ? sums : scratch + g->planes_at;
        for (int64_t i = 0; biases && i < groups; i++) bias[i] = biases[i * outputs + output];
        sum_plane(job, scratch + g->window.planes_at, &block, output, biases ? bias : NULL,
                  planes + output * plane);
    }
    if (outputs > 1)
        sw_copy_box(kernels, (int64_t[]){1, 1, 1, plane, outputs}, sums,
                    &(sw_strides){SW_F32, {0, 0, 0, 4 * outputs, 4}}, planes,
                    &(sw_strides){SW_F32, {0, 0, 0, 4, 4 * plane}});
    block.first[SW_C] *= outputs;
    block.count[SW_C] *= outputs;
    const sw_strides strides = sw_dense_strides(block.count, true);
    sw_emit(job, block.first, block.count, sums, &strides, scratch + g->spare_at);
}

static const sw_cpu_algorithm algorithm = {plan_grouped, pack_grouped, run_grouped};

const sw_solver sw_grouped_solvers[] = {{SW_CPU_SOLVER("grouped", SW_CONVOLUTIONS, algorithm)},
                                        {0}};
