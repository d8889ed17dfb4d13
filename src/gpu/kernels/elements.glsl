/* Elements of any type. Values travel as the bits of an f32, or of an int32 where sums are
 * integers. */

FUNCTION uint size_of(uint type) {
    return type == SW_GPU_F32 || type == SW_GPU_I32 ? 4
           : type == SW_GPU_I8 || type == SW_GPU_U8 ? 1
                                                    : 2;
}

FUNCTION bool is_integer(uint type) { return type >= SW_GPU_I8 && type <= SW_GPU_I32; }
FUNCTION bool sums_are_integers() { return choice(SW_INTEGER_SUMS) != 0; }

FUNCTION uint load_element(uint operand, uint address) {
    uint type = choice(operand);
    uint bits = load_bytes(operand, address, size_of(type), choice(SW_ALIGNED) != 0);
    return type == SW_GPU_F16    ? floatBitsToUint(widen_half(bits))
           : type == SW_GPU_BF16 ? bits << 16
           : type == SW_GPU_I8   ? (bits ^ 128) - 128
                                 : bits;
}

/* x or w, or zero unless it is `wanted`. */
FUNCTION uint load_factor(uint operand, uint address, bool wanted) {
    uint value = 0;
    if (wanted && !has(operand)) value = sums_are_integers() ? 1 : floatBitsToUint(1.0F);
    if (wanted && has(operand)) value = load_element(operand, address);
    return value;
}

FUNCTION uint add_product(uint sum, uint a, uint b) {
    return sums_are_integers()
               ? sum + a * b
               : floatBitsToUint(fma(uintBitsToFloat(a), uintBitsToFloat(b), uintBitsToFloat(sum)));
}

FUNCTION uint add_sums(uint a, uint b) {
    return sums_are_integers() ? a + b : floatBitsToUint(uintBitsToFloat(a) + uintBitsToFloat(b));
}

FUNCTION uint shift_to_even(uint value, uint shift) {
    return (value + (1U << shift >> 1) - 1 + (value >> shift & 1)) >> shift;
}

/* By hand, because Vulkan lets its own conversion round either way. */
FUNCTION uint narrow(uint type, uint bits) {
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

FUNCTION void store_element(uint address, uint bits) {
    uint type = choice(SW_AT_Y);
    store_bytes(address, narrow(type, bits), size_of(type), choice(SW_ALIGNED) != 0);
}
