/* Outputs that no tap of a transposed convolution reaches: the epilogue alone. */
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"

enum { BLOCK_FLOATS = 8192, BLOCK_CHANNELS = 64 };

typedef struct {
    sw_grid grid;
    bool channels_last;
    int64_t sums_at, spare_at, bias_at;
} blank;

static sw_status plan_blank(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    blank *b = sw_allocate_state(plan, sizeof *b, 0, error);
    if (!b) return SW_OUT_OF_MEMORY;
    b->channels_last = sw_is_channels_last(&conv->y);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = conv->groups * conv->out_channels};
    for (int a = 0; a < SW_AXES; a++) extent[a] = conv->axis[a].out;
    int64_t channels = b->channels_last ? BLOCK_CHANNELS
                                        : sw_clamp(BLOCK_FLOATS / conv->pixels, 1, BLOCK_CHANNELS);
    b->grid = sw_grid_cut(extent, 1, BLOCK_FLOATS / channels, BLOCK_FLOATS, channels);
    const int64_t floats = sw_positions(b->grid.largest) * b->grid.largest[SW_C];
    b->sums_at = sw_reserve(plan, floats);
    b->spare_at = sw_reserve(plan, conv->has_residual ? floats : 0);
    b->bias_at = sw_reserve(plan, BLOCK_CHANNELS);
    plan->tasks = sw_grid_tasks(&b->grid);
    plan->cycles = sw_emit_cycles(plan, b->channels_last);
    return SW_OK;
}

static void run_blank(const sw_job *job, float *scratch, int64_t task) {
    const blank *b = job->plan->state;
    const sw_block block = sw_grid_block(&b->grid, task);
    const sw_strides strides = sw_dense_strides(block.count, b->channels_last);
    sw_copy_box(job->plan->kernels, block.count, scratch + b->sums_at, &strides,
                sw_load_bias(job, block.first[SW_C], block.count[SW_C], scratch + b->bias_at),
                &(sw_strides){.type = SW_F32, .stride[SW_C] = 4});
    sw_emit(job, block.first, block.count, scratch + b->sums_at, &strides, scratch + b->spare_at);
}

const sw_solver sw_blank = {
    .name = "blank", .op = SW_OP_CONV, .plan = plan_blank, .run = run_blank};
