/* Depthwise convolution, with one input channel to a group. The planar variant puts the lanes along
 * a row and slides down the rows. The other puts them across channels and slides along a row, which
 * suits channels-last data and narrow images.
 *
 * Packed weights are in run order: [channel][tap] when planar, else [tap][channel]. */
#include <string.h>

#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/solvers/solver.h"
#include "cpu/tap_runs.h"

typedef struct {
    bool channels_last;
    int slide;                /* the axis along which the kernel slides */
    int64_t granule, w_pitch; /* channels in a unit of the grid; floats from tap to tap, or 0 */
    int64_t run_count;
    int64_t window_channels;
    sw_grid grid;
    sw_window window;
    int64_t window_at, sums_at, spare_at, bias_at;
    sw_tap_run runs[];
} depthwise;

static void cut_blocks(depthwise *d, const sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_ceil_div(problem->groups, d->granule)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    int64_t shrink = sw_min(problem->axis[SW_H].stride, 4) * sw_min(problem->axis[SW_W].stride, 4);
    if (d->channels_last) {
        int64_t channels = sw_min(problem->groups, tuning->depthwise_channels);
        int64_t pixels = sw_max(tuning->depthwise_floats / channels / shrink, 64);
        d->grid = sw_grid_cut(extent, 1, pixels, extent[SW_H] > 1 ? 32 : pixels,
                              tuning->depthwise_channels / d->granule);
    } else {
        int64_t pixels = tuning->planar_pixels / shrink;
        d->grid =
            sw_grid_cut(extent, 1, pixels, extent[SW_H] > 1 ? tuning->planar_width : pixels,
                        sw_max(pixels / problem->pixels, 1) * tuning->planar_windows_per_task);
    }
    sw_grid_balance(&d->grid, plan->threads, !d->channels_last);
    sw_strip_rule across = d->channels_last ? SW_AS_IT_LIES : SW_BY_PHASE;
    sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, across};
    d->window_channels = d->channels_last
                             ? d->grid.largest[SW_C] * d->granule
                             : sw_ceil_div(d->grid.largest[SW_C], tuning->planar_windows_per_task);
    d->window = sw_window_shape(problem->axis, rules, d->grid.largest, d->window_channels,
                                d->channels_last);
}

static double estimate(const sw_plan *plan, bool channels_last) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    int64_t channels = problem->groups * problem->out_channels, columns = problem->axis[SW_W].out;
    int64_t width = channels_last ? channels : columns;
    double outputs = (double)problem->pixels * (double)channels;
    double vectors =
        outputs / (double)width * (double)sw_ceil_div(width, sw_kernels_of(plan)->lanes);
    double calls = outputs / (double)columns /
                   (double)(channels_last ? sw_min(channels, tuning->depthwise_channels)
                                          : problem->axis[SW_H].out);
    /* Changing the order of the data costs more here than beside a GEMM, which hides some of it. */
    double moving =
        sw_is_channels_last(&problem->x) == channels_last ? 1 : tuning->depthwise_reordering;
    return vectors * (tuning->depthwise_tap * (double)problem->taps + tuning->depthwise_output) +
           calls * tuning->call + (channels_last ? 0 : sw_shared_line_cycles(plan)) +
           moving *
               (sw_read_cycles(plan, channels_last) + sw_emit_cycles(plan, channels_last, false));
}

