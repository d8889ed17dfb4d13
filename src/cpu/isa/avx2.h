/* Vectors of floats in AVX2, with FMA and F16C. */
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define LANES 8

typedef float vec __attribute__((vector_size(32)));

static inline vec vec_set(float value) { return _mm256_set1_ps(value); }
static inline vec vec_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }

/* A NaN in x stays a NaN. */
static inline vec vec_at_least(vec x, vec low) { return _mm256_max_ps(low, x); }
static inline vec vec_at_most(vec x, vec high) { return _mm256_min_ps(high, x); }

static inline vec vec_load(const void *from) { return _mm256_loadu_ps(from); }

/* For a value with several uses, which the compiler would otherwise load again for each. */
static inline vec vec_load_once(const void *from) {
    vec v = vec_load(from);
#ifdef __AVX2__
    __asm__("" : "+x"(v));
#endif
    return v;
}

static inline void vec_store(void *to, vec v) { _mm256_storeu_ps(to, v); }

static inline __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline vec vec_load_first(const void *from, int count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* In pieces, because a masked store takes tens of cycles on AMD before Zen 4. */
static inline void vec_store_first(void *to, vec v, int count) {
    if (count == LANES) {
        vec_store(to, v);
        return;
    }
    char *next = to;
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps((float *)(void *)next, rest);
        rest = _mm256_extractf128_ps(v, 1);
        next += 16;
    }
    if (count & 2) {
        _mm_storeu_si64(next, _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
        next += 8;
    }
    if (count & 1) _mm_storeu_si32(next, _mm_castps_si128(rest));
}

static inline vec vec_load_f16(const char *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

static inline void vec_store_f16(char *to, vec v) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

/* The lowest byte of each lane. */
static inline void vec_store_bytes(char *to, vec v) {
    const __m256i gathered = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    _mm_storeu_si64(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(gathered),
                                           _mm256_extracti128_si256(gathered, 1)));
}

static inline vec vec_load_bytes(const char *from, bool is_signed) {
    const __m128i bytes = _mm_loadu_si64(from);
    return _mm256_cvtepi32_ps(is_signed ? _mm256_cvtepi8_epi32(bytes)
                                        : _mm256_cvtepu8_epi32(bytes));
}

static inline vec vec_from_lane(vec v, int first) {
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_permutevar8x32_ps(v, _mm256_add_epi32(lanes, _mm256_set1_epi32(first)));
}

/* Lane i gets lane i XOR swap. */
static inline vec vec_swap_lanes(vec v, int swap) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_permutevar8x32_ps(v, _mm256_xor_si256(lanes, _mm256_set1_epi32(swap)));
}

static inline vec vec_evens(vec a, vec b) {
    return (vec)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8);
}

static inline vec vec_zip_low(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

static inline vec vec_zip_high(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

static inline __attribute__((always_inline)) void vec_transpose(vec v[LANES]) {
    vec t[LANES];
#pragma GCC unroll 2
    for (int i = 0; i < LANES; i += 4) {
        vec low = _mm256_unpacklo_ps(v[i], v[i + 1]), high = _mm256_unpackhi_ps(v[i], v[i + 1]);
        vec low2 = _mm256_unpacklo_ps(v[i + 2], v[i + 3]);
        vec high2 = _mm256_unpackhi_ps(v[i + 2], v[i + 3]);
        t[i] = _mm256_shuffle_ps(low, low2, 0x44);
        t[i + 1] = _mm256_shuffle_ps(low, low2, 0xee);
        t[i + 2] = _mm256_shuffle_ps(high, high2, 0x44);
        t[i + 3] = _mm256_shuffle_ps(high, high2, 0xee);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_permute2f128_ps(t[i], t[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(t[i], t[i + 4], 0x31);
    }
}
