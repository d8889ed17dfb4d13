/* Vectors of floats in AVX-512F. */
#include <immintrin.h>
#include <stdbool.h>

#define LANES 16

typedef float vec __attribute__((vector_size(64)));

static inline vec vec_set(float value) { return _mm512_set1_ps(value); }
static inline vec vec_fma(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }

/* A NaN in x stays a NaN. */
static inline vec vec_at_least(vec x, vec low) { return _mm512_max_ps(low, x); }
static inline vec vec_at_most(vec x, vec high) { return _mm512_min_ps(high, x); }

static inline vec vec_load(const void *from) { return _mm512_loadu_ps(from); }

/* For a value with several uses, which the compiler would otherwise load again for each. */
static inline vec vec_load_once(const void *from) {
    vec v = vec_load(from);
#ifdef __AVX512F__
    __asm__("" : "+v"(v));
#endif

    return v;
}

static inline void vec_store(void *to, vec v) { _mm512_storeu_ps(to, v); }

static inline __mmask16 first_lanes(int count) { return (__mmask16)((1U << count) - 1); }

static inline vec vec_load_first(const void *from, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

static inline void vec_store_first(void *to, vec v, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), v);
}

static inline vec vec_load_f16(const char *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

static inline void vec_store_f16(char *to, vec v) {
    _mm256_storeu_si256((void *)to, _mm512_maskz_cvtps_ph(0xffff, v, _MM_FROUND_TO_NEAREST_INT));
}

/* The lowest byte of each lane. */
static inline void vec_store_bytes(char *to, vec v) {
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)v));
}

static inline vec vec_load_bytes(const char *from, bool is_signed) {
    const __m128i bytes = _mm_loadu_si128((const void *)from);
    return _mm512_cvtepi32_ps(is_signed ? _mm512_cvtepi8_epi32(bytes)
                                        : _mm512_cvtepu8_epi32(bytes));
}

static inline vec vec_from_lane(vec v, int first) {
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_ps(_mm512_add_epi32(lanes, _mm512_set1_epi32(first)), v);
}

/* Lane i gets lane i XOR swap. */
static inline vec vec_swap_lanes(vec v, int swap) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(swap)), v);
}

static inline vec vec_evens(vec a, vec b) {
    __m512i evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    return _mm512_permutex2var_ps(a, evens, b);
}

static inline vec vec_zip_low(vec a, vec b) {
    __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_ps(a, order, b);
}

static inline vec vec_zip_high(vec a, vec b) {
    __m512i order = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    return _mm512_permutex2var_ps(a, order, b);
}

static inline __attribute__((always_inline)) void vec_transpose(vec v[LANES]) {
    vec t[LANES];
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 4) {
        vec low = _mm512_unpacklo_ps(v[i], v[i + 1]), high = _mm512_unpackhi_ps(v[i], v[i + 1]);
        vec low2 = _mm512_unpacklo_ps(v[i + 2], v[i + 3]);
        vec high2 = _mm512_unpackhi_ps(v[i + 2], v[i + 3]);
        t[i] = _mm512_shuffle_ps(low, low2, 0x44);
        t[i + 1] = _mm512_shuffle_ps(low, low2, 0xee);
        t[i + 2] = _mm512_shuffle_ps(high, high2, 0x44);
        t[i + 3] = _mm512_shuffle_ps(high, high2, 0xee);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        vec even = _mm512_shuffle_f32x4(t[i], t[i + 4], 0x88);
        vec odd = _mm512_shuffle_f32x4(t[i], t[i + 4], 0xdd);
        vec even2 = _mm512_shuffle_f32x4(t[i + 8], t[i + 12], 0x88);
        vec odd2 = _mm512_shuffle_f32x4(t[i + 8], t[i + 12], 0xdd);
        v[i] = _mm512_shuffle_f32x4(even, even2, 0x88);
        v[i + 4] = _mm512_shuffle_f32x4(odd, odd2, 0x88);
        v[i + 8] = _mm512_shuffle_f32x4(even, even2, 0xdd);
        v[i + 12] = _mm512_shuffle_f32x4(odd, odd2, 0xdd);
    }
}
