/* What the solvers of backward-weights share. A task owns some of the weights and walks all its
 * pixels in blocks, whose cut does not depend on the threads. */
#ifndef SW_CPU_SOLVERS_GRADIENT_H
#define SW_CPU_SOLVERS_GRADIENT_H

#include "cpu/cpu.h"
#include "cpu/grid.h"

/* Blocks of about this many pixels. */
sw_grid sw_cut_pixels(const sw_problem_desc *problem, int64_t pixels);

/* Copies a block of the output's gradient to [pixel][pitch], zeros after `channels`. The channels
 * lie `step` apart from `first` on. */
void sw_load_gradient(const sw_job *job, const sw_block *pixels, int64_t first, int64_t step,
                      int64_t channels, int64_t pitch, float *to);

/* Adds the rows of what sw_load_gradient copied to `sums`, which a large batch would wear down in
 * f32. */
void sw_add_rows(const float *rows, int64_t count, int64_t pitch, double *sums);

void sw_store_bias_gradient(const sw_job *job, int64_t first, int64_t step, int64_t channels,
                            const double *sums);

/* Into how many slices gradient_slices.c would cut the pixels. A slice is planned with the same
 * solver, and that number as its argument. */
int64_t sw_count_slices(const sw_problem_desc *problem);
sw_status sw_plan_by_slices(sw_plan *plan, sw_error *error);

#endif
