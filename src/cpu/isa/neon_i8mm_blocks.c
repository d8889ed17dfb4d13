/* Quantized weights in NEON with i8mm. Its SMMLA multiplies two columns by two rows over eight
 * bytes, which is twice the work of a dot product. Only the kernel for many columns can use it. */
#include "cpu/isa/neon_blocks.h"

#define BLOCK_TABLE sw_blocks_i8mm
#define BLOCKS_NAME "neon-i8mm"
#define MULTIPLIES_MATRICES

/* From four weights of four rows, twice, to eight weights of two rows, twice. */
TEMPLATE void arrange_panel_codes(bytes code[SW_GROUP / 4]) {
    UNROLLED
    for (int i = 0; i < SW_GROUP / 4; i += 2) {
        const uint32x4_t first = (uint32x4_t)code[i], second = (uint32x4_t)code[i + 1];
        code[i] = (bytes)vzip1q_u32(first, second);
        code[i + 1] = (bytes)vzip2q_u32(first, second);
    }
}

/* Adds `count` steps of four weights from step `first` on, for four rows and two columns from `c`
 * on. Each SMMLA's result holds the first column's two rows, and then the second's. */
TEMPLATE void add_column_pair(dot_sum *left, dot_sum *right, const bytes *code,
                              const sw_quantized_group *x, int c, int first, int count) {
    int32x4_t upper = vdupq_n_s32(0), lower = upper;
    UNROLLED
    for (int i = first; i < first + count; i += 2) {
        const int8x16_t values =
            (int8x16_t)vld1q_u8((const uint8_t *)x->codes[i / 2] + 8 * (size_t)c);
        upper = vmmlaq_s32(upper, values, (int8x16_t)code[i]);
        lower = vmmlaq_s32(lower, values, (int8x16_t)code[i + 1]);
    }
    left->total += (ivec)vzip1q_s64((int64x2_t)upper, (int64x2_t)lower);
    right->total += (ivec)vzip2q_s64((int64x2_t)upper, (int64x2_t)lower);
}

#include "cpu/blocks/table.h"
