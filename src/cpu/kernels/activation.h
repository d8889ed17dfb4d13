/* The activations. A NaN stays a NaN in each.
 *
 * The polynomials are minimax fits, found by Lawson's algorithm. Each comment gives the range and
 * the largest error before rounding. */

#define LOG2_E 1.44269504F

/* The coefficients go from the highest power down. */
TEMPLATE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = vec_set(coefficients[0]);
    UNROLLED
    for (int i = 1; i < count; i++) sum = vec_fma(sum, x, vec_set(coefficients[i]));
    return sum;
}

/* 2^t + addend, for t from -127 to 128. The ends give a power of 0 and of infinity.
 *
 * t is split into a whole n and a rest within 1/2 of zero, where the polynomial has a relative
 * error of 9.2e-8. Adding 1.5 * 2^23 rounds t and leaves n in the low bits, here with the 127 that
 * makes it a float's exponent. */
TEMPLATE vec exp2_plus(vec t, float addend) {
    static const float series[] = {0.00132647355F, 0.00967151765F, 0.0555073395F,
                                   0.240222424F,   0.693147004F,   1};
    const vec rounder = vec_set(0x1.8p23F + 127), shifted = t + rounder;
    return vec_fma(polynomial(t - (shifted - rounder), series, 6), (vec)((uvec)shifted << 23),
                   vec_set(addend));
}

TEMPLATE vec one_plus_exp2(vec t) {
    return exp2_plus(vec_clamp(t, vec_set(-127), vec_set(128)), 1);
}

/* The polynomial is log2 of the normal distribution's tail. The tail is then within 1.2e-7 from 0
 * to 6, and goes on falling until it underflows. */
TEMPLATE vec gelu(vec x) {
    static const float series[] = {1.77555776e-05F,
                                   -0.000647760113F,
                                   0.0077240481F,
                                   -0.0529267415F,
                                   -0.459082723F,
                                   -1.15111685F,
                                   -1};
    const vec exponent = polynomial(vec_at_most(vec_abs(x), vec_set(13)), series, 7);
    const vec tail = exp2_plus(vec_at_least(exponent, vec_set(-127)), 0);
    return x * vec_select((ivec)x >> 31, tail, vec_set(1) - tail);
}

/* (1 + tanh(u)) / 2 is the sigmoid of 2 u. */
TEMPLATE vec gelu_tanh(vec x) {
    const float slope = -LOG2_E * 1.59576912F;
    return x / one_plus_exp2(x * vec_fma(x * x, vec_set(slope * 0.044715F), vec_set(slope)));
}

/* The exponential form cancels near zero. Up to 0.55, the polynomial in x^2 gives tanh(x) / x
 * within 3.6e-8. */
TEMPLATE vec hyperbolic_tangent(vec x) {
    static const float series[] = {0.0164586436F, -0.0526840836F, 0.133209407F, -0.333329588F, 1};
    const vec size = vec_abs(x);
    const vec far = vec_set(1) - vec_set(2) / one_plus_exp2(size * vec_set(2 * LOG2_E));
    return vec_select(size < vec_set(0.55F), x * polynomial(x * x, series, 5),
                      (vec)((ivec)far | ((ivec)x ^ (ivec)size)));
}

TEMPLATE vec hardsigmoid(vec x) {
    return vec_clamp(vec_fma(x, vec_set(1.0F / 6), vec_set(0.5F)), vec_set(0), vec_set(1));
}

/* Several vectors share one choice of activation, and hide each other's latency. `alphas` has one
 * vector for each. */
TEMPLATE void activate(vec *v, int count, sw_activation kind, const vec *alphas, vec beta) {
#define EACH(id, value)                                                                            \
    case SW_ACTIVATION_##id:                                                                       \
        UNROLLED                                                                                   \
        for (int i = 0; i < count; i++) {                                                          \
            const vec x = v[i];                                                                    \
            v[i] = (value);                                                                        \
        }                                                                                          \
        break
    switch (kind) {
    case SW_ACTIVATION_NONE:
        break;
        EACH(RELU, vec_at_least(x, vec_set(0)));
        EACH(CLAMP, vec_clamp(x, alphas[i], beta));
        EACH(SILU, x / one_plus_exp2(x * vec_set(-LOG2_E)));
        EACH(GELU, gelu(x));
    case SW_ACTIVATION_LEAKY_RELU:
        EACH(PRELU, vec_select(x < vec_set(0), alphas[i] * x, x));
        EACH(GELU_TANH, gelu_tanh(x));
        EACH(SIGMOID, vec_set(1) / one_plus_exp2(x * vec_set(-LOG2_E)));
        EACH(TANH, hyperbolic_tangent(x));
        EACH(HARDSIGMOID, hardsigmoid(x));
        EACH(HARDSWISH, x * hardsigmoid(x));
    }
#undef EACH
}
