/* Each op as a contraction. */
#ifndef SW_GPU_OPS_H
#define SW_GPU_OPS_H

#include "gpu/contraction.h"

/* Of a problem that has outputs. An op that scatters must have an empty operand; otherwise its
 * phases come here, one at a time. */
sw_contraction sw_contraction_of(const sw_problem_desc *problem);

/* Its y is the gradient. */
sw_contraction sw_bias_gradient_contraction(const sw_problem_desc *problem);

/* col2im is a depthwise transposed convolution in which a tap picks an entry of x, not a weight. */
sw_problem_desc sw_col2im_as_transposed(const sw_problem_desc *col2im);

/* y = the epilogue of x times any w, element by element. Only y's extents are read. */
sw_contraction sw_elementwise_contraction(const sw_problem_desc *problem);

#endif
