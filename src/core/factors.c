#include "core/factors.h"

#include <float.h>
#include <math.h>

#include "core/operands.h"
#include "core/status.h"
#include "core/types.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

/* The last of its one or two axes is the channels, and the first of two the images. */
static sw_status read_floats(sw_strides *strides, const sw_layout *given, const char *name,
                             int rank, const int64_t *extent, sw_error *error) {
    sw_layout layout;
    sw_status status = sw_read_ranked(&layout, given, name, rank, error);
    for (int a = 0; a < rank && !status; a++)
        status = sw_expect_extent(layout.extent[a], name, a, extent[a], error);
    if (status) return status;
    if (sw_is_integer(layout.type) || sw_is_for_weights_only(layout.type))
        return INVALID("%s: the type must be f32, f16 or bf16", name);
    *strides = (sw_strides){layout.type,
                            {rank > 1 ? layout.stride[0] : 0, [SW_C] = layout.stride[rank - 1]}};
    return SW_OK;
}

static sw_status read_gate(sw_problem_desc *problem, const sw_problem *given, sw_error *error) {
    if (!given->gate) return SW_OK;
    if (!(SW_OP_BIT(problem->op) & SW_CONVOLUTIONS) || problem->integer)
        return INVALID("gate: only a plain or transposed convolution of floats takes one");
    problem->has_gate = problem->has_x;
    return read_floats(&problem->gate, given->gate, "gate", 2,
                       (int64_t[]){problem->x_extent[SW_N], problem->x_extent[SW_C]}, error);
}

static sw_status read_factor(sw_problem_desc *problem, const sw_problem *given, sw_error *error) {
    const bool prelu = sw_activation_flags(problem->activation.kind) & SW_TAKES_SLOPE;
    if (prelu && problem->integer)
        return INVALID("activation: an 8-bit convolution takes no PReLU");
    if (prelu != (given->slope != NULL))
        return INVALID("slope: PReLU needs one, and no other activation takes one");
    if (given->scale && !problem->integer)
        return INVALID("scale: only an 8-bit convolution takes one");
    if (problem->integer && !given->scale && !sw_at_most_clamps(problem->activation.kind))
        return INVALID(
            "activation: without a scale, an 8-bit convolution takes only ReLU and clamp");
    if (!prelu && !given->scale) return SW_OK;
    problem->has_factor = problem->has_y;
    return read_floats(&problem->factor, prelu ? given->slope : given->scale,
                       prelu ? "slope" : "scale", 1, &problem->y_extent[SW_C], error);
}

static sw_status check_zero_point(int32_t point, sw_type type, const char *name, sw_error *error) {
    const bool fits = type == SW_I8   ? point >= INT8_MIN && point <= INT8_MAX
                      : type == SW_U8 ? point >= 0 && point <= UINT8_MAX
                                      : point == 0;
    return fits ? SW_OK
                : INVALID("%s_zero_point is %d, which needs %s to have an 8-bit type that holds it",
                          name, (int)point, name);
}

static sw_status read_zero_points(sw_problem_desc *problem, const sw_problem *given,
                                  sw_error *error) {
    sw_status status = check_zero_point(given->x_zero_point, problem->x.type, "x", error);
    if (!status) status = check_zero_point(given->w_zero_point, problem->w.type, "w", error);
    if (!status) status = check_zero_point(given->y_zero_point, problem->y.type, "y", error);
    if (!status)
        status =
            check_zero_point(given->residual_zero_point, problem->residual.type, "residual", error);
    problem->x_zero_point = given->x_zero_point;
    problem->w_zero_point = given->w_zero_point;
    return status;
}

static sw_status read_rescaling(sw_problem_desc *problem, const sw_problem *given,
                                sw_error *error) {
    const double residual = given->residual_scale != 0 ? given->residual_scale : 1,
                 y = given->y_scale != 0 ? given->y_scale : 1;
    if (!(fabs(residual) <= FLT_MAX)) return INVALID("residual_scale must be finite in f32");
    if (!(fabs(y) <= FLT_MAX && fabs(y) >= FLT_MIN))
        return INVALID("y_scale must be a normal number in f32");
    if (!given->residual && (residual != 1 || given->residual_last))
        return INVALID("residual_scale and residual_last need a residual");
    if (!given->scale && (y != 1 || given->y_zero_point || given->residual_zero_point))
        return INVALID("y_scale, y_zero_point and residual_zero_point need a scale");
    if (!given->scale && problem->integer && (residual != 1 || given->residual_last))
        return INVALID("residual_scale and residual_last need a scale in an 8-bit convolution");
    problem->rescaling = (sw_rescaling){.residual_scale = (float)residual,
                                        .residual_zero_point = (float)given->residual_zero_point,
                                        .y_factor = (float)(1 / y),
                                        .y_zero_point = (float)given->y_zero_point,
                                        .residual_last = given->residual_last && given->activation};
    return SW_OK;
}

sw_status sw_read_factors(sw_problem_desc *problem, const sw_problem *given, sw_error *error) {
    sw_status status = read_gate(problem, given, error);
    if (!status) status = read_factor(problem, given, error);
    if (!status) status = read_zero_points(problem, given, error);
    return status ? status : read_rescaling(problem, given, error);
}
