/* Words in AVX2. Its product of bytes, vpmaddubsw, saturates in 16 bits, so 8-bit operands are
 * widened to 16 bits beforehand and multiplied by vpmaddwd, which is exact. */
#include "cpu/isa/avx2.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_AVX2
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) ((format) == SW_WORDS_F32 ? 4 : 3)

/* The tile fills all 16 registers. Given intrinsics, compilers move sums between registers or
 * regroup the integer additions, and then spill. */
TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    if (format == SW_WORDS_F32) {
        __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    } else {
        vec pairs;
        __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                         : "+x"(sums), "=&x"(pairs)
                         : "x"(a), "x"(b));
    }
    return sums;
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_avx2_f32, "avx2", SW_WORDS_F32, .product_cost = 1);
WORD_KERNELS(sw_words_avx2_int16, "avx2", SW_WORDS_INT16, .product_cost = 1.1);
