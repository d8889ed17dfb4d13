#include "core/conv.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/geometry.h"
#include "core/layout.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

enum { KNOWN_POLICY_BITS = 2 * SW_POLICY_NO_TRANSFORM - 1 };

/* Returns whether the operand has any element. */
static bool take_box(const sw_layout *layout, bool patches, sw_strides *strides,
                     int64_t extent[SW_BOX_AXES]) {
    const int channel_axis = patches ? layout->rank - 1 : 1;
    *strides = (sw_strides){.type = layout->type};
    for (int a = 0; a < SW_BOX_AXES; a++) extent[a] = 1;
    for (int from = layout->rank - 1, next = SW_W; from >= 0; from--) {
        int to = from == 0 ? SW_N : from == channel_axis ? SW_C : next--;
        strides->stride[to] = layout->stride[from];
        extent[to] = layout->extent[from];
    }
    return sw_layout_elements(layout) > 0;
}

static sw_status expect_extent(int64_t extent, const char *name, int axis, int64_t expected,
                               sw_error *error) {
    if (extent == expected) return SW_OK;
    return INVALID("%s: extent %d is %" PRId64 ", but the other arguments give %" PRId64, name,
                   axis, extent, expected);
}

static sw_status read_ranked(sw_layout *layout, const sw_layout *given, const char *name, int rank,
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
    sw_status status = read_ranked(&layout, given, name, 1, error);
    if (!status) status = expect_extent(layout.extent[0], name, 0, channels, error);
    if (!status && gradient) status = sw_layout_check_writable(&layout, name, error);
    if (status) return status;
    conv->bias = (sw_strides){.type = layout.type, .stride[SW_C] = layout.stride[0]};
    conv->has_bias = !gradient && conv->has_y;
    conv->has_bias_gradient = gradient && channels;
    return SW_OK;
}

