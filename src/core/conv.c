#include "core/conv.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/layout.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

enum { KNOWN_POLICY_BITS = 2 * SW_POLICY_NO_TRANSFORM - 1 };

static sw_strides strides_of(const sw_layout *layout, int channel_axis) {
    sw_strides strides = {.type = layout->type};
    strides.stride[SW_N] = layout->stride[0];
    strides.stride[SW_C] = layout->stride[channel_axis];
    for (int from = layout->rank - 1, to = SW_W; from > 0; from--)
        if (from != channel_axis) strides.stride[to--] = layout->stride[from];
    return strides;
}

static sw_status expect_extent(const sw_layout *layout, const char *name, int axis,
                               int64_t expected, sw_error *error) {
    if (layout->extent[axis] == expected) return SW_OK;
    return INVALID("%s: extent %d is %" PRId64 ", but the other arguments give %" PRId64, name,
                   axis, layout->extent[axis], expected);
}

static sw_status read_ranked(sw_layout *layout, const sw_layout *given, const char *name, int rank,
                             sw_error *error) {
    sw_status status = sw_layout_read(layout, given, name, error);
    if (!status && layout->rank != rank)
        return INVALID("%s: rank is %d, but must be %d", name, layout->rank, rank);
    return status;
}

static sw_status read_axis(sw_axis *axis, const sw_problem *problem, int index, int64_t in,
                           int64_t taps, sw_error *error) {
    int64_t stride = problem->stride[index] ? problem->stride[index] : 1;
    int64_t dilation = problem->dilation[index] ? problem->dilation[index] : 1;
    int64_t before = problem->pad_before[index], after = problem->pad_after[index];
    if (stride < 0) return INVALID("stride[%d] is negative", index);
    if (dilation < 0) return INVALID("dilation[%d] is negative", index);
    if (taps < 0) return INVALID("kernel[%d] is negative", index);
    if (stride >= SW_TOO_LARGE) return INVALID("stride[%d] overflows", index);
    if (sw_abs(before) >= SW_TOO_LARGE) return INVALID("pad_before[%d] overflows", index);
    if (sw_abs(after) >= SW_TOO_LARGE) return INVALID("pad_after[%d] overflows", index);
    int64_t window = taps ? sw_plus(sw_times(taps - 1, dilation), 1) : 0;
    if (window >= SW_TOO_LARGE) return INVALID("dilation[%d] times the kernel overflows", index);
    int64_t room = in + before + after - window;
    *axis = (sw_axis){.in = in,
                      .out = room < 0 ? 0 : room / stride + 1,
                      .taps = taps,
                      .stride = stride,
                      .dilation = taps > 1 ? dilation : 1,
                      .pad = before};
    return SW_OK;
}

static sw_status read_geometry(sw_conv *conv, const sw_problem *problem, const sw_layout *x,
                               const int64_t *kernel, const sw_layout *y, sw_error *error) {
    int spatial = x->rank - 2, first_out = conv->op == SW_OP_CONV ? 2 : 1;
    for (int a = 0; a < SW_AXES; a++) conv->axis[a] = (sw_axis){1, 1, 1, 1, 1, 0};
    conv->axis[SW_N].in = conv->axis[SW_N].out = x->extent[0];
    conv->taps = 1;
    conv->pixels = x->extent[0];
    sw_status status = expect_extent(y, "y", 0, x->extent[0], error);
    for (int i = 0; i < spatial && !status; i++) {
        sw_axis *axis = &conv->axis[SW_AXES - spatial + i];
        status = read_axis(axis, problem, i, x->extent[2 + i], kernel[i], error);
        if (!status) status = expect_extent(y, "y", first_out + i, axis->out, error);
        conv->taps = sw_times(conv->taps, axis->taps);
        conv->pixels = sw_times(conv->pixels, axis->out);
    }
    return status;
}

