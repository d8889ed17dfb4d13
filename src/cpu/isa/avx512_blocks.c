/* Quantized weights in AVX-512 with VNNI, which multiplies unsigned bytes by signed ones. */
#include "cpu/isa/avx512.h"

#include "cpu/kernels/template.h"

#define BLOCK_TABLE sw_blocks_vnni
#define BLOCKS_NAME "avx512-vnni"
#define SIGNED_BYTES_ZERO 128

typedef uint8_t bytes __attribute__((vector_size(64)));
typedef __m256i half_lanes;

TEMPLATE bytes repeat_quad(const void *from) {
    return (bytes)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
}

TEMPLATE bytes load_quads(const char *const rows[4], int offset) {
    __m512i v = (__m512i)repeat_quad(rows[0] + offset);
    v = _mm512_mask_broadcast_i32x4(v, 0x00f0, _mm_loadu_si128((const void *)(rows[1] + offset)));
    v = _mm512_mask_broadcast_i32x4(v, 0x0f00, _mm_loadu_si128((const void *)(rows[2] + offset)));
    return (bytes)_mm512_mask_broadcast_i32x4(v, 0xf000,
                                              _mm_loadu_si128((const void *)(rows[3] + offset)));
}

TEMPLATE bytes pick_bytes(bytes table, bytes index) {
    return (bytes)_mm512_shuffle_epi8((__m512i)table, (__m512i)index);
}

TEMPLATE void transpose_quads(bytes v[4]) {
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

TEMPLATE vec widen_halves(half_lanes v) { return _mm512_cvtph_ps(v); }

TEMPLATE vec pick_floats(const float *table, ivec index) {
    return _mm512_permutexvar_ps((__m512i)index, vec_load(table));
}

TEMPLATE ivec add_dots(ivec sum, const bytes *w, const char *x, int count, int largest_code) {
    (void)largest_code;
    UNROLLED for (int64_t i = 0; i < count; i++) sum =
        (ivec)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)w[i], (__m512i)repeat_quad(x + 16 * i));
    return sum;
}

#include "cpu/blocks/table.h"
