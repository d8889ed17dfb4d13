/* Outputs that no tap of a transposed convolution reaches: the epilogue alone. */
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/solvers/solver.h"

enum { BLOCK_CHANNELS = 64 };

typedef struct {
    sw_grid grid;
    bool channels_last;
    int64_t sums_at, spare_at, bias_at;
} blank;

static sw_status plan_blank(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    blank *b = sw_allocate_state(plan, sizeof *b, 0, error);
    if (!b) return SW_OUT_OF_MEMORY;
    b->channels_last = sw_is_channels_last(&problem->y);
    int64_t extent[SW_BOX_AXES] = {[SW_C] = problem->groups * problem->out_channels};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    const int64_t block_floats = sw_tuning_of(plan)->blank_floats;
    int64_t channels = b->channels_last
                           ? BLOCK_CHANNELS
                           : sw_clamp(block_floats / problem->pixels, 1, BLOCK_CHANNELS);
    b->grid = sw_grid_cut(extent, 1, block_floats / channels, block_floats, channels);
    const int64_t floats = sw_positions(b->grid.largest) * b->grid.largest[SW_C];
    b->sums_at = sw_reserve_floats(plan, floats);
    b->spare_at = sw_reserve_floats(plan, problem->has_residual ? floats : 0);
    b->bias_at = sw_reserve_floats(plan, BLOCK_CHANNELS);
    plan->tasks = sw_grid_tasks(&b->grid);
    plan->cost = sw_emit_cycles(plan, b->channels_last, false);
    return SW_OK;
}

static void run_blank(const sw_job *job, float *scratch, int64_t task) {
    const blank *b = job->plan->state;
    const sw_block block = sw_grid_block(&b->grid, task);
    const sw_strides strides = sw_dense_strides(block.count, b->channels_last);
    sw_copy_box(sw_kernels_of(job->plan), block.count, scratch + b->sums_at, &strides,
                sw_load_bias(job, block.first[SW_C], block.count[SW_C], scratch + b->bias_at),
                &(sw_strides){.type = SW_F32, .stride[SW_C] = 4});
    sw_emit(job, block.first, block.count, scratch + b->sums_at, &strides, scratch + b->spare_at);
}

static const sw_cpu_algorithm algorithm = {.plan = plan_blank, .run = run_blank};

const sw_solver sw_blank = {SW_CPU_SOLVER("blank", SW_OP_BIT(SW_OP_CONV), algorithm)};
