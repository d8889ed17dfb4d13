#include "core/matmul.h"

#include <inttypes.h>

#include "core/element.h"
#include "core/geometry.h"
#include "core/operands.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

static sw_status read_slices(const sw_conv *conv, int rank, sw_error *error) {
    sw_status status = SW_OK;
    for (int axis = 0, a = SW_BOX_AXES - rank; a < SW_AXES && !status; axis++, a++) {
        const int64_t own = conv->x_extent[a], shared = conv->w_extent[a];
        if (a < SW_W && own && (!shared || own % shared))
            return INVALID("w: extent %d (%" PRId64 ") must divide x's (%" PRId64 ")", axis, shared,
                           own);
        status = sw_expect_extent(conv->y_extent[a], "y", axis, own, error);
    }
    return status;
}

static sw_status read_ids(sw_conv *conv, const sw_problem *problem, sw_error *error) {
    sw_layout ids;
    const int64_t tokens = conv->x_extent[SW_H];
    sw_status status = sw_read_ranked(&ids, problem->ids, "ids", 2, error);
    if (status) return status;
    if (ids.type != SW_I32) return INVALID("ids: the type must be i32");
    status = sw_expect_extent(ids.extent[0], "ids", 0, tokens, error);
    if (!status) status = sw_expect_extent(conv->y_extent[SW_H], "y", 0, tokens, error);
    if (!status) status = sw_expect_extent(conv->y_extent[SW_W], "y", 1, ids.extent[1], error);
    if (!status && conv->x_extent[SW_W] != 1)
        status = sw_expect_extent(conv->x_extent[SW_W], "x", 1, ids.extent[1], error);
    conv->ids = (sw_strides){SW_I32, {[SW_H] = ids.stride[0], [SW_W] = ids.stride[1]}};
    return status;
}

sw_status sw_read_matmul(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                         sw_error *error) {
    if ((uint64_t)problem->groups > 1 || sw_has_geometry_from(problem, 0))
        return INVALID("a matmul takes no groups, stride, dilation, padding or kernel");
    sw_layout w;
    sw_status status = sw_read_ranked(&w, problem->w, "w", y->rank, error);
    if (status) return status;
    conv->has_w = sw_take_box(&w, SW_MATRICES, &conv->w, conv->w_extent);
    conv->groups = conv->taps = conv->pixels = 1;
    conv->in_channels = conv->x_extent[SW_C];
    conv->out_channels = conv->w_extent[SW_W];
    for (int a = 0; a < SW_AXES; a++) {
        conv->axis[a] = (sw_axis){conv->x_extent[a], conv->y_extent[a], conv->w_extent[a], 1, 1, 0};
        conv->pixels *= conv->y_extent[a];
    }
    const int last = y->rank - 1;
    status = sw_expect_extent(conv->w_extent[SW_C], "w", last, conv->in_channels, error);
    if (!status)
        status = sw_expect_extent(conv->y_extent[SW_C], "y", last, conv->out_channels, error);
    if (!status)
        status = conv->op == SW_OP_MATMUL ? read_slices(conv, y->rank, error)
                                          : read_ids(conv, problem, error);
    return status ? status : sw_read_epilogue(conv, problem, y, error);
}

int64_t sw_expert_at(const sw_conv *conv, const char *ids, const int64_t column[SW_AXES]) {
    return (int64_t)sw_load_wide(SW_I32, ids + sw_position_offset(&conv->ids, column));
}

sw_status sw_check_ids(const sw_conv *conv, const char *ids, sw_error *error) {
    if (!ids) return INVALID("buffers: ids is NULL");
    int64_t column[SW_AXES] = {0};
    do {
        int64_t expert = sw_expert_at(conv, ids, column);
        if (expert < 0 || expert >= conv->w_extent[SW_H])
            return INVALID("ids: [%" PRId64 ",%" PRId64 "] is %" PRId64 ", but w has %" PRId64
                           " experts",
                           column[SW_H], column[SW_W], expert, conv->w_extent[SW_H]);
    } while (sw_next_index(column, conv->y_extent, SW_AXES));
    return SW_OK;
}
