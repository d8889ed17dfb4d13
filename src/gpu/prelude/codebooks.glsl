/* Dequantizing the codebook types, four weights at a time. cpu/blocks/codebooks.h describes them.
 * `b` is the address of a block, and `i` a multiple of four within it. */

FUNCTION uint codebook_entry(uint number) {
    return codebook_word(number / 2) >> number % 2 * 16 & 0xffff;
}

/* The eighth sign makes the number of negative weights even. */
FUNCTION uint with_eighth_sign(uint seven) {
    return seven | (0x6996U >> ((seven ^ seven >> 4) & 15) & 1) << 7;
}

/* The xxs types keep a group's four times seven signs in one word, below its scale. */
FUNCTION uint signs_of_word(uint word, uint i) {
    return with_eighth_sign(word >> i / 8 % 4 * 7 & 127);
}

/* `fields` numbers four levels in `width` bits each. `low` and `high` list the levels as bytes. */
FUNCTION four_weights signed_levels(uint fields, uint width, uint low, uint high, uint signs,
                                    float scale) {
    four_weights q;
    UNROLLED
    for (uint j = 0; j < 4; j++) {
        uint level = fields >> width * j & ((1U << width) - 1);
        float size = scale * float((level < 4 ? low : high) >> level % 4 * 8 & 255);
        q.value[j] = (signs >> j & 1) == 0 ? size : -size;
    }
    return q;
}

FUNCTION four_weights dequantize_iq2(uint type, uint b, uint i) {
    uint entry, signs, scale;
    if (type == SW_GPU_IQ2_XXS) {
        uint word = fields_at(b + 6 + i / 32 * 8, 0, 8);
        entry = SW_IQ2_XXS_ENTRIES + byte_at(b + 2 + i / 32 * 8 + i / 8 % 4);
        signs = signs_of_word(word, i);
        scale = word >> 28;
    } else if (type == SW_GPU_IQ2_XS) {
        uint both = pair_at(b + 2 + i / 8 * 2);
        entry = SW_IQ2_XS_ENTRIES + (both & 511);
        signs = with_eighth_sign(both >> 9);
        scale = field_at(b + 66 + i / 32, i / 16 % 2 * 4, 4);
    } else {
        entry = SW_IQ2_S_ENTRIES + byte_at(b + 2 + i / 8) +
                256 * field_at(b + 66 + i / 32, i / 8 % 4 * 2, 2);
        signs = byte_at(b + 34 + i / 8);
        scale = field_at(b + 74 + i / 32, i / 16 % 2 * 4, 4);
    }
    return signed_levels(codebook_entry(entry) >> i % 8 * 2, 2, 0x2b1908, 0, signs >> i % 8,
                         half_at(b) * float(2 * scale + 1) * 0.125F);
}

FUNCTION four_weights dequantize_iq3(bool xxs, uint b, uint i) {
    uint entry = byte_at(b + 2 + i / 4), signs, scale;
    if (xxs) {
        uint word = fields_at(b + 66 + i / 32 * 4, 0, 8);
        entry += SW_IQ3_XXS_ENTRIES;
        signs = signs_of_word(word, i);
        scale = word >> 28;
    } else {
        entry += SW_IQ3_S_ENTRIES + 256 * field_at(b + 66 + i / 32, i / 4 % 8, 1);
        signs = byte_at(b + 74 + i / 8);
        scale = field_at(b + 106 + i / 64, i / 32 % 2 * 4, 4);
    }
    return signed_levels(codebook_entry(entry), 4, xxs ? 0x1c140c04 : 0x07050301,
                         xxs ? 0x3e342c24 : 0x0f0d0b09, signs >> i % 8,
                         half_at(b) * float(2 * scale + 1) * (xxs ? 0.25F : 1.0F));
}

/* `high` has the three top bits of the entry's number, and then the bit that lowers its weights. */
FUNCTION four_weights dequantize_iq1(bool medium, uint b, uint i) {
    uint high, scale, block_scale;
    if (medium) {
        high = field_at(b + 32 + i / 16, i / 8 % 2 * 4, 4);
        scale = pair_at(b + 48 + i / 64 * 2) >> i / 16 % 4 * 3;
        block_scale = 0;
        UNROLLED
        for (uint j = 0; j < 4; j++) block_scale |= field_at(b + 49 + 2 * j, 4, 4) << 4 * j;
    } else {
        uint word = pair_at(b + 34 + i / 32 * 2);
        high = (word >> i / 8 % 4 * 3 & 7) | word >> 15 << 3;
        scale = word >> 12;
        block_scale = pair_at(b);
    }
    uint entry = SW_IQ1_ENTRIES + byte_at(b + (medium ? 0 : 2) + i / 8) + 256 * (high & 7);
    uint four = codebook_entry(entry) >> i % 8 * 2 & 255;
    return scaled(8 * ((four | four << 6 | four << 12 | four << 18) & 0x03030303), high < 8 ? 7 : 9,
                  widen_half(block_scale) * float(2 * (scale & 7) + 1) * 0.125F, 0);
}

FUNCTION four_weights dequantize_codebook(uint type, uint b, uint i) {
    if (type == SW_GPU_IQ1_S || type == SW_GPU_IQ1_M)
        return dequantize_iq1(type == SW_GPU_IQ1_M, b, i);
    if (type == SW_GPU_IQ3_XXS || type == SW_GPU_IQ3_S)
        return dequantize_iq3(type == SW_GPU_IQ3_XXS, b, i);
    return dequantize_iq2(type, b, i);
}
