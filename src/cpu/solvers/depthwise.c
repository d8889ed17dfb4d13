/* One input channel to a group. The planar variant puts the lanes along a row and slides down the
 * rows. The other puts them across channels and slides along a row, which suits channels-last data
 * and narrow images.
 *
 * Packed weights are in run order: [channel][tap] when planar, else [tap][channel]. */
#include <string.h>

#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/window.h"

/* The window should stay in the L1 cache. */
enum {
    PLANAR_PIXELS = 4096,
    WIDEST_ROW = 256,
    BLOCK_CHANNELS = 256,
    BLOCK_FLOATS = 48 << 10,
    WINDOWS_IN_A_TASK = 8
};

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

/* Visits the taps in run order: along the sliding axis, those that are a stride apart. */
typedef struct {
    int64_t tap[SW_AXES];
    bool starts_run;
    int64_t run_length;
} tap_cursor;

static bool next_tap(const sw_conv *conv, int slide, tap_cursor *at) {
    const sw_axis *axis = &conv->axis[slide];
    bool shared = axis->dilation == 1;
    int64_t hop = shared ? sw_min(axis->stride, axis->taps) : 1;
    int64_t *tap = &at->tap[slide], phase = *tap % hop;
    if (*tap + hop < axis->taps) {
        *tap += hop;
        at->starts_run = !shared || at->run_length == SW_MAX_RUN_TAPS;
        at->run_length = at->starts_run ? 1 : at->run_length + 1;
        return true;
    }
    at->starts_run = true;
    at->run_length = 1;
    *tap = phase + 1 < hop ? phase + 1 : 0;
    if (*tap) return true;
    for (int a = SW_W; a > SW_N; a--) {
        if (a == slide) continue;
        if (++at->tap[a] < conv->axis[a].taps) return true;
        at->tap[a] = 0;
    }
    return false;
}

static const tap_cursor first_tap = {.starts_run = true, .run_length = 1};

static void list_runs(depthwise *d, const sw_conv *conv) {
    tap_cursor at = first_tap;
    do {
        if (at.starts_run) {
            int64_t offset = 0;
            for (int a = SW_D; a < SW_AXES; a++) offset += sw_window_tap(&d->window, a, at.tap[a]);
            d->runs[d->run_count++].offset = (int32_t)offset;
        }
        d->runs[d->run_count - 1].taps++;
    } while (next_tap(conv, d->slide, &at));
}

static void cut_blocks(depthwise *d, const sw_plan *plan) {
    const sw_conv *conv = &plan->conv;
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_ceil_div(conv->groups, d->granule)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = conv->axis[a].out;
    int64_t shrink = sw_min(conv->axis[SW_H].stride, 4) * sw_min(conv->axis[SW_W].stride, 4);
    if (d->channels_last) {
        int64_t channels = sw_min(conv->groups, BLOCK_CHANNELS);
        int64_t pixels = sw_max(BLOCK_FLOATS / channels / shrink, 64);
        d->grid = sw_grid_cut(extent, 1, pixels, extent[SW_H] > 1 ? 32 : pixels,
                              BLOCK_CHANNELS / d->granule);
    } else {
        int64_t pixels = PLANAR_PIXELS / shrink;
        d->grid = sw_grid_cut(extent, 1, pixels, extent[SW_H] > 1 ? WIDEST_ROW : pixels,
                              sw_max(pixels / conv->pixels, 1) * WINDOWS_IN_A_TASK);
    }
    sw_grid_balance(&d->grid, plan->executor.threads, !d->channels_last);
    sw_strip_rule across = d->channels_last ? SW_AS_IT_LIES : SW_BY_PHASE;
    sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, across};
    d->window_channels = d->channels_last ? d->grid.largest[SW_C] * d->granule
                                          : sw_ceil_div(d->grid.largest[SW_C], WINDOWS_IN_A_TASK);
    d->window =
        sw_window_shape(conv->axis, rules, d->grid.largest, d->window_channels, d->channels_last);
}

static double estimate(const sw_plan *plan, bool channels_last) {
    const sw_conv *conv = &plan->conv;
    int64_t channels = conv->groups * conv->out_channels, columns = conv->axis[SW_W].out;
    int64_t width = channels_last ? channels : columns;
    double outputs = (double)conv->pixels * (double)channels;
    double vectors = outputs / (double)width * (double)sw_ceil_div(width, plan->kernels->lanes);
    double calls =
        outputs / (double)columns /
        (double)(channels_last ? sw_min(channels, BLOCK_CHANNELS) : conv->axis[SW_H].out);
    /* Changing the order of the data costs more here than beside a GEMM, which hides some of it. */
    double moving = sw_is_channels_last(&conv->x) == channels_last ? 1 : 1.3;
    return vectors * (0.6 * (double)conv->taps + 2) + calls * SW_CALL_CYCLES +
           moving * (sw_read_cycles(plan, channels_last) + sw_emit_cycles(plan, channels_last));
}

