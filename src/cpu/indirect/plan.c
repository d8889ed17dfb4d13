/* Choosing how the operands are encoded, where x is read, and the blocks. */
#include <math.h>

#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/indirect/indirect.h"
#include "cpu/indirect/regions.h"

/* NULL, or why the problem's operands cannot be put into such words. */
static const char *choose_encodings(sw_indirect_plan *p, sw_plan *plan, sw_word_format format) {
    const sw_problem_desc *problem = &plan->problem;
    p->x.format = p->w.format = format;
    if (problem->integer != (format == SW_WORDS_INT16 || format == SW_WORDS_INT8))
        return problem->integer ? "it is for floats" : "it is for 8-bit integers";
    if (!p->kernels) return "this CPU lacks the instructions";
    if (format == SW_WORDS_BF16) {
        if (problem->has_gate) return "it takes no gate";
        if (problem->x.type == SW_BF16 && problem->w.type == SW_BF16) return NULL;
        plan->roundings = SW_POLICY_BF16;
        return problem->policy & SW_POLICY_BF16 ? NULL : "the policy does not allow bf16";
    }
    p->x.offset = -problem->x_zero_point;
    p->w.offset = -problem->w_zero_point;
    if (format != SW_WORDS_INT8) return NULL;
    const bool is_unsigned = problem->x.type == SW_U8;
    p->x.offset = 128 * (p->kernels->unsigned_x - is_unsigned);
    p->x.padding = (uint8_t)(problem->x_zero_point + p->x.offset) * UINT32_C(0x01010101);
    return problem->w_zero_point == (problem->w.type == SW_U8 ? 128 : 0)
               ? NULL
               : "w less its zero point may not fit in a signed byte";
}

static bool has_padding(const sw_problem_desc *problem) {
    for (const sw_axis *a = problem->axis; a < problem->axis + SW_AXES; a++)
        if (a->pad > 0 || (a->out - 1) * a->stride + (a->taps - 1) * a->dilation - a->pad >= a->in)
            return true;
    return false;
}

static bool can_read_in_place(const sw_indirect_plan *p, const sw_problem_desc *problem) {
    const int64_t size = 4 / sw_channels_in_word(p->x.format);
    const bool as_stored = p->x.format == SW_WORDS_F32    ? problem->x.type == SW_F32
                           : p->x.format == SW_WORDS_BF16 ? problem->x.type == SW_BF16
                                                          : size == 1 && !p->x.offset;
    if (has_padding(problem) && !p->skips_padding) return false;
    return as_stored && !problem->has_gate && problem->in_channels * size == 4 * p->words &&
           (problem->x.stride[SW_C] == size || problem->in_channels == 1);
}

static void shape_window(sw_indirect_plan *p, const sw_problem_desc *problem) {
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    p->window = sw_window_shape(problem->axis, rules, p->grid.largest, p->words, true);
    p->window.encoding = p->x;
}

/* Each block reads all the weights again, so it has as many pixels as its window allows. */
static void cut_pixels(sw_indirect_plan *p, const sw_plan *plan, int64_t window_words) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = p->panels};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    /* Where taps reach across rows, a block of several rows copies less of the input twice. */
    const int64_t rows = !p->in_place && problem->axis[SW_H].taps > 1 && extent[SW_H] > 1 ? 2 : 1;
    int64_t pixels = sw_max(tuning->indirect_pixels, tuning->indirect_block_products /
                                                         sw_times(p->depth, p->padded_outputs));
    for (pixels = sw_min(pixels, tuning->indirect_most_pixels);; pixels = pixels * 3 / 4) {
        p->grid = sw_grid_cut(extent, problem->groups, pixels, pixels / rows, p->panels);
        if (p->in_place) return;
        shape_window(p, problem);
        if (p->window.floats <= window_words || pixels <= tuning->patch_min_pixels) return;
    }
}

