/* The kernels that are compiled, and which of them a launch gets. */
#ifndef SW_CUDA_VARIANTS_H
#define SW_CUDA_VARIANTS_H

#include "gpu/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void sw_cuda_function(void);

/* A kernel as it is compiled. It takes the launches that agree with its shape and choices. */
typedef struct {
    sw_gpu_kernel kernel;
    uint32_t shape[SW_SHAPE_WORDS]; /* a word may be SW_ANY */
    uint32_t choice[SW_CHOICES];
    sw_cuda_function *function;
} sw_variant;

/* One list to a source file, the most specialised first. The last entry has no function. */
extern const sw_variant sw_small_variants[], sw_dots_variants[], sw_tiles_variants[],
    sw_fma_variants[], sw_mma_variants[];

extern const sw_variant *const sw_variant_lists[]; /* ends with NULL */

/* The first that takes the launch, or NULL. */
const sw_variant *sw_variant_for(const sw_launch *launch, bool aligned);

#ifdef __cplusplus
}
#endif

#endif
