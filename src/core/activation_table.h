/* The traits of every activation, as one table that C, CUDA and GLSL all read. Each must leave a
 * NaN a NaN. */
#ifndef SW_CORE_ACTIVATION_TABLE_H
#define SW_CORE_ACTIVATION_TABLE_H

/* It clamps to [alpha, beta]. That is exact, so 8-bit sums with no scale take only these. */
#define SW_CLAMPS 1
#define SW_TAKES_BOUNDS 2 /* alpha and beta are the problem's clamp_min and clamp_max */
#define SW_TAKES_ALPHA 4  /* alpha is the problem's activation_alpha */
#define SW_TAKES_SLOPE 8  /* alpha is the output channel's entry of the problem's slope */

/* A row gives the enumerator without its prefix, its value, the flags, and the definition in f64,
 * which the naive solver uses. Unless a flag says otherwise, alpha is 0 and beta is infinite. */
#define SW_ACTIVATION_TABLE(X)                                                                     \
    X(NONE, 0, 0, x)                                                                               \
    X(RELU, 1, SW_CLAMPS, x < 0 ? 0 : x)                                                           \
    X(CLAMP, 2, SW_CLAMPS | SW_TAKES_BOUNDS, x < alpha ? alpha : x > beta ? beta : x)              \
    X(SILU, 3, 0, x / (1 + exp(-x)))                                                               \
    X(GELU, 4, 0, erfc(-x / sqrt(2)) * x / 2)                                                      \
    X(LEAKY_RELU, 5, SW_TAKES_ALPHA, x < 0 ? alpha * x : x)                                        \
    X(PRELU, 6, SW_TAKES_SLOPE, x < 0 ? alpha * x : x)                                             \
    X(GELU_TANH, 7, 0, x / (1 + exp(-1.5957691216057308 * (x + 0.044715 * x * x * x))))            \
    X(SIGMOID, 8, 0, 1 / (1 + exp(-x)))                                                            \
    X(TANH, 9, 0, tanh(x))                                                                         \
    X(HARDSIGMOID, 10, 0, (x < -3 ? 0 : x > 3 ? 1 : (x + 3) / 6))                                  \
    X(HARDSWISH, 11, 0, (x < -3 ? 0 : x > 3 ? 1 : (x + 3) / 6) * x)

#endif
