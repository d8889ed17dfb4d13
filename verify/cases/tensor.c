#include "cases/tensor.h"

#include <stdio.h>
#include <string.h>

int64_t tensor_elements_inside(const swb_tensor *t, int axis) {
    int64_t elements = 1;
    for (int a = axis + 1; a < t->rank; a++) elements = capped_product(elements, t->extent[a]);
    return elements;
}

int64_t tensor_elements(const swb_tensor *t) { return t->rank ? tensor_elements_inside(t, -1) : 0; }

int64_t tensor_span(const swb_tensor *t) {
    if (!tensor_elements(t)) return 0;
    int64_t span = type_bytes(t->type);
    for (int a = 0; a < t->rank; a++)
        span = capped_product(
            span + capped_product(stored_extent(t, a) - 1, magnitude_of(t->stride[a])), 1);
    return span;
}

int64_t tensor_origin(const swb_tensor *t) {
    int64_t origin = t->offset;
    for (int a = 0; a < t->rank && tensor_elements(t); a++)
        if (t->stride[a] < 0) origin -= (stored_extent(t, a) - 1) * t->stride[a];
    return origin;
}

int64_t tensor_rows(const swb_tensor *t) {
    int64_t elements = tensor_elements(t);
    return elements ? elements / tensor_row_length(t) : 0;
}

int64_t tensor_row_offset(const swb_tensor *t, int64_t row) {
    int64_t offset = 0;
    for (int a = t->rank - 2; a >= 0 && row; a--) {
        offset += row % t->extent[a] * t->stride[a];
        row /= t->extent[a];
    }
    return offset;
}

void tensor_index(const swb_tensor *t, int64_t element, int64_t index[SWB_MAX_RANK]) {
    memset(index, 0, SWB_MAX_RANK * sizeof *index);
    for (int a = t->rank - 1; a >= 0 && element; a--) {
        index[a] = element % t->extent[a];
        element /= t->extent[a];
    }
}

void tensor_pack_in_order(swb_tensor *t, const int *order) {
    int64_t step = type_bytes(t->type);
    for (int i = t->rank - 1; i >= 0; i--) {
        t->stride[order[i]] = step;
        step = capped_product(step, larger(stored_extent(t, order[i]), 1));
    }
}

void tensor_pack(swb_tensor *t) { tensor_pack_in_order(t, (const int[]){0, 1, 2, 3, 4}); }

void tensor_pack_channels_last(swb_tensor *t) {
    int order[SWB_MAX_RANK] = {0};
    for (int i = 1; i < t->rank; i++) order[i] = i + 1 < t->rank ? i + 1 : 1;
    tensor_pack_in_order(t, order);
}

/* Where strides are equal, a unit axis is the inner one. */
static bool lies_inside(const swb_tensor *t, int axis, int other) {
    int64_t a = magnitude_of(t->stride[axis]), b = magnitude_of(t->stride[other]);
    return a < b || (a == b && stored_extent(t, axis) == 1 && stored_extent(t, other) > 1);
}

void tensor_axis_order(const swb_tensor *t, int order[SWB_MAX_RANK]) {
    for (int a = 0; a < SWB_MAX_RANK; a++) {
        int i = a;
        for (; a < t->rank && i > 0 && lies_inside(t, order[i - 1], a); i--)
            order[i] = order[i - 1];
        order[i] = a;
    }
}

bool tensor_same_strides(const swb_tensor *a, const swb_tensor *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (stored_extent(a, axis) > 1 && a->stride[axis] != b->stride[axis]) return false;
    return true;
}

bool tensor_is_packed(const swb_tensor *t) {
    swb_tensor packed = *t;
    tensor_pack(&packed);
    return tensor_same_strides(t, &packed);
}

bool tensor_nests(const swb_tensor *t) {
    int order[SWB_MAX_RANK];
    tensor_axis_order(t, order);
    int64_t inner_span = type_bytes(t->type);
    for (int i = t->rank - 1; i >= 0 && tensor_elements(t); i--) {
        int64_t extent = stored_extent(t, order[i]), step = magnitude_of(t->stride[order[i]]);
        if (extent > 1 && step < inner_span) return false;
        inner_span += (extent - 1) * step;
    }
    return true;
}

void tensor_resize(swb_tensor *t, const int64_t *extent) {
    int order[SWB_MAX_RANK];
    tensor_axis_order(t, order);
    int64_t old_inner = type_bytes(t->type), new_inner = old_inner;
    for (int i = t->rank - 1; i >= 0; i--) {
        int a = order[i];
        int64_t old_step = magnitude_of(t->stride[a]), step = old_step;
        bool nested = old_step >= old_inner;
        if (nested) step = new_inner + (old_step - old_inner);
        const int64_t old_extent = stored_extent(t, a);
        t->extent[a] = extent[a];
        if (nested || (old_step && old_extent > 1)) {
            old_inner = larger(old_inner, capped_product(old_step, larger(old_extent, 1)));
            new_inner = larger(new_inner, capped_product(step, larger(stored_extent(t, a), 1)));
        }
        t->stride[a] = t->stride[a] < 0 ? -step : step;
    }
}

void prepare_for_backend(swb_tensor *t) {
    t->offset = tensor_origin(t);
    t->block_length = (int)type_length(t->type);
    t->block_bytes = (int)type_bytes(t->type);
    snprintf(t->type_name, sizeof t->type_name, "%s", type_name(t->type));
}
