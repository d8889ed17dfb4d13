#include "cpu/matmul/matmul.h"

#include <string.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/matmul/rows.h"
#include "reductions/convert.h"

enum { PREPARED_TOGETHER = 16, TASKS_FOR_A_THREAD = 4 };

/* Each child keeps a copy of its parent's state. */
static sw_matmul *inherit_state(sw_plan *child, sw_error *error) {
    sw_matmul *m = sw_allocate_state(child, sizeof *m, 0, error);
    if (m) *m = *(const sw_matmul *)child->argument;
    return m;
}

/* In bytes, within the prepared x. */
static int64_t batch_offset(const sw_matmul *m, const sw_batch *batch) {
    return batch->slot * m->style.column_floats * (int64_t)sizeof(float);
}

static sw_status plan_sort(sw_plan *plan, sw_error *error) {
    plan->tasks = 1;
    return inherit_state(plan, error) ? SW_OK : SW_OUT_OF_MEMORY;
}

static void run_sort(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch, (void)task;
    const sw_matmul *m = job->plan->state;
    sw_sort_columns(&job->plan->problem, &m->batching, job->x, job->y);
}

static sw_status plan_prepare(sw_plan *plan, sw_error *error) {
    const sw_matmul *m = inherit_state(plan, error);
    if (!m) return SW_OUT_OF_MEMORY;
    const sw_gemm_shape *shape = &plan->problem.matmul;
    const bool shared = sw_times(shape->n, shape->k) >= sw_tuning_of(plan)->matmul_min_shared_x;
    plan->tasks = shared ? m->batching.batches * m->preparers : 1;
    sw_reserve_floats(plan, SW_STRETCH);
    plan->cost = (double)shape->n * (double)shape->k / 2;
    return SW_OK;
}

/* Columns past the last, up to the granule, are zeros. */
static void prepare_columns(const sw_job *job, float *values, int64_t index) {
    const sw_matmul *m = job->plan->state;
    const sw_batch batch = sw_batch_at(job, &m->batching, index / m->preparers);
    const int64_t depth = job->plan->problem.matmul.k,
                  columns = sw_round_up(batch.count, m->style.granule);
    const int64_t start = index % m->preparers * PREPARED_TOGETHER;
    for (int64_t first = 0; first < depth; first += SW_STRETCH)
        for (int64_t column = start; column < sw_min(start + PREPARED_TOGETHER, columns);
             column++) {
            const int64_t count = sw_min(SW_STRETCH, depth - first);
            const float *stretch = values;
            if (column < batch.count) {
                int64_t at[SW_AXES];
                sw_locate_column(job, &m->batching, &batch, column, at);
                stretch = sw_read_activations(job, at, first, count, values);
            } else {
                memset(values, 0, SW_STRETCH * sizeof *values);
            }
            m->style.store(job->plan, stretch, first, count, job->y + batch_offset(m, &batch),
                           column, columns);
        }
}

static void run_prepare(const sw_job *job, float *scratch, int64_t task) {
    const sw_matmul *m = job->plan->state;
    const int64_t each = m->batching.batches * m->preparers / job->plan->tasks;
    for (int64_t i = 0; i < each; i++) prepare_columns(job, scratch, task * each + i);
}

static sw_status plan_multiply(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_matmul *m = inherit_state(plan, error);
    if (!m) return SW_OUT_OF_MEMORY;
    const sw_matmul_style *style = &m->style;
    const int64_t batches = m->batching.batches, threads = plan->threads;
    const int64_t wanted = threads > 1 ? sw_ceil_div(TASKS_FOR_A_THREAD * threads, batches) : 1;
    m->range_rows = sw_min(sw_round_up(sw_ceil_div(problem->matmul.m, wanted), style->row_granule),
                           style->max_rows);
    m->ranges = sw_ceil_div(problem->matmul.m, m->range_rows);
    plan->tasks = batches * m->ranges;

    const int64_t rows = sw_round_up(m->range_rows, SW_MAX_LANES),
                  columns = sw_round_up(m->batching.max_columns, style->granule);
    const bool has_epilogue = problem->has_residual || problem->activation.kind;
    m->sums_pitch = style->sums_by_row ? columns : rows;
    m->sums_at = sw_reserve_floats(plan, rows * columns);
    m->spare_at = sw_reserve_floats(plan, has_epilogue ? rows * columns : 0);
    m->bias_at = sw_reserve_floats(plan, rows);
    m->scratch_at = sw_reserve_floats(plan, style->scratch_floats);
    plan->cost = (double)problem->matmul.n * (double)problem->matmul.m / 2 +
                 (double)batches * 4 * sw_tuning_of(plan)->call;
    return SW_OK;
}

/* The epilogue may rewrite all that a box spans, gaps included. Where columns interleave, it would
 * reach the others' sums, so they first move to where each has a row of its own. */
