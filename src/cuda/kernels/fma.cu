/* The pipelined kernel in strict f32. */
#include "cuda/kernels/pipelined.cuh"

const sw_variant sw_fma_variants[] = {PIPELINED_VARIANTS(SW_GPU_F32), {}};
