#include "gpu/ops.h"

#include <math.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/blocks.h"
#include "core/status.h"
#include "plan/reduce.h"

#define AXIS(count, ...) ((sw_gpu_axis){count, {__VA_ARGS__}})

/* Steps for y, and for the residual that has its shape. */
#define OUTPUT(conv, axis, times)                                                                  \
    [SW_AT_Y] = (times) * (conv)->y.stride[axis], [SW_AT_RESIDUAL] =                               \
                                                      (times) * (conv)->residual.stride[axis]

static sw_contraction operands_of(const sw_conv *conv) {
    sw_contraction c = sw_blank_contraction();
    c.type[SW_AT_X] = conv->x.type;
    c.type[SW_AT_Y] = conv->y.type;
    if (!sw_moves_patches(conv->op)) c.type[SW_AT_W] = conv->w.type;
    if (conv->has_bias) c.type[SW_AT_BIAS] = conv->bias.type;
    if (conv->has_residual) c.type[SW_AT_RESIDUAL] = conv->residual.type;
    c.integer = conv->integer;
    c.activation = conv->activation;
    c.clamp_min = conv->clamp_min;
    c.clamp_max = conv->activation == SW_ACTIVATION_RELU ? INFINITY : conv->clamp_max;
    return c;
}

/* Makes x's spatial axes windows. Outputs are one index, and taps another. */
static void slide_windows(sw_contraction *c, const sw_conv *conv, int outputs, int taps) {
    for (int a = SW_D, t = SW_AT_READ; a < SW_AXES; a++, t++) {
        const sw_axis *axis = &conv->axis[a];
        c->axis[outputs][a].extent = axis->out;
        c->axis[outputs][a].step[t] = axis->stride;
        c->axis[taps][a].extent = axis->taps;
        c->axis[taps][a].step[t] = axis->dilation;
        c->start[t] = -axis->pad;
        c->limit[t] = axis->in;
        c->window_stride[SW_AT_X][a - SW_D] = conv->x.stride[a];
    }
}

static void step_through_y(sw_contraction *c, const sw_conv *conv, int index) {
    for (int a = SW_D; a < SW_AXES; a++) {
        c->axis[index][a].step[SW_AT_Y] = conv->y.stride[a];
        c->axis[index][a].step[SW_AT_RESIDUAL] = conv->residual.stride[a];
    }
}

/* The phases of a transposed convolution are further rows. */
static void land_by_phase(sw_contraction *c, const sw_conv *conv) {
    for (int a = SW_D, t = SW_AT_LAND; a < SW_AXES; a++, t++) {
        const sw_axis *lands = &conv->phases.axis[a];
        c->axis[SW_ROWS][a] = AXIS(lands->taps, [SW_AT_W] = conv->phases.w_stride[a]);
        c->axis[SW_ROWS][a].step[t] = lands->dilation;
        c->axis[SW_COLUMNS][a].step[t] = lands->stride;
        c->start[t] = -lands->pad;
        c->limit[t] = lands->in;
        c->window_stride[SW_AT_Y][a - SW_D] = conv->y.stride[a];
        c->window_stride[SW_AT_RESIDUAL][a - SW_D] = conv->residual.stride[a];
    }
}

static sw_contraction convolution(const sw_conv *conv, int64_t filters) {
    sw_contraction c = operands_of(conv);
    const int64_t *x = conv->x.stride, *w = conv->w.stride, bias = conv->bias.stride[SW_C];
    c.axis[SW_GROUPS][0] =
        AXIS(conv->groups, conv->in_channels * x[SW_C],
             conv->w_group_stride, [SW_AT_BIAS] = filters * bias, OUTPUT(conv, SW_C, filters));
    c.axis[SW_ROWS][0] =
        AXIS(filters, [SW_AT_W] = w[SW_N], [SW_AT_BIAS] = bias, OUTPUT(conv, SW_C, 1));
    c.axis[SW_COLUMNS][0] = AXIS(conv->y_extent[SW_N], x[SW_N], OUTPUT(conv, SW_N, 1));
    c.axis[SW_TERMS][0] = AXIS(conv->in_channels, x[SW_C], w[SW_C]);
    slide_windows(&c, conv, SW_COLUMNS, SW_TERMS);
    for (int a = SW_D; a < SW_AXES; a++) c.axis[SW_TERMS][a].step[SW_AT_W] = w[a];
    if (conv->phases.count > 1) land_by_phase(&c, conv);
    else step_through_y(&c, conv, SW_COLUMNS);
    if (!conv->has_x || !conv->has_w) sw_clear_terms(&c);
    return c;
}

