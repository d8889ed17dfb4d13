/* Words of integers in AVX-VNNI, which has AVX2's registers. */
#include "cpu/isa/avx2.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_AVX2
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 4

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    return (vec)(format == SW_WORDS_INT8
                     ? _mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b)
                     : _mm256_dpwssd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b));
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_avx_vnni_int16, "avx-vnni", SW_WORDS_INT16, .product_cost = 1);
WORD_KERNELS(sw_words_avx_vnni_int8, "avx-vnni", SW_WORDS_INT8, .product_cost = 1,
             .unsigned_x = true);
