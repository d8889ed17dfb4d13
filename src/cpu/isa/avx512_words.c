/* Words of f32 in AVX-512F. */
#include "cpu/isa/avx512.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_AVX512
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 5

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    (void)format;
    return vec_fma(a, b, sums);
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_avx512_f32, "avx512", SW_WORDS_F32, .product_cost = 1);
