#include "core/conv.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/geometry.h"
#include "core/layout.h"
#include "core/matmul.h"
#include "core/operands.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

enum { KNOWN_POLICY_BITS = 2 * SW_POLICY_NO_TRANSFORM - 1 };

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
    sw_status status = sw_expect_extent(filters[SW_C], name, 1,
                                        transposed ? conv->out_channels : conv->in_channels, error);
    if (!status)
        status = sw_expect_extent(filters[SW_N], name, 0, transposed ? inputs : outputs, error);
    if (!status && !gradient)
        conv->w_group_stride = filters[SW_N] / conv->groups * conv->w.stride[SW_N];
    return status;
}

static sw_status read_convolution(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                                  sw_error *error) {
    sw_layout w;
    sw_status status = sw_read_ranked(&w, problem->w, "w", y->rank, error);
    if (status) return status;
    conv->has_w = sw_take_box(&w, SW_IMAGES, &conv->w, conv->w_extent);
    status = read_channels(conv, problem, error);
    if (!status) status = sw_read_geometry(conv, problem, y->rank - 2, error);

    return status ? status : sw_read_epilogue(conv, problem, y, error);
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
    return unfolds ? sw_expect_extent(conv->out_channels, "y", rank - 1,
                                      sw_times(conv->in_channels, conv->taps), error)
                   : sw_expect_extent(conv->in_channels, "x", rank - 1,
                                      sw_times(conv->out_channels, conv->taps), error);
}

static bool has_8_bits(const sw_strides *operand) {
    return operand->type == SW_I8 || operand->type == SW_U8;
}

static sw_status check_types(sw_conv *conv, sw_error *error) {
    static const char *const names[] = {"x", "w", "y", "bias", "residual"};
    const sw_strides *operands[] = {&conv->x, &conv->w, &conv->y, &conv->bias, &conv->residual};
    conv->integer = conv->op == SW_OP_CONV && has_8_bits(&conv->x) && has_8_bits(&conv->w);
    if (conv->integer && conv->activation >= SW_ACTIVATION_SILU)
        return INVALID("activation: an 8-bit convolution takes only ReLU and clamp");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (sw_is_integer(operands[i]->type) && !conv->integer)
            return INVALID("%s: integers need a forward convolution with x and w both of 8 bits",
                           names[i]);
        if (sw_is_quantized(operands[i]->type) &&
            !(operands[i] == &conv->w && sw_is_matmul(conv->op)))
            return INVALID("%s: only the w of a matmul may be quantized", names[i]);
    }
    return SW_OK;
}

sw_status sw_conv_read(sw_conv *conv, const sw_problem *given, sw_error *error) {
    if (!given) return INVALID("problem is NULL");
    sw_problem problem;
    sw_layout x, y;
    sw_status status = SW_READ_STRUCT(&problem, ids, given, "problem", error);
    if (status) return status;
    if ((unsigned)problem.op >= SW_OPS) return SW_UNKNOWN(error, "", "op", problem.op);
    if (problem.policy & ~(uint32_t)KNOWN_POLICY_BITS)
        return SW_FAIL(error, SW_UNSUPPORTED, "policy has bits that are unknown to version %s",
                       SW_VERSION);
    status = sw_layout_read(&x, problem.x, "x", error);
    if (status) return status;
    const bool matmul = sw_is_matmul(problem.op);
    const int least = problem.op == SW_OP_MATMUL ? 2 : 3,
              most = problem.op == SW_OP_MATMUL_ID ? least : least + 2;
    if (x.rank < least || x.rank > most)
        return INVALID("x: rank is %d, but must be from %d to %d", x.rank, least, most);
    if (problem.ids && problem.op != SW_OP_MATMUL_ID) return INVALID("this op takes no ids");
    status = sw_read_ranked(&y, problem.y, "y", x.rank, error);
    if (!status) status = sw_layout_check_writable(&y, "y", error);
    if (status) return status;
    *conv =
        (sw_conv){.op = problem.op, .policy = problem.policy, .phases = {.count = 1, .block = 1}};
    conv->has_x = sw_take_box(&x,
                              matmul                       ? SW_MATRICES
                              : problem.op == SW_OP_COL2IM ? SW_PATCHES
                                                           : SW_IMAGES,
                              &conv->x, conv->x_extent);
    conv->has_y = sw_take_box(&y,
                              matmul                       ? SW_MATRICES
                              : problem.op == SW_OP_IM2COL ? SW_PATCHES
                                                           : SW_IMAGES,
                              &conv->y, conv->y_extent);
    status = matmul                         ? sw_read_matmul(conv, &problem, &y, error)
             : sw_moves_patches(problem.op) ? read_patches(conv, &problem, x.rank, error)
                                            : read_convolution(conv, &problem, &y, error);
    return status ? status : check_types(conv, error);
}
