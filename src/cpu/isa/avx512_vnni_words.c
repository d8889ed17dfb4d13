/* Words of integers in AVX-512 VNNI. */
#include "cpu/isa/avx512.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_AVX512
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 5

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
#ifdef __AVX512VNNI__
    /* Given the intrinsic, GCC moves sums between registers, and spills. */
    if (format == SW_WORDS_INT8) {
        __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
        return sums;
    }
#endif
    return (vec)(format == SW_WORDS_INT8
                     ? _mm512_dpbusd_epi32((__m512i)sums, (__m512i)a, (__m512i)b)
                     : _mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b));
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_avx512_int16, "avx512-vnni", SW_WORDS_INT16, .product_cost = 1);
WORD_KERNELS(sw_words_avx512_int8, "avx512-vnni", SW_WORDS_INT8, .product_cost = 1,
             .unsigned_x = true);
