/* Quantized weights in AVX2, whose products of bytes are added in pairs into 16 bits. */
#include "cpu/isa/avx2.h"

#include "cpu/kernels/template.h"

#define BLOCK_TABLE sw_blocks_avx2
#define BLOCKS_NAME "avx2"
#define SIGNED_BYTES_ZERO 0

typedef uint8_t bytes __attribute__((vector_size(32)));
typedef __m128i half_lanes;

TEMPLATE bytes repeat_quad(const void *from) {
    return (bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}

TEMPLATE bytes load_quads(const char *const rows[2], int offset) {
    return (bytes)_mm256_loadu2_m128i((const void *)(rows[1] + offset),
                                      (const void *)(rows[0] + offset));
}

TEMPLATE bytes pick_bytes(bytes table, bytes index) {
    return (bytes)_mm256_shuffle_epi8((__m256i)table, (__m256i)index);
}

TEMPLATE void transpose_quads(bytes v[4]) {
    __m256i low = _mm256_unpacklo_epi32((__m256i)v[0], (__m256i)v[1]),
            high = _mm256_unpackhi_epi32((__m256i)v[0], (__m256i)v[1]);
    __m256i low2 = _mm256_unpacklo_epi32((__m256i)v[2], (__m256i)v[3]),
            high2 = _mm256_unpackhi_epi32((__m256i)v[2], (__m256i)v[3]);
    v[0] = (bytes)_mm256_unpacklo_epi64(low, low2);
    v[1] = (bytes)_mm256_unpackhi_epi64(low, low2);
    v[2] = (bytes)_mm256_unpacklo_epi64(high, high2);
    v[3] = (bytes)_mm256_unpackhi_epi64(high, high2);
}

TEMPLATE half_lanes join_halves(const uint64_t words[2]) {
    return _mm_set_epi64x((long long)words[1], (long long)words[0]);
}

TEMPLATE vec widen_halves(half_lanes v) { return _mm256_cvtph_ps(v); }

TEMPLATE vec pick_floats(const float *table, ivec index) {
    return vec_select(index > 7, _mm256_permutevar8x32_ps(vec_load(table + 8), (__m256i)index),
                      _mm256_permutevar8x32_ps(vec_load(table), (__m256i)index));
}

/* Sums stay in 16 bits for as long as they cannot overflow. A signed code hands its sign to x,
 * which is never -128, so that no pair saturates. */
TEMPLATE ivec add_dots(ivec sum, const bytes *w, const char *x, int count, int largest_code) {
    const bool is_signed = largest_code > INT8_MAX;
    const int fitting = is_signed ? 1 : INT16_MAX / (2 * INT8_MAX * largest_code);
    __m256i pairs = _mm256_setzero_si256();
    UNROLLED for (int64_t i = 0; i < count; i++) {
        __m256i codes = (__m256i)w[i], values = (__m256i)repeat_quad(x + 16 * i);
        pairs = _mm256_add_epi16(pairs, is_signed
                                            ? _mm256_maddubs_epi16(_mm256_abs_epi8(codes),
                                                                   _mm256_sign_epi8(values, codes))
                                            : _mm256_maddubs_epi16(codes, values));
        if ((i + 1) % fitting && i + 1 < count) continue;
        sum += (ivec)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
        pairs = _mm256_setzero_si256();
    }
    return sum;
}

#include "cpu/blocks/table.h"
