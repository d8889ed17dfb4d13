#include "reductions/swapped_axes.h"

#include <assert.h>

#include "core/arithmetic.h"

enum { SHORT_ROW = 16 };

/* The side that a stride shortens, which is the input of a transposed convolution. */
static int64_t row_length(const sw_axis *axis) { return sw_min(axis->in, axis->out); }

bool sw_is_worth_swapping(const sw_problem_desc *problem, int axis) {
    const int64_t row = row_length(&problem->axis[SW_W]);
    return row < SHORT_ROW && row_length(&problem->axis[axis]) >= 2 * row;
}

sw_problem_desc sw_swap_axes(const sw_problem_desc *problem, int axis) {
    assert(problem->phases.count == 1);
    sw_problem_desc p = *problem;
    p.axis[axis] = problem->axis[SW_W];
    p.axis[SW_W] = problem->axis[axis];
    int64_t *const lists[] = {p.x.stride, p.w.stride, p.y.stride, p.residual.stride,
                              p.x_extent, p.w_extent, p.y_extent};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        const int64_t kept = lists[i][axis];
        lists[i][axis] = lists[i][SW_W];
        lists[i][SW_W] = kept;
    }
    return p;
}
