/* Planning a sub-problem as a child, which any solver may do. FFTW's planner works in the same way.
 */
#ifndef SW_SOLVER_CHILDREN_H
#define SW_SOLVER_CHILDREN_H

#include "solver/plan.h"

typedef struct {
    const sw_problem_desc *problem;
    const sw_solver *solver; /* NULL for the cheapest of the device's */
    const void *argument;    /* for that solver */
    int alternative;         /* of that solver */
    sw_views views;          /* sw_add_child sets those of the workspace and the packed weights */
    bool concurrent;         /* as in sw_step; only a leaf may be */
    bool packs;
} sw_child_request;

/* Each buffer as it is. */
sw_views sw_own_views(void);

/* Plans a child, which runs after those that were added before it, and adds its cost and sizes to
 * the parent's. If it fails, the parent is unchanged. */
sw_status sw_add_child(sw_plan *parent, const sw_child_request *request, sw_error *error);

/* Sets aside bytes for one child to write and later ones to read, in the workspace or in the packed
 * weights. */
sw_view sw_reserve_temporary(sw_plan *parent, int64_t bytes);
sw_view sw_reserve_packed(sw_plan *parent, int64_t bytes);

#endif
