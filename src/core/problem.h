/* A checked problem, in the one form that solvers see.
 *
 * Every operand is a box of five axes: four of position (N, D, H, W) and one of channels (C). The
 * batch is an axis with a filter of one tap, and 1-D and 2-D are 3-D with unit extents. */
#ifndef SW_CORE_PROBLEM_H
#define SW_CORE_PROBLEM_H

#include "core/activations.h"
#include "core/ops.h"
#include "core/rescaling.h"

enum { SW_N, SW_D, SW_H, SW_W, SW_C, SW_AXES = SW_C, SW_BOX_AXES = SW_C + 1 };

/* Output o and tap k read input o * stride + k * dilation - pad. In a transposed convolution and in
 * col2im it is the other way round. In backward-weights, `out` is the extent of the gradient. */
typedef struct {
    int64_t in, out, taps, stride, dilation, pad;
} sw_axis;

typedef struct {
    sw_type type;
    int64_t stride[SW_BOX_AXES]; /* in bytes */
} sw_strides;

/* Set in a convolution that stands for several phases of a transposed one. Such a convolution has
 * an output channel for each phase of each channel of y. reductions/polyphase.h explains it. */
typedef struct {
    int64_t count; /* 1 in any other problem */
    int64_t block; /* neighbouring channels of y that have the same phase */
    /* Output o of phase k goes to position o * stride + k * dilation - pad of y, whose extent is
     * `in`. `taps` counts the phases. */
    sw_axis axis[SW_AXES];
    int64_t w_stride[SW_AXES]; /* from one phase's filter to the next */
} sw_phases;

/* A matmul is y[n, m] = x[n, k] w[m, k]', where n counts the rows of all of x's slices. */
typedef struct {
    int64_t m, n, k;
} sw_gemm_shape;

typedef struct {
    sw_op op;
    uint32_t policy;
    sw_activation_desc activation;
    sw_rescaling rescaling;
    bool integer; /* x and w have 8 bits, and the sums are int32 */
    int32_t x_zero_point, w_zero_point;

    /* Axis 1 of images and filters is SW_C, so SW_N of w is its first axis of channels. Patches and
     * matrices have their last axis as SW_C, and the axes before it end at SW_W. */
    sw_strides x, w, y, residual, ids;
    sw_strides bias; /* in backward-weights, the bias's gradient */
    /* One for each output channel: the scale of integer sums, or else PReLU's slope. */
    sw_strides factor;
    sw_strides gate; /* it has x's extents, and strides of 0 along the spatial axes */
    int64_t x_extent[SW_BOX_AXES], w_extent[SW_BOX_AXES], y_extent[SW_BOX_AXES];
    bool has_x, has_w, has_y, has_residual, has_bias, has_bias_gradient; /* and is not empty */
    bool has_factor, has_gate;

    sw_gemm_shape matmul; /* zeros in any other op */

    /* The rest describes every op but the matmuls. */
    sw_axis axis[SW_AXES];
    int64_t groups, in_channels, out_channels; /* the channels are those of one group */
    int64_t taps, pixels;                      /* products over the axes, of `taps` and of `out` */
    int64_t w_group_stride;
    sw_phases phases;
    /* There are no weights, and w's strides choose an entry of x instead. That makes col2im a
     * depthwise transposed convolution. */
    bool taps_index_x;
} sw_problem_desc;

sw_status sw_read_problem(sw_problem_desc *problem, const sw_problem *given, sw_error *error);

/* Its first step: copies the caller's struct and x, and checks them against the op. */
sw_status sw_read_op_and_x(sw_problem *given, sw_layout *x, const sw_problem *callers,
                           sw_error *error);

/* Whether the op has an operand with no element, and so nothing to multiply. */
static inline bool sw_has_empty_operand(const sw_problem_desc *problem) {
    return !problem->has_x || !problem->has_y ||
           (sw_op_has(problem->op, SW_HAS_WEIGHTS) && !problem->has_w);
}

/* Whether integer sums are scaled, and so finished in f32. */
static inline bool sw_requantizes(const sw_problem_desc *problem) {
    return problem->integer && problem->has_factor;
}

/* The length of the bias, or of its gradient. */
static inline int64_t sw_bias_channels(const sw_problem_desc *problem) {
    return (problem->op == SW_OP_CONV_BACKWARD_WEIGHTS ? problem->w_extent
                                                       : problem->y_extent)[SW_C];
}

static inline int64_t sw_position_offset(const sw_strides *strides, const int64_t at[SW_AXES]) {
    int64_t offset = 0;
    for (int a = 0; a < SW_AXES; a++) offset += at[a] * strides->stride[a];
    return offset;
}

static inline int64_t sw_box_offset(const sw_strides *strides, const int64_t at[SW_BOX_AXES]) {
    return sw_position_offset(strides, at) + at[SW_C] * strides->stride[SW_C];
}

/* Steps `at` through a box, last axis fastest. Returns false once it has wrapped round to zero. */
static inline bool sw_next_index(int64_t *at, const int64_t *extent, int rank) {
    for (int a = rank - 1; a >= 0; a--) {
        if (++at[a] < extent[a]) return true;
        at[a] = 0;
    }
    return false;
}

/* Whether channels lie closer together than the pixels of a row. */
bool sw_is_channels_last(const sw_strides *strides);

#endif