static sw_status plan_depthwise(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    if (conv->in_channels != 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has more than one input channel");
    if (conv->integer && conv->taps > SW_EXACT_TERMS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for exact sums in f32");
    int64_t lanes = plan->kernels->lanes, outputs = conv->groups * conv->out_channels;
    depthwise shape = {.channels_last = *(const bool *)plan->runner->variant};
    if (shape.channels_last && conv->out_channels != 1)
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
    shape.window_at = sw_reserve(plan, shape.window.floats);
    shape.sums_at = sw_reserve(plan, sums);
    shape.spare_at = sw_reserve(plan, conv->has_residual ? sums : 0);
    shape.bias_at = sw_reserve(plan, channels * conv->out_channels);
    plan->tasks = sw_grid_tasks(&shape.grid);
    plan->pack_tasks = 1;
    plan->packed_floats = sw_times(sw_round_up(outputs, shape.granule), conv->taps);
    const sw_axis *slide = &conv->axis[shape.slide];
    int64_t order[] = {shape.channels_last, slide->dilation == 1 ? slide->stride : 1};
    plan->format = sw_hash_numbers(SW_HASH_START, order, 2);

    plan->cycles = estimate(plan, shape.channels_last);

    depthwise *d = sw_allocate_state(plan, sizeof *d, conv->taps * (int64_t)sizeof *d->runs, error);
    if (!d) return SW_OUT_OF_MEMORY;
    *d = shape;
    list_runs(d, conv);
    return SW_OK;
}

static void pack_depthwise(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_conv *conv = &plan->conv;
    const depthwise *d = plan->state;
    int64_t channel_pitch = d->channels_last ? 1 : conv->taps;
    memset(packed, 0, (size_t)plan->packed_floats * sizeof *packed);
    tap_cursor at = first_tap;
    do {
        for (int64_t k = 0; k < conv->out_channels; k++) {
            const char *from =
                w + (sw_filter_offset(conv, k) + sw_position_offset(&conv->w, at.tap));
            const sw_strides to = {SW_F32, {4 * conv->out_channels * channel_pitch}};
            sw_copy_box(plan->kernels, (int64_t[]){conv->groups, 1, 1, 1, 1},
                        packed + k * channel_pitch, &to, from,
                        &(sw_strides){conv->w.type, {conv->w_group_stride}});
        }
        packed += d->channels_last ? d->w_pitch : 1;
    } while (next_tap(conv, d->slide, &at));
}

/* One row would be one chain of sums at a time, so its vectors stand in for the steps. */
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
    if (rest) kernels->depthwise(&call);
}

/* Computes the part of a block that one call of the kernel covers: a plane of one channel, or a row
 * of many. */
static void slide(const sw_job *job, float *scratch, sw_depthwise *call, const int64_t *first,
                  const int64_t *count) {
    const sw_plan *plan = job->plan;
    const depthwise *d = plan->state;
    int across = d->channels_last ? SW_C : SW_W;
    bool directly = sw_can_store_directly(&plan->conv, across);
    call->steps = count[d->slide];
    call->width = count[across];
    call->y = directly ? sw_output_address(job, first) : (char *)(scratch + d->sums_at);
    call->y_step = directly ? plan->conv.y.stride[d->slide] : call->width * 4;
    if (!d->channels_last && call->steps == 1 && plan->conv.axis[SW_H].taps == 1)
        fold_row(plan->kernels, *call);
    else plan->kernels->depthwise(call);
    if (directly) return;
    if (plan->conv.integer)
        plan->kernels->add_integers(call->y, scratch + d->sums_at, call->steps * call->width,
                                    false);

    sw_strides strides = {.type = SW_F32};
    strides.stride[across] = 4;
    strides.stride[d->slide] = call->y_step;
    sw_emit(job, first, count, scratch + d->sums_at, &strides, scratch + d->spare_at);
}

static void run_window(const sw_job *job, float *scratch, sw_block block, bool again) {
    const sw_conv *conv = &job->plan->conv;
    const depthwise *d = job->plan->state;

    float *window = scratch + d->window_at;
    sw_window_fill(&d->window, job->plan->kernels, conv, job->x, block.first, block.count, again,
                   window);
    block.first[SW_C] *= conv->out_channels;
    block.count[SW_C] *= conv->out_channels;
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
        call.x = window + at[SW_C] / conv->out_channels * d->window.channel_pitch;
        for (int a = 0; a < SW_AXES; a++) call.x += at[a] * step[a];
        call.w = job->packed + first[SW_C] * (d->channels_last ? 1 : conv->taps);
        call.bias = bias ? bias + at[SW_C] : NULL;
        slide(job, scratch, &call, first, count);
    } while (sw_next_index(at, calls, SW_BOX_AXES));
}

static void run_depthwise(const sw_job *job, float *scratch, int64_t task) {
    const depthwise *d = job->plan->state;
    sw_block block = sw_grid_block(&d->grid, task);
    const int64_t first = block.first[SW_C] * d->granule;
    const int64_t end = sw_min(first + block.count[SW_C] * d->granule, job->plan->conv.groups);
    for (int64_t channel = first; channel < end; channel += d->window_channels) {
        block.first[SW_C] = channel;
        block.count[SW_C] = sw_min(d->window_channels, end - channel);
        run_window(job, scratch, block, channel > first);
    }
}

const sw_solver sw_depthwise_solvers[] = {
    {"depthwise-planar", SW_OP_CONV, false, &(const bool){false}, plan_depthwise, pack_depthwise,
     run_depthwise, NULL},
    {"depthwise-channels", SW_OP_CONV, false, &(const bool){true}, plan_depthwise, pack_depthwise,
     run_depthwise, NULL}};
