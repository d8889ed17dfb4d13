/* The gradients of a convolution, as problems of their own. Each keeps the operands' layouts. */
#ifndef VERIFY_CASES_DIRECTIONS_H
#define VERIFY_CASES_DIRECTIONS_H

#include "cases/case.h"

typedef enum { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS, BACKWARD_BIAS, DIRECTIONS } direction;

/* Which operand of the forward problem, or whose gradient, is this x, w or y of the direction. */
swb_operand forward_operand(const swb_problem *forward, direction d, swb_operand operand);

/* Adds BACKWARD_BIAS to a mask of directions, where a bias needs its gradient and none brings it.
 */
unsigned with_bias_gradient(const swb_problem *forward, unsigned directions);

/* `forward` is a convolution, transposed or not, with no residual or activation.
 *
 * The data gradient of a transposed one is a plain convolution. A plain one's weight gradient
 * brings its bias gradient along. BACKWARD_BIAS is that gradient beside the smallest of weight
 * gradients. */
swb_problem in_direction(const swb_problem *forward, direction d);

#endif
