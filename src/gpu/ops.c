#include "gpu/ops.h"

#include "core/types.h"

#define AXIS(count, ...) ((sw_gpu_axis){count, {__VA_ARGS__}})

/* Steps for y, and for the residual that has its shape. */
#define OUTPUT(problem, axis, times)                                                               \
    [SW_AT_Y] = (times) * (problem)->y.stride[axis], [SW_AT_RESIDUAL] =                            \
                                                         (times) *                                 \
                                                         (problem)->residual.stride[axis]

static sw_contraction operands_of(const sw_problem_desc *problem) {
    sw_contraction c = sw_blank_contraction();
    sw_add_operand(&c, SW_AT_X, problem->x.type);
    sw_add_operand(&c, SW_AT_Y, problem->y.type);
    if (sw_op_has(problem->op, SW_HAS_WEIGHTS)) sw_add_operand(&c, SW_AT_W, problem->w.type);
    if (problem->has_bias) sw_add_operand(&c, SW_AT_BIAS, problem->bias.type);
    if (problem->has_residual) sw_add_operand(&c, SW_AT_RESIDUAL, problem->residual.type);
    c.integer = problem->integer;
    c.x_zero_point = problem->x_zero_point;
    c.w_zero_point = problem->w_zero_point;
    c.activation = problem->activation;
    c.rescaling = problem->rescaling;
    c.requantizes = sw_requantizes(problem);
    c.residual_role = c.requantizes                      ? SW_AS_SCALE
                      : problem->has_factor              ? SW_AS_SLOPE
                      : problem->rescaling.residual_last ? SW_ADDED_LAST
                                                         : SW_ADDED_FIRST;
    return c;
}

/* Makes x's spatial axes bounded coordinates, which the outputs move along one dimension and the
 * taps along another. */
static void slide_filter(sw_contraction *c, const sw_problem_desc *problem, int outputs, int taps) {
    for (int a = SW_D, t = SW_AT_INPUT; a < SW_AXES; a++, t++) {
        const sw_axis *axis = &problem->axis[a];
        c->axis[outputs][a].extent = axis->out;
        c->axis[outputs][a].step[t] = axis->stride;
        c->axis[taps][a].extent = axis->taps;
        c->axis[taps][a].step[t] = axis->dilation;
        c->start[t] = -axis->pad;
        c->limit[t] = axis->in;
        c->bounded_stride[SW_AT_X][a - SW_D] = problem->x.stride[a];
    }
}

static void step_through_y(sw_contraction *c, const sw_problem_desc *problem, int dimension) {
    for (int a = SW_D; a < SW_AXES; a++) {
        c->axis[dimension][a].step[SW_AT_Y] = problem->y.stride[a];
        c->axis[dimension][a].step[SW_AT_RESIDUAL] = problem->residual.stride[a];
    }
}

/* The phases of a transposed convolution are further axes of M. Together with N they give each
 * output its coordinates in y, which crop it. */
static void interleave_phases(sw_contraction *c, const sw_problem_desc *problem) {
    for (int a = SW_D, t = SW_AT_OUTPUT; a < SW_AXES; a++, t++) {
        const sw_axis *lands = &problem->phases.axis[a];
        c->axis[SW_GEMM_M][a] = AXIS(lands->taps, [SW_AT_W] = problem->phases.w_stride[a]);
        c->axis[SW_GEMM_M][a].step[t] = lands->dilation;
        c->axis[SW_GEMM_N][a].step[t] = lands->stride;
        c->start[t] = -lands->pad;
        c->limit[t] = lands->in;
        c->bounded_stride[SW_AT_Y][a - SW_D] = problem->y.stride[a];
        c->bounded_stride[SW_AT_RESIDUAL][a - SW_D] = problem->residual.stride[a];
    }
}

