/* A float matmul on the micro-kernel of indirect convolution, for very many columns or short sums.
 * The lanes run along the rows of w, as y's elements do, so the kernel writes y itself. x is
 * broadcast from where it lies. Only w is copied: each task transposes a chunk of its rows into
 * panels that stay in L2, as in Goto and van de Geijn, "Anatomy of High-Performance Matrix
 * Multiplication" (2008). Sums that take several chunks wait in scratch. */
#include <math.h>

#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/matmul/columns.h"
#include "cpu/solvers/solver.h"

typedef struct {
    const sw_word_kernels *kernels;
    sw_batching batching;
    int64_t chunk, ranges, range_rows;
    bool x_in_place, w_in_place, finishes_rows;
    int64_t panels_at, x_at, offsets_at, bias_at, channels_at, sums_at, spare_at;
} panel_plan;

/* One chunk of a task. */
typedef struct {
    const sw_job *job;
    float *scratch;
    int64_t row, rows, first, depth;
} chunk;

static const float *pack_panels(const chunk *c, const char *w) {
    const sw_problem_desc *problem = &c->job->plan->problem;
    const panel_plan *p = c->job->plan->state;
    const sw_kernels *kernels = sw_kernels_of(c->job->plan);
    w += c->row * problem->w.stride[SW_W] + c->first * problem->w.stride[SW_C];
    if (p->w_in_place && (uintptr_t)w % sizeof(float) == 0) return (const void *)w;
    for (int64_t row = 0, width; row < c->rows; row += width) {
        width = sw_panel_width(c->rows - row, p->kernels->lanes, p->kernels->panel);
        const int64_t rows = sw_min(width, c->rows - row);
        const sw_strides strides = {SW_F32, {[SW_W] = 4, [SW_C] = 4 * width}};
        float *panel = c->scratch + p->panels_at + row * c->depth;
        sw_copy_box(kernels, (int64_t[]){1, 1, 1, rows, c->depth}, panel, &strides,
                    w + row * problem->w.stride[SW_W], &problem->w);
        sw_copy_box(kernels, (int64_t[]){1, 1, 1, width - rows, c->depth}, panel + rows, &strides,
                    NULL, NULL);
    }
    return c->scratch + p->panels_at;
}

/* Points the call at a run of columns, after copying them if it must. */
static void locate_columns(const chunk *c, const int64_t at[SW_AXES], int64_t count,
                           sw_indirect *call) {
    const sw_problem_desc *problem = &c->job->plan->problem;
    const panel_plan *p = c->job->plan->state;
    int64_t *offsets = (void *)(c->scratch + p->offsets_at), pitch = problem->x.stride[SW_W];
    call->a =
        c->job->x + (sw_position_offset(&problem->x, at) + c->first * problem->x.stride[SW_C]);
    if (!p->x_in_place) {
        pitch = 4 * c->depth;
        sw_copy_box(sw_kernels_of(c->job->plan), (int64_t[]){1, 1, 1, count, c->depth},
                    c->scratch + p->x_at, &(sw_strides){SW_F32, {[SW_W] = pitch, [SW_C] = 4}},
                    call->a, &problem->x);
        call->a = (const char *)(c->scratch + p->x_at);
    }
    for (int64_t i = 0; i < count; i++) offsets[i] = i * pitch;
    call->row_offset = offsets;
}

/* The sums of earlier chunks come in as the kernel's residual. So the last chunk can write y
 * unless the problem has a residual of its own. */
static void multiply_columns(const chunk *c, sw_indirect call, const int64_t at[SW_BOX_AXES],
                             int64_t column, int64_t count) {
    const sw_problem_desc *problem = &c->job->plan->problem;
    const panel_plan *p = c->job->plan->state;
    const int64_t pitch = sw_round_up(c->rows, SW_MAX_LANES);
    const bool last = c->first + c->depth == problem->matmul.k, to_y = last && p->finishes_rows;
    float *sums = c->scratch + p->sums_at + (p->chunk < problem->matmul.k ? column * pitch : 0);
    call.out = to_y ? sw_finish_at(c->job, at, c->rows, SW_W, c->scratch + p->channels_at)
                    : (sw_finish){.columns = sw_round_up(c->rows, p->kernels->lanes),
                                  .y = (char *)sums,
                                  .y_pitch = 4 * pitch};
    call.out.rows = count;
    if (c->first) {
        call.out.residual = (const char *)sums;
        call.out.residual_pitch = 4 * pitch;
        call.out.epilogue.residual_type = SW_F32;
        call.out.epilogue.rescaling = (sw_rescaling){.residual_scale = 1};
    }
    locate_columns(c, at, count, &call);
    p->kernels->multiply(&call);
    if (last && !to_y)
        sw_emit(c->job, at, (int64_t[]){1, 1, 1, count, c->rows}, sums,
                &(sw_strides){SW_F32, {[SW_W] = 4 * pitch, [SW_C] = 4}}, c->scratch + p->spare_at);
}

