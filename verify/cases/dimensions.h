/* A problem's sizes as independent numbers, so that one can change while the rest stays valid. */
#ifndef VERIFY_CASES_DIMENSIONS_H
#define VERIFY_CASES_DIMENSIONS_H

#include "cases/case.h"

/* In a matmul INPUTS is k, OUTPUTS is m and the first EXTENT is n. In a matmul-id the first SLICES
 * counts the experts, and the first REPEATS those used. */
enum {
    DIM_BATCH,
    DIM_GROUPS,
    DIM_INPUTS, /* channels of one group */
    DIM_OUTPUTS,
    DIM_EXTENT, /* of x, one for each spatial axis */
    DIM_KERNEL = DIM_EXTENT + SWB_MAX_SPATIAL,
    DIM_SLICES = DIM_KERNEL + SWB_MAX_SPATIAL, /* of a matmul's w, two */
    DIM_REPEATS = DIM_SLICES + 2,              /* slices of x that share one, two */
    DIM_COUNT = DIM_REPEATS + 2
};

/* -1 if the op has no such dimension. */
int64_t get_dimension(const swb_problem *p, int dimension);

/* These keep each operand's kind of layout. On failure they leave the problem as it was. */
bool set_dimension(swb_problem *p, int dimension, int64_t value);
bool set_output_extent(swb_problem *p, int axis, int64_t extent);

/* refit, for a caller that wants no message. */
bool refits(swb_problem *p);

#endif