static void fold_w_into_x(sw_contraction *c) {
    for (int i = 0; i < SW_DIMENSIONS; i++)
        for (int a = 0; a < SW_DIMENSION_AXES; a++)
            c->axis[i][a].step[SW_AT_X] += c->axis[i][a].step[SW_AT_W];
    sw_drop_operand(c, SW_AT_W);
}

static sw_contraction convolution(const sw_problem_desc *problem) {
    const int64_t filters = problem->out_channels / problem->phases.count;
    sw_contraction c = operands_of(problem);
    const int64_t *x = problem->x.stride, *w = problem->w.stride, bias = problem->bias.stride[SW_C];
    c.axis[SW_BATCH][0] = AXIS(problem->groups, problem->in_channels * x[SW_C],
                               problem->w_group_stride, [SW_AT_BIAS] = filters * bias,
                               OUTPUT(problem, SW_C, filters));
    c.axis[SW_GEMM_M][0] =
        AXIS(filters, [SW_AT_W] = w[SW_N], [SW_AT_BIAS] = bias, OUTPUT(problem, SW_C, 1));
    c.axis[SW_GEMM_N][0] = AXIS(problem->y_extent[SW_N], x[SW_N], OUTPUT(problem, SW_N, 1));
    c.axis[SW_GEMM_K][0] = AXIS(problem->in_channels, x[SW_C], w[SW_C]);
    slide_filter(&c, problem, SW_GEMM_N, SW_GEMM_K);
    for (int a = SW_D; a < SW_AXES; a++) c.axis[SW_GEMM_K][a].step[SW_AT_W] = w[a];
    if (problem->phases.count > 1) interleave_phases(&c, problem);
    else step_through_y(&c, problem, SW_GEMM_N);
    if (problem->taps_index_x) fold_w_into_x(&c);
    return c;
}

sw_problem_desc sw_col2im_as_transposed(const sw_problem_desc *col2im) {
    sw_problem_desc problem = *col2im;
    problem.taps_index_x = true;
    problem.op = SW_OP_CONV_TRANSPOSE;
    problem.groups = col2im->out_channels;
    problem.in_channels = problem.out_channels = 1;
    problem.has_w = problem.has_x;
    if (!problem.has_x) return problem;
    for (int a = SW_W; a >= SW_D; a--) {
        problem.w.stride[a] = problem.x.stride[SW_C];
        problem.x.stride[SW_C] *= problem.axis[a].taps;
    }
    return problem;
}

static sw_contraction weight_gradient(const sw_problem_desc *problem) {
    sw_contraction c = operands_of(problem);
    const int64_t *x = problem->x.stride, *w = problem->w.stride, filters = problem->out_channels;
    c.axis[SW_BATCH][0] = AXIS(problem->groups, problem->in_channels * x[SW_C], filters * w[SW_C],
                               OUTPUT(problem, SW_N, filters));
    c.axis[SW_GEMM_M][0] = AXIS(filters, [SW_AT_W] = w[SW_C], OUTPUT(problem, SW_N, 1));
    c.axis[SW_GEMM_N][0] = AXIS(problem->in_channels, x[SW_C], OUTPUT(problem, SW_C, 1));
    c.axis[SW_GEMM_K][0] = AXIS(problem->x_extent[SW_N], x[SW_N], w[SW_N]);
    slide_filter(&c, problem, SW_GEMM_K, SW_GEMM_N);
    for (int a = SW_D; a < SW_AXES; a++) c.axis[SW_GEMM_K][a].step[SW_AT_W] = w[a];
    step_through_y(&c, problem, SW_GEMM_N);
    return c;
}

sw_contraction sw_bias_gradient_contraction(const sw_problem_desc *problem) {
    sw_contraction c = sw_blank_contraction();
    sw_add_operand(&c, SW_AT_W, problem->w.type);
    sw_add_operand(&c, SW_AT_Y, problem->bias.type);
    c.axis[SW_GEMM_M][0] = AXIS(problem->w_extent[SW_C], [SW_AT_W] = problem->w.stride[SW_C],
                                problem->bias.stride[SW_C]);
    for (int a = 0; a < SW_AXES; a++)
        c.axis[SW_GEMM_K][a] = AXIS(problem->w_extent[a], [SW_AT_W] = problem->w.stride[a]);
    if (!problem->has_w) sw_clear_k(&c);
    return c;
}