static int64_t tap_offset(const sw_indirect_plan *p, const sw_problem_desc *problem, int a,
                          int64_t tap) {
    const sw_axis *axis = &problem->axis[a];
    return p->in_place ? (tap * axis->dilation - axis->pad) * problem->x.stride[a]
                       : 4 * sw_window_tap(&p->window, a, tap);
}

static void locate_outputs(sw_indirect_plan *p, const sw_problem_desc *problem) {
    for (int a = 0; a < SW_AXES; a++)
        p->step[a] = p->grid.extent[a] == 1 ? 0
                     : p->in_place
                         ? problem->axis[a].stride * problem->x.stride[a]
                         : sw_times(4 * p->window.axis[a].out_step, p->window.axis[a].pitch);
    p->joins_taps = true;
    for (int64_t i = 1; i < problem->axis[SW_W].taps; i++)
        p->joins_taps &=
            tap_offset(p, problem, SW_W, i) - tap_offset(p, problem, SW_W, 0) == 4 * i * p->words;
}

static void locate_taps(sw_indirect_plan *p, const sw_problem_desc *problem) {
    int64_t taps[SW_AXES], tap[SW_AXES] = {0};
    for (int a = 0; a < SW_AXES; a++) taps[a] = problem->axis[a].taps;
    for (int64_t i = 0; i < problem->taps; i++, sw_next_index(tap, taps, SW_AXES)) {
        p->tap_offset[i] = 0;
        for (int a = 0; a < SW_AXES; a++) p->tap_offset[i] += tap_offset(p, problem, a, tap[a]);
    }
}

/* For one group. */
static double region_cycles(const sw_plan *plan, const sw_indirect_plan *p, const sw_region *r) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    int64_t calls[SW_AXES] = {1, 1, 1, 1}, pixels = sw_positions(r->outputs.count);
    if (p->finishes_rows)
        pixels = sw_even_pixels(&plan->problem, r->outputs.count, &(int){SW_W}, calls);
    const double down = (double)sw_ceil_div(pixels, p->kernels->tile_rows),
                 rows = (double)(r->taps[SW_D].count * r->taps[SW_H].count),
                 taps = rows * (double)r->taps[SW_W].count;
    const double tile =
        sw_tile_cycles(tuning, (double)pixels / down,
                       (double)p->padded_outputs / p->kernels->lanes / (double)p->panels,
                       taps * (double)p->words * p->kernels->product_cost) +
        (p->joins_taps ? rows : taps) * tuning->indirect_run;
    return (double)sw_positions(calls) * ((double)p->panels * down * tile + tuning->call);
}

static double estimate(const sw_plan *plan, const sw_indirect_plan *p) {
    const sw_problem_desc *problem = &plan->problem;
    const double blocks = (double)sw_grid_tasks(&p->grid);
    double cost = 3 * blocks * sw_tuning_of(plan)->call;
    sw_block all = {0};
    for (int a = 0; a < SW_AXES; a++) all.count[a] = problem->axis[a].out;
    sw_region region = sw_first_region(problem->axis, &all, p->skips_padding);
    do cost += (double)problem->groups * region_cycles(plan, p, &region);
    while (sw_next_region(problem->axis, &all, &region));
    if (!p->in_place) cost += blocks * sw_window_cycles(plan, &p->window);
    return cost + sw_shared_line_cycles(plan) + sw_emit_cycles(plan, true, p->finishes_rows);
}

/* Returns the cost, which is infinite if the window is too large. */
static double shape_blocks(sw_indirect_plan *p, const sw_plan *plan, bool skips_padding) {
    p->skips_padding = skips_padding;
    p->in_place = can_read_in_place(p, &plan->problem);
    cut_pixels(p, plan, sw_tuning_of(plan)->indirect_window_words);
    if (!p->in_place && p->window.floats > SW_MAX_WINDOW_FLOATS) return INFINITY;
    locate_outputs(p, &plan->problem);
    return estimate(plan, p);
}

/* Padding that holds a zero point is part of the sum. Limits keep the regions few and quick to
 * find. */
