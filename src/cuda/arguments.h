/* What passes between the module's C and its kernels. */
#ifndef SW_CUDA_ARGUMENTS_H
#define SW_CUDA_ARGUMENTS_H

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/launch.h"

/* Every kernel's one argument. An address is a 32-bit offset from its operand's base. */
typedef struct {
    char *base[SW_GPU_OPERANDS];
    uint32_t start[SW_GPU_OPERANDS], bytes[SW_GPU_OPERANDS];
    sw_launch_parameters parameters;
} sw_cuda_arguments;

#ifdef __cplusplus
}
#endif

#endif
