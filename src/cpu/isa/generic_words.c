/* Words in the compiler's own vectors. Only f32 is fast here. The other formats let any CPU run and
 * test the solvers that use them. */
#include "cpu/isa/generic.h"

#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_F32_GENERIC
SW_TILE_CONSTANTS(SW_F32_TUNING);
#define WIDE_ROWS(format) 3

/* Field `index` of each word, of so many bits, with its sign. */
TEMPLATE uvec signed_field(vec words, int index, int bits) {
    return (uvec)((ivec)((uvec)words << (32 - bits * (index + 1))) >> (32 - bits));
}

/* It is kept out of line, which saves much code and compile time. */
static __attribute__((noinline)) vec dot_narrow(sw_word_format format, vec sums, vec a, vec b) {
    if (format == SW_WORDS_BF16)
        return sums + (vec)((uvec)a & 0xffff0000) * (vec)((uvec)b & 0xffff0000) +
               (vec)((uvec)a << 16) * (vec)((uvec)b << 16);
    uvec total = (uvec)sums;
    for (int i = 0; i < 2 && format == SW_WORDS_INT16; i++)
        total += signed_field(a, i, 16) * signed_field(b, i, 16);
    for (int i = 0; i < 4 && format == SW_WORDS_INT8; i++)
        total += ((uvec)a >> 8 * i & 0xff) * signed_field(b, i, 8);
    return (vec)total;
}

TEMPLATE vec dot_words(sw_word_format format, vec sums, vec a, vec b) {
    return format == SW_WORDS_F32 ? vec_fma(a, b, sums) : dot_narrow(format, sums, a, b);
}

#include "cpu/words/gemm.h"

WORD_KERNELS(sw_words_generic_f32, "generic", SW_WORDS_F32, .product_cost = 1);
WORD_KERNELS(sw_words_generic_bf16, "generic", SW_WORDS_BF16, .product_cost = 10);
WORD_KERNELS(sw_words_generic_int16, "generic", SW_WORDS_INT16, .product_cost = 20);
WORD_KERNELS(sw_words_generic_int8, "generic", SW_WORDS_INT8, .product_cost = 40,
             .unsigned_x = true);
