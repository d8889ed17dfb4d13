/* The CPU's solvers. */
#ifndef SW_CPU_SOLVERS_TABLE_H
#define SW_CPU_SOLVERS_TABLE_H

#include "solver/solver.h"

/* Each line is a list of solvers. Of two that are expected to be equally fast, the earlier wins. */
#define SW_CPU_SOLVERS(X)                                                                          \
    X(sw_naive_solvers)                                                                            \
    X(sw_direct_solvers)                                                                           \
    X(sw_depthwise_solvers)                                                                        \
    X(sw_in_place_solvers)                                                                         \
    X(sw_grouped_solvers)                                                                          \
    X(sw_im2col_gemm_solvers)                                                                      \
    X(sw_implicit_gemm_solvers)                                                                    \
    X(sw_indirect_solvers)                                                                         \
    X(sw_winograd_solvers)                                                                         \
    X(sw_compact_winograd_solvers)                                                                 \
    X(sw_fft_solvers)                                                                              \
    X(sw_gradient_depthwise_solvers)                                                               \
    X(sw_gradient_gemm_solvers)                                                                    \
    X(sw_im2col_solvers)                                                                           \
    X(sw_col2im_solvers)                                                                           \
    X(sw_matmul_dot_solvers)                                                                       \
    X(sw_matmul_gemm_solvers)                                                                      \
    X(sw_matmul_panel_solvers)                                                                     \
    X(sw_matmul_int8_solvers)                                                                      \
    X(sw_matmul_int8_gemm_solvers)

SW_CPU_SOLVERS(SW_DECLARE_SOLVERS)

extern const sw_solver *const sw_cpu_solvers[];

#endif
