/* Elements of any type. Values travel as the bits of an f32, or of an int32 where sums are
 * integers. */

FUNCTION bool is_integer(uint type) { return SW_CODE_HAS(type, SW_INTEGER); }
FUNCTION bool sums_are_integers() { return spec(SW_SPEC_INTEGER_SUMS) != 0; }

/* As sw_widen_e4m3. */
FUNCTION uint widen_e4m3(uint bits) {
    uint size = bits & 127;
    return size == 127 ? 0x7fc00000
                       : floatBitsToUint(256 * widen_half(bits >> 7 << 15 | size << 7));
}

FUNCTION uint load_element(uint operand, uint address) {
    uint type = type_of(operand);
    uint bits = load_bytes(operand, address, SW_CODE_BYTES(type), spec(SW_SPEC_ALIGNED) != 0);
    if (operand == SW_AT_W && type == SW_GPU_F8_E4M3) return widen_e4m3(bits);
    return type == SW_GPU_F16    ? floatBitsToUint(widen_half(bits))
           : type == SW_GPU_BF16 ? bits << 16
           : type == SW_GPU_I8   ? (bits ^ 128) - 128
                                 : bits;
}

/* x or w less its zero point, or zero unless it is `wanted`. */
FUNCTION uint load_factor(uint operand, uint address, bool wanted) {
    uint value = 0;
    if (wanted && !has(operand)) value = sums_are_integers() ? 1 : floatBitsToUint(1.0F);
    if (wanted && has(operand)) value = load_element(operand, address);
    if (wanted && sums_are_integers())
        value -= operand == SW_AT_X ? parameters.x_zero_point : parameters.w_zero_point;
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

FUNCTION void store_element(uint address, uint bits) {
    uint type = type_of(SW_AT_Y);
    store_bytes(address, narrow(type, bits), SW_CODE_BYTES(type), spec(SW_SPEC_ALIGNED) != 0);
}
