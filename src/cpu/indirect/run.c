/* One task: a block of pixels, times a range of panels. */
#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/indirect/indirect.h"
#include "cpu/indirect/regions.h"

static void list_rows(const int64_t *step, const int64_t *count, int64_t *offsets) {
    int64_t at[SW_AXES] = {0};
    do {
        const int64_t row = at[SW_N] * step[SW_N] + at[SW_D] * step[SW_D] + at[SW_H] * step[SW_H];
        const int64_t across = step[SW_W];
        for (int64_t w = 0, end = count[SW_W]; w < end; w++) *offsets++ = row + w * across;
    } while (sw_next_index(at, count, SW_W));
}

static void list_runs(const sw_plan *plan, const sw_overlap *taps, sw_word_run *runs,
                      sw_indirect *call) {
    const sw_indirect_plan *p = plan->state;
    const sw_axis *axis = plan->problem.axis;
    const int64_t across = taps[SW_W].count, in_a_run = p->joins_taps ? across : 1;
    call->runs = runs;
    for (int64_t d = taps[SW_D].skipped; sw_covers(taps[SW_D], d); d++)
        for (int64_t h = taps[SW_H].skipped; sw_covers(taps[SW_H], h); h++) {
            const int64_t first = (d * axis[SW_H].taps + h) * axis[SW_W].taps + taps[SW_W].skipped;
            for (int64_t tap = first; tap < first + across; tap += in_a_run)
                *runs++ = (sw_word_run){p->tap_offset[tap], tap * p->words};
        }
    call->run_words = runs == call->runs ? 0 : in_a_run * p->words;
    if (!call->run_words) *runs++ = (sw_word_run){0};
    call->run_count = runs - call->runs;
}

static void multiply_into_y(const sw_job *job, float *scratch, sw_indirect call,
                            const sw_block *block) {
    const sw_indirect_plan *p = job->plan->state;
    int64_t calls[SW_AXES], at[SW_AXES] = {0}, first[SW_BOX_AXES] = {[SW_C] = block->first[SW_C]};
    int down = SW_W;
    const int64_t pixels = sw_even_pixels(&job->plan->problem, block->count, &down, calls);
    /* The calls' rows lie alike, so one list serves them all. */
    int64_t each[SW_AXES];
    for (int a = 0; a < SW_AXES; a++) each[a] = calls[a] == 1 ? block->count[a] : 1;
    list_rows(p->step, each, (void *)(scratch + p->offsets_at));
    const char *input = call.a;
    call.out = sw_finish_at(job, block->first, block->count[SW_C], down, scratch + p->channels_at);
    call.out.rows = pixels;
    call.upcoming_bytes /= sw_positions(calls);
    do {
        call.a = input;
        for (int a = 0; a < SW_AXES; a++) {
            first[a] = block->first[a] + at[a];
            call.a += at[a] * p->step[a];
        }
        sw_move_finish(job, &call.out, first);
        p->kernels->multiply(&call);
        call.upcoming = (const char *)call.upcoming + call.upcoming_bytes;
    } while (sw_next_index(at, calls, SW_AXES));
}

static void multiply_through_scratch(const sw_job *job, float *scratch, sw_indirect call,
                                     const sw_block *block) {
    const sw_indirect_plan *p = job->plan->state;
    const int64_t *count = block->count, columns = sw_round_up(count[SW_C], p->kernels->lanes);
    const sw_strides strides = sw_dense_strides(
        (int64_t[]){count[SW_N], count[SW_D], count[SW_H], count[SW_W], columns}, true);
    call.out = (sw_finish){.rows = sw_positions(count),
                           .columns = columns,
                           .y = (char *)(scratch + p->sums_at),
                           .y_pitch = 4 * columns};
    list_rows(p->step, count, (void *)(scratch + p->offsets_at));
    p->kernels->multiply(&call);
    sw_emit(job, block->first, count, scratch + p->sums_at, &strides, scratch + p->spare_at);
}

/* Where the block's first output finds its row of A. */
static const char *locate_input(const sw_job *job, float *scratch, sw_block block) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_indirect_plan *p = job->plan->state;
    block.first[SW_C] = block.group * problem->in_channels;
    block.count[SW_C] = problem->in_channels;
    if (!p->in_place) {
        sw_window_fill(&p->window, job, block.first, block.count, false, scratch + p->window_at);
        return (const char *)(scratch + p->window_at);
    }
    int64_t offset = block.first[SW_C] * problem->x.stride[SW_C];
    for (int a = 0; a < SW_AXES; a++) offset += block.first[a] * p->step[a];
    return job->x + offset;
}

/* `call` is for the whole block, and has no runs yet. */
static void multiply_regions(const sw_job *job, float *scratch, sw_indirect call,
                             const sw_block *block) {
    const sw_indirect_plan *p = job->plan->state;
    const sw_axis *axes = job->plan->problem.axis;
    const int64_t upcoming_share = call.upcoming_bytes / sw_positions(block->count);
    const char *a = call.a;
    sw_region region = sw_first_region(axes, block, p->skips_padding);
    do {
        const sw_block *outputs = &region.outputs;
        call.a = a;
        for (int i = 0; i < SW_AXES; i++)
            call.a += (outputs->first[i] - block->first[i]) * p->step[i];
        list_runs(job->plan, region.taps, (void *)(scratch + p->runs_at), &call);
        call.upcoming_bytes = upcoming_share * sw_positions(outputs->count);
        (p->finishes_rows ? multiply_into_y : multiply_through_scratch)(job, scratch, call,
                                                                        outputs);
        call.upcoming = (const char *)call.upcoming + call.upcoming_bytes;
    } while (sw_next_region(axes, block, &region));
}

void sw_indirect_run(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const sw_indirect_plan *p = plan->state;
    sw_block block = sw_grid_block(&p->grid, task);
    sw_indirect call = {.a = locate_input(job, scratch, block),
                        .row_offset = (void *)(scratch + p->offsets_at),
                        .depth = p->depth,
                        .finish = sw_kernels_of(plan)->finish};
    const float *starts = job->packed + block.group * p->group_words, *weights = starts + p->starts;
    const int64_t first = block.first[SW_C], panels = block.count[SW_C];
    const int64_t parts = sw_ceil_div(panels, p->block_panels);
    const int64_t task_end = sw_panel_start(plan, first + panels);
    for (int64_t part = 0; part < parts; part++) {
        const int64_t output = sw_panel_start(plan, first + sw_part_start(panels, parts, part));
        const int64_t end = sw_panel_start(plan, first + sw_part_start(panels, parts, part + 1));
        block.first[SW_C] = block.group * plan->problem.out_channels + output;
        block.count[SW_C] = end - output;
        call.b = weights + output * p->depth;
        call.start = p->starts ? starts + output
                               : sw_load_bias(job, block.first[SW_C], block.count[SW_C],
                                              scratch + p->bias_at);
        call.upcoming = weights + end * p->depth;
        call.upcoming_bytes = 4 * p->depth * sw_min(end - output, task_end - end);
        multiply_regions(job, scratch, call, &block);
    }
}