/* col2im is a depthwise transposed convolution in which a tap picks an entry of x, not a weight. */
static sw_conv as_transposed(const sw_conv *patches) {
    sw_conv conv = *patches;
    conv.op = SW_OP_CONV_TRANSPOSE;
    conv.groups = patches->out_channels;
    conv.in_channels = conv.out_channels = 1;
    conv.has_w = conv.has_x;
    if (!conv.has_x) return conv;
    for (int a = SW_W; a >= SW_D; a--) {
        conv.w.stride[a] = conv.x.stride[SW_C];
        conv.x.stride[SW_C] *= conv.axis[a].taps;
    }
    return conv;
}

static void fold_w_into_x(sw_contraction *c) {
    c->start[SW_AT_X] += c->start[SW_AT_W];
    for (int i = 0; i < SW_INDICES; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++)
            c->axis[i][a].step[SW_AT_X] += c->axis[i][a].step[SW_AT_W];
    sw_drop_operand(c, SW_AT_W);
}

static void add_transposed(sw_builder *b, const sw_conv *given, const sw_method *method) {
    const sw_conv conv = given->op == SW_OP_COL2IM ? as_transposed(given) : *given;
    if (!conv.has_x || !conv.has_w) {
        const sw_contraction c = convolution(&conv, conv.out_channels);
        sw_add_contraction(b, &c, method);
        return;
    }
    const int count = sw_split_by_phase(&conv, false, NULL);
    sw_part *parts = count > 0 ? malloc((size_t)count * sizeof *parts) : NULL;
    if (count <= 0)
        b->status = SW_FAIL(b->error, SW_UNSUPPORTED, "the stride times the dilation overflows");
    else if (!parts) b->status = SW_FAIL(b->error, SW_OUT_OF_MEMORY, "no memory for a plan");
    else sw_split_by_phase(&conv, false, parts);
    for (int i = 0; parts && i < count; i++) {
        sw_contraction c = convolution(&parts[i].conv, conv.out_channels);
        c.start[SW_AT_W] = parts[i].w_offset;
        c.start[SW_AT_Y] = parts[i].y_offset;
        c.start[SW_AT_RESIDUAL] = parts[i].residual_offset;
        if (given->op == SW_OP_COL2IM) fold_w_into_x(&c);
        sw_add_contraction(b, &c, method);
    }
    free(parts);
}

static sw_contraction weight_gradient(const sw_conv *conv) {
    sw_contraction c = operands_of(conv);
    const int64_t *x = conv->x.stride, *w = conv->w.stride, filters = conv->out_channels;
    c.axis[SW_GROUPS][0] = AXIS(conv->groups, conv->in_channels * x[SW_C], filters * w[SW_C],
                                OUTPUT(conv, SW_N, filters));
    c.axis[SW_ROWS][0] = AXIS(filters, [SW_AT_W] = w[SW_C], OUTPUT(conv, SW_N, 1));
    c.axis[SW_COLUMNS][0] = AXIS(conv->in_channels, x[SW_C], OUTPUT(conv, SW_C, 1));
    c.axis[SW_TERMS][0] = AXIS(conv->x_extent[SW_N], x[SW_N], w[SW_N]);
    slide_windows(&c, conv, SW_TERMS, SW_COLUMNS);
    for (int a = SW_D; a < SW_AXES; a++) c.axis[SW_TERMS][a].step[SW_AT_W] = w[a];
    step_through_y(&c, conv, SW_COLUMNS);
    if (!conv->has_x || !conv->has_w) sw_clear_terms(&c);
    return c;
}

