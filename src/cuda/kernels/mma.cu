/* The pipelined kernel on tensor cores. */
#include "cuda/kernels/pipelined.cuh"

const sw_variant sw_mma_variants[] = {PIPELINED_VARIANTS(SW_GPU_F16),
                                      PIPELINED_VARIANTS(SW_GPU_BF16),
                                      PIPELINED_VARIANTS(SW_GPU_TF32),
                                      {}};
