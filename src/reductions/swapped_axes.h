/* Kernels run along the last spatial axis. If that is short, another can take its place, since
 * every operand of a convolution has its spatial axes in the same order. No data moves. */
#ifndef SW_REDUCTIONS_SWAPPED_AXES_H
#define SW_REDUCTIONS_SWAPPED_AXES_H

#include "core/problem.h"

/* Whether an axis is so much longer than a short SW_W that it is worth planning with both. */
bool sw_is_worth_swapping(const sw_problem_desc *problem, int axis);

/* The same problem, with this axis and SW_W exchanged. It has no phases. */
sw_problem_desc sw_swap_axes(const sw_problem_desc *problem, int axis);

#endif