static sw_contraction bias_gradient(const sw_conv *conv) {
    sw_contraction c = sw_blank_contraction();
    c.type[SW_AT_W] = conv->w.type;
    c.type[SW_AT_Y] = conv->bias.type;
    c.source[SW_AT_Y] = SW_FROM_BIAS_GRADIENT;
    c.axis[SW_ROWS][0] =
        AXIS(conv->w_extent[SW_C], [SW_AT_W] = conv->w.stride[SW_C], conv->bias.stride[SW_C]);
    for (int a = 0; a < SW_AXES; a++)
        c.axis[SW_TERMS][a] = AXIS(conv->w_extent[a], [SW_AT_W] = conv->w.stride[a]);
    if (!conv->has_w) sw_clear_terms(&c);
    return c;
}

static sw_contraction im2col(const sw_conv *conv) {
    sw_contraction c = operands_of(conv);
    c.axis[SW_COLUMNS][0] = AXIS(conv->y_extent[SW_N], conv->x.stride[SW_N], OUTPUT(conv, SW_N, 1));
    slide_windows(&c, conv, SW_COLUMNS, SW_ROWS);
    step_through_y(&c, conv, SW_COLUMNS);
    int64_t step = conv->y.stride[SW_C];
    for (int a = SW_W; a >= SW_D; step *= conv->axis[a--].taps)
        c.axis[SW_ROWS][a].step[SW_AT_Y] = step;
    c.axis[SW_ROWS][0] = AXIS(conv->in_channels, conv->x.stride[SW_C], [SW_AT_Y] = step);
    if (!conv->has_x) sw_clear_terms(&c);
    return c;
}

static sw_contraction matmul(const sw_conv *conv) {
    sw_contraction c = operands_of(conv);
    const int64_t *x = conv->x.stride, *w = conv->w.stride;
    const bool blocks = sw_is_quantized(conv->w.type), ids = conv->op == SW_OP_MATMUL_ID;
    c.axis[SW_ROWS][0] =
        AXIS(conv->out_channels, [SW_AT_W] = w[SW_W], [SW_AT_BIAS] = conv->bias.stride[SW_C],
             OUTPUT(conv, SW_C, 1));
    c.axis[SW_TERMS][0] = AXIS(conv->in_channels, x[SW_C], blocks ? 0 : w[SW_C]);
    c.block_step = w[SW_C];
    for (int a = SW_D; a < SW_AXES; a++) {
        const int64_t slices = ids || a == SW_W ? 1 : conv->w_extent[a],
                      sharing = conv->y_extent[a] / slices;
        c.axis[SW_COLUMNS][a] =
            AXIS(sharing, x[a], OUTPUT(conv, a, 1), [SW_AT_IDS] = conv->ids.stride[a]);
        if (slices > 1)
            c.axis[SW_GROUPS][a - SW_D] =
                AXIS(slices, sharing * x[a], w[a], OUTPUT(conv, a, sharing));
    }
    if (ids) {
        c.type[SW_AT_IDS] = SW_I32;
        c.experts = conv->w_extent[SW_H];
        c.axis[SW_GROUPS][SW_EXPERT_AXIS] = AXIS(c.experts, [SW_AT_W] = w[SW_H]);
    }
    if (!conv->has_x || !conv->has_w) sw_clear_terms(&c);
    return c;
}

void sw_add_problem(sw_builder *b, const sw_conv *conv, const sw_method *method) {
    if (conv->has_bias_gradient) {
        const sw_contraction c = bias_gradient(conv);
        sw_add_contraction(b, &c, method->kernel == SW_PLAIN ? method : &sw_dots_method);
    }
    if (!conv->has_y) return;
    if (sw_scatters(conv->op)) {
        add_transposed(b, conv, method);
        return;
    }
    const sw_contraction c = sw_is_matmul(conv->op)     ? matmul(conv)
                             : conv->op == SW_OP_IM2COL ? im2col(conv)
                             : conv->op == SW_OP_CONV   ? convolution(conv, conv->out_channels)
                                                        : weight_gradient(conv);
    sw_add_contraction(b, &c, method);
}
