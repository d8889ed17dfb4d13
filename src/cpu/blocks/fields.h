/* What unpackers produce, and their means of reading fields. None reads outside its own blocks. */

enum { V128S = LANES / 4, UNIT_VECTORS = SW_UNIT / 16 };

typedef const char *const row_set[V128S];

/* code[2 * g + h] is half h of group g. In scale[h] and minimum[h], a V128's lanes are the groups;
 * only an SW_SCALE_PER_16 type fills in the second. */
typedef struct {
    bytes code[UNIT_VECTORS];
    vec scale[2], minimum[2];
    /* With `across`, code[4 * h + i] holds bytes 4 * i on of half h of each group instead. An
     * unpacker gives whichever order costs it less, or if they cost the same the one wanted. */
    bool across_wanted, across;
} unpacked;

/* The rows are at a unit, or at a block of 256 weights, of which `half` is wanted. */
typedef void unpacker(unpacked *u, row_set rows, int half);

#define V128_OF_BYTES(...) broadcast_v128((const uint8_t[16]){__VA_ARGS__})
#define V128_OF_WORDS(a, b, c, d) ((uvec)broadcast_v128((const uint32_t[4]){a, b, c, d}))
#define EACH_LANE V128_OF_WORDS(0, 1, 2, 3)
#define EIGHT(a) a, a, a, a, a, a, a, a
#define FOUR(a) a, a, a, a

/* `count` bits of each byte from bit `from` on, moved to bit `to`. */
TEMPLATE bytes bit_field(bytes v, int from, int count, int to) {
    uvec moved = from >= to ? (uvec)v >> (from - to) : (uvec)v << (to - from);
    return (bytes)moved & (uint8_t)(((1 << count) - 1) << to);
}

TEMPLATE bytes nibble(bytes v, int which) { return bit_field(v, 4 * which, 4, 0); }

/* The low nibbles, or the high ones where the mask is set. */
TEMPLATE bytes nibble_by_mask(bytes v, bytes high) {
    return (nibble(v, 0) & ~high) | (nibble(v, 1) & high);
}

/* The 16 bits from byte `first` of each V128 on, as bytes of `value` or 0. */
TEMPLATE bytes spread_bits(bytes v, int first, uint8_t value) {
    const bytes bits = V128_OF_BYTES(1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128);
    return (bytes)((shuffle_bytes(v, V128_OF_BYTES(EIGHT(0), EIGHT(1)) + (uint8_t)first) & bits) ==
                   bits) &
           value;
}

/* Bytes `first + lane` of each V128, as its four lanes. */
TEMPLATE uvec spread_bytes(bytes v, int first, uvec lane) {
    return (uvec)shuffle_bytes(v, (bytes)(lane + (0x80808000U + (uint32_t)first)));
}

TEMPLATE vec as_floats(uvec v) { return __builtin_convertvector((ivec)v, vec); }

/* Fields of one or two bytes at four offsets, as the lanes of each row's V128. */
TEMPLATE halves gather(row_set rows, size_t size, int a, int b, int c, int d) {
    const int offsets[] = {a, b, c, d};
    uint64_t words[V128S];
    UNROLLED
    for (int q = 0; q < V128S; q++) {
        words[q] = 0;
        UNROLLED
        for (int lane = 0; lane < 4; lane++) {
            uint16_t field = (uint8_t)rows[q][offsets[lane]];
            if (size == 2) memcpy(&field, rows[q] + offsets[lane], size);
            if (a == d) words[q] = field * UINT64_C(0x0001000100010001);
            else words[q] |= (uint64_t)field << 16 * lane;
        }
    }
    return (halves)join_halves(words);
}

/* An instruction set may have quicker ways to these two. */
#ifndef OWN_WIDE_LOADS
TEMPLATE bytes load_half_of_32(row_set rows, int offset, int which) {
    return load_v128s(rows, offset + 16 * which);
}
#endif

#ifndef OWN_GATHER
/* 16-bit fields at even offsets, where the first 64 bytes and all up to `d` + 10 may be read. */
TEMPLATE half_lanes gather_from_lines(row_set rows, int a, int b, int c, int d) {
    return (half_lanes)gather(rows, 2, a, b, c, d);
}
#endif

#ifndef OWN_LOOK_UP
/* For each 16-bit lane, that entry of the codebook which has `count` entries from `first` on. */
TEMPLATE bytes look_up(int first, int count, bytes index) {
    (void)count;
    uint16_t lanes[2 * LANES];
    memcpy(lanes, &index, sizeof lanes);
    UNROLLED
    for (int i = 0; i < 2 * LANES; i++)
        memcpy(&lanes[i], (const char *)sw_codebook_words + (ptrdiff_t)2 * (first + lanes[i]), 2);
    memcpy(&index, lanes, sizeof lanes);
    return index;
}
#endif

#ifndef OWN_SIGNS
/* zero + size, or zero - size where `signs` has the one bit that is set in `bit`. */
TEMPLATE bytes offset_signed(bytes size, bytes signs, bytes bit, uint8_t zero) {
    const bytes negative = (bytes)((signs & bit) == bit);
    return ((size + negative) ^ negative) + zero;
}
#endif

/* An f16 from each of four blocks that lie `step` apart, or one f16 for all four groups. */
TEMPLATE vec f16_fields(row_set rows, int offset, int step) {
    return widen_halves(
        step ? gather_from_lines(rows, offset, offset + step, offset + 2 * step, offset + 3 * step)
             : (half_lanes)gather(rows, 2, offset, offset, offset, offset));
}

/* The f16 at byte `first` of each V128, for all four groups. */
TEMPLATE vec f16_of_v128(bytes v, int first) {
    return widen_halves(
        low_halves(shuffle_bytes(v, V128_OF_BYTES(0, 1, 0, 1, 0, 1, 0, 1) + (uint8_t)first)));
}

TEMPLATE bytes nonlinear_codes(bytes index) {
    static const int8_t values[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};
    return shuffle_bytes(broadcast_v128(values) + SIGNED_BYTES_ZERO, index);
}
