/* The one decoder of each quantized type but the rotated ones. It gives four weights at a time as
 * signed bytes with a scale, since nearly every type keeps their codes in four neighbouring bytes.
 *
 * A kernel that knows the type calls it for all eight fours of a group in an unrolled loop. The
 * compiler then merges the loads and the scales that they have in common. */

/* weight = scale * code + minimum */
struct four_codes {
    uint codes;
    float scale, minimum;
};

/* Weights i to i + 3 of group j of the block at address b. */
struct place {
    uint b, j, i;
    uint alignment; /* of the block, or 0 to read it with the narrowest loads */
    bool has_room;  /* a word or more of the block follows each of its runs */
};

FUNCTION uint byte_at(uint address) { return load_bytes(SW_AT_W, address, 1, true); }
FUNCTION uint pair_at(uint address) {
    return load_bytes(SW_AT_W, address, 2, spec(SW_SPEC_ALIGNED) != 0);
}
FUNCTION uint word_at(uint address) { return pair_at(address) | pair_at(address + 2) << 16; }
FUNCTION float half_at(uint address) { return widen_half(pair_at(address)); }
FUNCTION uint field_at(uint address, uint bit, uint width) {
    return byte_at(address) >> bit & ((1U << width) - 1);
}

/* Bytes i to i + 3 of a run of 16 or 32 bytes, which begins `offset` into the block, shifted right
 * by less than a byte. A run that is not aligned to words is still read as aligned ones, and the
 * same shift puts that right. Its last bytes may be read alone, so that no load passes the end of
 * w. */
FUNCTION uint shifted_word(place p, uint offset, uint i, uint bit) {
    uint run = p.b + offset;
    if (p.alignment == 0) return load_bytes(SW_AT_W, run + i, 4, false) >> bit;
    if (p.alignment == SW_CHUNK_BYTES)
        return load_chunk(SW_AT_W, run, i / 16 * 16).word[i / 4 % 4] >> bit;
    if (p.alignment == 4) return load_aligned(SW_AT_W, run, i, 4) >> bit;
    bool is_last = i % 16 == 12 && !p.has_room;
    if (p.alignment == 1 && is_last) {
        uint bytes = 0;
        UNROLLED
        for (uint k = 0; k < 4; k++) bytes |= load_aligned(SW_AT_W, run, i + k, 1) << 8 * k;
        return bytes >> bit;
    }
    uint early = (p.b + offset % 4) % 4, low = load_aligned(SW_AT_W, run - early, i, 4);
    uint high = is_last ? load_aligned(SW_AT_W, run, i + 2, 2)
                        : load_aligned(SW_AT_W, run - early, i + 4, 4);
    return funnel_shift(low, high, 8 * early + bit);
}

FUNCTION uint run_word(place p, uint offset, uint i) { return shifted_word(p, offset, i, 0); }

/* The same field of each of those bytes. */
FUNCTION uint fields(place p, uint offset, uint i, uint bit, uint width) {
    return shifted_word(p, offset, i, bit) & ((1U << width) - 1) * 0x01010101;
}

/* Of a group whose 16 bytes hold its first half in their low nibbles. */
FUNCTION uint nibbles(place p, uint offset) { return fields(p, offset, p.i % 16, p.i / 16 * 4, 4); }

/* Of a block in which four groups share 32 bytes. */
FUNCTION uint bit_pairs(place p, uint offset) {
    return fields(p, offset + p.j / 4 * 32, p.i, p.j % 4 * 2, 2);
}

/* The four lowest bits, or pairs of bits, each put in a byte. */
FUNCTION uint spread_bits(uint bits) { return (bits & 15) * 0x204081 & 0x01010101; }
FUNCTION uint spread_pairs(uint bits) {
    bits &= 255;
    return (bits | bits << 6 | bits << 12 | bits << 18) & 0x03030303;
}

/* Each byte's entry in a table of 16 bytes. */
FUNCTION uint looked_up(uint codes, uint first, uint second, uint third, uint fourth) {
    uint selectors = pick_bytes(codes | codes >> 4, 0, 0x4420) & 0x7777;
    uint upper = (codes >> 3 & 0x01010101) * 255;
    return (pick_bytes(first, second, selectors) & ~upper) |
           (pick_bytes(third, fourth, selectors) & upper);
}

