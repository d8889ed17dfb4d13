/* The decoders of the codebook types. cpu/blocks/codebooks.h describes the types. */

FUNCTION uint codebook_entry(uint number) {
    return codebook_word(number / 2) >> number % 2 * 16 & 0xffff;
}

/* The eighth sign makes the number of negative weights even. */
FUNCTION uint with_eighth_sign(uint seven) {
    return seven | (0x6996U >> ((seven ^ seven >> 4) & 15) & 1) << 7;
}

/* The xxs types keep a group's four times seven signs in one word, below its scale. */
FUNCTION uint signs_of_word(uint word, uint i) { return with_eighth_sign(word >> i / 8 * 7 & 127); }

/* Bytes are read in pairs, so that neighbours share a load. */
FUNCTION uint byte_among(uint address, uint which) {
    return pair_at(address + which / 2 * 2) >> which % 2 * 8 & 255;
}

/* Each nibble of `selectors` picks a level from the bytes of `low` and `high`. No level is 0, so
 * negating one carries nothing into the next. */
FUNCTION uint signed_levels(uint selectors, uint low, uint high, uint signs) {
    uint negative = spread_bits(signs);
    return (pick_bytes(low, high, selectors) ^ negative * 255) + negative;
}

FUNCTION four_codes decode_iq2(uint type, place p) {
    uint b = p.b, j = p.j, eighth = p.i / 8, entry, signs, scale;
    if (type == SW_GPU_IQ2_XXS) {
        uint word = word_at(b + 6 + 8 * j);
        entry = SW_IQ2_XXS_ENTRIES + byte_among(b + 2 + 8 * j, eighth);
        signs = signs_of_word(word, p.i);
        scale = word >> 28;
    } else if (type == SW_GPU_IQ2_XS) {
        uint both = pair_at(b + 2 + 8 * j + 2 * eighth);
        entry = SW_IQ2_XS_ENTRIES + (both & 511);
        signs = with_eighth_sign(both >> 9);
        scale = field_at(b + 66 + j, p.i / 16 * 4, 4);
    } else {
        entry = SW_IQ2_S_ENTRIES + byte_among(b + 2 + 4 * j, eighth) +
                256 * field_at(b + 66 + j, 2 * eighth, 2);
        signs = byte_among(b + 34 + 4 * j, eighth);
        scale = field_at(b + 74 + j, p.i / 16 * 4, 4);
    }
    uint pairs = codebook_entry(entry) >> p.i % 8 * 2 & 255;
    pairs = (pairs | pairs << 4) & 0x0f0f;
    return coded(signed_levels((pairs | pairs << 2) & 0x3333, 0x2b1908, 0, signs >> p.i % 8),
                 half_at(b) * float(2 * scale + 1) * 0.125F, 0);
}

FUNCTION four_codes decode_iq3(bool xxs, place p) {
    uint b = p.b, j = p.j, entry = byte_among(b + 2 + 8 * j, p.i / 4), signs, scale;
    if (xxs) {
        uint word = word_at(b + 66 + 4 * j);
        entry += SW_IQ3_XXS_ENTRIES;
        signs = signs_of_word(word, p.i);
        scale = word >> 28;
    } else {
        entry += SW_IQ3_S_ENTRIES + 256 * field_at(b + 66 + j, p.i / 4, 1);
        signs = byte_among(b + 74 + 4 * j, p.i / 8);
        scale = field_at(b + 106 + j / 2, j % 2 * 4, 4);
    }
    return coded(signed_levels(codebook_entry(entry), xxs ? 0x1c140c04 : 0x07050301,
                               xxs ? 0x3e342c24 : 0x0f0d0b09, signs >> p.i % 8),
                 half_at(b) * float(2 * scale + 1) * (xxs ? 0.25F : 1.0F), 0);
}

/* `high` has the three top bits of the entry's number, and then the bit that lowers its weights. */
FUNCTION four_codes decode_iq1(bool medium, place p) {
    uint b = p.b, j = p.j, eighth = p.i / 8, high, scale, block_scale;
    if (medium) {
        high = pair_at(b + 32 + 2 * j) >> 4 * eighth & 15;
        scale = pair_at(b + 48 + j / 2 * 2) >> (j % 2 * 2 + p.i / 16) * 3;
        block_scale = 0;
        UNROLLED
        for (uint k = 0; k < 4; k++) block_scale |= pair_at(b + 48 + 2 * k) >> 12 << 4 * k;
    } else {
        uint word = pair_at(b + 34 + 2 * j);
        high = (word >> 3 * eighth & 7) | word >> 15 << 3;
        scale = word >> 12;
        block_scale = pair_at(b);
    }
    uint entry =
        SW_IQ1_ENTRIES + byte_among(b + (medium ? 0 : 2) + 4 * j, eighth) + 256 * (high & 7);
    return coded(centred(8 * spread_pairs(codebook_entry(entry) >> p.i % 8 * 2), high < 8 ? 7 : 9),
                 widen_half(block_scale) * float(2 * (scale & 7) + 1) * 0.125F, 0);
}

FUNCTION four_codes decode_codebook(uint type, place p) {
    if (type == SW_GPU_IQ1_S || type == SW_GPU_IQ1_M) return decode_iq1(type == SW_GPU_IQ1_M, p);
    if (type == SW_GPU_IQ3_XXS || type == SW_GPU_IQ3_S)
        return decode_iq3(type == SW_GPU_IQ3_XXS, p);
    return decode_iq2(type, p);
}
