/* The verifier's arithmetic on layouts.
 *
 * In a case, a tensor's `offset` counts the bytes before its lowest element, so that any offset
 * suits any strides. tensor_origin gives the offset that a backend is told. */
#ifndef VERIFY_CASES_TENSOR_H
#define VERIFY_CASES_TENSOR_H

#include <stridewise/backend.h>

#include "base/numbers.h"
#include "base/text.h"
#include "cases/types.h"

/* The steps along an axis. A quantized type's last axis steps from block to block. */
static inline int64_t stored_extent(const swb_tensor *t, int axis) {
    if (axis < t->rank - 1 || !is_quantized(t->type)) return t->extent[axis];
    return t->extent[axis] / type_length(t->type) + (t->extent[axis] % type_length(t->type) > 0);
}

int64_t tensor_elements(const swb_tensor *t); /* 0 if absent */
int64_t tensor_span(const swb_tensor *t);     /* from the lowest byte to past the highest */
int64_t tensor_origin(const swb_tensor *t);
static inline int64_t tensor_bytes(const swb_tensor *t) { return t->offset + tensor_span(t); }

/* Makes its offset the origin, and spells out its type. */
void prepare_for_backend(swb_tensor *t);

/* Rows run along the last axis, and are numbered in logical order. */
static inline int64_t tensor_row_length(const swb_tensor *t) { return t->extent[t->rank - 1]; }
int64_t tensor_rows(const swb_tensor *t);
int64_t tensor_row_offset(const swb_tensor *t, int64_t row); /* from the origin */
void tensor_index(const swb_tensor *t, int64_t element, int64_t index[SWB_MAX_RANK]);
int64_t tensor_elements_inside(const swb_tensor *t, int axis); /* product of the later extents */

/* These set the strides, without gaps. `order` lists the axes, slowest first. */
void tensor_pack_in_order(swb_tensor *t, const int *order);
void tensor_pack(swb_tensor *t);
void tensor_pack_channels_last(swb_tensor *t);

/* The axes by falling stride. */
void tensor_axis_order(const swb_tensor *t, int order[SWB_MAX_RANK]);

/* Whether both address the same bytes from their origins; unit axes do not count. */
bool tensor_same_strides(const swb_tensor *a, const swb_tensor *b);
bool tensor_is_packed(const swb_tensor *t);
bool tensor_nests(const swb_tensor *t); /* no two elements can overlap */

/* Gives a tensor new extents, keeping its order of axes, gaps, directions and broadcasts. */
void tensor_resize(swb_tensor *t, const int64_t *extent);

#endif
