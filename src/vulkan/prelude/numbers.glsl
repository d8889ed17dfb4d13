/* The conversions and the integer instructions that gpu/prelude asks for. */

/* Vulkan lets its own conversion flush subnormals. */
float widen_half(uint bits) {
    float small =
        uintBitsToFloat(floatBitsToUint(float(bits & 0x3ff) * (1.0 / 16777216)) | bits >> 15 << 31);
    return (bits & 0x7c00) == 0 ? small : unpackHalf2x16(bits).x;
}

uint multiply_high(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

uint shift_to_even(uint value, uint shift) {
    return (value + (1U << shift >> 1) - 1 + (value >> shift & 1)) >> shift;
}

/* By hand, because Vulkan lets its own conversion round either way. */
uint narrow(uint type, uint bits) {
    uint size = bits & 0x7fffffff, exponent = size >> 23;
    uint as_f16 = size > 0x7f800000    ? 0x7e00
                  : size >= 0x477ff000 ? 0x7c00
                  : exponent > 112
                      ? shift_to_even(size - (112U << 23), 13)
                      : shift_to_even((size & 0x7fffff) | 0x800000, min(126 - exponent, 25U));
    uint as_bf16 = size > 0x7f800000 ? bits >> 16 | 0x40 : shift_to_even(bits, 16);
    return type == SW_GPU_F16    ? (bits >> 16 & 0x8000) | as_f16
           : type == SW_GPU_BF16 ? as_bf16
                                 : bits;
}

uint narrow_pair(uint type, uint first, uint second) {
    return (narrow(type, first) & 0xffff) | narrow(type, second) << 16;
}

/* Rounds to f16's precision and range first, so that the conversion after it has nothing left to
 * round unless the value is subnormal. That is much shorter than `narrow`, and good enough for a
 * factor. */
float with_11_bits(uint bits) {
    uint size = bits & 0x7fffffff;
    return uintBitsToFloat(size > 0x7f800000    ? 0x7fc00000
                           : size >= 0x477ff000 ? (bits & 0x80000000) | 0x7f800000
                                                : shift_to_even(bits, 13) << 13);
}

/* One word of an element, which is f32 or f16, from one f32 or two. */
uint element_word(uint element, uint first, uint second, uint part) {
    return element == SW_GPU_F32 ? first
                                 : packHalf2x16(vec2(with_11_bits(first), with_11_bits(second)));
}

/* The low word of high:low, shifted right by less than 32 bits. */
uint funnel_shift(uint low, uint high, uint bits) { return low >> bits | high << 1 << (31 - bits); }

/* Each of four nibbles picks one of the eight bytes, and must be below 8. */
uint pick_bytes(uint low, uint high, uint selectors) {
    uint picked = 0;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        uint selector = selectors >> 4 * i;
        picked |= bitfieldExtract((selector & 4) == 0 ? low : high, int(selector & 3) * 8, 8)
                  << 8 * i;
    }
    return picked;
}

float signed_byte(uint bytes, uint which) {
    return float(bitfieldExtract(int(bytes), 8 * int(which), 8));
}

/* Of four signed bytes each. No solver that calls it is offered without the feature. */
int dot_product(uint a, uint b, int sum) {
#if DOT_PRODUCT
    return sum + dotPacked4x8EXT(int(a), int(b));
#else
    return sum;
#endif
}
