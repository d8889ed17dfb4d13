/* The unpackers of the codebook types. A block holds numbers of entries in a codebook, and an entry
 * gives the level of eight weights, or in iq3 of four. iq2 and iq3 add a sign for each weight, and
 * iq1 a shift of an eighth.
 *
 * Each 32-bit lane works on one group throughout, so the codes come out `across`. A lane looks up
 * two entries at once. */

/* The four groups of a unit have 8 bytes each. Gives each group's first four, or its last. */
TEMPLATE bytes half_of_eight(row_set rows, int offset, int which) {
    const uint32_t first = 0x03020100U + 0x04040404U * (uint32_t)which, none = 0x80808080U;
    const uvec low = V128_OF_WORDS(first, first + 0x08080808U, none, none),
               high = V128_OF_WORDS(none, none, first, first + 0x08080808U);
    return shuffle_bytes(load_half_of_32(rows, offset, 0), (bytes)low) |
           shuffle_bytes(load_half_of_32(rows, offset, 1), (bytes)high);
}

/* Rearranges each lane. Byte j of `order` names the lane's byte that goes to place j, or is 0x80
 * for a zero. */
TEMPLATE bytes within_lanes(bytes v, uint32_t order) {
    return shuffle_bytes(v, (bytes)(V128_OF_WORDS(0, 0x04040404, 0x08080808, 0x0c0c0c0c) + order));
}

/* Bytes 2 * pair and 2 * pair + 1 of each lane, in 16 bits each. */
TEMPLATE bytes low_indices(bytes v, int pair) {
    return within_lanes(v, 0x80018000U + 0x00020002U * (uint32_t)pair);
}

/* The `count` bits above those. Each lane of `high` has them for its entries, `step` bits apart. */
TEMPLATE bytes high_indices(uvec high, int pair, int count, int step) {
    const uint32_t mask = (1U << count) - 1;
    high >>= 2 * step * pair;
    return (bytes)((high << 8 & mask << 8) | (high << (24 - step) & mask << 24));
}

/* Weights 4 * quad on of each lane's two entries, whose weights have two bits each. A level's
 * number ends up in the low or the high two bits of a nibble, so `levels` lists each twice. */
TEMPLATE bytes levels_of_eight(bytes entries, int quad, uint8_t low, uint8_t middle, uint8_t high) {
    const uvec fields = (uvec)within_lanes(entries, 0x01010101U * (uint32_t)quad) & 0xc0300c03U;
    return shuffle_bytes(V128_OF_BYTES(low, middle, high, 0, middle, 0, 0, 0, high),
                         (bytes)(fields | fields >> 4) & 15);
}

/* The four weights of the lane's first or second entry, which have four bits each. */
TEMPLATE bytes levels_of_four(bytes entries, int which, bytes levels) {
    const uvec fields =
        (uvec)within_lanes(entries, 0x01010000U + 0x02020202U * (uint32_t)which) & 0x70077007U;
    return shuffle_bytes(levels, (bytes)(fields | fields >> 4) & 15);
}

/* Code vector v. A lane of `signs` has a bit for each weight of its group, set for a negative one.
 */
TEMPLATE bytes with_signs(bytes sizes, bytes signs, int v, sw_type type) {
    return offset_signed(sizes, within_lanes(signs, 0x01010101U * (uint32_t)(v / 2)),
                         (bytes)((uvec){0} + (0x08040201U << v % 2 * 4)),
                         (uint8_t)sw_traits_of(type).zero);
}

/* Each byte has seven signs. The eighth makes the number of negative weights even. */
TEMPLATE bytes with_eighth_sign(bytes seven) {
    const bytes odd = V128_OF_BYTES(0, 128, 128, 0, 128, 0, 0, 128, 128, 0, 0, 128, 0, 128, 128, 0);
    return seven | shuffle_bytes(odd, nibble(seven, 0) ^ nibble(seven, 1));
}

/* The xxs types keep a group's four times seven signs in one word, below its scale. */
TEMPLATE bytes signs_of_word(uvec word) {
    return with_eighth_sign((bytes)((word & 0x7f) | (word << 1 & 0x7f00) | (word << 2 & 0x7f0000) |
                                    (word << 3 & 0x7f000000)));
}