static sw_status read_epilogue(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                               sw_error *error) {
    if (problem->residual) {
        sw_layout layout;
        sw_status status = read_ranked(&layout, problem->residual, "residual", y->rank, error);
        for (int axis = 0; axis < y->rank && !status; axis++)
            status = expect_extent(layout.extent[axis], "residual", axis, y->extent[axis], error);
        if (status) return status;
        conv->has_residual = take_box(&layout, false, &conv->residual, conv->y_extent);
    }
    if ((unsigned)problem->activation > SW_ACTIVATION_GELU)
        return INVALID("activation %d is unknown", (int)problem->activation);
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

static sw_status read_channels(sw_conv *conv, const sw_problem *problem, sw_error *error) {
    const bool gradient = conv->op == SW_OP_CONV_BACKWARD_WEIGHTS,
               transposed = conv->op == SW_OP_CONV_TRANSPOSE;
    const int64_t *filters = gradient ? conv->y_extent : conv->w_extent;
    const char *name = gradient ? "y" : "w";
    const int64_t inputs = conv->x_extent[SW_C],
                  outputs = gradient ? conv->w_extent[SW_C] : conv->y_extent[SW_C];
    conv->groups = problem->groups ? problem->groups : 1;
    if (conv->groups < 0 || inputs % conv->groups || outputs % conv->groups)
        return INVALID("groups (%" PRId64 ") must divide both the %" PRId64
                       " input and the %" PRId64 " output channels",
                       conv->groups, inputs, outputs);
    conv->in_channels = inputs / conv->groups;
    conv->out_channels = outputs / conv->groups;
    sw_status status = expect_extent(filters[SW_C], name, 1,
                                     transposed ? conv->out_channels : conv->in_channels, error);
    if (!status)
        status = expect_extent(filters[SW_N], name, 0, transposed ? inputs : outputs, error);
    if (!status && !gradient)
        conv->w_group_stride = filters[SW_N] / conv->groups * conv->w.stride[SW_N];
    return status;
}

static sw_status read_convolution(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                                  sw_error *error) {
    sw_layout w;
    sw_status status = read_ranked(&w, problem->w, "w", y->rank, error);
    if (status) return status;
    conv->has_w = take_box(&w, false, &conv->w, conv->w_extent);
    status = read_channels(conv, problem, error);
    if (!status) status = sw_read_geometry(conv, problem, y->rank - 2, error);
    if (!status) status = read_bias(conv, problem, error);
    return status ? status : read_epilogue(conv, problem, y, error);
}

static sw_status read_patches(sw_conv *conv, const sw_problem *problem, int rank, sw_error *error) {
    const bool unfolds = conv->op == SW_OP_IM2COL;
    if (problem->w || problem->bias || problem->bias_gradient || problem->residual ||
        problem->activation || (problem->groups != 0 && problem->groups != 1))
        return INVALID("%s takes no w, bias, residual, activation or groups",
                       unfolds ? "im2col" : "col2im");
    conv->groups = 1;
    conv->in_channels = conv->x_extent[SW_C];
    conv->out_channels = conv->y_extent[SW_C];
    sw_status status = sw_read_geometry(conv, problem, rank - 2, error);
    if (status) return status;
    return unfolds ? expect_extent(conv->out_channels, "y", rank - 1,
                                   sw_times(conv->in_channels, conv->taps), error)
                   : expect_extent(conv->in_channels, "x", rank - 1,
                                   sw_times(conv->out_channels, conv->taps), error);
}

static bool has_8_bits(const sw_strides *operand) { return sw_type_size(operand->type) == 1; }

static sw_status check_types(sw_conv *conv, sw_error *error) {
    static const char *const names[] = {"x", "w", "y", "bias", "residual"};
    const sw_strides *operands[] = {&conv->x, &conv->w, &conv->y, &conv->bias, &conv->residual};
    conv->integer = conv->op == SW_OP_CONV && has_8_bits(&conv->x) && has_8_bits(&conv->w);
    if (conv->integer && conv->activation >= SW_ACTIVATION_SILU)
        return INVALID("activation: an 8-bit convolution takes only ReLU and clamp");
    for (size_t i = 0; i < sizeof names / sizeof *names && !conv->integer; i++)
        if (sw_is_integer(operands[i]->type))
            return INVALID("%s: integers need a forward convolution with x and w both of 8 bits",
                           names[i]);
    return SW_OK;
}

sw_status sw_conv_read(sw_conv *conv, const sw_problem *given, sw_error *error) {
    if (!given) return INVALID("problem is NULL");
    sw_problem problem;
    sw_layout x, y;
    sw_status status = sw_read_struct(&problem, sizeof problem, given, "problem", error);
    if (status) return status;
    if ((unsigned)problem.op > SW_OP_COL2IM) return INVALID("op %d is unknown", (int)problem.op);
    if (problem.policy & ~(uint32_t)KNOWN_POLICY_BITS) return INVALID("policy has unknown bits");
    status = sw_layout_read(&x, problem.x, "x", error);
    if (status) return status;
    if (x.rank < 3 || x.rank > 2 + SW_MAX_SPATIAL)
        return INVALID("x: rank is %d, but must be 3, 4 or 5", x.rank);
    status = read_ranked(&y, problem.y, "y", x.rank, error);
    if (!status) status = sw_layout_check_writable(&y, "y", error);
    if (status) return status;
    *conv =
        (sw_conv){.op = problem.op, .policy = problem.policy, .phases = {.count = 1, .block = 1}};
    conv->has_x = take_box(&x, problem.op == SW_OP_COL2IM, &conv->x, conv->x_extent);
    conv->has_y = take_box(&y, problem.op == SW_OP_IM2COL, &conv->y, conv->y_extent);
    status = sw_moves_patches(problem.op) ? read_patches(conv, &problem, x.rank, error)
                                          : read_convolution(conv, &problem, &y, error);
    return status ? status : check_types(conv, error);
}
