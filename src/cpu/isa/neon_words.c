/* Words of f32 and of 16-bit integers in NEON. */
#include "cpu/isa/neon.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_NEON
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 4

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    if (format == SW_WORDS_F32) return vec_fma(a, b, sums);
    const int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
    const int32x4_t pairs =
        vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)), vmull_high_s16(left, right));
    return (vec)((uvec)sums + (uvec)pairs);
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_neon_f32, "neon", SW_WORDS_F32, .product_cost = 1);
WORD_KERNELS(sw_words_neon_int16, "neon", SW_WORDS_INT16, .product_cost = 4);