static sw_status plan_depthwise(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    if (problem->in_channels != 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has more than one input channel");
    if (problem->integer && problem->taps > SW_EXACT_TERMS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for exact sums in f32");
    int64_t lanes = sw_kernels_of(plan)->lanes, outputs = problem->groups * problem->out_channels;
    depthwise shape = {.channels_last = *(const bool *)plan->solver->variant};
    if (shape.channels_last && problem->out_channels != 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has more than one output channel");
    shape.slide = shape.channels_last ? SW_W : SW_H;
    shape.granule = shape.channels_last ? lanes : 1;
    shape.w_pitch = shape.channels_last ? sw_round_up(outputs, lanes) : 0;
    cut_blocks(&shape, plan);
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");

    const int64_t *block = shape.grid.largest;
    int64_t channels = shape.window_channels;
    int64_t sums = block[SW_W] * (shape.channels_last ? channels : block[SW_H]);
    shape.window_at = sw_reserve_floats(plan, shape.window.floats);
    shape.sums_at = sw_reserve_floats(plan, sums);
    shape.spare_at = sw_reserve_floats(plan, problem->has_residual ? sums : 0);
    shape.bias_at = sw_reserve_floats(plan, channels * problem->out_channels);
    plan->tasks = sw_grid_tasks(&shape.grid);
    plan->pack_tasks = 1;
    sw_set_packed_floats(plan, sw_times(sw_round_up(outputs, shape.granule), problem->taps));
    const sw_axis *slide = &problem->axis[shape.slide];
    int64_t order[] = {shape.channels_last, sw_tap_order(slide)};
    plan->format = sw_hash_numbers(SW_HASH_START, order, 2);

    plan->cost = estimate(plan, shape.channels_last);

    depthwise *d =
        sw_allocate_state(plan, sizeof *d, problem->taps * (int64_t)sizeof *d->runs, error);
    if (!d) return SW_OUT_OF_MEMORY;
    *d = shape;
    d->run_count = sw_list_tap_runs(problem, d->slide, &d->window, 0, d->runs);
    return SW_OK;
}

static void pack_depthwise(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_problem_desc *problem = &plan->problem;
    const depthwise *d = plan->state;
    int64_t channel_pitch = d->channels_last ? 1 : problem->taps;
    memset(packed, 0, (size_t)sw_packed_floats(plan) * sizeof *packed);
    sw_tap_cursor at = {0};
    float *start = packed;
    do {
        for (int64_t k = 0; k < problem->out_channels; k++) {
            const char *from =
                w + (sw_filter_offset(problem, k) + sw_position_offset(&problem->w, at.tap));
            const sw_strides to = {SW_F32, {4 * problem->out_channels * channel_pitch}};
            sw_copy_box(sw_kernels_of(plan), (int64_t[]){problem->groups, 1, 1, 1, 1},
                        packed + k * channel_pitch, &to, from,
                        &(sw_strides){problem->w.type, {problem->w_group_stride}});
        }
        packed += d->channels_last ? d->w_pitch : 1;
    } while (sw_next_tap(problem, d->slide, &at));
    sw_remove_w_zero_point(plan, start, sw_packed_floats(plan));
}

/* The kernel keeps an accumulator for each step of the slide. A single row has one step, which
 * would wait on the latency of each FMA, so its vectors are handed over as the steps instead. */
static void fold_row(const sw_kernels *kernels, sw_depthwise call) {
    int64_t rest = call.width % kernels->lanes, whole = call.width - rest;
    call.steps = whole / kernels->lanes;
    call.width = call.x_step = kernels->lanes;
    call.y_step = call.width * 4;
    if (whole) kernels->depthwise(&call);
    call.steps = 1;
    call.width = rest;
    call.x += whole;
    call.y += whole * 4;
    if (call.store.residual) call.store.residual += whole * 4;
    if (rest) kernels->depthwise(&call);
}

/* Computes the part of a block that one call of the kernel covers: a plane of one channel, or a row
 * of many. */
static void slide(const sw_job *job, float *scratch, sw_depthwise *call, const int64_t *first,
                  const int64_t *count) {
    const sw_plan *plan = job->plan;
    const depthwise *d = plan->state;
    int across = d->channels_last ? SW_C : SW_W;
    bool directly = sw_can_store_directly(&plan->problem, across);
    call->steps = count[d->slide];
    call->width = count[across];
    call->y = directly ? sw_output_address(job, first) : (char *)(scratch + d->sums_at);
    call->y_step = directly ? plan->problem.y.stride[d->slide] : call->width * 4;
    call->store = directly ? sw_direct_store_at(job, first) : (sw_direct_store){0};
    if (!d->channels_last && call->steps == 1 && plan->problem.axis[SW_H].taps == 1)
        fold_row(sw_kernels_of(plan), *call);
    else sw_kernels_of(plan)->depthwise(call);
    if (directly) return;
    if (plan->problem.integer)
        sw_kernels_of(plan)->add_integers(call->y, scratch + d->sums_at, call->steps * call->width,
                                          false);

    sw_strides strides = {.type = SW_F32};
    strides.stride[across] = 4;
    strides.stride[d->slide] = call->y_step;
    sw_emit(job, first, count, scratch + d->sums_at, &strides, scratch + d->spare_at);
}

static void run_window(const sw_job *job, float *scratch, sw_block block, bool again) {
    const sw_problem_desc *problem = &job->plan->problem;
    const depthwise *d = job->plan->state;

    float *window = scratch + d->window_at;
    sw_window_fill(&d->window, job, block.first, block.count, again, window);
    block.first[SW_C] *= problem->out_channels;
    block.count[SW_C] *= problem->out_channels;
    const float *bias =
        sw_load_bias(job, block.first[SW_C], block.count[SW_C], scratch + d->bias_at);

    int64_t calls[SW_BOX_AXES], count[SW_BOX_AXES], step[SW_AXES], at[SW_BOX_AXES] = {0};
    for (int a = 0; a < SW_BOX_AXES; a++) {
        bool in_kernel = a == SW_W || a == (d->channels_last ? SW_C : SW_H);
        calls[a] = in_kernel ? 1 : block.count[a];
        count[a] = in_kernel ? block.count[a] : 1;
    }
    for (int a = 0; a < SW_AXES; a++) {
        const sw_window_axis *axis = &d->window.axis[a];
        step[a] = sw_times(axis->out_step, axis->pitch);
    }
    sw_depthwise call = {.x_step = step[d->slide], .w_pitch = d->w_pitch};
    call.runs = d->runs;
    call.run_count = d->run_count;
    do {
        int64_t first[SW_BOX_AXES];
        for (int a = 0; a < SW_BOX_AXES; a++) first[a] = block.first[a] + at[a];
        call.x = window + at[SW_C] / problem->out_channels * d->window.channel_pitch;
        for (int a = 0; a < SW_AXES; a++) call.x += at[a] * step[a];
        call.w = job->packed + first[SW_C] * (d->channels_last ? 1 : problem->taps);
        call.bias = bias ? bias + at[SW_C] : NULL;
        slide(job, scratch, &call, first, count);
    } while (sw_next_index(at, calls, SW_BOX_AXES));
}

static void run_depthwise(const sw_job *job, float *scratch, int64_t task) {
    const depthwise *d = job->plan->state;
    sw_block block = sw_grid_block(&d->grid, task);
    const int64_t first = block.first[SW_C] * d->granule;
    const int64_t end = sw_min(first + block.count[SW_C] * d->granule, job->plan->problem.groups);
    for (int64_t channel = first; channel < end; channel += d->window_channels) {
        block.first[SW_C] = channel;
        block.count[SW_C] = sw_min(d->window_channels, end - channel);
        run_window(job, scratch, block, channel > first);
    }
}

static const sw_cpu_algorithm algorithm = {plan_depthwise, pack_depthwise, run_depthwise};

/* The variant says whether the lanes go across channels. */
const sw_solver sw_depthwise_solvers[] = {
    {SW_CPU_SOLVER("depthwise-planar", SW_CONVOLUTIONS, algorithm),
     .variant = &(const bool){false}},
    {SW_CPU_SOLVER("depthwise-channels", SW_CONVOLUTIONS, algorithm),
     .variant = &(const bool){true}},
    {0}};
