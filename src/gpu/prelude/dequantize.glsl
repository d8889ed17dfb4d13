/* Dequantizing weights, four at a time: nearly every type keeps their codes in four neighbouring
 * bytes. `b` is the address of a block, and `i` a multiple of four within it. */

struct four_weights {
    float value[4];
};

FUNCTION bool is_quantized() {
    return compiled_spec(SW_AT_W) != SW_ANY_ELEMENT && SW_CODE_HAS(type_of(SW_AT_W), SW_QUANTIZED);
}

FUNCTION uint byte_at(uint address) { return load_bytes(SW_AT_W, address, 1, true); }
FUNCTION uint pair_at(uint address) {
    return load_bytes(SW_AT_W, address, 2, spec(SW_SPEC_ALIGNED) != 0);
}
FUNCTION float half_at(uint address) { return widen_half(pair_at(address)); }
FUNCTION uint field_at(uint address, uint bit, uint width) {
    return byte_at(address) >> bit & ((1U << width) - 1);
}

/* The same field of four bytes. */
FUNCTION uint fields_at(uint address, uint bit, uint width) {
    return load_bytes(SW_AT_W, address, 4, false) >> bit & ((1U << width) - 1) * 0x01010101;
}

FUNCTION uint nibbles(uint address, uint i) { return fields_at(address + i % 16, i / 16 * 4, 4); }
FUNCTION uint bit_pairs(uint address, uint i) {
    return fields_at(address + i / 128 * 32 + i % 32, i / 32 % 4 * 2, 2);
}

/* Four neighbouring bits, each put in a byte. */
FUNCTION uint single_bits(uint address, uint i) {
    return field_at(address + i / 8, i % 8, 4) * 0x204081 & 0x01010101;
}

/* Each byte's entry in a table of 16 bytes. */
FUNCTION uint looked_up(uint codes, uint first, uint second, uint third, uint fourth) {
    uint entries = 0;
    UNROLLED
    for (uint bit = 0; bit < 32; bit += 8) {
        uint code = codes >> bit & 15, word = code < 8    ? (code < 4 ? first : second)
                                              : code < 12 ? third
                                                          : fourth;
        entries |= (word >> code % 4 * 8 & 255) << bit;
    }
    return entries;
}

/* Offset by 128 and by 12. */
FUNCTION uint nonlinear(uint codes) {
    return looked_up(codes, 0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5);
}
FUNCTION uint small_floats(uint codes) {
    return looked_up(codes, 0x0f0e0d0c, 0x18141210, 0x090a0b0c, 0x00040608);
}

FUNCTION uint trits(uint b, uint i) {
    uint at = i < 160 ? i % 32 : i < 240 ? 32 + i % 16 : 48;
    uint digit = i < 160 ? i / 32 : i < 240 ? (i - 160) / 16 : (i - 240) / 4;
    uint power = digit == 4 ? 81 : 0x1b090301U >> digit % 4 * 8 & 255,
         bytes = fields_at(b + at, 0, 8);
    uint even = ((bytes & 0xff00ff) * power & 0xff00ff) * 3,
         odd = ((bytes >> 8 & 0xff00ff) * power & 0xff00ff) * 3;
    return (even >> 8 & 0x30003) | (odd & 0x3000300);
}

FUNCTION four_weights scaled(uint codes, int zero, float scale, float minimum) {
    four_weights q;
    UNROLLED
    for (uint j = 0; j < 4; j++)
        q.value[j] = scale * float(int(codes >> 8 * j & 255) - zero) + minimum;
    return q;
}

FUNCTION four_weights dequantize_small_block(uint type, uint b, uint i) {
    uint codes;
    int zero = 0;
    float scale = half_at(b), minimum = 0;
    if (type == SW_GPU_Q4_1 || type == SW_GPU_Q5_1) minimum = half_at(b + 2);
    if (type == SW_GPU_Q4_0) {
        codes = nibbles(b + 2, i);
        zero = 8;
    } else if (type == SW_GPU_Q4_1) {
        codes = nibbles(b + 4, i);
    } else if (type == SW_GPU_Q5_0) {
        codes = nibbles(b + 6, i) + 16 * single_bits(b + 2, i);
        zero = 16;
    } else if (type == SW_GPU_Q5_1) {
        codes = nibbles(b + 8, i) + 16 * single_bits(b + 4, i);
    } else if (type == SW_GPU_Q8_0) {
        codes = fields_at(b + 2 + i, 0, 8) ^ 0x80808080U;
        zero = 128;
    } else if (type == SW_GPU_Q1_0) {
        codes = 2 * single_bits(b + 2, i);
        zero = 1;
    } else if (type == SW_GPU_Q2_0) {
        uint four = byte_at(b + 2 + i / 4);
        codes = (four | four << 6 | four << 12 | four << 18) & 0x03030303;
        zero = 1;
    } else {
        codes = nonlinear(nibbles(b + 2, i));
        zero = 128;
    }
    return scaled(codes, zero, scale, minimum);
}

