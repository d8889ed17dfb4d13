#include "cpu/solvers/patch_gemm.h"

#include <string.h>

#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"

static void shape_window(sw_patch_gemm *p, const sw_problem_desc *problem) {
    const sw_strip_rule rule = p->style.rule, rules[] = {rule, rule, rule, rule};
    p->window =
        sw_window_shape(problem->axis, rules, p->grid.largest, p->chunk, p->style.channels_last);
}

static void cut_blocks(sw_patch_gemm *p, const sw_problem_desc *problem,
                       const sw_f32_tuning *tuning) {
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_ceil_div(problem->out_channels, p->style.panel)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    /* Where taps reach across rows, a block of several rows copies less of the input twice. */
    int64_t rows = p->style.rule == SW_BY_TAP ? 1 : sw_min(problem->axis[SW_H].taps, extent[SW_H]);
    for (int64_t positions = p->style.positions;; positions = positions * 3 / 4) {
        int64_t panels = p->chunks > 1 ? tuning->patch_sums_floats /
                                             sw_min(positions, problem->pixels) / p->style.panel
                                       : extent[SW_C];
        p->grid =
            sw_grid_cut(extent, problem->groups, positions, positions / sw_min(rows, 2), panels);
        shape_window(p, problem);
        if (p->window.floats <= tuning->patch_window_floats ||
            positions <= tuning->patch_min_pixels)
            return;
    }
}

sw_status sw_patch_gemm_plan(sw_plan *plan, const sw_patch_style *style, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    sw_patch_gemm shape = {.style = *style};
    shape.chunks =
        sw_ceil_div(problem->in_channels, sw_max(tuning->patch_chunk_k / problem->taps, 1));
    shape.chunk = sw_ceil_div(problem->in_channels, shape.chunks);
    shape.chunks = sw_ceil_div(problem->in_channels, shape.chunk);
    shape.padded_outputs = sw_round_up(problem->out_channels, style->granule);
    cut_blocks(&shape, problem, tuning);
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");

    sw_set_packed_floats(plan, sw_times(problem->groups * problem->in_channels * problem->taps,
                                        shape.padded_outputs));
    plan->pack_tasks = problem->groups * shape.chunks;
    plan->format = (uint64_t)shape.chunk;
    double fills = (double)sw_grid_tasks(&shape.grid) * (double)shape.chunks;
    plan->cost = sw_shared_line_cycles(plan) + fills * sw_window_cycles(plan, &shape.window) +
                 fills * (double)shape.grid.largest[SW_C] * sw_tuning_of(plan)->call;

    memcpy(shape.whole_block, shape.grid.largest, sizeof shape.whole_block);
    sw_grid_balance(&shape.grid, plan->threads, problem->out_channels > problem->pixels);
    plan->tasks = sw_grid_tasks(&shape.grid);
    int64_t last = 0;
    for (int a = 0; a < SW_AXES; a++)
        last += (shape.grid.largest[a] - 1) * shape.window.axis[a].pitch;
    bool lanes_along_pixels = style->rule != SW_AS_IT_LIES;
    shape.sums_pitch = lanes_along_pixels ? sw_round_up(last + 1, SW_LINE_FLOATS)
                                          : sw_positions(shape.grid.largest);
    int64_t panel_floats = shape.sums_pitch * style->panel;
    shape.window_at = sw_reserve_floats(plan, shape.window.floats);
    shape.sums_at =
        sw_reserve_floats(plan, panel_floats * (shape.chunks > 1 ? shape.grid.largest[SW_C] : 1));
    shape.spare_at =
        sw_reserve_floats(plan, problem->has_residual || problem->integer ? panel_floats : 0);
    shape.bias_at = sw_reserve_floats(plan, style->panel);
    shape.offsets_at = sw_reserve_floats(plan, sw_positions(shape.grid.largest));

    sw_patch_gemm *p = sw_allocate_state(plan, sizeof *p, shape.chunk * problem->taps * 4, error);
    if (!p) return SW_OUT_OF_MEMORY;
    *p = shape;
    sw_window_tap_offsets(&p->window, problem, p->chunk, p->offsets);
    return SW_OK;
}

static int64_t chunk_offset(const sw_plan *plan, int64_t group, int64_t channel) {
    const sw_patch_gemm *p = plan->state;
    return (group * plan->problem.in_channels + channel) * plan->problem.taps * p->padded_outputs;
}

/* Axis SW_N of the box runs over output channels, from `first` on. */
static void pack_panel(const sw_plan *plan, const char *w, int64_t first, const int64_t *box,
                       float *to, sw_strides strides) {
    const sw_problem_desc *problem = &plan->problem;
    for (sw_piece piece = {0}; sw_next_piece(problem, first, first + box[SW_N], &piece);) {
        const int64_t extent[] = {piece.outputs, box[SW_D], box[SW_H], box[SW_W], box[SW_C]};
        strides.stride[SW_N] = 4 * piece.gap;
        for (int64_t channel = piece.first; channel < piece.first + piece.run; channel++)
            sw_copy_box(sw_kernels_of(plan), extent, to + (channel - first), &strides,
                        w + sw_filter_offset(problem, channel), &problem->w);
    }
}