static void emit_columns(const sw_job *job, float *scratch, const sw_batch *batch, int64_t row,
                         int64_t rows, sw_strides strides) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_matmul *m = job->plan->state;
    float *sums = scratch + m->sums_at, *spare = scratch + m->spare_at;
    if (m->style.sums_by_row && (problem->has_residual || problem->activation.kind)) {
        const sw_strides apart = {SW_F32,
                                  {[SW_W] = 4 * sw_round_up(rows, SW_MAX_LANES), [SW_C] = 4}};
        sw_copy_box(sw_kernels_of(job->plan), (int64_t[]){1, 1, 1, batch->count, rows}, spare,
                    &apart, sums, &strides);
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

static void run_multiply(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const sw_matmul *m = plan->state;
    const sw_batch batch = sw_batch_at(job, &m->batching, task / m->ranges);
    if (!batch.count) return;
    const int64_t row = task % m->ranges * m->range_rows, pitch = m->sums_pitch;
    const sw_product p = {.w = sw_batch_weights(job, &batch) + row * plan->problem.w.stride[SW_W],
                          .x = job->x + batch_offset(m, &batch),
                          .rows = sw_min(m->range_rows, plan->problem.matmul.m - row),
                          .columns = batch.count,
                          .sums = scratch + m->sums_at,
                          .scratch = scratch + m->scratch_at,
                          .sums_pitch = pitch};
    const bool by_row = m->style.sums_by_row;
    const sw_strides strides = {SW_F32,
                                {[SW_W] = by_row ? 4 : 4 * pitch, [SW_C] = by_row ? 4 * pitch : 4}};
    const int64_t box[] = {1, 1, 1, sw_round_up(p.columns, m->style.granule),
                           sw_round_up(p.rows, SW_MAX_LANES)};
    sw_copy_box(sw_kernels_of(plan), box, p.sums, &strides,
                sw_load_bias(job, row, p.rows, scratch + m->bias_at),
                &(sw_strides){.type = SW_F32, .stride[SW_C] = 4});
    m->style.multiply(plan, &p);
    emit_columns(job, scratch, &batch, row, p.rows, strides);
}

static const sw_solver sort = {.name = "sort",
                               .plan = plan_sort,
                               .implementation = &(const sw_cpu_algorithm){.run = run_sort}};
static const sw_solver prepare = {.name = "prepare",
                                  .plan = plan_prepare,
                                  .implementation = &(const sw_cpu_algorithm){.run = run_prepare}};
static const sw_solver multiply = {.name = "multiply",
                                   .plan = plan_multiply,
                                   .implementation =
                                       &(const sw_cpu_algorithm){.run = run_multiply}};

sw_status sw_matmul_plan(sw_plan *plan, const sw_matmul_style *style, sw_error *error) {
    sw_matmul *m = sw_allocate_state(plan, sizeof *m, 0, error);
    if (!m) return SW_OUT_OF_MEMORY;
    m->style = *style;
    m->batching = sw_plan_batches(&plan->problem, style->max_columns, style->granule);
    m->preparers = sw_ceil_div(m->batching.max_columns, PREPARED_TOGETHER);
    const int64_t x_bytes =
        sw_times(m->batching.slots, sw_times(style->column_floats, sizeof(float)));

    sw_child_request child = {
        .problem = &plan->problem, .solver = &sort, .argument = m, .views = sw_own_views()};
    sw_status status = SW_OK;
    if (sw_op_has(plan->problem.op, SW_TAKES_IDS))
        status = sw_convert_operand(plan, &child, SW_BUFFER_IDS, m->batching.table_bytes, error);
    child.solver = &prepare;
    if (!status) status = sw_convert_operand(plan, &child, SW_BUFFER_X, x_bytes, error);
    child.solver = &multiply;
    return status ? status : sw_add_child(plan, &child, error);
}

double sw_weights_read(const sw_plan *plan) {
    const sw_gemm_shape *shape = &plan->problem.matmul;
    const int64_t columns_in_a_batch = ((const sw_matmul *)plan->state)->batching.usual;
    return (double)shape->n / (double)columns_in_a_batch * (double)shape->k * (double)shape->m;
}

sw_status sw_check_int8_products(const sw_problem_desc *problem, sw_error *error) {
    if (!(problem->policy & SW_POLICY_INT8))
        return SW_FAIL(error, SW_UNSUPPORTED, "the policy does not allow activations in 8 bits");
    if (!sw_is_quantized(problem->w.type) || sw_traits_of(problem->w.type).flags & SW_ROTATED)
        return SW_FAIL(error, SW_UNSUPPORTED, "%s weights are not whole numbers with a scale",
                       sw_type_name(problem->w.type));
    return SW_OK;
}