FUNCTION uint nonlinear(uint codes) {
    return looked_up(codes, 0xbfad9881U, 0xf6eaddcfU, 0x26190d01, 0x71594535);
}

/* Twice the value of each FP4 number. */
FUNCTION uint small_floats(uint codes) {
    return looked_up(codes, 0x03020100, 0x0c080604, 0xfdfeff00U, 0xf4f8fafcU);
}

/* Takes `zero` from each byte. They are below 128, so nothing carries into the next. */
FUNCTION uint centred(uint codes, uint zero) {
    return (codes + (128 - zero) * 0x01010101) ^ 0x80808080U;
}

FUNCTION four_codes coded(uint codes, float scale, float minimum) {
    four_codes c;
    c.codes = codes;
    c.scale = scale;
    c.minimum = minimum;
    return c;
}

/* A byte holds five digits in base 3, as a fraction. Tripling it brings the next to the top. */
FUNCTION uint trits(place p) {
    uint i = SW_GROUP * p.j + p.i, at = i < 160 ? p.i : i < 240 ? 32 + p.i % 16 : 48;
    uint digit = i < 160 ? p.j : i < 240 ? (i - 160) / 16 : (i - 240) / 4;
    uint power = digit == 4 ? 81 : 0x1b090301U >> digit % 4 * 8 & 255, bytes = word_at(p.b + at);
    uint even = ((bytes & 0xff00ff) * power & 0xff00ff) * 3,
         odd = ((bytes >> 8 & 0xff00ff) * power & 0xff00ff) * 3;
    return (even >> 8 & 0x30003) | (odd & 0x3000300);
}

FUNCTION four_codes decode_small_block(uint type, place p) {
    uint codes;
    if (type == SW_GPU_Q4_0) codes = centred(nibbles(p, 2), 8);
    else if (type == SW_GPU_Q4_1) codes = nibbles(p, 4);
    else if (type == SW_GPU_Q5_0)
        codes = centred(nibbles(p, 6) + 16 * spread_bits(word_at(p.b + 2) >> p.i), 16);
    else if (type == SW_GPU_Q5_1) codes = nibbles(p, 8) + 16 * spread_bits(word_at(p.b + 4) >> p.i);
    else if (type == SW_GPU_Q8_0) codes = run_word(p, 2, p.i);
    else if (type == SW_GPU_Q1_0)
        codes = centred(2 * spread_bits(word_at(p.b + 2 + 4 * p.j) >> p.i), 1);
    else if (type == SW_GPU_Q2_0)
        codes = centred(spread_pairs(pair_at(p.b + 2 + 8 * p.j + p.i / 8 * 2) >> p.i % 8 * 2), 1);
    else codes = nonlinear(nibbles(p, 2));
    return coded(codes, half_at(p.b), SW_CODE_HAS(type, SW_HAS_MINIMUM) ? half_at(p.b + 2) : 0.0F);
}

FUNCTION four_codes decode_q4_or_q5_K(bool five, place p) {
    uint j = p.j, both = run_word(p, 0, 12) >> j % 4 * 8 & 255, factors = run_word(p, 0, 0);
    uint scale = run_word(p, 0, 4) >> j % 4 * 8 & 255,
         minimum = run_word(p, 0, 8) >> j % 4 * 8 & 255;
    scale = j < 4 ? scale & 63 : (both & 15) + 16 * (scale >> 6);
    minimum = j < 4 ? minimum & 63 : (both >> 4) + 16 * (minimum >> 6);
    uint codes = fields(p, (five ? 48 : 16) + j / 2 * 32, p.i, j % 2 * 4, 4);
    if (five) codes += 16 * fields(p, 16, p.i, j, 1);
    return coded(codes, widen_half(factors & 0xffff) * float(scale),
                 -widen_half(factors >> 16) * float(minimum));
}

