/* Copying a five-axis box between any two layouts and types. This is where strides disappear: every
 * solver but the naive one reads and writes the caller's operands through it. */
#ifndef SW_CPU_BOX_H
#define SW_CPU_BOX_H

#include "core/conv.h"
#include "cpu/kernels.h"

/* A NULL `from` writes zeros, which needs `to` to be f32. */
void sw_copy_box(const sw_kernels *kernels, const int64_t extent[SW_BOX_AXES], void *to,
                 const sw_strides *to_strides, const void *from, const sw_strides *from_strides);

/* Whether channels lie closer together than the pixels of a row. */
bool sw_is_channels_last(const sw_strides *strides);

#endif
