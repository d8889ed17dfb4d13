#include "cases/case.h"

#include <stdlib.h>
#include <string.h>

#include "cases/factors.h"

const char *const data_names[DATA_KINDS] = {"plain",    "zeros",   "positive",
                                            "negative", "extreme", "same-ids"};
const char *const operand_names[OPERAND_COUNT] = {"x",        "w",   "y",     "bias",
                                                  "residual", "ids", "scale", "gate"};

swb_problem blank_problem(swb_op op) {
    return (swb_problem){.size = sizeof(swb_problem),
                         .op = op,
                         .groups = 1,
                         .kernel = {1, 1, 1},
                         .stride = {1, 1, 1},
                         .dilation = {1, 1, 1}};
}

swb_tensor packed_tensor(swb_type type, int rank, const int64_t *extent) {
    swb_tensor t = {.type = type, .rank = rank};
    memcpy(t.extent, extent, (size_t)rank * sizeof *extent);
    tensor_pack(&t);
    return t;
}

int spatial_rank(const swb_problem *p) {
    return has_window(p) ? (int)smaller(p->operand[SWB_X].rank - 2, SWB_MAX_SPATIAL) : 0;
}

int64_t window_extent(const swb_problem *p, int axis) {
    return p->kernel[axis] > 0 ? capped_product(p->kernel[axis] - 1, p->dilation[axis]) + 1 : 0;
}

int64_t kernel_volume(const swb_problem *p) {
    int64_t volume = 1;
    for (int a = 0; a < spatial_rank(p); a++) volume = capped_product(volume, p->kernel[a]);
    return volume;
}

double operation_count(const swb_problem *p) {
    if (!has_weights(p)) return 0;
    if (is_transposed(p))
        return 2 * (double)tensor_elements(&p->operand[SWB_X]) *
               (double)tensor_elements_inside(&p->operand[SWB_W], 0);
    return 2 * (double)tensor_elements(&p->operand[SWB_Y]) * (double)terms_per_output(p);
}

bool check_tensor(const swb_tensor *t, const char *name, text *error) {
    int64_t volume = 1;
    for (int a = 0; a < t->rank; a++) {
        if (t->extent[a] < 0) return FAIL(error, "%s has a negative extent", name);
        volume = capped_product(volume, larger(t->extent[a], 1));
    }
    if (volume >= EXTENT_LIMIT) return FAIL(error, "the extents of %s overflow", name);
    if (t->rank && tensor_row_length(t) % type_length(t->type))
        return FAIL(error,
                    "a row of %s has %" PRId64
                    " elements, which is not a whole number of %s's blocks of %" PRId64,
                    name, tensor_row_length(t), type_name(t->type), type_length(t->type));
    if (t->offset < 0) return FAIL(error, "%s has a negative offset", name);
    if (tensor_span(t) >= EXTENT_LIMIT || t->offset >= EXTENT_LIMIT)
        return FAIL(error, "the strides or offset of %s overflow", name);
    return true;
}

bool check_extents(const swb_problem *p, swb_operand o, const int64_t *extent, int rank,
                   text *error) {
    const swb_tensor *t = &p->operand[o];
    if (!t->rank) return true;
    if (t->rank == rank && !memcmp(t->extent, extent, (size_t)rank * sizeof *extent))
        return check_tensor(t, operand_names[o], error);
    (void)FAIL(error, "%s is ", operand_names[o]);
    text_add_list(error, t->extent, t->rank);
    text_add(error, ", but the rest of the case makes it ");
    text_add_list(error, extent, rank);
    return false;
}

bool derive_shape(swb_problem *p, int64_t y[SWB_MAX_RANK], text *error) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    memset(y, 0, SWB_MAX_RANK * sizeof *y);
    if (!x->rank) return FAIL(error, "x is missing");
    if (has_weights(p) != (w->rank > 0))
        return FAIL(error, w->rank ? "%s takes no w" : "%s needs w", op_name(p->op));
    if (w->rank && w->rank != x->rank)
        return FAIL(error, "x has %d axes, but w has %d", x->rank, w->rank);
    if (p->groups < 1) return FAIL(error, "groups is %" PRId64 "; it must be 1 or more", p->groups);
    if (p->groups > 1 && !is_convolution(p))
        return FAIL(error, "%s takes no groups", op_name(p->op));
    if (!check_tensor(x, "x", error) || !check_tensor(w, "w", error)) return false;
    if (p->operand[SWB_IDS].rank && !has_experts(p))
        return FAIL(error, "%s takes no ids", op_name(p->op));
    return op_of(p)->derive_output(p, y, error);
}

bool add_output(swb_problem *p, swb_type type, text *error) {
    int64_t extent[SWB_MAX_RANK];
    if (!derive_shape(p, extent, error)) return false;
    p->operand[SWB_Y] = packed_tensor(type, p->operand[SWB_X].rank, extent);
    return check_tensor(&p->operand[SWB_Y], "y", error);
}

void add_bias(swb_problem *p, swb_type type) {
    p->operand[SWB_BIAS] = packed_tensor(type, 1, &p->operand[SWB_Y].extent[channel_axis(p)]);
}