static sw_status read_epilogue(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                               sw_error *error) {
    sw_layout layout;
    if (problem->bias) {
        sw_status status = read_ranked(&layout, problem->bias, "bias", 1, error);
        if (!status) status = expect_extent(&layout, "bias", 0, y->extent[1], error);
        if (status) return status;
        conv->bias = (sw_strides){.type = layout.type, .stride[SW_C] = layout.stride[0]};
        conv->has_bias = conv->has_y;
    }
    if (problem->residual) {
        sw_status status = read_ranked(&layout, problem->residual, "residual", y->rank, error);
        for (int axis = 0; axis < y->rank && !status; axis++)
            status = expect_extent(&layout, "residual", axis, y->extent[axis], error);
        if (status) return status;
        conv->residual = strides_of(&layout, 1);
        conv->has_residual = conv->has_y;
    }
    if ((unsigned)problem->activation > SW_ACTIVATION_GELU)
        return INVALID("activation %d is unknown", (int)problem->activation);
    conv->activation = problem->activation;
    if (conv->activation != SW_ACTIVATION_CLAMP) return SW_OK;
    if (!(problem->clamp_min <= problem->clamp_max))
        return INVALID("clamp_min must not be above clamp_max, and neither may be NaN");
    conv->clamp_min = problem->clamp_min;
    conv->clamp_max = problem->clamp_max;
    return SW_OK;
}

static sw_status read_convolution(sw_conv *conv, const sw_problem *problem, const sw_layout *x,
                                  const sw_layout *y, sw_error *error) {
    sw_layout w;
    sw_status status = read_ranked(&w, problem->w, "w", x->rank, error);
    if (status) return status;
    conv->groups = problem->groups ? problem->groups : 1;
    if (conv->groups < 0 || x->extent[1] % conv->groups || w.extent[0] % conv->groups)
        return INVALID("groups (%" PRId64 ") must divide both the %" PRId64
                       " input and the %" PRId64 " output channels",
                       conv->groups, x->extent[1], w.extent[0]);
    conv->in_channels = x->extent[1] / conv->groups;
    conv->out_channels = w.extent[0] / conv->groups;
    conv->w = strides_of(&w, 1);
    conv->y = strides_of(y, 1);
    conv->has_w = sw_layout_elements(&w) > 0;
    status = expect_extent(&w, "w", 1, conv->in_channels, error);
    if (!status) status = expect_extent(y, "y", 1, w.extent[0], error);
    if (!status) status = read_geometry(conv, problem, x, w.extent + 2, y, error);
    return status ? status : read_epilogue(conv, problem, y, error);
}

static sw_status read_im2col(sw_conv *conv, const sw_problem *problem, const sw_layout *x,
                             const sw_layout *y, sw_error *error) {
    if (problem->w || problem->bias || problem->residual || problem->activation ||
        (problem->groups != 0 && problem->groups != 1))
        return INVALID("im2col takes no w, bias, residual, activation or groups");
    conv->groups = 1;
    conv->in_channels = x->extent[1];
    conv->y = strides_of(y, y->rank - 1);
    sw_status status = read_geometry(conv, problem, x, problem->kernel, y, error);
    conv->out_channels = sw_times(conv->in_channels, conv->taps);
    return status ? status : expect_extent(y, "y", y->rank - 1, conv->out_channels, error);
}

sw_status sw_conv_read(sw_conv *conv, const sw_problem *given, sw_error *error) {
    if (!given) return INVALID("problem is NULL");
    sw_problem problem;
    sw_layout x, y;
    sw_status status = sw_read_struct(&problem, sizeof problem, given, "problem", error);
    if (status) return status;
    if ((unsigned)problem.op > SW_OP_IM2COL) return INVALID("op %d is unknown", (int)problem.op);
    if (problem.policy & ~(uint32_t)KNOWN_POLICY_BITS) return INVALID("policy has unknown bits");
    status = sw_layout_read(&x, problem.x, "x", error);
    if (status) return status;
    if (x.rank < 3 || x.rank > 2 + SW_MAX_SPATIAL)
        return INVALID("x: rank is %d, but must be 3, 4 or 5", x.rank);
    status = read_ranked(&y, problem.y, "y", x.rank, error);
    if (!status) status = sw_layout_check_writable(&y, "y", error);
    if (status) return status;
    *conv = (sw_conv){.op = problem.op,
                      .policy = problem.policy,
                      .x = strides_of(&x, 1),
                      .has_x = sw_layout_elements(&x) > 0,
                      .has_y = sw_layout_elements(&y) > 0};
    return problem.op == SW_OP_CONV ? read_convolution(conv, &problem, &x, &y, error)
                                    : read_im2col(conv, &problem, &x, &y, error);
}
