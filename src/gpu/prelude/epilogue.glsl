/* The epilogue, from a sum to a stored output: bias, residual and activation. A NaN stays a NaN. */

/* By its bits, since a driver may assume that no float is one. */
FUNCTION bool is_nan(float x) { return (floatBitsToUint(x) & 0x7fffffff) > 0x7f800000; }

/* The exponential form cancels near zero. Up to 0.55, the minimax polynomial in x^2 gives
 * tanh(x) / x within 3.6e-8. */
FUNCTION float hyperbolic_tangent(float x) {
    float square = x * x, small = exp(-2 * abs(x)), far = (1 - small) / (1 + small);
    float series = -0.333329588F +
                   square * (0.133209407F + square * (-0.0526840836F + square * 0.0164586436F));
    return abs(x) < 0.55F ? x + x * square * series : x < 0 ? -far : far;
}

/* GELU's normal tail is Abramowitz and Stegun 26.2.17. Past 20 it is nothing. */
FUNCTION float activate(float x, float slope) {
    uint activation = spec(SW_SPEC_ACTIVATION);
    if (activation == SW_GPU_NONE || is_nan(x)) return x;
    if (SW_CODE_HAS(activation, SW_CLAMPS)) {
        x = min(max(x, parameters.alpha), parameters.beta);
    } else if (activation == SW_GPU_SILU || activation == SW_GPU_SIGMOID ||
               activation == SW_GPU_GELU_TANH) {
        /* (1 + tanh(u)) / 2 is the sigmoid of 2 u. Past 20 it is 1. */
        float size = abs(x), limited = min(size, 20.0F);
        if (activation == SW_GPU_GELU_TANH)
            size = 1.59576912F * limited * (1 + 0.044715F * limited * limited);
        float small = exp(-size);
        x = (activation == SW_GPU_SIGMOID ? 1.0F : x) * (x < 0 ? small : 1.0F) / (1 + small);
    } else if (activation == SW_GPU_TANH) {
        x = hyperbolic_tangent(x);
    } else if (activation == SW_GPU_HARDSIGMOID || activation == SW_GPU_HARDSWISH) {
        x = (activation == SW_GPU_HARDSWISH ? x : 1.0F) *
            min(max(fma(x, 1.0F / 6, 0.5F), 0.0F), 1.0F);
    } else if (activation == SW_GPU_GELU) {
        float size = min(abs(x), 20.0F), t = 1 / (1 + 0.2316419F * size);
        float series =
            0.319381530F +
            t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
        float tail = series * t * 0.398942280F * exp(-0.5F * size * size);
        x *= x < 0 ? tail : 1 - tail;
    } else {
        x = x < 0 ? slope * x : x;
    }
    return x;
}

/* 65536 * high + low + rest. Neither f32 nor int32 holds an integer sum with its bias. */
struct long_sum {
    int high, low;
    float rest;
};

FUNCTION long_sum carried(long_sum v) {
    int carry = (v.low + 32768) >> 16;
    v.high += carry;
    v.low -= carry * 65536;
    return v;
}

FUNCTION long_sum plus_integer(long_sum v, int term) {
    v.high += term >> 16;
    v.low += term & 0xffff;
    return carried(v);
}

FUNCTION long_sum plus_float(long_sum v, float term) {
    float whole = abs(term) < 1e12F ? roundEven(term) : 0.0F,
          high = roundEven(whole * (1.0F / 65536));
    v.high += int(high);
    v.low += int(whole - high * 65536);
    PRECISE float rest = v.rest + (term - whole);
    v.rest = rest;
    return carried(v);
}

FUNCTION float as_float(long_sum v) {
    PRECISE float value = float(v.high) * 65536 + (float(v.low) + v.rest);
    return value;
}

FUNCTION long_sum zero_sum() {
    long_sum v;
    v.high = 0;
    v.low = 0;
    v.rest = 0;
    return v;
}

FUNCTION long_sum plus_operand(long_sum v, uint operand, coordinates at) {
    if (!has(operand)) return v;
    uint bits = load_element(operand, at.offset[operand]);
    return is_integer(type_of(operand)) ? plus_integer(v, int(bits))
                                        : plus_float(v, uintBitsToFloat(bits));
}

