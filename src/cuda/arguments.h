/* What passes between the module's C and its kernels. */
#ifndef SW_CUDA_ARGUMENTS_H
#define SW_CUDA_ARGUMENTS_H

#include "gpu/launch.h"

/* Every kernel's one argument. An address is a 32-bit offset from its operand's base. */
typedef struct {
    char *base[SW_GPU_OPERANDS];
    uint32_t start[SW_GPU_OPERANDS], bytes[SW_GPU_OPERANDS];
    uint32_t in_chunks[SW_AT_W + 1]; /* the terms of x or w lie in aligned runs of 16 bytes */
    uint32_t word[SW_PARAMETER_WORDS];
} sw_cuda_arguments;

#endif