static void run_panels(const sw_job *job, float *scratch, int64_t task) {
    const sw_plan *plan = job->plan;
    const panel_plan *p = plan->state;
    const sw_batch batch = sw_batch_at(job, &p->batching, task / p->ranges);
    const int64_t depth = plan->problem.matmul.k, strip = sw_tuning_of(plan)->panel_gemm_strip;
    chunk c = {.job = job, .scratch = scratch, .row = task % p->ranges * p->range_rows};
    c.rows = sw_min(p->range_rows, plan->problem.matmul.m - c.row);
    for (; c.first < depth; c.first += p->chunk) {
        c.depth = sw_min(p->chunk, depth - c.first);
        const sw_indirect call = {
            .runs = &(sw_word_run){0},
            .run_count = 1,
            .run_words = c.depth,
            .depth = c.depth,
            .b = pack_panels(&c, sw_batch_weights(job, &batch)),
            .start = c.first ? NULL : sw_load_bias(job, c.row, c.rows, scratch + p->bias_at),
            .upcoming = scratch, /* nothing needs fetching, but it must be an address */
            .finish = sw_kernels_of(plan)->finish};
        for (int64_t column = 0, count; column < batch.count; column += count) {
            int64_t at[SW_BOX_AXES] = {[SW_C] = c.row};
            count = sw_min(sw_locate_column(job, &p->batching, &batch, column, at), strip);
            multiply_columns(&c, call, at, column, count);
        }
    }
}

/* As few ranges as L2 allows, unless the threads need more tasks. */
static void cut_rows(panel_plan *p, const sw_plan *plan) {
    enum { TASKS_FOR_A_THREAD = 4 };
    const int64_t panel = p->kernels->panel, rows = plan->problem.matmul.m;
    const int64_t fitting = sw_l2_bytes_of(plan) * sw_tuning_of(plan)->panel_gemm_percent / 100 /
                            (4 * sw_max(p->chunk, p->batching.max_columns) * panel);
    const int64_t panels = sw_max(sw_ceil_div(rows - p->kernels->lanes, panel), 1);
    const int64_t wanted =
        plan->threads > 1
            ? sw_ceil_div(TASKS_FOR_A_THREAD * (int64_t)plan->threads, p->batching.batches)
            : 1;
    const int64_t ranges = sw_min(sw_max(sw_ceil_div(panels, sw_max(fitting, 1)), wanted), panels);
    p->range_rows = ranges == 1 ? rows : sw_ceil_div(panels, ranges) * panel;
    p->ranges = sw_ceil_div(rows, p->range_rows);
}

static void reserve_scratch(panel_plan *p, sw_plan *plan) {
    const int64_t rows = sw_round_up(p->range_rows, SW_MAX_LANES),
                  strip = sw_min(sw_tuning_of(plan)->panel_gemm_strip, p->batching.max_columns);
    const int64_t waiting = p->chunk < plan->problem.matmul.k ? p->batching.max_columns
                            : p->finishes_rows                ? 0
                                                              : strip;
    p->panels_at = sw_reserve_floats(plan, rows * p->chunk);
    p->x_at = sw_reserve_floats(plan, p->x_in_place ? 0 : strip * p->chunk);
    p->offsets_at = sw_reserve_floats(plan, 2 * strip);
    p->bias_at = sw_reserve_floats(plan, rows);
    p->channels_at = sw_reserve_floats(plan, sw_channel_floats(rows));
    p->sums_at = sw_reserve_floats(plan, waiting * rows);
    p->spare_at = sw_reserve_floats(plan, p->finishes_rows ? 0 : strip * rows);
}

static double estimate(const panel_plan *p, const sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const double m = (double)problem->matmul.m, n = (double)problem->matmul.n,
                 k = (double)problem->matmul.k, lanes = p->kernels->lanes,
                 batches = (double)p->batching.batches;
    const double run = (double)sw_min(problem->y_extent[SW_W], p->batching.usual),
                 chunks = ceil(k / (double)p->chunk);
    const double packing = p->w_in_place ? 0 : tuning->panel_gemm_pack,
                 copying = p->x_in_place ? 0 : tuning->copy_vector * ceil(m / 128);
    return n / run * chunks *
               (sw_gemm_cycles(sw_kernels_of(plan), (int64_t)run, problem->matmul.m, k / chunks) +
                tuning->call) +
           (batches * m * packing + n * copying) * k / lanes +
           (p->finishes_rows ? 0 : n * m * tuning->copy_transposed / lanes);
}

static sw_status plan_panels(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const int64_t depth = problem->matmul.k, rows = problem->matmul.m;
    if (sw_is_quantized(problem->w.type))
        return SW_FAIL(error, SW_UNSUPPORTED, "it transposes only floats");
    panel_plan *p = sw_allocate_state(plan, sizeof *p, 0, error);
    if (!p) return SW_OUT_OF_MEMORY;
    p->kernels = ((const sw_cpu *)plan->device)->word_kernels[SW_WORDS_F32];
    p->batching = sw_plan_batches(problem, tuning->panel_gemm_n, 1);
    p->chunk = sw_min(
        sw_round_up(sw_ceil_div(depth, sw_ceil_div(depth, tuning->panel_gemm_k)), SW_LINE_FLOATS),
        depth);
    p->x_in_place = problem->x.type == SW_F32 && problem->x.stride[SW_C] == 4;
    p->finishes_rows = sw_can_finish_rows(problem) && (p->chunk == depth || !problem->has_residual);
    p->w_in_place = problem->w.type == SW_F32 && problem->w.stride[SW_W] == 4 &&
                    problem->w.stride[SW_C] == 4 * rows &&
                    sw_panel_width(rows, p->kernels->lanes, p->kernels->panel) == rows;
    cut_rows(p, plan);
    plan->tasks = p->batching.batches * p->ranges;
    reserve_scratch(p, plan);
    plan->cost = estimate(p, plan);
    return SW_OK;
}

static const sw_cpu_algorithm algorithm = {.plan = plan_panels, .run = run_panels};

const sw_solver sw_matmul_panel_solvers[] = {
    {SW_CPU_SOLVER("panel-gemm", SW_OP_BIT(SW_OP_MATMUL), algorithm)}, {0}};
