#include "cpu/grid.h"

#include "core/arithmetic.h"

static void set_parts(sw_grid *grid, int axis, int64_t parts) {
    grid->parts[axis] = parts;
    grid->largest[axis] = sw_ceil_div(grid->extent[axis], parts);
}

sw_grid sw_grid_cut(const int64_t extent[SW_BOX_AXES], int64_t groups, int64_t positions,
                    int64_t widest, int64_t panels) {
    sw_grid grid = {.groups = groups};
    for (int axis = SW_C; axis >= SW_N; axis--) {
        int64_t limit = axis == SW_C   ? panels
                        : axis == SW_W ? sw_min(widest, positions)
                                       : positions;
        grid.extent[axis] = extent[axis];
        set_parts(&grid, axis, sw_ceil_div(extent[axis], sw_max(limit, 1)));
        if (axis != SW_C) positions /= grid.largest[axis];
    }
    return grid;
}

int64_t sw_grid_tasks(const sw_grid *grid) {
    return grid->groups * grid->parts[SW_C] * sw_positions(grid->parts);
}

/* The share of the threads' time that goes into work, if every task took as long as the largest. */
static double utilisation(const sw_grid *grid, int threads) {
    int64_t tasks = sw_grid_tasks(grid);
    double used = (double)tasks / (double)sw_round_up(tasks, threads);
    if (tasks > (int64_t)4 * threads) return used;
    for (int axis = 0; axis < SW_BOX_AXES; axis++)
        used *= (double)grid->extent[axis] / (double)(grid->parts[axis] * grid->largest[axis]);
    return used;
}

void sw_grid_balance(sw_grid *grid, int threads, bool panels_first) {
    static const int orders[2][SW_BOX_AXES] = {{SW_N, SW_D, SW_H, SW_W, SW_C},
                                               {SW_C, SW_N, SW_D, SW_H, SW_W}};
    const double good_enough = 0.93, cost_of_a_cut = 0.02;
    if (threads == 1) return;
    for (int i = 0; i < SW_BOX_AXES && utilisation(grid, threads) < good_enough; i++) {
        int axis = orders[panels_first][i];
        sw_grid trial = *grid;
        int64_t most = sw_min(grid->extent[axis], grid->parts[axis] + threads);
        while (trial.parts[axis] < most) {
            set_parts(&trial, axis, trial.parts[axis] + 1);
            if (utilisation(&trial, threads) > utilisation(grid, threads) * (1 + cost_of_a_cut))
                *grid = trial;
        }
    }
}

sw_block sw_grid_block(const sw_grid *grid, int64_t task) {
    sw_block block;
    for (int axis = SW_C; axis >= SW_N; axis--) {
        int64_t parts = grid->parts[axis], part = task % parts;
        task /= parts;
        block.first[axis] = sw_part_start(grid->extent[axis], parts, part);
        block.count[axis] = sw_part_start(grid->extent[axis], parts, part + 1) - block.first[axis];
    }
    block.group = task;
    return block;
}
