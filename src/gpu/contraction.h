/* The tensor contraction: the one form in which the general GPU kernels see every op.
 *
 * A convolution is an implicit GEMM (NVIDIA's CUTLASS documentation, "CUTLASS Convolution", has the
 * usual form). Here each op is the batched product
 *
 *     y[batch, m, n] = sum over k of w[batch, m, k] * x[batch, n, k]
 *
 * in which each of the four dimensions stands for up to four axes of the operands:
 *
 *                        batch    M                 N                      K
 *     convolution        groups   output channels   images and outputs     input channels and taps
 *     backward-weights   groups   output channels   input channels, taps   images and outputs
 *     matmul             slices   rows of w         rows of x              k
 *     im2col             -        channels, taps    images and outputs     - (and no w)
 *
 * Neither matrix is ever built, because all addressing is linear. Output o and tap t read input
 * o * stride + t * dilation - pad, so a step along an output axis moves that coordinate by the
 * stride, and one along a tap axis by the dilation. Byte offsets are linear in the coordinates, for
 * any strides. So each axis has a fixed step for each operand's offset and for each coordinate that
 * may leave its bounds, and
 *
 *     offsets(batch, m, n, k) = start + offsets(batch) + offsets(m) + offsets(n) + offsets(k).
 *
 * A kernel therefore divides once for each row, column and k of a tile, and only adds for each
 * element. Padding is a bounds check on the input's coordinates. Cropping, which the phases of a
 * transposed convolution need, is one on the output's. */
#ifndef SW_GPU_CONTRACTION_H
#define SW_GPU_CONTRACTION_H

#include "core/problem.h"
#include "gpu/prelude/parameters.h"

typedef struct {
    int64_t extent, step[SW_OFFSETS];
} sw_gpu_axis;

/* Two axes of the batch are set aside: for the experts of a matmul-id, and for split-K. */
enum { SW_EXPERT_AXIS = 2, SW_SPLIT_AXIS = 3 };

/* Until it is encoded, an operand's address is its offset plus each bounded coordinate times
 * bounded_stride. x has the input's coordinates, and y and the residual have the output's. Keeping
 * them apart shows which bytes are touched, since a coordinate out of bounds touches none. */
typedef struct {
    sw_gpu_axis axis[SW_DIMENSIONS][SW_DIMENSION_AXES];
    int64_t start[SW_OFFSETS], limit[SW_OFFSETS];
    int64_t bounded_stride[SW_GPU_OPERANDS][SW_BOUNDED_AXES];
    bool has[SW_GPU_OPERANDS];
    sw_type type[SW_GPU_OPERANDS];
    int64_t block_step; /* a quantized w moves by this for each block, and has no steps along K */
    int64_t skipped_k;  /* of its block, where a piece is less than one */
    int64_t experts, first_expert;
    /* An operand that an earlier launch laid out for the kernel has no steps along the dimensions
     * that the kernel addresses for itself. Those cannot be cut, and take so many further bytes. */
    bool whole[SW_DIMENSIONS];
    int64_t inner_bytes[SW_GPU_OPERANDS];
    bool keeps_axes; /* the kernel tells the axes apart, so they are neither sorted nor joined */
    bool integer, adds_to_y;
    int32_t x_zero_point, w_zero_point;
    sw_activation_desc activation;
    sw_rescaling rescaling;
    uint32_t residual_role;
    bool requantizes;
} sw_contraction;

typedef struct {
    int64_t low, high; /* both included */
} sw_range;

/* SW_AT_INPUT or SW_AT_OUTPUT. */
static inline int sw_first_coordinate(int operand) {
    return operand == SW_AT_X ? SW_AT_INPUT : SW_AT_OUTPUT;
}

/* One output, a K of one, and no operands. */
sw_contraction sw_blank_contraction(void);

void sw_add_operand(sw_contraction *c, int operand, sw_type type);
bool sw_has_blocks(const sw_contraction *c);

int64_t sw_size_along(const sw_contraction *c, int dimension);
int64_t sw_outputs_of(const sw_contraction *c);

/* The values that an offset takes, and those of a coordinate that lie within its bounds. A range is
 * empty if high is below low. */
sw_range sw_offset_range(const sw_contraction *c, int offset);
sw_range sw_bounded_range(const sw_contraction *c, int coordinate);
bool sw_has_padding(const sw_contraction *c);
bool sw_is_all_out_of_bounds(const sw_contraction *c, int first_coordinate);

/* The bytes of an operand that are touched, and how many of them one axis accounts for. */
sw_range sw_span(const sw_contraction *c, int operand);
int64_t sw_reach(const sw_contraction *c, int operand, int dimension, int axis);

void sw_narrow_axis(sw_contraction *c, int dimension, int axis, int64_t first, int64_t end);
void sw_clear_bounds(sw_contraction *c, int first_coordinate);
void sw_drop_operand(sw_contraction *c, int operand);

/* Replaces an operand by one with no steps yet, in which each offset begins a run of `bytes`. */
void sw_replace_operand(sw_contraction *c, int operand, int64_t bytes);

/* Leaves the sums alone, with no y, no epilogue and no cropping. */
void sw_drop_output(sw_contraction *c);

/* Leaves the epilogue alone, with a K of zero. */
void sw_clear_k(sw_contraction *c);

#endif
