/* im2col through a window: padding, strides and types are dealt with once for each input, and the
 * patches are then read through a table of offsets. */
#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/window.h"

enum { CHUNK_DEPTH = 1024, BLOCK_FLOATS = 32 << 10 };

typedef struct {
    sw_grid grid;
    sw_window window;
    int64_t chunk;
    int64_t window_at, patches_at, offsets_at;
    int32_t offsets[];
} im2col;

static sw_status plan_im2col(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    im2col shape = {.chunk = sw_clamp(CHUNK_DEPTH / conv->taps, 1, conv->in_channels)};
    int64_t depth = shape.chunk * conv->taps, pixels = sw_max(BLOCK_FLOATS / depth, 1);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_ceil_div(conv->in_channels, shape.chunk)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = conv->axis[a].out;
    shape.grid = sw_grid_cut(extent, 1, pixels, pixels, 1);
    sw_grid_balance(&shape.grid, plan->executor.threads, false);
    const sw_strip_rule rules[] = {SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES, SW_AS_IT_LIES};
    shape.window = sw_window_shape(conv->axis, rules, shape.grid.largest, shape.chunk,
                                   sw_is_channels_last(&conv->x));
    if (shape.window.floats > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");
    shape.window_at = sw_reserve(plan, shape.window.floats);
    shape.patches_at = sw_reserve(plan, sw_positions(shape.grid.largest) * depth);
    shape.offsets_at = sw_reserve(plan, sw_positions(shape.grid.largest));
    plan->tasks = sw_grid_tasks(&shape.grid);
    plan->cycles = 2 * (double)conv->pixels * (double)conv->out_channels;

    im2col *state = sw_allocate_state(plan, sizeof *state, depth * 4, error);
    if (!state) return SW_OUT_OF_MEMORY;
    *state = shape;
    sw_window_tap_offsets(&state->window, conv, state->chunk, state->offsets);
    return SW_OK;
}

static void run_im2col(const sw_job *job, float *scratch, int64_t task) {
    const sw_conv *conv = &job->plan->conv;
    const im2col *state = job->plan->state;
    sw_block block = sw_grid_block(&state->grid, task);
    block.first[SW_C] *= state->chunk;
    block.count[SW_C] = sw_min(state->chunk, conv->in_channels - block.first[SW_C]);
    float *window = scratch + state->window_at, *patches = scratch + state->patches_at;
    int32_t *output_offsets = (void *)(scratch + state->offsets_at);
    sw_window_fill(&state->window, job->plan->kernels, conv, job->x, block.first, block.count,
                   false, window);
    sw_window_output_offsets(&state->window, block.count, output_offsets);

    block.first[SW_C] *= conv->taps;
    block.count[SW_C] *= conv->taps;
    int64_t depth = block.count[SW_C], pixels = sw_positions(block.count);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const float *from = window + output_offsets[pixel];
        for (int64_t k = 0; k < depth; k++) patches[pixel * depth + k] = from[state->offsets[k]];
    }
    const sw_strides strides = sw_dense_strides(block.count, true);
    sw_emit(job, block.first, block.count, patches, &strides, NULL);
}

const sw_solver sw_direct_im2col = {
    .name = "direct", .op = SW_OP_IM2COL, .plan = plan_im2col, .run = run_im2col};
