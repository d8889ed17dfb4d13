/* Cutting a block of outputs into regions: boxes in which the same taps fall inside the image. */
#ifndef SW_CPU_INDIRECT_REGIONS_H
#define SW_CPU_INDIRECT_REGIONS_H

#include "cpu/box.h"
#include "cpu/grid.h"

typedef struct {
    sw_block outputs;
    sw_overlap taps[SW_AXES];
} sw_region;

/* Without `skips_padding`, the block is a single region with every tap. */
sw_region sw_first_region(const sw_axis *axes, const sw_block *block, bool skips_padding);

/* False after the last. */
bool sw_next_region(const sw_axis *axes, const sw_block *block, sw_region *region);

/* The pixels of a box that are evenly spaced in y and in the residual, as one call of the kernel
 * needs. They step along axis `down`, and `calls` gets what is left to loop over. */
int64_t sw_even_pixels(const sw_problem_desc *problem, const int64_t *count, int *down,
                       int64_t *calls);

#endif
