/* What passes between the module's C and its kernels. */
#ifndef SW_CUDA_ARGUMENTS_H
#define SW_CUDA_ARGUMENTS_H

#include "gpu/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every kernel's one argument. An address is a 32-bit offset from its operand's base. */
typedef struct {
    char *base[SW_GPU_OPERANDS];
    uint32_t start[SW_GPU_OPERANDS], bytes[SW_GPU_OPERANDS];
    uint32_t in_chunks[SW_AT_W + 1]; /* the terms of x or w lie in aligned runs of 16 bytes */
    uint32_t word[SW_PARAMETER_WORDS];
} sw_cuda_arguments;

typedef void sw_cuda_function(void);

/* A kernel as it is compiled. It takes the launches that agree with its shape and choices. */
typedef struct {
    sw_gpu_kernel kernel;
    uint32_t shape[SW_SHAPE_WORDS]; /* 0 for any */
    uint32_t choice[SW_CHOICES];
    sw_cuda_function *function;
} sw_variant;

/* One list to a source file, the most specialised first. The last entry has no function. */
extern const sw_variant sw_small_variants[], sw_dots_variants[], sw_tiles_variants[],
    sw_fma_variants[], sw_mma_variants[];

#ifdef __cplusplus
}
#endif

#endif
