#include "cudnn/shapes.h"

#include <limits.h>

bool shape_of(const swb_tensor *t, shape *s) {
    const int added = t->rank == 3;
    *s = (shape){.rank = t->rank + added,
                 .type = t->type == SWB_F32   ? CUDNN_DATA_FLOAT
                         : t->type == SWB_F16 ? CUDNN_DATA_HALF
                                              : CUDNN_DATA_BFLOAT16};
    double elements = 1;
    for (int a = 0; a < s->rank; a++) {
        const int from = a - (added && a > 2);
        const bool unit = (added && a == 2) || t->extent[from] == 1;
        const int64_t extent = unit ? 1 : t->extent[from],
                      stride = unit ? 1 : t->stride[from] / t->block_bytes;
        elements *= (double)extent;
        if (!stride || extent * stride > INT_MAX || elements > INT_MAX) return false;
        s->extent[a] = (int)extent;
        s->stride[a] = (int)stride;
    }
    /* cuDNN knows a layout by all its strides, so unit axes get those of the nearest usual one. */
    const shape usual = without_gaps(*s, s->stride[1] == 1 && s->extent[1] > 1 ? CUDNN_TENSOR_NHWC
                                                                               : CUDNN_TENSOR_NCHW);
    int whole = 1;
    for (int a = 0; a < s->rank; a++)
        if (s->extent[a] * s->stride[a] > whole) whole = s->extent[a] * s->stride[a];
    for (int a = 0; a < s->rank; a++)
        if (s->extent[a] == 1) s->stride[a] = a ? usual.stride[a] : whole;
    return true;
}

shape without_gaps(shape s, cudnnTensorFormat_t format) {
    const bool channels_last = format == CUDNN_TENSOR_NHWC;
    int stride = channels_last ? s.extent[1] : 1;
    for (int a = s.rank - 1; a >= 0; a--) {
        s.stride[a] = channels_last && a == 1 ? 1 : stride;
        if (!channels_last || a != 1) stride *= s.extent[a];
    }
    return s;
}

bool lies_as(const shape *s, cudnnTensorFormat_t format) {
    const shape packed = without_gaps(*s, format);
    for (int a = 0; a < s->rank; a++)
        if (s->extent[a] > 1 && s->stride[a] != packed.stride[a]) return false;
    return true;
}

size_t elements_in(const shape *s) {
    return (size_t)s->extent[0] * (size_t)without_gaps(*s, CUDNN_TENSOR_NCHW).stride[0];
}

cudnnStatus_t describe_tensor(const shape *s, cudnnTensorDescriptor_t *tensor) {
    const cudnnStatus_t status = cudnnCreateTensorDescriptor(tensor);
    return status ? status
                  : cudnnSetTensorNdDescriptor(*tensor, s->type, s->rank, s->extent, s->stride);
}

/* FMA_MATH keeps f32 off the tensor cores, which would cut it to TF32. */
cudnnStatus_t describe_convolution(const swb_problem *p,
                                   cudnnConvolutionDescriptor_t *convolution) {
    const int given = p->operand[SWB_X].rank - 2, added = given == 1;
    int pad[SWB_MAX_SPATIAL] = {0}, stride[SWB_MAX_SPATIAL] = {1}, dilation[SWB_MAX_SPATIAL] = {1};
    for (int a = 0; a < given; a++) {
        if (p->pad_before[a] < 0 || (p->pad_before[a] | p->stride[a] | p->dilation[a]) > INT_MAX)
            return CUDNN_STATUS_NOT_SUPPORTED;
        pad[a + added] = (int)p->pad_before[a];
        stride[a + added] = (int)p->stride[a];
        dilation[a + added] = (int)p->dilation[a];
    }
    const bool strict = p->operand[SWB_X].type == SWB_F32 && !(p->policy & SWB_ALLOW_TF32);
    cudnnStatus_t status = cudnnCreateConvolutionDescriptor(convolution);
    if (!status)
        status = cudnnSetConvolutionNdDescriptor(*convolution, given + added, pad, stride, dilation,
                                                 CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    if (!status) status = cudnnSetConvolutionGroupCount(*convolution, (int)p->groups);
    return status ? status
                  : cudnnSetConvolutionMathType(*convolution,
                                                strict ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH);
}
