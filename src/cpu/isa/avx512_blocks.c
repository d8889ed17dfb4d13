/* Quantized weights in AVX-512 with VNNI, which multiplies unsigned bytes by signed ones. */
#include "cpu/isa/avx512.h"

#include "cpu/blocks/interface.h"
#include "cpu/kernels/template.h"

#define BLOCK_TABLE sw_blocks_vnni
#define BLOCKS_NAME "avx512-vnni"
#define TUNING_COLUMN SW_INT8_VNNI
#define SIGNED_BYTES_ZERO 128

typedef uint8_t bytes __attribute__((vector_size(64)));
typedef __m256i half_lanes;

typedef struct {
    ivec total;
} dot_sum;

TEMPLATE bytes broadcast_v128(const void *from) {
    return (bytes)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
}

TEMPLATE bytes load_v128s(const char *const rows[4], int offset) {
    __m256i low =
        _mm256_loadu2_m128i((const void *)(rows[1] + offset), (const void *)(rows[0] + offset));
    __m256i high =
        _mm256_loadu2_m128i((const void *)(rows[3] + offset), (const void *)(rows[2] + offset));
    return (bytes)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

#define OWN_WIDE_LOADS

TEMPLATE __m512i join_rows(const char *first, const char *second) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)first)),
                              _mm256_loadu_si256((const void *)second), 1);
}

/* The two halves share their loads, once the compiler has seen both. */
TEMPLATE bytes load_half_of_32(const char *const rows[4], int offset, int which) {
    __m512i a = join_rows(rows[0] + offset, rows[1] + offset),
            b = join_rows(rows[2] + offset, rows[3] + offset);
    return (bytes)(which ? _mm512_shuffle_i32x4(a, b, 0xdd) : _mm512_shuffle_i32x4(a, b, 0x88));
}

#define OWN_GATHER

/* A field's place among the 32 words at 0 and the 32 at `second`. */
TEMPLATE uint64_t word_of(int offset, int second) {
    return (uint64_t)(offset < 64 ? offset : 64 + offset - second) / 2;
}

/* The second load overlaps the first, so as to end with the last field's pair. */
TEMPLATE half_lanes gather_from_lines(const char *const rows[4], int a, int b, int c, int d) {
    const int second = (d | 2) + 2 - 64;
    const __m512i index =
        _mm512_set1_epi64((long long)(word_of(a, second) | word_of(b, second) << 16 |
                                      word_of(c, second) << 32 | word_of(d, second) << 48));
    __m512i fields = index;
    UNROLLED
    for (int q = 0; q < 4; q++) {
        const __mmask32 own = 15U << 4 * q;
        const __m512i line = _mm512_loadu_si512(rows[q]);
        fields = d < 64 ? _mm512_mask_permutexvar_epi16(fields, own, index, line)
                        : _mm512_mask2_permutex2var_epi16(line, fields, own,
                                                          _mm512_loadu_si512(rows[q] + second));
    }
    return _mm512_castsi512_si256(fields);
}

TEMPLATE half_lanes low_halves(bytes v) {
    return _mm512_castsi512_si256(
        _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 0, 2, 4, 6), (__m512i)v));
}

TEMPLATE bytes shuffle_bytes(bytes table, bytes index) {
    return (bytes)_mm512_shuffle_epi8((__m512i)table, (__m512i)index);
}

TEMPLATE void transpose_within_v128s(bytes v[4]) {
    __m512i low = _mm512_unpacklo_epi32((__m512i)v[0], (__m512i)v[1]),
            high = _mm512_unpackhi_epi32((__m512i)v[0], (__m512i)v[1]);
    __m512i low2 = _mm512_unpacklo_epi32((__m512i)v[2], (__m512i)v[3]),
            high2 = _mm512_unpackhi_epi32((__m512i)v[2], (__m512i)v[3]);
    v[0] = (bytes)_mm512_unpacklo_epi64(low, low2);
    v[1] = (bytes)_mm512_unpackhi_epi64(low, low2);
    v[2] = (bytes)_mm512_unpacklo_epi64(high, high2);
    v[3] = (bytes)_mm512_unpackhi_epi64(high, high2);
}

TEMPLATE half_lanes join_halves(const uint64_t words[4]) {
    return _mm256_set_epi64x((long long)words[3], (long long)words[2], (long long)words[1],
                             (long long)words[0]);
}

#define OWN_LOOK_UP

/* One permute chooses among 64 entries, and a tree of blends among the permutes. That is several
 * times as fast as a gather. found[level] waits for its sibling in the tree. */
TEMPLATE bytes look_up(int first, int count, bytes index) {
    const uint32_t *words = sw_codebook_words + first / 2;
    __m512i found[6], chosen = (__m512i)index;
    UNROLLED
    for (int i = 0; i < count / 64; i++, words += 32) {
        const int blends = __builtin_ctz(~(unsigned)i);
        chosen = _mm512_permutex2var_epi16(_mm512_loadu_si512(words), (__m512i)index,
                                           _mm512_loadu_si512(words + 16));
        UNROLLED
        for (int level = 0; level < 5; level++)
            if (level < blends)
                chosen = _mm512_mask_blend_epi16(
                    _mm512_test_epi16_mask((__m512i)index, _mm512_set1_epi16((short)(64 << level))),
                    found[level], chosen);
        found[blends] = chosen;
    }
    return (bytes)chosen;
}

#define OWN_SIGNS

TEMPLATE bytes offset_signed(bytes size, bytes signs, bytes bit, uint8_t zero) {
    return (bytes)_mm512_mask_sub_epi8((__m512i)(size + zero),
                                       _mm512_test_epi8_mask((__m512i)signs, (__m512i)bit),
                                       (__m512i)((bytes){0} + zero), (__m512i)size);
}

TEMPLATE vec widen_halves(half_lanes v) { return _mm512_cvtph_ps(v); }

TEMPLATE vec permute_floats(const float *table, ivec index) {
    return _mm512_permutexvar_ps((__m512i)index, vec_load(table));
}

TEMPLATE void add_dot(dot_sum *sum, bytes w, bytes x, int index, int count, int largest_code) {
    (void)index, (void)count, (void)largest_code;
#ifdef __AVX512VNNI__
    /* Given the intrinsic, GCC 12 copies each sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum->total) : "v"(w), "v"(x));
#else
    sum->total = (ivec)_mm512_dpbusd_epi32((__m512i)sum->total, (__m512i)w, (__m512i)x);
#endif
}

#include "cpu/blocks/table.h"