bool refit(swb_problem *p, text *error) {
    int64_t extent[SWB_MAX_RANK];
    if (op_of(p)->refit_inputs && !op_of(p)->refit_inputs(p, error)) return false;
    if (!derive_shape(p, extent, error)) return false;
    tensor_resize(&p->operand[SWB_Y], extent);
    tensor_resize(&p->operand[SWB_RESIDUAL], extent);
    if (p->residual_is_y) p->operand[SWB_RESIDUAL] = p->operand[SWB_Y];
    tensor_resize(&p->operand[SWB_BIAS], &extent[channel_axis(p)]);
    tensor_resize(&p->operand[SWB_SCALE], &extent[channel_axis(p)]);
    tensor_resize(&p->operand[SWB_GATE], (int64_t[SWB_MAX_RANK]){p->operand[SWB_X].extent[0],
                                                                 p->operand[SWB_X].extent[1]});
    return check_problem(p, error);
}

static bool check_types(const swb_problem *p, text *error) {
    const swb_tensor *t = p->operand;
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (t[o].rank && is_quantized(t[o].type) && (o != SWB_W || !op_of(p)->takes_quantized_w))
            return FAIL(error, "%s is %s, but only the w of a matmul may be quantized",
                        operand_names[o], type_name(t[o].type));
    if (op_of(p)->takes_8_bits && type_bytes(t[SWB_X].type) == 1 && type_bytes(t[SWB_W].type) == 1)
        return check_8_bit_activation(p, error);
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (t[o].rank && is_integer(t[o].type) && o != SWB_IDS)
            return FAIL(error,
                        "%s is %s, but integers need a forward conv with x and w both of 8 bits",
                        operand_names[o], type_name(t[o].type));
    return true;
}

bool check_problem(const swb_problem *p, text *error) {
    swb_problem copy = *p;
    int64_t extent[SWB_MAX_RANK];
    int rank = p->operand[SWB_X].rank;
    if (!derive_shape(&copy, extent, error) || !check_extents(p, SWB_Y, extent, rank, error) ||
        !check_extents(p, SWB_RESIDUAL, extent, rank, error) ||
        !check_extents(p, SWB_BIAS, &extent[channel_axis(p)], 1, error))
        return false;
    if (!takes_operand(op_of(p), SWB_BIAS) &&
        (p->operand[SWB_BIAS].rank || p->operand[SWB_RESIDUAL].rank || p->activation))
        return FAIL(error, "%s takes no bias, residual or activation", op_name(p->op));
    if (!op_of(p)->takes_activation && p->activation)
        return FAIL(error, "%s takes no activation", op_name(p->op));
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (is_output(p, o) && !tensor_nests(&p->operand[o]))
            return FAIL(error, "the strides of %s make its elements overlap", operand_names[o]);
    return check_types(p, error) && check_factors(p, error);
}

void absorb_output_padding(swb_problem *p) {
    for (int a = 0; a < spatial_rank(p); a++) {
        int64_t in = p->operand[SWB_X].extent[first_spatial_axis(p, SWB_X) + a],
                out = p->operand[SWB_Y].extent[2 + a];
        if (in < 1 || out < 1) continue;
        int64_t extra = out - capped_product(in - 1, p->stride[a]) - window_extent(p, a) +
                        p->pad_before[a] + p->pad_after[a];
        if (extra > 0 && extra < larger(p->stride[a], p->dilation[a])) p->pad_after[a] -= extra;
    }
}

void pad_to_one_output(swb_problem *p, int axis) {
    int64_t in = p->operand[SWB_X].extent[2 + axis], window = window_extent(p, axis);
    if (magnitude_of(in) >= EXTENT_LIMIT || magnitude_of(p->pad_before[axis]) >= EXTENT_LIMIT)
        return;
    if (is_transposed(p))
        p->pad_after[axis] =
            smaller(p->pad_after[axis], capped_product(larger(in - 1, 0), p->stride[axis]) +
                                            window - p->pad_before[axis] - 1);
    else p->pad_after[axis] = larger(p->pad_after[axis], window - in - p->pad_before[axis]);
}

const char *axis_name(const swb_problem *p, swb_operand operand, int axis) {
    if (operand == SWB_GATE) return axis ? "channels" : "images";
    return operand == SWB_BIAS || operand == SWB_SCALE ? "elements"
                                                       : op_of(p)->axis_name(p, operand, axis);
}

test_case copy_case(const test_case *c) {
    test_case copy = *c;
    copy.earlier = c->earlier ? duplicate(c->earlier, c->earlier_count, sizeof(call)) : NULL;
    copy.name = copy_string(c->name);
    copy.given = copy_string(c->given);
    return copy;
}

void free_case(test_case *c) {
    free(c->earlier);
    free(c->name);
    free(c->given);
    *c = (test_case){0};
}

void add_case(case_list *list, test_case c) {
    list->items = grow(list->items, list->count, sizeof c);
    list->items[list->count++] = c;
}

void free_cases(case_list *list) {
    for (int64_t i = 0; i < list->count; i++) free_case(&list->items[i]);
    free(list->items);
    *list = (case_list){0};
}
