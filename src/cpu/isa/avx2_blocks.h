/* What the kernels on quantized weights share in AVX2 and AVX-VNNI. */
#include "cpu/isa/avx2.h"

#include "cpu/blocks/interface.h"
#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_INT8_AVX2

typedef uint8_t bytes __attribute__((vector_size(32)));
typedef __m128i half_lanes;

TEMPLATE bytes broadcast_v128(const void *from) {
    return (bytes)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
}

TEMPLATE bytes load_v128s(const char *const rows[2], int offset) {
    return (bytes)_mm256_loadu2_m128i((const void *)(rows[1] + offset),
                                      (const void *)(rows[0] + offset));
}

TEMPLATE half_lanes low_halves(bytes v) {
    return _mm256_castsi256_si128(_mm256_permute4x64_epi64((__m256i)v, 8));
}

TEMPLATE bytes shuffle_bytes(bytes table, bytes index) {
    return (bytes)_mm256_shuffle_epi8((__m256i)table, (__m256i)index);
}

TEMPLATE void transpose_within_v128s(bytes v[4]) {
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

#define OWN_GATHER

/* Each load begins where it has its field in the right lane. */
TEMPLATE half_lanes gather_from_lines(const char *const rows[2], int a, int b, int c, int d) {
    __m128i fields[2];
    UNROLLED
    for (int q = 0; q < 2; q++) {
        __m128i v = _mm_loadu_si128((const void *)(rows[q] + a));
        v = _mm_blend_epi16(v, _mm_loadu_si128((const void *)(rows[q] + b - 2)), 2);
        v = _mm_blend_epi16(v, _mm_loadu_si128((const void *)(rows[q] + c - 4)), 4);
        fields[q] = _mm_blend_epi16(v, _mm_loadu_si128((const void *)(rows[q] + d - 6)), 8);
    }
    return _mm_unpacklo_epi64(fields[0], fields[1]);
}

#define OWN_LOOK_UP

/* Gathers are slow on AMD's cores, but 16 single loads and their inserts are slower still. */
TEMPLATE bytes look_up(int first, int count, bytes index) {
    (void)count;
    const int *entries = (const int *)sw_codebook_words + first / 2;
    const __m256i low = _mm256_i32gather_epi32(entries, (__m256i)((uvec)index & 0xffff), 2),
                  high = _mm256_i32gather_epi32(entries, (__m256i)((uvec)index >> 16), 2);
    return (bytes)_mm256_blend_epi16(low, _mm256_slli_epi32(high, 16), 0xaa);
}

TEMPLATE vec widen_halves(half_lanes v) { return _mm256_cvtph_ps(v); }

TEMPLATE vec permute_floats(const float *table, ivec index) {
    return vec_select(index > 7, _mm256_permutevar8x32_ps(vec_load(table + 8), (__m256i)index),
                      _mm256_permutevar8x32_ps(vec_load(table), (__m256i)index));
}
