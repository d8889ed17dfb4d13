/* A checked problem in the one form that solvers see. There are always four axes of position: the
 * batch is an axis with one tap, and 1-D and 2-D are 3-D with unit extents. */
#ifndef SW_CORE_CONV_H
#define SW_CORE_CONV_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

enum { SW_N, SW_D, SW_H, SW_W, SW_C, SW_AXES = SW_C, SW_BOX_AXES = SW_C + 1 };

/* Output o and tap k read input o * stride + k * dilation - pad. In a transposed convolution and in
 * col2im it is the other way round. In backward-weights, `out` is the extent of the gradient. */
typedef struct {
    int64_t in, out, taps, stride, dilation, pad;
} sw_axis;

typedef struct {
    sw_type type;
    int64_t stride[SW_BOX_AXES]; /* bytes */
} sw_strides;

/* A convolution that stands for several phases of a transposed one has a channel for each phase of
 * each channel of y. core/phases.h finds them. */
typedef struct {
    int64_t count; /* 1 for any other problem */
    int64_t block; /* neighbouring channels of y that have the same phase */
    sw_axis
        axis[SW_AXES]; /* output o of phase k lands on "input" o * stride + k * dilation - pad */
    int64_t w_stride[SW_AXES];
} sw_phases;

/* Axis 1 of each operand is SW_C, except that of patches, which is their last. So SW_N of weights,
 * or of their gradient, is their first axis of channels. */
typedef struct {
    sw_op op;
    sw_axis axis[SW_AXES];
    int64_t groups, in_channels, out_channels; /* channels of one group */
    int64_t taps, pixels;                      /* products over the axes, of `taps` and `out` */
    sw_strides x, w, y, bias, residual;        /* in backward-weights, the bias is its gradient */
    sw_strides ids;
    int64_t w_group_stride;
    int64_t x_extent[SW_BOX_AXES], w_extent[SW_BOX_AXES], y_extent[SW_BOX_AXES];
    bool has_x, has_w, has_y, has_residual, has_bias, has_bias_gradient; /* and is not empty */
    bool integer; /* x and w have 8 bits, and the sums are int32 */
    sw_phases phases;
    sw_activation activation;
    float clamp_min, clamp_max;
    uint32_t policy;
} sw_conv;

sw_status sw_conv_read(sw_conv *conv, const sw_problem *given, sw_error *error);

enum { SW_OPS = SW_OP_MATMUL_ID + 1 };

static inline bool sw_is_matmul(sw_op op) { return op >= SW_OP_MATMUL; }
static inline bool sw_packs_weights(sw_op op) {
    return op == SW_OP_CONV || op == SW_OP_CONV_TRANSPOSE;
}
static inline bool sw_moves_patches(sw_op op) { return op == SW_OP_IM2COL || op == SW_OP_COL2IM; }
static inline bool sw_scatters(sw_op op) {
    return op == SW_OP_CONV_TRANSPOSE || op == SW_OP_COL2IM;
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

#endif
