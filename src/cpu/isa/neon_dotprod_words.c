/* Words of bytes in NEON with the dot product, which takes both operands signed. */
#include "cpu/isa/neon.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_NEON
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 4

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    (void)format;
    return (vec)vdotq_s32((int32x4_t)sums, (int8x16_t)a, (int8x16_t)b);
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_dotprod_int8, "neon-dotprod", SW_WORDS_INT8, .product_cost = 1);
