/* Describing operands to cuDNN. */
#ifndef ADAPTERS_CUDNN_SHAPES_H
#define ADAPTERS_CUDNN_SHAPES_H

#include <cudnn.h>

#include "adapter.h"

/* cuDNN has no 1-D convolution, so that gains a unit axis. Strides count elements. */
typedef struct {
    int rank, extent[SWB_MAX_RANK], stride[SWB_MAX_RANK];
    cudnnDataType_t type;
} shape;

/* False if the numbers do not fit an int, or a stride is zero. */
bool shape_of(const swb_tensor *t, shape *s);

shape without_gaps(shape s, cudnnTensorFormat_t format);
bool lies_as(const shape *s, cudnnTensorFormat_t format);
size_t elements_in(const shape *s);

cudnnStatus_t describe_tensor(const shape *s, cudnnTensorDescriptor_t *tensor);
cudnnStatus_t describe_convolution(const swb_problem *p, cudnnConvolutionDescriptor_t *convolution);

#endif
