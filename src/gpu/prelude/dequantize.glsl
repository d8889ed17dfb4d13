/* Quantized weights as floats, four at a time. */

struct four_weights {
    float value[4];
};

FUNCTION bool is_quantized() {
    return compiled_spec(SW_AT_W) != SW_ANY_ELEMENT && SW_CODE_HAS(type_of(SW_AT_W), SW_QUANTIZED);
}

FUNCTION four_weights zero_weights() {
    four_weights q;
    UNROLLED
    for (uint i = 0; i < 4; i++) q.value[i] = 0;
    return q;
}

/* Wherever there is a minimum, the product is exact, so fusing changes nothing. */
FUNCTION four_weights scaled(uint type, four_codes c) {
    four_weights q;
    UNROLLED
    for (uint i = 0; i < 4; i++) {
        float code = signed_byte(c.codes, i);
        q.value[i] =
            SW_CODE_HAS(type, SW_HAS_MINIMUM) ? fma(c.scale, code, c.minimum) : c.scale * code;
    }
    return q;
}

FUNCTION float one_of_four(uint which, float a, float b, float c, float d) {
    return which % 4 < 2 ? (which % 2 == 0 ? a : b) : which % 2 == 0 ? c : d;
}

FUNCTION float level_of(bool four_bits, uint code) {
    if (!four_bits)
        return code < 4 ? one_of_four(code, -1.996684F, -1.291398F, -0.740341F, -0.247508F)
                        : one_of_four(code, 0.230106F, 0.725222F, 1.277503F, 1.988943F);
    uint rank = code < 8 ? 7 - code : code - 8;
    float size = rank < 4 ? one_of_four(rank, 0.128395F, 0.388048F, 0.656759F, 0.942340F)
                          : one_of_four(rank, 1.256231F, 1.618046F, 2.069017F, 2.732590F);
    return code < 8 ? -size : size;
}

/* Four rows of the Hadamard matrix: a signed sum of the eight fours, then two butterflies. */
FUNCTION four_weights dequantize_rotated(bool four_bits, uint b, uint i) {
    uint width = four_bits ? 4 : 3;
    four_weights sum = zero_weights(), q;
    for (uint other = 0; other < 8; other++) {
        uint common_bits = other & i / 4, bit = 4 * width * other;
        uint codes = load_bytes(SW_AT_W, b + 4 + bit / 8, 2, false) >> bit % 8;
        float scale = half_at(b + other / 4 * 2) * ((0x96U >> common_bits & 1) == 0 ? 1.0F : -1.0F);
        UNROLLED
        for (uint j = 0; j < 4; j++)
            sum.value[j] += scale * level_of(four_bits, codes >> width * j & ((1U << width) - 1));
    }
    UNROLLED
    for (uint j = 0; j < 4; j++) {
        float inner = j % 2 == 0 ? 1.0F : -1.0F, outer = j < 2 ? 1.0F : -1.0F;
        q.value[j] =
            (sum.value[0] + inner * sum.value[1] + outer * (sum.value[2] + inner * sum.value[3])) *
            ((0x696b4b4aU >> (i + j) & 1) == 0 ? 0.176776695F : -0.176776695F);
    }
    return q;
}

/* Weights k to k + 3 of the row at an address. */
FUNCTION four_weights dequantize(uint row, uint k) {
    uint type = type_of(SW_AT_W);
    k += parameters.skipped_k;
    if (!SW_CODE_HAS(type, SW_ROTATED))
        return scaled(type, decode(type, false, row, k / SW_GROUP, k % SW_GROUP));
    return dequantize_rotated(type == SW_GPU_TQ4_1S, row + k / SW_GROUP * parameters.block_step,
                              k % SW_GROUP);
}