static bool may_skip_padding(const sw_indirect_plan *p, const sw_problem_desc *problem) {
    enum { MOST_TAPS = 128, WIDEST_EDGES = 1024 };
    for (const sw_axis *a = problem->axis; a < problem->axis + SW_AXES; a++)
        if (a->out - (a->in - (a->taps - 1) * a->dilation) / a->stride > WIDEST_EDGES || a->pad < 0)
            return false;
    return has_padding(problem) && !p->x.padding && problem->taps <= MOST_TAPS;
}

static void reserve_scratch(sw_indirect_plan *p, sw_plan *plan) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const int64_t panel = p->kernels->panel, pixels = sw_positions(p->grid.largest);
    int64_t columns =
        sw_l2_bytes_of(plan) * tuning->indirect_weights_percent / 100 / (4 * p->depth);
    if (!p->finishes_rows) columns = sw_min(columns, tuning->indirect_sums_floats / pixels);
    p->block_panels = sw_clamp(columns / panel, 1, p->grid.largest[SW_C]);
    columns = p->block_panels * panel + SW_MAX_LANES;
    const int64_t sums = p->finishes_rows ? 0 : pixels * columns;
    p->window_at = sw_reserve_floats(plan, p->in_place ? 0 : p->window.floats);
    p->offsets_at = sw_reserve_floats(plan, 2 * pixels);
    p->runs_at = sw_reserve_floats(plan, plan->problem.taps * (int64_t)sizeof(sw_word_run) / 4);
    p->bias_at = sw_reserve_floats(plan, columns);
    p->channels_at = sw_reserve_floats(plan, sw_channel_floats(columns));
    p->sums_at = sw_reserve_floats(plan, sums);
    p->spare_at = sw_reserve_floats(plan, plan->problem.has_residual ? sums : 0);
}

static void shape_weights(sw_indirect_plan *p, sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const int lanes = p->kernels->lanes, panel = p->kernels->panel;
    p->words = sw_ceil_div(problem->in_channels, sw_channels_in_word(p->x.format));
    p->depth = p->words * problem->taps;
    p->padded_outputs = sw_round_up(problem->out_channels, lanes);
    p->panels = sw_max(sw_ceil_div(p->padded_outputs - lanes, panel), 1);
    p->starts = p->x.padding ? sw_round_up(p->padded_outputs, SW_LINE_FLOATS) : 0;
    p->group_words = sw_plus(p->starts, sw_times(p->depth, p->padded_outputs));
    sw_set_packed_floats(plan, sw_times(problem->groups, p->group_words));
    plan->pack_tasks = problem->groups * p->panels;
    plan->format = sw_hash_numbers(
        SW_HASH_START, (int64_t[]){lanes, panel, p->x.padding, p->kernels->unsigned_x}, 4);
}

sw_status sw_indirect_plan_with(sw_plan *plan, sw_word_format format, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_indirect_plan shape = {.kernels = ((const sw_cpu *)plan->device)->word_kernels[format]};
    const char *reason = choose_encodings(&shape, plan, format);
    if (reason) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason);
    shape_weights(&shape, plan);
    shape.finishes_rows = sw_can_finish_rows(problem);
    sw_indirect_plan skipping = shape;
    plan->cost = shape_blocks(&shape, plan, false);
    const double cost =
        may_skip_padding(&shape, problem) ? shape_blocks(&skipping, plan, true) : INFINITY;
    if (cost < plan->cost) {
        shape = skipping;
        plan->cost = cost;
    }
    if (isinf(plan->cost))
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");

    sw_indirect_plan *p = sw_allocate_state(plan, sizeof *p, 8 * problem->taps, error);
    if (!p) return SW_OUT_OF_MEMORY;
    *p = shape;
    locate_taps(p, problem);
    sw_grid_balance(&p->grid, plan->threads, problem->out_channels > problem->pixels);
    plan->tasks = sw_grid_tasks(&p->grid);
    reserve_scratch(p, plan);
    return SW_OK;
}
