#include "oracle/activations.h"

#include <math.h>

/* Each function passes a NaN on, which fmin and fmax would not. */

static double linear(const swb_problem *p, double sum) {
    (void)p;
    return sum;
}

static double relu(const swb_problem *p, double sum) {
    (void)p;
    return sum < 0 ? 0 : sum;
}

static double clamp(const swb_problem *p, double sum) {
    if (sum < p->clamp_min) return p->clamp_min;
    return sum > p->clamp_max ? p->clamp_max : sum;
}

static double silu(const swb_problem *p, double sum) {
    (void)p;
    return sum / (1 + exp(-sum));
}

static double gelu(const swb_problem *p, double sum) {
    (void)p;
    return 0.5 * sum * erfc(-sum * sqrt(0.5));
}

static double leaky_relu(const swb_problem *p, double sum) {
    return sum < 0 ? p->activation_alpha * sum : sum;
}

static double gelu_tanh(const swb_problem *p, double sum) {
    (void)p;
    return 0.5 * sum * (1 + tanh(sqrt(2 / acos(-1)) * sum * (1 + 0.044715 * sum * sum)));
}

static double sigmoid(const swb_problem *p, double sum) {
    (void)p;
    return 1 / (1 + exp(-sum));
}

static double hyperbolic_tangent(const swb_problem *p, double sum) {
    (void)p;
    return tanh(sum);
}

static double hardsigmoid(const swb_problem *p, double sum) {
    (void)p;
    if (sum <= -3) return 0;
    return sum >= 3 ? 1 : sum / 6 + 0.5;
}

static double hardswish(const swb_problem *p, double sum) { return sum * hardsigmoid(p, sum); }

static const activation_traits activations[] = {
    [SWB_LINEAR] = {"none", linear, .slope = 1, .exact = true, .on_8_bits = true},
    [SWB_RELU] = {"relu", relu, .slope = 1, .exact = true, .on_8_bits = true},
    /* A clamp is not exact, because its bounds need not be whole numbers. */
    [SWB_CLAMP] = {"clamp", clamp, .slope = 1, .parameters = TAKES_BOUNDS, .on_8_bits = true},
    [SWB_SILU] = {"silu", silu, .slope = 1.13, .library_error = 1e-6},
    [SWB_GELU] = {"gelu", gelu, .slope = 1.13, .library_error = 1e-6},
    [SWB_LEAKY_RELU] = {"leaky-relu", leaky_relu, .slope = 1, .parameters = TAKES_ALPHA,
                        .exact = true, .since = 1},
    [SWB_PRELU] = {"prelu", linear, .slope = 1, .parameters = TAKES_SLOPES, .exact = true,
                   .rare = true, .since = 1},
    [SWB_GELU_TANH] = {"gelu-tanh", gelu_tanh, .slope = 1.13, .library_error = 1e-6, .rare = true,
                       .since = 1},
    [SWB_SIGMOID] = {"sigmoid", sigmoid, .slope = 1, .library_error = 1e-6, .is_half_at_zero = true,
                     .rare = true, .since = 1},
    [SWB_TANH] = {"tanh", hyperbolic_tangent, .slope = 1, .library_error = 1e-6, .rare = true,
                  .since = 1},
    /* These two round a sixth, a product and a sum. */
    [SWB_HARDSIGMOID] = {"hardsigmoid", hardsigmoid, .slope = 1, .library_error = 2e-7,
                         .is_half_at_zero = true, .rare = true, .since = 1},
    [SWB_HARDSWISH] = {"hardswish", hardswish, .slope = 1.5, .library_error = 2e-7, .rare = true,
                       .since = 1},
};

const int activation_count = sizeof activations / sizeof *activations;

const activation_traits *activation_at(int index) { return &activations[index]; }
