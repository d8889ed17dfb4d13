/* Eight floats of an operand at a time. In a float type that is one chunk or two. */

struct eight {
    uint bits[8];
};

/* How an operand may be read or written. */
#define BY_BYTES 0U
#define BY_ELEMENTS 1U
#define BY_CHUNKS 2U

FUNCTION uint access_to(uint operand) {
    return is_wide(operand) ? BY_CHUNKS : spec(SW_SPEC_ALIGNED) != 0 ? BY_ELEMENTS : BY_BYTES;
}

FUNCTION eight eight_zeros() {
    eight e;
    UNROLLED
    for (uint i = 0; i < 8; i++) e.bits[i] = 0;
    return e;
}

/* Registers cannot be indexed at run time. So a loop that is not unrolled takes the first value,
 * and calls this to move the rest up. */
FUNCTION eight shifted_in(eight e, uint last) {
    UNROLLED
    for (uint i = 0; i < 7; i++) e.bits[i] = e.bits[i + 1];
    e.bits[7] = last;
    return e;
}

/* As they are stored, `gap` bytes apart. Those from `count` on are zeros, and are not read. */
FUNCTION eight load_eight(uint operand, uint type, uint access, uint address, uint gap,
                          uint count) {
    eight e = eight_zeros();
    if (access == BY_BYTES) {
        ROLLED
        for (uint i = 0; i < 8; i++)
            e = shifted_in(
                e,
                i < count ? load_bytes(operand, address + i * gap, SW_CODE_BYTES(type), false) : 0);
    } else if (access == BY_ELEMENTS) {
        if (type == SW_GPU_F32) gather(e.bits, operand, 4, address, gap, count);
        else gather(e.bits, operand, 2, address, gap, count);
    } else if (count > 0) {
        chunk first = load_chunk(operand, address, 0);
        if (type == SW_GPU_F32) {
            chunk second = load_chunk(operand, address, SW_CHUNK_BYTES);
            UNROLLED
            for (uint i = 0; i < 8; i++) e.bits[i] = i < 4 ? first.word[i % 4] : second.word[i % 4];
        } else {
            UNROLLED
            for (uint i = 0; i < 8; i++) e.bits[i] = first.word[i / 2] >> i % 2 * 16 & 0xffff;
        }
    }
    return e;
}

FUNCTION eight widen_eight(uint type, eight e) {
    if (type == SW_GPU_F16) {
        UNROLLED
        for (uint i = 0; i < 8; i++) e.bits[i] = floatBitsToUint(widen_half(e.bits[i]));
    } else if (type == SW_GPU_BF16) {
        UNROLLED
        for (uint i = 0; i < 8; i++) e.bits[i] <<= 16;
    }
    return e;
}

/* Along the first axis of a dimension, as f32. */
FUNCTION eight load_eight_floats(uint operand, uint address, uint dimension) {
    uint type = type_of(operand), gap = first_step(dimension, operand);
    return widen_eight(type, load_eight(operand, type, access_to(operand), address, gap, 8));
}

/* Chunk `which` of eight f32 in an element's form: a half of them, or one of its parts. */
FUNCTION chunk as_element(uint element, eight e, uint which) {
    chunk c;
    UNROLLED
    for (uint i = 0; i < 4; i++)
        c.word[i] = SW_VALUES_IN_WORD(element) == 1
                        ? element_word(element, which == 0 ? e.bits[i] : e.bits[4 + i], 0, 0)
                        : element_word(element, e.bits[2 * i], e.bits[2 * i + 1], which);
    return c;
}
