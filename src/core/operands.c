#include "core/operands.h"

#include <inttypes.h>

#include "core/layout.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

bool sw_take_box(const sw_layout *layout, sw_arrangement arrangement, sw_strides *strides,
                 int64_t extent[SW_BOX_AXES]) {
    const int channel_axis = arrangement == SW_IMAGES ? 1 : layout->rank - 1;
    *strides = (sw_strides){.type = layout->type};
    for (int a = 0; a < SW_BOX_AXES; a++) extent[a] = 1;
    for (int from = layout->rank - 1, next = SW_W; from >= 0; from--) {
        int to = from == 0 && arrangement != SW_MATRICES ? SW_N
                 : from == channel_axis                  ? SW_C
                                                         : next--;
        strides->stride[to] = layout->stride[from];
        extent[to] = layout->extent[from];
    }
    return sw_layout_elements(layout) > 0;
}

sw_status sw_expect_extent(int64_t extent, const char *name, int axis, int64_t expected,
                           sw_error *error) {
    if (extent == expected) return SW_OK;
    return INVALID("%s: extent %d is %" PRId64 ", but the other arguments give %" PRId64, name,
                   axis, extent, expected);
}

sw_status sw_read_ranked(sw_layout *layout, const sw_layout *given, const char *name, int rank,
                         sw_error *error) {
    sw_status status = sw_layout_read(layout, given, name, error);
    if (!status && layout->rank != rank)
        return INVALID("%s: rank is %d, but must be %d", name, layout->rank, rank);
    return status;
}

static sw_status read_bias(sw_conv *conv, const sw_problem *problem, sw_error *error) {
    const bool gradient = conv->op == SW_OP_CONV_BACKWARD_WEIGHTS;
    if (gradient ? problem->bias : problem->bias_gradient)
        return INVALID("this op takes no %s", gradient ? "bias" : "bias_gradient");
    const sw_layout *given = gradient ? problem->bias_gradient : problem->bias;
    const char *name = gradient ? "bias_gradient" : "bias";
    const int64_t channels = conv->groups * conv->out_channels;
    if (!given) return SW_OK;
    sw_layout layout;
    sw_status status = sw_read_ranked(&layout, given, name, 1, error);
    if (!status) status = sw_expect_extent(layout.extent[0], name, 0, channels, error);
    if (!status && gradient) status = sw_layout_check_writable(&layout, name, error);
    if (status) return status;
    conv->bias = (sw_strides){.type = layout.type, .stride[SW_C] = layout.stride[0]};
    conv->has_bias = !gradient && conv->has_y;
    conv->has_bias_gradient = gradient && channels;
    return SW_OK;
}

sw_status sw_read_epilogue(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                           sw_error *error) {
    sw_status status = read_bias(conv, problem, error);
    if (status) return status;
    if (problem->residual) {
        sw_layout layout;
        status = sw_read_ranked(&layout, problem->residual, "residual", y->rank, error);
        for (int axis = 0; axis < y->rank && !status; axis++)
            status =
                sw_expect_extent(layout.extent[axis], "residual", axis, y->extent[axis], error);
        if (status) return status;
        conv->has_residual = sw_take_box(&layout, sw_is_matmul(conv->op) ? SW_MATRICES : SW_IMAGES,
                                         &conv->residual, conv->y_extent);
    }
    if ((unsigned)problem->activation > SW_ACTIVATION_GELU)
        return SW_UNKNOWN(error, "", "activation", problem->activation);
    conv->activation = problem->activation;
    if (conv->activation && conv->op == SW_OP_CONV_BACKWARD_WEIGHTS)
        return INVALID("backward-weights takes no activation");
    if (conv->activation != SW_ACTIVATION_CLAMP) return SW_OK;
    if (!(problem->clamp_min <= problem->clamp_max))
        return INVALID("clamp_min must not be above clamp_max, and neither may be NaN");
    conv->clamp_min = problem->clamp_min;
    conv->clamp_max = problem->clamp_max;
    return SW_OK;
}
