/* Words of bf16 in AVX-512 BF16. vdpbf16ps adds two exact products in f32, rounding to nearest, and
 * takes subnormal numbers for zero. */
#include "cpu/isa/avx512.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_AVX512
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 5

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    (void)format;
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
}

#include "cpu/words/gemm.h"

/* AMD's cores issue it as often as an FMA, and Intel's a quarter as often. */
WORD_KERNELS(sw_words_avx512_bf16, "avx512-bf16", SW_WORDS_BF16, .product_cost = 1);
const sw_word_kernels sw_words_avx512_slow_bf16 = {"avx512-bf16", sw_words_avx512_bf16_multiply,
                                                   LANES,         tile_vectors *LANES,
                                                   tile_rows,     .product_cost = 4};
