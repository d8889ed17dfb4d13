#include "core/problem.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/factors.h"
#include "core/geometry.h"
#include "core/layout.h"
#include "core/matmul.h"
#include "core/operands.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

enum { KNOWN_POLICY_BITS = 2 * SW_POLICY_NO_TRANSFORM - 1 };

static sw_status read_channels(sw_problem_desc *problem, const sw_problem *given, sw_error *error) {
    const bool gradient = problem->op == SW_OP_CONV_BACKWARD_WEIGHTS,
               transposed = problem->op == SW_OP_CONV_TRANSPOSE;
    const int64_t *filters = gradient ? problem->y_extent : problem->w_extent;
    const char *name = gradient ? "y" : "w";
    const int64_t inputs = problem->x_extent[SW_C],
                  outputs = gradient ? problem->w_extent[SW_C] : problem->y_extent[SW_C];
    problem->groups = given->groups ? given->groups : 1;
    if (problem->groups < 0 || inputs % problem->groups || outputs % problem->groups)
        return INVALID("groups (%" PRId64 ") must divide both the %" PRId64
                       " input and the %" PRId64 " output channels",
                       problem->groups, inputs, outputs);
    problem->in_channels = inputs / problem->groups;
    problem->out_channels = outputs / problem->groups;
    sw_status status = sw_expect_extent(
        filters[SW_C], name, 1, transposed ? problem->out_channels : problem->in_channels, error);
    if (!status)
        status = sw_expect_extent(filters[SW_N], name, 0, transposed ? inputs : outputs, error);
    if (!status && !gradient)
        problem->w_group_stride = filters[SW_N] / problem->groups * problem->w.stride[SW_N];
    return status;
}

static sw_status read_convolution(sw_problem_desc *problem, const sw_problem *given,
                                  const sw_layout *y, sw_error *error) {
    sw_layout w;
    sw_status status = sw_read_ranked(&w, given->w, "w", y->rank, error);
    if (status) return status;
    problem->has_w = sw_take_box(&w, SW_IMAGES, &problem->w, problem->w_extent);
    status = read_channels(problem, given, error);
    if (!status) status = sw_read_geometry(problem, given, y->rank - 2, error);

    return status ? status : sw_read_epilogue(problem, given, y, error);
}

static sw_status read_patches(sw_problem_desc *problem, const sw_problem *given, int rank,
                              sw_error *error) {
    const bool unfolds = problem->op == SW_OP_IM2COL;
    if (given->w || given->bias || given->bias_gradient || given->residual || given->activation ||
        (given->groups != 0 && given->groups != 1))
        return INVALID("%s takes no w, bias, residual, activation or groups",
                       unfolds ? "im2col" : "col2im");
    problem->groups = 1;
    problem->in_channels = problem->x_extent[SW_C];
    problem->out_channels = problem->y_extent[SW_C];
    sw_status status = sw_read_geometry(problem, given, rank - 2, error);
    if (status) return status;
    return unfolds ? sw_expect_extent(problem->out_channels, "y", rank - 1,
                                      sw_times(problem->in_channels, problem->taps), error)
                   : sw_expect_extent(problem->in_channels, "x", rank - 1,
                                      sw_times(problem->out_channels, problem->taps), error);
}

static bool has_8_bits(const sw_strides *operand) {
    return operand->type == SW_I8 || operand->type == SW_U8;
}

static sw_status check_types(sw_problem_desc *problem, sw_error *error) {
    static const char *const names[] = {"x", "w", "y", "bias", "residual"};
    const sw_strides *operands[] = {&problem->x, &problem->w, &problem->y, &problem->bias,
                                    &problem->residual};
    problem->integer =
        problem->op == SW_OP_CONV && has_8_bits(&problem->x) && has_8_bits(&problem->w);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (sw_is_integer(operands[i]->type) && !problem->integer)
            return INVALID("%s: integers need a forward convolution with x and w both of 8 bits",
                           names[i]);
        if (sw_is_for_weights_only(operands[i]->type) &&
            !(operands[i] == &problem->w && sw_is_matmul(problem->op)))
            return INVALID("%s: only the w of a matmul may be quantized", names[i]);
    }
    return SW_OK;
}

sw_status sw_read_op_and_x(sw_problem *given, sw_layout *x, const sw_problem *callers,
                           sw_error *error) {
    if (!callers) return INVALID("problem is NULL");
    sw_status status = SW_READ_STRUCT(given, ids, callers, "problem", error);
    if (status) return status;
    const sw_op_traits *op = sw_op_traits_of(given->op);
    if (!op) return SW_UNKNOWN(error, "", "op", given->op);
    if (given->policy & ~(uint32_t)KNOWN_POLICY_BITS)
        return SW_FAIL(error, SW_UNSUPPORTED, "policy has bits that are unknown to version %s",
                       SW_VERSION);
    status = sw_layout_read(x, given->x, "x", error);
    if (status) return status;
    if (x->rank < op->min_rank || x->rank > op->max_rank)
        return INVALID("x: rank is %d, but must be from %d to %d", x->rank, op->min_rank,
                       op->max_rank);
    if (given->ids && !(op->flags & SW_TAKES_IDS)) return INVALID("this op takes no ids");
    return SW_OK;
}

sw_status sw_read_problem(sw_problem_desc *problem, const sw_problem *callers, sw_error *error) {
    sw_problem given;
    sw_layout x, y;
    sw_status status = sw_read_op_and_x(&given, &x, callers, error);
    if (status) return status;
    const sw_op_traits *op = sw_op_traits_of(given.op);
    status = sw_read_ranked(&y, given.y, "y", x.rank, error);
    if (!status) status = sw_layout_check_writable(&y, "y", error);
    if (status) return status;
    *problem = (sw_problem_desc){
        .op = given.op, .policy = given.policy, .phases = {.count = 1, .block = 1}};
    problem->has_x = sw_take_box(&x, op->x, &problem->x, problem->x_extent);
    problem->has_y = sw_take_box(&y, op->y, &problem->y, problem->y_extent);
    if (sw_is_matmul(given.op)) status = sw_read_matmul(problem, &given, &y, error);
    else if (sw_moves_patches(given.op)) status = read_patches(problem, &given, x.rank, error);
    else status = read_convolution(problem, &given, &y, error);
    if (!status) status = check_types(problem, error);
    return status ? status : sw_read_factors(problem, &given, error);
}

bool sw_is_channels_last(const sw_strides *strides) {
    int64_t channel = sw_abs(strides->stride[SW_C]);
    for (int axis = SW_W; axis > SW_N; axis--)
        if (strides->stride[axis]) return channel && channel < sw_abs(strides->stride[axis]);
    return channel != 0;
}