FUNCTION four_codes decode_superblock(uint type, place p) {
    uint b = p.b, j = p.j, second = p.i / 16;
    if (type == SW_GPU_Q2_K) {
        uint both = pair_at(b + 2 * j) >> 8 * second;
        return coded(bit_pairs(p, 16), half_at(b + 80) * float(both & 15),
                     -half_at(b + 82) * float(both >> 4 & 15));
    }
    if (type == SW_GPU_Q3_K) {
        uint scale = (pair_at(b + 96 + j % 4 * 2) >> (8 * second + j / 4 * 4) & 15) +
                     16 * (pair_at(b + 104 + j % 2 * 2) >> (8 * second + j / 2 * 2) & 3);
        return coded(centred(bit_pairs(p, 32) + 4 * fields(p, 0, p.i, j, 1), 4),
                     half_at(b + 108) * (float(scale) - 32), 0);
    }
    if (type == SW_GPU_Q6_K) {
        uint low = fields(p, j / 4 * 64 + j % 2 * 32, p.i, j / 2 % 2 * 4, 4);
        return coded(centred(low + 16 * bit_pairs(p, 128), 32),
                     half_at(b + 208) * signed_byte(pair_at(b + 192 + 2 * j), second), 0);
    }
    if (type == SW_GPU_IQ4_XS) {
        uint scale = field_at(b + 4 + j / 2, j % 2 * 4, 4) + 16 * (pair_at(b + 2) >> 2 * j & 3);
        return coded(nonlinear(nibbles(p, 8 + 16 * j)), half_at(b) * (float(scale) - 32), 0);
    }
    if (type == SW_GPU_TQ1_0) return coded(centred(trits(p), 1), half_at(b + 52), 0);
    if (type == SW_GPU_TQ2_0) return coded(centred(bit_pairs(p, 0), 1), half_at(b + 64), 0);
    return decode_q4_or_q5_K(type == SW_GPU_Q5_K, p);
}

FUNCTION four_codes decode_small_floats(uint type, place p) {
    if (type == SW_GPU_MXFP4) {
        uint power = byte_at(p.b);
        return coded(small_floats(nibbles(p, 1)),
                     uintBitsToFloat(power < 2 ? 0x200000U << power : (power - 1) << 23), 0);
    }
    uint scale = pair_at(p.b + 2 * p.j) >> p.i / 16 * 8 & 255, power = scale >> 3 & 15;
    float size =
        float(scale % 8 + (power == 0 ? 0 : 8)) * uintBitsToFloat((116 + max(power, 1U)) << 23);
    uint codes = fields(p, 4 + 16 * p.j, p.i / 16 * 8 + p.i % 8, p.i / 8 % 2 * 4, 4);
    return coded(small_floats(codes), scale == 127 ? 0.0F : size, 0);
}

#include "gpu/prelude/codebooks.glsl"

/* Weights i to i + 3 of a group of the row at an address. `wide` says that w has SW_WIDE, and needs
 * an i that the compiler knows. */
FUNCTION four_codes decode(uint type, bool wide, uint row, uint group, uint i) {
    uint shift = SW_CODE_LOG2_WEIGHTS(type) - SW_LOG2(SW_GROUP);
    place p;
    p.b = row + (group >> shift) * parameters.block_step;
    p.j = group & ((1U << shift) - 1);
    p.i = i;
    p.alignment = wide ? SW_BLOCK_ALIGNMENT(SW_CODE_BYTES(type)) : 0;
    p.has_room = type == SW_GPU_Q3_K || type == SW_GPU_Q6_K;
    if (SW_CODE_HAS(type, SW_CODEBOOK)) return decode_codebook(type, p);
    if (SW_CODE_LOG2_WEIGHTS(type) == SW_LOG2(256)) return decode_superblock(type, p);
    if (type == SW_GPU_MXFP4 || type == SW_GPU_NVFP4) return decode_small_floats(type, p);
    return decode_small_block(type, p);
}

/* Whether the scale that holds for weights i to i + 3 of a group ends with them. */
FUNCTION bool ends_scale(uint type, uint i) {
    return i == SW_GROUP - 4 || (i == SW_GROUP / 2 - 4 && SW_CODE_HAS(type, SW_SCALE_PER_16));
}
