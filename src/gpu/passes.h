/* The general kernels have room for x, w, y, a bias and one more operand. What needs further ones
 * becomes a pass over the elements, before the sums or after them. */
#ifndef SW_GPU_PASSES_H
#define SW_GPU_PASSES_H

#include "gpu/contraction.h"
#include "solver/children.h"

/* Adds a pass that multiplies x by its gate. Changes the problem and the views to read that. */
sw_status sw_apply_gate(sw_plan *plan, sw_problem_desc *problem, sw_views *views, sw_error *error);

typedef struct {
    bool needed;
    sw_contraction contraction;
    sw_views views;
} sw_later_pass;

/* Moves a problem's scale or slope into the residual's place. If it has a residual too, the problem
 * keeps the part of the epilogue that comes first, and the rest becomes a later pass. */
void sw_split_epilogue(sw_plan *plan, sw_problem_desc *problem, sw_views *views,
                       sw_later_pass *later);

#endif