/* To even, saturating, with zero for a NaN. */
FUNCTION int as_integer(long_sum v, uint type) {
    if (is_nan(v.rest)) return 0;
    float odd = float(v.low & 1);
    v.rest = abs(v.rest) == 0.5F ? 2 * v.rest * odd : roundEven(v.rest);
    int whole = v.rest > 1 ? 0x7fffffff : -0x7fffffff - 1;
    if (abs(v.rest) <= 1) {
        int low = v.low + int(v.rest), high = v.high + (low >> 16);
        whole = high > 32767    ? 0x7fffffff
                : high < -32768 ? -0x7fffffff - 1
                                : high * 65536 + (low & 0xffff);
    }
    return type == SW_GPU_I8   ? min(max(whole, -128), 127)
           : type == SW_GPU_U8 ? min(max(whole, 0), 255)
                               : whole;
}

FUNCTION uint finish_integer(coordinates at, uint sum) {
    long_sum v = plus_integer(zero_sum(), int(sum));
    v = plus_operand(plus_operand(v, SW_AT_BIAS, at), SW_AT_RESIDUAL, at);
    float low = parameters.alpha, high = parameters.beta;
    if (SW_CODE_HAS(spec(SW_SPEC_ACTIVATION), SW_CLAMPS)) {
        if (as_float(plus_float(v, -low)) < 0) v = plus_float(zero_sum(), low);
        if (as_float(plus_float(v, -high)) > 0) v = plus_float(zero_sum(), high);
    }
    return is_integer(type_of(SW_AT_Y)) ? uint(as_integer(v, type_of(SW_AT_Y)))
                                        : floatBitsToUint(as_float(v));
}

/* Only beside integer sums can an addend be an integer. */
FUNCTION float load_addend(uint operand, coordinates at) {
    uint bits = load_element(operand, at.offset[operand]);
    return sums_are_integers() && is_integer(type_of(operand)) ? float(int(bits))
                                                               : uintBitsToFloat(bits);
}

/* `other` is the operand SW_AT_RESIDUAL's value, in whichever role it has. */
FUNCTION float residual_and_activation(float value, float other) {
    uint role = parameters.residual_role;
    if (has(SW_AT_RESIDUAL) && role == SW_ADDED_FIRST)
        value = fma(other, parameters.residual_scale, value);
    value = activate(value, role == SW_AS_SLOPE ? other : parameters.alpha);
    return role == SW_ADDED_LAST ? fma(other, parameters.residual_scale, value) : value;
}

FUNCTION float finish_float(coordinates at, uint sum) {
    uint role = parameters.residual_role;
    float value = uintBitsToFloat(sum), other = 0;
    if (has(SW_AT_RESIDUAL)) other = load_addend(SW_AT_RESIDUAL, at);
    if (sums_are_integers() && role == SW_AS_SCALE) value = float(int(sum)) * other;
    if (sums_are_integers() && role != SW_AS_SCALE) other -= parameters.residual_zero_point;
    if (has(SW_AT_BIAS)) value += load_addend(SW_AT_BIAS, at);
    return residual_and_activation(value, other);
}

FUNCTION void finish(coordinates at, uint sum) {
    if (!in_bounds(at, SW_AT_OUTPUT)) return;
    if (spec(SW_SPEC_ADDS_TO_Y) != 0)
        sum = add_sums(sum, load_bytes(SW_AT_Y, at.offset[SW_AT_Y], 4, true));
    if (sums_are_integers() && parameters.requantizes == 0) {
        sum = finish_integer(at, sum);
    } else {
        float value = finish_float(at, sum);
        if (sums_are_integers()) value = fma(value, parameters.y_factor, parameters.y_zero_point);
        sum = sums_are_integers() && is_integer(type_of(SW_AT_Y))
                  ? uint(as_integer(plus_float(zero_sum(), value), type_of(SW_AT_Y)))
                  : floatBitsToUint(value);
    }
    store_element(at.offset[SW_AT_Y], sum);
}
