/* The unpackers of the types with 256 weights in a block. */

/* 32 bytes hold a field of `count` bits for each group, the first group's at bit `first`. */
TEMPLATE bytes group_field(row_set rows, int offset, int v, int first, int count, int to) {
    return bit_field(load_half_of_32(rows, offset, v % 2), first + v / 2 * count, count, to);
}

TEMPLATE void unpack_q2_K(unpacked *u, row_set rows, int half) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] = group_field(rows, 16 + 32 * half, v, 0, 2, 0);
    UNROLLED
    for (int h = 0; h < 2; h++) {
        const uvec both = spread_bytes(load_v128s(rows, 0), 8 * half + h, 2 * EACH_LANE);
        u->scale[h] = f16_fields(rows, 80, 0) * as_floats(both & 15);
        u->minimum[h] = -f16_fields(rows, 82, 0) * as_floats(both >> 4);
    }
}

TEMPLATE void unpack_q3_K(unpacked *u, row_set rows, int half) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] =
            group_field(rows, 32 + 32 * half, v, 0, 2, 0) | group_field(rows, 0, v, 4 * half, 1, 2);
    const bytes scales = load_v128s(rows, 92);
    UNROLLED
    for (int h = 0; h < 2; h++) {
        uvec low = spread_bytes(scales, 4 + h, 2 * EACH_LANE) >> 4 * half & 15;
        uvec high = spread_bytes(scales, 12 + h, V128_OF_WORDS(0, 2, 0, 2)) >> 4 * half;
        high = high >> V128_OF_WORDS(0, 0, 2, 2) & 3;
        u->scale[h] = f16_fields(rows, 108, 0) * as_floats((low | high << 4) - 32);
    }
}

/* q4_K's and q5_K's nibbles, and their scales and minima of six bits. */
TEMPLATE void unpack_six_bit_scales(unpacked *u, row_set rows, int half, int codes) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] =
            nibble(load_half_of_32(rows, codes + 64 * half + v / 4 * 32, v % 2), v / 2 % 2);
    const bytes head = load_v128s(rows, 0);
    const uvec scales = spread_bytes(head, 4, EACH_LANE), minima = spread_bytes(head, 8, EACH_LANE);
    const uvec nibbles = spread_bytes(head, 12, EACH_LANE);
    u->scale[0] =
        f16_of_v128(head, 0) * as_floats(half ? (nibbles & 15) | (scales >> 2 & 48) : scales & 63);
    u->minimum[0] =
        -f16_of_v128(head, 2) * as_floats(half ? nibbles >> 4 | (minima >> 2 & 48) : minima & 63);
}

TEMPLATE void unpack_q4_K(unpacked *u, row_set rows, int half) {
    unpack_six_bit_scales(u, rows, half, 16);
}

TEMPLATE void unpack_q5_K(unpacked *u, row_set rows, int half) {
    unpack_six_bit_scales(u, rows, half, 48);
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++) u->code[v] |= group_field(rows, 16, v, 4 * half, 1, 4);
}

TEMPLATE void unpack_q6_K(unpacked *u, row_set rows, int half) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] = nibble(load_half_of_32(rows, 64 * half + v / 2 % 2 * 32, v % 2), v / 4) |
                     group_field(rows, 128 + 32 * half, v, 0, 2, 4);
    UNROLLED
    for (int h = 0; h < 2; h++) {
        const uvec scales = spread_bytes(load_v128s(rows, 192), 8 * half + h, 2 * EACH_LANE);
        u->scale[h] = f16_fields(rows, 208, 0) * as_floats((scales ^ 128) - 128);
    }
}

TEMPLATE void unpack_iq4_xs(unpacked *u, row_set rows, int half) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] = nonlinear_codes(
            nibble(load_half_of_32(rows, 8 + 64 * half + v / 4 * 32, v / 2 % 2), v % 2));
    const bytes head = load_v128s(rows, 0);
    const uvec low =
        spread_bytes(head, 4 + 2 * half, EACH_LANE / 2) >> V128_OF_WORDS(0, 4, 0, 4) & 15;
    const uvec high = spread_bytes(head, 2 + half, (uvec){0}) >> 2 * EACH_LANE & 3;
    u->scale[0] = f16_of_v128(head, 0) * as_floats((low | high << 4) - 32);
}

TEMPLATE void unpack_tq2_0(unpacked *u, row_set rows, int half) {
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++) u->code[v] = group_field(rows, 32 * half, v, 0, 2, 0);
    u->scale[0] = f16_fields(rows, 64, 0);
}

/* A byte is a fraction in base 3. Multiplying by 3^n brings digit n to the top. */
TEMPLATE void unpack_tq1_0(unpacked *u, row_set rows, int half) {
    static const uint8_t powers[] = {1, 3, 9, 27, 81};
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++) {
        const int at = UNIT_VECTORS * half + v;
        bytes top = at < 15 ? load_v128s(rows, at < 10 ? at % 2 * 16 : 32) *
                                  powers[at < 10 ? at / 2 : at % 5]
                            : shuffle_bytes(load_v128s(rows, 36),
                                            V128_OF_BYTES(12, 13, 14, 15, 12, 13, 14, 15, 12, 13,
                                                          14, 15, 12, 13, 14, 15)) *
                                  V128_OF_BYTES(FOUR(1), FOUR(3), FOUR(9), FOUR(27));
        u->code[v] = -((bytes)(top > 85) + (bytes)(top > 170));
    }
    u->scale[0] = f16_fields(rows, 52, 0);
}
