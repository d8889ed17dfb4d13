/* im2col through a window: padding, strides and types are dealt with once for each input, and the
 * patches are then read through a table of offsets. */
#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/solvers/solver.h"
#include "cpu/window.h"

typedef struct {
    sw_grid grid;
    sw_window window;
    int64_t chunk;
    int64_t window_at, patches_at, offsets_at;
    int32_t offsets[];
} im2col;

static sw_status plan_im2col(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    im2col shape = {.chunk = sw_clamp(sw_tuning_of(plan)->im2col_chunk_k / problem->taps, 1,
                                      problem->in_channels)};
    int64_t depth = shape.chunk * problem->taps,
            pixels = sw_max(sw_tuning_of(plan)->im2col_floats / depth, 1);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_ceil_div(problem->in_channels, shape.chunk)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    shape.grid = sw_grid_cut(extent, 1, pixels, pixels, 1);
    sw_grid_balance(&shape.grid, plan->threads, false);
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    shape.window = sw_window_shape(problem->axis, rules, shape.grid.largest, shape.chunk,
                                   sw_is_channels_last(&problem->x));
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");
    shape.window_at = sw_reserve_floats(plan, shape.window.floats);
    shape.patches_at = sw_reserve_floats(plan, sw_positions(shape.grid.largest) * depth);
    shape.offsets_at = sw_reserve_floats(plan, sw_positions(shape.grid.largest));
    plan->tasks = sw_grid_tasks(&shape.grid);
    plan->cost = 2 * (double)problem->pixels * (double)problem->out_channels;

    im2col *state = sw_allocate_state(plan, sizeof *state, depth * 4, error);
    if (!state) return SW_OUT_OF_MEMORY;
    *state = shape;
    sw_window_tap_offsets(&state->window, problem, state->chunk, state->offsets);
    return SW_OK;
}

static void run_im2col(const sw_job *job, float *scratch, int64_t task) {
    const sw_problem_desc *problem = &job->plan->problem;
    const im2col *state = job->plan->state;
    sw_block block = sw_grid_block(&state->grid, task);
    block.first[SW_C] *= state->chunk;
    block.count[SW_C] = sw_min(state->chunk, problem->in_channels - block.first[SW_C]);
    float *window = scratch + state->window_at, *patches = scratch + state->patches_at;
    int32_t *output_offsets = (void *)(scratch + state->offsets_at);
    sw_window_fill(&state->window, job, block.first, block.count, false, window);
    sw_window_output_offsets(&state->window, block.count, output_offsets);

    block.first[SW_C] *= problem->taps;
    block.count[SW_C] *= problem->taps;
    int64_t depth = block.count[SW_C], pixels = sw_positions(block.count);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const float *from = window + output_offsets[pixel];
        for (int64_t k = 0; k < depth; k++) patches[pixel * depth + k] = from[state->offsets[k]];
    }
    const sw_strides strides = sw_dense_strides(block.count, true);
    sw_emit(job, block.first, block.count, patches, &strides, NULL);
}

static const sw_cpu_algorithm algorithm = {.plan = plan_im2col, .run = run_im2col};

const sw_solver sw_im2col_solvers[] = {
    {SW_CPU_SOLVER("direct", SW_OP_BIT(SW_OP_IM2COL), algorithm)}, {0}};