void sw_patch_gemm_pack(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_patch_gemm *p = plan->state;
    int64_t group = task / p->chunks, channel = task % p->chunks * p->chunk;
    int64_t extent[] = {0, problem->axis[SW_D].taps, problem->axis[SW_H].taps,
                        problem->axis[SW_W].taps, sw_min(p->chunk, problem->in_channels - channel)};
    float *to = packed + chunk_offset(plan, group, channel);
    for (int64_t output = 0; output < problem->out_channels; output += p->style.panel) {
        extent[SW_N] = sw_min(p->style.panel, problem->out_channels - output);
        int64_t row = sw_round_up(extent[SW_N], p->style.granule) * 4;
        int64_t bytes = row * problem->taps * extent[SW_C];
        sw_strides strides = {
            SW_F32,
            {4, row * extent[SW_H] * extent[SW_W], row * extent[SW_W], row, row * problem->taps}};
        if (row > extent[SW_N] * 4) memset(to, 0, (size_t)bytes);
        pack_panel(plan, w + channel * problem->w.stride[SW_C],
                   group * problem->out_channels + output, extent, to, strides);
        sw_remove_w_zero_point(plan, to, bytes / 4);
        to += bytes / 4;
    }
}

void sw_patch_multiply(const sw_plan *plan, const sw_patch_step *step) {
    const sw_patch_gemm *p = plan->state;
    const bool along_pixels = p->style.rule != SW_AS_IT_LIES;
    void (*kernel)(const sw_gemm *) =
        along_pixels ? sw_kernels_of(plan)->gemm_gather_b : sw_kernels_of(plan)->gemm_gather_a;
    const sw_gemm *whole = &step->gemm;
    if (!plan->problem.integer) {
        kernel(whole);
        return;
    }
    sw_gemm part = *whole;
    part.c = (char *)step->spare;
    part.accumulate = false;
    for (int64_t done = 0; done < whole->k; done += SW_EXACT_TERMS) {
        part.k = sw_min(SW_EXACT_TERMS, whole->k - done);
        part.offset = whole->offset + done;
        if (along_pixels) part.a = whole->a + done * sw_kernels_of(plan)->tile_rows;
        else part.b = whole->b + done * whole->n;
        kernel(&part);
        for (int64_t row = 0; row < whole->m; row++)
            sw_kernels_of(plan)->add_integers(whole->c + row * whole->c_pitch,
                                              step->spare + row * whole->c_pitch / 4, whole->n,
                                              whole->accumulate || done);
    }
}

void sw_patch_gemm_run(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const sw_problem_desc *problem = &plan->problem;
    const sw_patch_gemm *p = plan->state;
    const sw_block block = sw_grid_block(&p->grid, task);
    const int64_t panel = p->style.panel;
    const float *packed_end = job->packed + sw_packed_floats(plan);
    int32_t *output_offsets = (void *)(scratch + p->offsets_at);
    if (p->style.rule == SW_AS_IT_LIES)
        sw_window_output_offsets(&p->window, block.count, output_offsets);

    sw_patch_step step = {.window = scratch + p->window_at, .spare = scratch + p->spare_at};
    step.gemm.offset = p->offsets;
    step.gemm.row_offset = output_offsets;
    memcpy(step.first, block.first, sizeof step.first);
    memcpy(step.count, block.count, sizeof step.count);
    for (int64_t channel = 0; channel < problem->in_channels; channel += p->chunk) {
        int64_t channels = sw_min(p->chunk, problem->in_channels - channel);
        step.first[SW_C] = block.group * problem->in_channels + channel;
        step.count[SW_C] = channels;
        sw_window_fill(&p->window, job, step.first, step.count, channel > 0,
                       scratch + p->window_at);
        step.last_chunk = channel + channels == problem->in_channels;
        step.gemm.k = channels * problem->taps;
        step.gemm.accumulate = channel > 0;
        for (int64_t i = 0; i < block.count[SW_C]; i++) {
            int64_t output = (block.first[SW_C] + i) * panel;
            step.first[SW_C] = block.group * problem->out_channels + output;
            step.count[SW_C] = sw_min(panel, problem->out_channels - output);
            step.weights =
                job->packed + chunk_offset(plan, block.group, channel) + output * step.gemm.k;
            step.sums = scratch + p->sums_at + (p->chunks > 1 ? i * panel * p->sums_pitch : 0);
            if (channel == 0)
                step.gemm.bias =
                    sw_load_bias(job, step.first[SW_C], step.count[SW_C], scratch + p->bias_at);
            int64_t floats = sw_round_up(step.count[SW_C], p->style.granule) * step.gemm.k;
            const float *next = step.weights + floats;
            if (i + 1 == block.count[SW_C] && !step.last_chunk)
                next = job->packed + chunk_offset(plan, block.group, channel + channels) +
                       block.first[SW_C] * panel * problem->taps *
                           sw_min(p->chunk, problem->in_channels - channel - channels);
            step.gemm.upcoming = next;
            step.gemm.upcoming_bytes = sw_min(floats, packed_end - next) * 4;
            p->style.multiply(job, &step);
        }
    }
}
