/* Quantized weights in AVX2, whose products of bytes are added in pairs into 16 bits. */
#include "cpu/isa/avx2_blocks.h"

#define BLOCK_TABLE sw_blocks_avx2
#define BLOCKS_NAME "avx2"
#define SIGNED_BYTES_ZERO 0

typedef struct {
    ivec total;
    __m256i pairs;
} dot_sum;

#define OWN_NARROW_SUMS

/* How many pairs of products 16 bits can hold. */
TEMPLATE int narrow_steps(int largest_code) {
    return largest_code > INT8_MAX ? 1 : INT16_MAX / (2 * INT8_MAX * largest_code);
}

/* Sums stay in 16 bits for as long as they cannot overflow. A signed code hands its sign to x,
 * which is never -128, so that no pair saturates. The empty statements keep the compiler from
 * regrouping the additions, after which it would run out of registers. */
TEMPLATE void add_dot(dot_sum *sum, bytes w, bytes x, int index, int count, int largest_code) {
    const int fitting = narrow_steps(largest_code);
    const __m256i codes = (__m256i)w, values = (__m256i)x;
    const __m256i pairs =
        largest_code > INT8_MAX
            ? _mm256_maddubs_epi16(_mm256_abs_epi8(codes), _mm256_sign_epi8(values, codes))
            : _mm256_maddubs_epi16(codes, values);
    sum->pairs = index % fitting ? _mm256_add_epi16(sum->pairs, pairs) : pairs;
    __asm__ volatile("" : "+x"(sum->pairs));
    if ((index + 1) % fitting && index + 1 != count) return;
    sum->total += (ivec)_mm256_madd_epi16(sum->pairs, _mm256_set1_epi16(1));
    __asm__ volatile("" : "+x"(sum->total));
}

#include "cpu/blocks/table.h"