/* A group's scale is an odd multiple of its block's. */
TEMPLATE vec odd_multiple(vec scale, uvec number) { return scale * as_floats(2 * number + 1); }

TEMPLATE void expand_iq2(unpacked *u, int h, bytes entries, bytes signs, sw_type type) {
    u->across = true;
    UNROLLED
    for (int quad = 0; quad < 4; quad++)
        u->code[4 * h + quad] =
            with_signs(levels_of_eight(entries, quad, 8, 25, 43), signs, 4 * h + quad, type);
}

/* A byte for each group, with a scale for each half in its nibbles. */
TEMPLATE void scale_iq2_halves(unpacked *u, row_set rows, uvec nibbles) {
    const vec scale = f16_fields(rows, 0, 0) * 0.125F;
    u->scale[0] = odd_multiple(scale, nibbles & 15);
    u->scale[1] = odd_multiple(scale, nibbles >> 4);
}

TEMPLATE void unpack_iq2_xxs(unpacked *u, row_set rows, int half) {
    const bytes indices = half_of_eight(rows, 2 + 32 * half, 0);
    const uvec word = (uvec)half_of_eight(rows, 2 + 32 * half, 1);
    UNROLLED
    for (int h = 0; h < 2; h++)
        expand_iq2(u, h, look_up(SW_IQ2_XXS_ENTRIES, 256, low_indices(indices, h)),
                   signs_of_word(word), SW_IQ2_XXS);
    u->scale[0] = odd_multiple(f16_fields(rows, 0, 0) * 0.125F, word >> 28);
}

/* Sixteen bits for each entry: nine of its number, and then seven signs. */
TEMPLATE void unpack_iq2_xs(unpacked *u, row_set rows, int half) {
    const bytes both[] = {half_of_eight(rows, 2 + 32 * half, 0),
                          half_of_eight(rows, 2 + 32 * half, 1)};
    const bytes tops = within_lanes(both[0], 0x80800301U) | within_lanes(both[1], 0x03018080U);
    UNROLLED
    for (int h = 0; h < 2; h++)
        expand_iq2(u, h, look_up(SW_IQ2_XS_ENTRIES, 512, (bytes)((uvec)both[h] & 0x01ff01ff)),
                   with_eighth_sign(bit_field(tops, 1, 7, 0)), SW_IQ2_XS);
    scale_iq2_halves(u, rows, spread_bytes(load_v128s(rows, 58), 8 + 4 * half, EACH_LANE));
}

TEMPLATE void unpack_iq2_s(unpacked *u, row_set rows, int half) {
    const bytes low = load_v128s(rows, 2 + 16 * half), tail = load_v128s(rows, 66);
    const uvec high = spread_bytes(tail, 4 * half, EACH_LANE);
    UNROLLED
    for (int h = 0; h < 2; h++)
        expand_iq2(
            u, h,
            look_up(SW_IQ2_S_ENTRIES, 1024, low_indices(low, h) | high_indices(high, h, 2, 2)),
            load_v128s(rows, 34 + 16 * half), SW_IQ2_S);
    scale_iq2_halves(u, rows, spread_bytes(tail, 8 + 4 * half, EACH_LANE));
}

TEMPLATE void expand_iq3(unpacked *u, int pair, bytes entries, bytes levels, bytes signs,
                         sw_type type) {
    u->across = true;
    UNROLLED
    for (int which = 0; which < 2; which++)
        u->code[2 * pair + which] =
            with_signs(levels_of_four(entries, which, levels), signs, 2 * pair + which, type);
}

/* The levels are halved, which lets AVX2 add up twice as many products in 16 bits. */
TEMPLATE void unpack_iq3_xxs(unpacked *u, row_set rows, int half) {
    const uvec word = (uvec)load_v128s(rows, 66 + 16 * half);
    UNROLLED
    for (int pair = 0; pair < 4; pair++) {
        const bytes indices = low_indices(half_of_eight(rows, 2 + 32 * half, pair / 2), pair % 2);
        expand_iq3(u, pair, look_up(SW_IQ3_XXS_ENTRIES, 256, indices),
                   V128_OF_BYTES(2, 6, 10, 14, 18, 22, 26, 31), signs_of_word(word), SW_IQ3_XXS);
    }
    u->scale[0] = odd_multiple(f16_fields(rows, 0, 0) * 0.5F, word >> 28);
}

