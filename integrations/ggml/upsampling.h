/* Nearest upsampling by two and then a 3x3 convolution, as one transposed convolution with a 4x4
 * filter. Each output then has four products in place of nine, and the large image is never made.
 *
 * Along an axis, y[o] is the sum over taps t of w[t] x[floor((o + t - 1) / 2)]. The transposed
 * convolution of stride 2 and padding 1 has y[o] = the sum over i of x[i] W[o + 1 - 2 i]. So W[j]
 * gathers the taps 2 - j and 3 - j, where they exist. */
#ifndef PLUGIN_UPSAMPLING_H
#define PLUGIN_UPSAMPLING_H

#include "thread_pool.h"
#include "work.h"

bool doubles_by_nearest(const tensor *node);

/* Restates a convolution that reads such a node, if that is possible and pays. Its data[W] stays
 * the 3x3 filters, whose layout goes to `given`. */
bool absorb_upsampling(const tensor *node, work *w, sw_layout *given);

/* Writes the 4x4 filters, packed and in f32. */
void widen_filters(thread_pool *pool, const sw_layout *given, const char *from, float *to);

#endif