FUNCTION four_weights dequantize_q4_or_q5_K(bool five, uint b, uint i) {
    uint j = i / 32, scale = byte_at(b + 4 + j % 4), minimum = byte_at(b + 8 + j % 4),
         both = byte_at(b + 12 + j % 4);
    scale = j < 4 ? scale & 63 : (both & 15) + 16 * (scale >> 6);
    minimum = j < 4 ? minimum & 63 : (both >> 4) + 16 * (minimum >> 6);
    uint codes = fields_at(b + (five ? 48 : 16) + i / 64 * 32 + i % 32, j % 2 * 4, 4);
    if (five) codes += 16 * fields_at(b + 16 + i % 32, j, 1);
    return scaled(codes, 0, half_at(b) * float(scale), -half_at(b + 2) * float(minimum));
}

FUNCTION four_weights dequantize_superblock(uint type, uint b, uint i) {
    uint g = i / 16, j = i / 32;
    if (type == SW_GPU_Q2_K)
        return scaled(bit_pairs(b + 16, i), 0, half_at(b + 80) * float(field_at(b + g, 0, 4)),
                      -half_at(b + 82) * float(field_at(b + g, 4, 4)));
    if (type == SW_GPU_Q3_K) {
        uint scale =
            field_at(b + 96 + g % 8, g / 8 * 4, 4) + 16 * field_at(b + 104 + g % 4, g / 4 * 2, 2);
        return scaled(bit_pairs(b + 32, i) + 4 * fields_at(b + i % 32, j, 1), 4,
                      half_at(b + 108) * (float(scale) - 32), 0);
    }
    if (type == SW_GPU_Q6_K) {
        uint codes =
            fields_at(b + i / 128 * 64 + i % 64, i / 64 % 2 * 4, 4) + 16 * bit_pairs(b + 128, i);
        return scaled(codes, 32, half_at(b + 208) * (float(byte_at(b + 192 + g) ^ 128) - 128), 0);
    }
    if (type == SW_GPU_IQ4_XS) {
        uint scale =
            field_at(b + 4 + j / 2, j % 2 * 4, 4) + 16 * field_at(b + 2 + j / 4, j % 4 * 2, 2);
        return scaled(nonlinear(nibbles(b + 8 + 16 * j, i % 32)), 128,
                      half_at(b) * (float(scale) - 32), 0);
    }
    if (type == SW_GPU_TQ1_0) return scaled(trits(b, i), 1, half_at(b + 52), 0);
    if (type == SW_GPU_TQ2_0) return scaled(bit_pairs(b, i), 1, half_at(b + 64), 0);
    return dequantize_q4_or_q5_K(type == SW_GPU_Q5_K, b, i);
}

FUNCTION four_weights dequantize_small_floats(uint type, uint b, uint i) {
    if (type == SW_GPU_MXFP4) {
        uint power = byte_at(b);
        return scaled(small_floats(nibbles(b + 1, i)), 12,
                      uintBitsToFloat(power < 2 ? 0x200000U << power : (power - 1) << 23), 0);
    }
    uint scale = byte_at(b + i / 16), power = scale >> 3 & 15;
    float size =
        float(scale % 8 + (power == 0 ? 0 : 8)) * uintBitsToFloat((116 + max(power, 1U)) << 23);
    return scaled(small_floats(fields_at(b + 4 + i / 16 * 8 + i % 8, i / 8 % 2 * 4, 4)), 12,
                  scale == 127 ? 0.0F : size, 0);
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

/* Four rows of the Hadamard matrix: a signed sum of the block's eight fours, then two butterflies.
 */
FUNCTION four_weights dequantize_rotated(bool four_bits, uint b, uint i) {
    uint width = four_bits ? 4 : 3;
    four_weights sum = scaled(0, 0, 0, 0), q;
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

#include "gpu/prelude/codebooks.glsl"

/* Weights k to k + 3 of the row at an address. */
FUNCTION four_weights dequantize(uint row, uint k) {
    uint type = type_of(SW_AT_W), shift = SW_CODE_LOG2_WEIGHTS(type);
    k += parameters.skipped_k;
    uint b = row + (k >> shift) * parameters.block_step, i = k & ((1U << shift) - 1);
    if (SW_CODE_HAS(type, SW_CODEBOOK)) return dequantize_codebook(type, b, i);
    if (shift == SW_LOG2(256)) return dequantize_superblock(type, b, i);
    if (SW_CODE_HAS(type, SW_ROTATED)) return dequantize_rotated(type == SW_GPU_TQ4_1S, b, i);
    if (type == SW_GPU_MXFP4 || type == SW_GPU_NVFP4) return dequantize_small_floats(type, b, i);
    return dequantize_small_block(type, b, i);
}
