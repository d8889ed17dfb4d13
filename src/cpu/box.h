/* Copying a five-axis box between any two layouts and types. This is where most strides disappear:
 * the fast solvers fill their scratch and store their sums through it. Kernels touch a caller's
 * memory themselves only where it is contiguous along their lanes or their sums. col2im reads x
 * directly too. */
#ifndef SW_CPU_BOX_H
#define SW_CPU_BOX_H

#include "core/arithmetic.h"
#include "core/problem.h"
#include "cpu/kernels/interface.h"

/* One side is f32, and the other not SW_I32. A NULL `from` writes zeros, in f32. */
void sw_copy_box(const sw_kernels *kernels, const int64_t extent[SW_BOX_AXES], void *to,
                 const sw_strides *to_strides, const void *from, const sw_strides *from_strides);

/* f32 without gaps, with SW_C the fastest axis or the slowest. */
sw_strides sw_dense_strides(const int64_t extent[SW_BOX_AXES], bool channels_last);

/* Which entries of a run lie inside the input, and the input that the first of those is. */
typedef struct {
    int64_t skipped, count, source;
} sw_overlap;

/* The run begins at what this output reads through this tap. */
static inline sw_overlap sw_overlap_of(const sw_axis *axis, int64_t output, int64_t tap,
                                       int64_t step, int64_t length) {
    int64_t start = output * axis->stride + tap * axis->dilation - axis->pad;
    int64_t before = sw_max(-start, 0), reach = sw_max(axis->in - start, 0);
    int64_t low = sw_min(step == 1 ? before : sw_ceil_div(before, step), length);
    int64_t high = sw_clamp(step == 1 ? reach : sw_ceil_div(reach, step), low, length);
    return (sw_overlap){low, high - low, high > low ? start + low * step : 0};
}

static inline bool sw_covers(sw_overlap overlap, int64_t entry) {
    return entry >= overlap.skipped && entry < overlap.skipped + overlap.count;
}

#endif