static sw_contraction im2col(const sw_problem_desc *problem) {
    sw_contraction c = operands_of(problem);
    c.axis[SW_GEMM_N][0] =
        AXIS(problem->y_extent[SW_N], problem->x.stride[SW_N], OUTPUT(problem, SW_N, 1));
    slide_filter(&c, problem, SW_GEMM_N, SW_GEMM_M);
    step_through_y(&c, problem, SW_GEMM_N);
    int64_t step = problem->y.stride[SW_C];
    for (int a = SW_W; a >= SW_D; step *= problem->axis[a--].taps)
        c.axis[SW_GEMM_M][a].step[SW_AT_Y] = step;
    c.axis[SW_GEMM_M][0] = AXIS(problem->in_channels, problem->x.stride[SW_C], [SW_AT_Y] = step);
    return c;
}

static sw_contraction matmul(const sw_problem_desc *problem) {
    sw_contraction c = operands_of(problem);
    const int64_t *x = problem->x.stride, *w = problem->w.stride;
    const bool blocks = sw_is_quantized(problem->w.type),
               ids = sw_op_has(problem->op, SW_TAKES_IDS);
    c.axis[SW_GEMM_M][0] =
        AXIS(problem->matmul.m, [SW_AT_W] = w[SW_W], [SW_AT_BIAS] = problem->bias.stride[SW_C],
             OUTPUT(problem, SW_C, 1));
    c.axis[SW_GEMM_K][0] = AXIS(problem->matmul.k, x[SW_C], blocks ? 0 : w[SW_C]);
    c.block_step = w[SW_C];
    /* The slices of x that share a slice of w are further columns. */
    for (int a = SW_D; a < SW_AXES; a++) {
        const int64_t slices = ids || a == SW_W ? 1 : problem->w_extent[a],
                      sharing = problem->y_extent[a] / slices;
        c.axis[SW_GEMM_N][a] =
            AXIS(sharing, x[a], OUTPUT(problem, a, 1), [SW_AT_IDS] = problem->ids.stride[a]);
        if (slices > 1)
            c.axis[SW_BATCH][a - SW_D] =
                AXIS(slices, sharing * x[a], w[a], OUTPUT(problem, a, sharing));
    }
    if (ids) {
        sw_add_operand(&c, SW_AT_IDS, SW_I32);
        c.experts = problem->w_extent[SW_H];
        c.axis[SW_BATCH][SW_EXPERT_AXIS] = AXIS(c.experts, [SW_AT_W] = w[SW_H]);
    }
    return c;
}

sw_contraction sw_elementwise_contraction(const sw_problem_desc *problem) {
    sw_contraction c = operands_of(problem);
    if (!problem->has_w) sw_drop_operand(&c, SW_AT_W);
    for (int a = 0; a < SW_BOX_AXES; a++)
        *(a == SW_C ? &c.axis[SW_GEMM_M][0] : &c.axis[SW_GEMM_N][a]) =
            AXIS(problem->y_extent[a], problem->x.stride[a], problem->w.stride[a],
                 OUTPUT(problem, a, 1));
    return c;
}

sw_contraction sw_contraction_of(const sw_problem_desc *problem) {
    sw_contraction c;
    if (sw_is_matmul(problem->op)) c = matmul(problem);
    else if (problem->op == SW_OP_IM2COL) c = im2col(problem);
    else if (problem->op == SW_OP_CONV_BACKWARD_WEIGHTS) c = weight_gradient(problem);
    else c = convolution(problem);
    if (sw_has_empty_operand(problem)) sw_clear_k(&c);
    return c;
}
