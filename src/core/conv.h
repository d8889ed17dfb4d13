/* A checked problem in the one form that solvers see. There are always four axes of position: the
 * batch is an axis with one tap, and 1-D and 2-D are 3-D with unit extents. */
#ifndef SW_CORE_CONV_H
#define SW_CORE_CONV_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

enum { SW_N, SW_D, SW_H, SW_W, SW_C, SW_AXES = SW_C, SW_BOX_AXES = SW_C + 1 };

/* Output o and tap k read input o * stride + k * dilation - pad. */
typedef struct {
    int64_t in, out, taps, stride, dilation, pad;
} sw_axis;

typedef struct {
    sw_type type;
    int64_t stride[SW_BOX_AXES]; /* bytes */
} sw_strides;

typedef struct {
    sw_op op;
    sw_axis axis[SW_AXES];
    int64_t groups, in_channels, out_channels;        /* channels of one group */
    int64_t taps, pixels;                             /* products over the axes */
    sw_strides x, y, bias, residual;                  /* in im2col, y's SW_C runs along a patch */
    sw_strides w;                                     /* SW_N runs over output channels */
    bool has_x, has_w, has_y, has_bias, has_residual; /* false if absent or empty */
    sw_activation activation;
    float clamp_min, clamp_max;
    uint32_t policy;
} sw_conv;

sw_status sw_conv_read(sw_conv *conv, const sw_problem *given, sw_error *error);

static inline int64_t sw_position_offset(const sw_strides *strides, const int64_t at[SW_AXES]) {
    int64_t offset = 0;
    for (int a = 0; a < SW_AXES; a++) offset += at[a] * strides->stride[a];
    return offset;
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
