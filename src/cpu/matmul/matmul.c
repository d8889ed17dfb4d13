#include "cpu/matmul/matmul.h"

#include <string.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/matmul/rows.h"

enum { FEWEST_TO_SHARE = 32 << 10, PREPARED_TOGETHER = 16, TASKS_FOR_A_THREAD = 4 };

sw_status sw_matmul_plan(sw_plan *plan, const sw_matmul_style *style, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    sw_matmul *m = sw_allocate_state(plan, sizeof *m, 0, error);
    if (!m) return SW_OUT_OF_MEMORY;
    m->style = *style;
    m->batching = sw_plan_batches(conv, style->widest, style->granule);
    const int64_t batches = m->batching.batches, threads = plan->executor.threads;
    const int64_t wanted = threads > 1 ? sw_ceil_div(TASKS_FOR_A_THREAD * threads, batches) : 1;
    m->range_rows = sw_min(sw_round_up(sw_ceil_div(conv->out_channels, wanted), style->row_granule),
                           style->rows);
    m->ranges = sw_ceil_div(conv->out_channels, m->range_rows);
    m->preparers = sw_ceil_div(m->batching.widest, PREPARED_TOGETHER);
    plan->tasks = batches * m->ranges;
    plan->prepare_tasks =
        sw_times(conv->pixels, conv->in_channels) < FEWEST_TO_SHARE ? 1 : batches * m->preparers;
    plan->shared_floats =
        sw_plus(m->batching.table_floats, sw_times(m->batching.slots, style->column_floats));

    const int64_t rows = sw_round_up(m->range_rows, SW_MAX_LANES),
                  columns = sw_round_up(m->batching.widest, style->granule);
    m->sums_pitch = style->sums_by_row ? columns : rows;
    m->values_at = sw_reserve(plan, SW_STRETCH);
    m->sums_at = sw_reserve(plan, rows * columns);
    m->spare_at = sw_reserve(plan, conv->has_residual || conv->activation ? rows * columns : 0);
    m->bias_at = sw_reserve(plan, rows);
    m->room_at = sw_reserve(plan, style->room_floats);
    plan->cycles = (double)conv->pixels * (double)(conv->in_channels + conv->out_channels) / 2 +
                   (double)batches * 4 * SW_CALL_CYCLES;
    return SW_OK;
}

double sw_weights_read(const sw_plan *plan) {
    const sw_conv *conv = &plan->conv;
    return (double)conv->pixels / (double)((const sw_matmul *)plan->state)->batching.usual *
           (double)conv->in_channels * (double)conv->out_channels;
}

static float *prepared_batch(const sw_job *job, const sw_batch *batch) {
    const sw_matmul *m = job->plan->state;
    return (float *)job->shared + m->batching.table_floats + batch->slot * m->style.column_floats;
}

static void begin(const sw_job *job) {
    sw_sort_columns(job, &((const sw_matmul *)job->plan->state)->batching);
}

/* Columns past the last, up to the granule, are zeros. */
static void prepare_columns(const sw_job *job, float *values, int64_t index) {
    const sw_matmul *m = job->plan->state;
    const sw_batch batch = sw_batch_at(job, &m->batching, index / m->preparers);
    const int64_t depth = job->plan->conv.in_channels,
                  columns = sw_round_up(batch.count, m->style.granule);
    const int64_t start = index % m->preparers * PREPARED_TOGETHER;
    for (int64_t first = 0; first < depth; first += SW_STRETCH)
        for (int64_t column = start; column < sw_min(start + PREPARED_TOGETHER, columns);
             column++) {
            const int64_t count = sw_min(SW_STRETCH, depth - first),
                          present = column < batch.count ? count : 0;
            int64_t at[SW_AXES];
            if (present) {
                sw_locate_column(job, &m->batching, &batch, column, at);
                sw_read_activations(job, at, first, count, values);
            }
            memset(values + present, 0,
                   (size_t)(sw_round_up(count, SW_UNIT) - present) * sizeof *values);
            m->style.store(job->plan, values, first, count, prepared_batch(job, &batch), column,
                           columns);
        }
}

static void prepare(const sw_job *job, float *scratch, int64_t task) {
    const sw_matmul *m = job->plan->state;
    const int64_t each = m->batching.batches * m->preparers / job->plan->prepare_tasks;
    for (int64_t i = 0; i < each; i++)
        prepare_columns(job, scratch + m->values_at, task * each + i);
}

const sw_preparation sw_matmul_preparation = {begin, prepare};

/* The epilogue rewrites all that a box spans, gaps included. Where columns interleave, it would
 * reach the others' sums, so they first move to where each has a row of its own. */
static void emit_columns(const sw_job *job, float *scratch, const sw_batch *batch, int64_t row,
                         int64_t rows, sw_strides strides) {
    const sw_conv *conv = &job->plan->conv;
    const sw_matmul *m = job->plan->state;
    float *sums = scratch + m->sums_at, *spare = scratch + m->spare_at;
    if (m->style.sums_by_row && (conv->has_residual || conv->activation)) {
        const sw_strides apart = {SW_F32,
                                  {[SW_W] = 4 * sw_round_up(rows, SW_MAX_LANES), [SW_C] = 4}};
        sw_copy_box(job->plan->kernels, (int64_t[]){1, 1, 1, batch->count, rows}, spare, &apart,
                    sums, &strides);
        strides = apart;
        spare = sums;
        sums = scratch + m->spare_at;
    }
    for (int64_t column = 0, run; column < batch->count; column += run) {
        int64_t first[SW_BOX_AXES] = {[SW_C] = row};
        run = sw_locate_column(job, &m->batching, batch, column, first);
        sw_emit(job, first, (int64_t[]){1, 1, 1, run, rows},
                sums + column * strides.stride[SW_W] / 4, &strides, spare);
    }
}

void sw_matmul_run(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const sw_matmul *m = plan->state;
    const sw_batch batch = sw_batch_at(job, &m->batching, task / m->ranges);
    if (!batch.count) return;
    const int64_t row = task % m->ranges * m->range_rows, pitch = m->sums_pitch;
    const sw_product p = {.w = sw_batch_weights(job, &batch) + row * plan->conv.w.stride[SW_W],
                          .x = prepared_batch(job, &batch),
                          .rows = sw_min(m->range_rows, plan->conv.out_channels - row),
                          .columns = batch.count,
                          .sums = scratch + m->sums_at,
                          .room = scratch + m->room_at,
                          .sums_pitch = pitch};
    const bool by_row = m->style.sums_by_row;
    const sw_strides strides = {SW_F32,
                                {[SW_W] = by_row ? 4 : 4 * pitch, [SW_C] = by_row ? 4 * pitch : 4}};
    const int64_t box[] = {1, 1, 1, sw_round_up(p.columns, m->style.granule),
                           sw_round_up(p.rows, SW_MAX_LANES)};
    sw_copy_box(plan->kernels, box, p.sums, &strides,
                sw_load_bias(job, row, p.rows, scratch + m->bias_at),
                &(sw_strides){.type = SW_F32, .stride[SW_C] = 4});
    m->style.multiply(plan, &p);
    emit_columns(job, scratch, &batch, row, p.rows, strides);
}
