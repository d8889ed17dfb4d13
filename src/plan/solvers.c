/* The table of solvers. A transposed convolution has its naive one, and then the forward ones; a
 * matmul-id likewise. */
#include "gpu/solvers.h"

extern const sw_solver sw_naive[], sw_direct, sw_im2col_gemm, sw_implicit_gemm;
extern const sw_solver sw_depthwise_solvers[2], sw_winograd[5], sw_fft[4];
extern const sw_solver sw_direct_im2col, sw_direct_col2im, sw_gradient_gemm, sw_gradient_depthwise;

extern const sw_solver sw_matmul_dot, sw_matmul_gemm, sw_matmul_int8;

static const sw_solver *const solvers[] = {
    &sw_direct,
    &sw_depthwise_solvers[0],
    &sw_depthwise_solvers[1],
    &sw_im2col_gemm,
    &sw_implicit_gemm,
    &sw_winograd[0],
    &sw_winograd[1],
    &sw_winograd[2],
    &sw_winograd[3],
    &sw_winograd[4],
    &sw_fft[0],
    &sw_fft[1],
    &sw_fft[2],
    &sw_fft[3],
    &sw_gradient_depthwise,
    &sw_gradient_gemm,
    &sw_direct_im2col,
    &sw_direct_col2im,
    &sw_matmul_dot,
    &sw_matmul_gemm,
    &sw_matmul_int8,
};

const sw_solver *sw_solver_at(const sw_device *device, sw_op op, int index) {
    if ((unsigned)op >= SW_OPS) return NULL;
    if (device) return sw_gpu_solver_at(device, op, index);
    if (index == 0) return &sw_naive[op];
    if (op == SW_OP_CONV_TRANSPOSE) op = SW_OP_CONV;
    if (op == SW_OP_MATMUL_ID) op = SW_OP_MATMUL;
    for (size_t i = 0; i < sizeof solvers / sizeof(const sw_solver *); i++)
        if (solvers[i]->op == op && --index == 0) return solvers[i];
    return NULL;
}

const char *sw_solver_name(const sw_context *context, sw_op op, int index) {
    const sw_solver *solver =
        index < 0 ? NULL : sw_solver_at(context ? context->device : NULL, op, index);
    return solver ? solver->name : NULL;
}
