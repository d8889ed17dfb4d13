/* Vulkan's solvers. Each line is the list of one kernel's file. */
#include "vulkan/state.h"

#define SOLVERS(X)                                                                                 \
    X(sw_plain_solvers)                                                                            \
    X(sw_copy_solvers)                                                                             \
    X(sw_depthwise_solvers)                                                                        \
    X(sw_gemv_solvers)                                                                             \
    X(sw_tiled_gemm_solvers)                                                                       \
    X(sw_halo_fma_solvers)                                                                         \
    X(sw_halo_depthwise_solvers)                                                                   \
    X(sw_block_gemv_solvers)                                                                       \
    X(sw_int8_gemm_solvers)                                                                        \
    X(sw_coopmat_halo_solvers)                                                                     \
    X(sw_coopmat_gemm_solvers)

SOLVERS(SW_DECLARE_SOLVERS)

const sw_solver *const sw_vulkan_solvers[] = {SOLVERS(SW_LIST_SOLVERS) NULL};

/* No card has been timed, so there are no rows. */
const sw_cost_factor sw_vulkan_cost_factors[] = {{0}};
