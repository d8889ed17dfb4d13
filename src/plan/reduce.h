/* A transposed convolution as forward ones, with no product of an inserted zero. The taps that are
 * a whole number of strides apart form a phase: a small flipped filter with outputs of its own.
 * Phases with equally many taps read the same inputs, so they become channels of one convolution.
 */
#ifndef SW_PLAN_REDUCE_H
#define SW_PLAN_REDUCE_H

#include "core/conv.h"

/* A part's w, y and residual begin this many bytes into the whole's. One without w stands for
 * outputs that no tap reaches. */
typedef struct {
    sw_conv conv;
    int64_t w_offset, y_offset, residual_offset;
    uint64_t order; /* a hash of which weights it takes, and in what order */
} sw_part;

/* Lists the parts, those with the longest filters first, and counts them. `parts` may be NULL.
 * Returns -1 if a stride times its dilation overflows. No operand is empty.
 *
 * With `separate`, the phases of a small stride are parts of their own. Each then reads the input
 * again, but computes no output that is cropped, and keeps the channels that a group has. */
int sw_split_by_phase(const sw_conv *transposed, bool separate, sw_part *parts);

#endif