TEMPLATE void unpack_iq3_s(unpacked *u, row_set rows, int half) {
    const uvec high = spread_bytes(load_v128s(rows, 66), 4 * half, EACH_LANE);
    UNROLLED
    for (int pair = 0; pair < 4; pair++) {
        const bytes indices = low_indices(half_of_eight(rows, 2 + 32 * half, pair / 2), pair % 2) |
                              high_indices(high, pair, 1, 1);
        expand_iq3(u, pair, look_up(SW_IQ3_S_ENTRIES, 512, indices),
                   V128_OF_BYTES(1, 3, 5, 7, 9, 11, 13, 15), load_v128s(rows, 74 + 16 * half),
                   SW_IQ3_S);
    }
    const uvec nibbles = spread_bytes(load_v128s(rows, 94), 12 + 2 * half, EACH_LANE / 2);
    u->scale[0] = odd_multiple(f16_fields(rows, 0, 0), nibbles >> V128_OF_WORDS(0, 4, 0, 4) & 15);
}

/* The 16-bit fields numbered `first + field` of each V128, as its four lanes. */
TEMPLATE uvec spread_pairs(bytes v, int first, uvec field) {
    return (uvec)shuffle_bytes(v, (bytes)((field + (uint32_t)first) * 0x0202 + 0x80800100U));
}

/* In eighths, a weight is -8, 0 or 8, plus one or, where bit `lowering` of `high` is set, minus
 * one. Each entry's bit lies `lowering_step` above the one before. */
TEMPLATE void expand_iq1(unpacked *u, bytes low, uvec high, int step, int lowering,
                         int lowering_step) {
    u->across = true;
    UNROLLED
    for (int h = 0; h < 2; h++) {
        const bytes entries =
            look_up(SW_IQ1_ENTRIES, 2048, low_indices(low, h) | high_indices(high, h, 3, step));
        UNROLLED
        for (int quad = 0; quad < 4; quad++) {
            const int bit = lowering + (2 * h + quad / 2) * lowering_step;
            u->code[4 * h + quad] = levels_of_eight(entries, quad, 2, 10, 18) -
                                    within_lanes((bytes)(high >> (bit - 1) & 2), 0);
        }
    }
}

TEMPLATE void unpack_iq1_s(unpacked *u, row_set rows, int half) {
    const uvec high = spread_pairs(load_v128s(rows, 34), 4 * half, EACH_LANE);
    expand_iq1(u, load_v128s(rows, 2 + 16 * half), high, 3, 15, 0);
    u->scale[0] = odd_multiple(f16_fields(rows, 0, 0) * 0.125F, high >> 12 & 7);
}

/* The block's f16 scale is spread over the top nibbles of its four words of 3-bit scales. */
TEMPLATE void unpack_iq1_m(unpacked *u, row_set rows, int half) {
    expand_iq1(u, load_v128s(rows, 16 * half),
               spread_pairs(load_v128s(rows, 32), 4 * half, EACH_LANE), 4, 3, 4);
    const bytes tail = load_v128s(rows, 40);
    const uvec tops = (uvec)shuffle_bytes(tail, V128_OF_BYTES(9, 11, 13, 15));
    const uvec bits =
        (tops >> 4 & 0xf) | (tops >> 8 & 0xf0) | (tops >> 12 & 0xf00) | (tops >> 16 & 0xf000);
    const uvec numbers =
        spread_pairs(tail, 4 + 2 * half, EACH_LANE / 2) >> V128_OF_WORDS(0, 6, 0, 6);
    UNROLLED
    for (int h = 0; h < 2; h++)
        u->scale[h] = odd_multiple(f16_of_v128((bytes)bits, 0) * 0.125F, numbers >> 3 * h & 7);
}
