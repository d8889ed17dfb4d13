/* Stands in for the compiler's header, so that the AVX-512 and VNNI tables can run on any CPU.
 * SIMDe gives most of the instructions. The few that its 0.7.4 lacks follow Intel's definitions. */
#ifndef TESTS_KERNELS_SIMDE_IMMINTRIN_H
#define TESTS_KERNELS_SIMDE_IMMINTRIN_H

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>

#include "core/element.h"

#define __mmask16 simde__mmask16

static inline simde__m512 masked_load(simde__mmask16 mask, const void *from) {
    float lanes[16] = {0};
    for (size_t i = 0; i < 16; i++)
        if (mask >> i & 1) memcpy(&lanes[i], (const char *)from + 4 * i, 4);
    return simde_mm512_loadu_ps(lanes);
}

static inline void masked_store(void *to, simde__mmask16 mask, simde__m512 v) {
    float lanes[16];
    simde_mm512_storeu_ps(lanes, v);
    for (size_t i = 0; i < 16; i++)
        if (mask >> i & 1) memcpy((char *)to + 4 * i, &lanes[i], 4);
}

static inline simde__m512 widen_from_halves(simde__m256i halves) {
    float lanes[16];
    for (size_t i = 0; i < 16; i++) lanes[i] = sw_load(SW_F16, (const char *)&halves + 2 * i);
    return simde_mm512_loadu_ps(lanes);
}

static inline simde__m256i narrow_to_halves(simde__mmask16 mask, simde__m512 v, int rounding) {
    (void)rounding;
    float lanes[16];
    uint16_t halves[16];
    simde_mm512_storeu_ps(lanes, v);
    for (size_t i = 0; i < 16; i++) halves[i] = mask >> i & 1 ? sw_narrow_f16(lanes[i]) : 0;
    return simde_mm256_loadu_si256(halves);
}

static inline simde__m512i widen_from_bytes(simde__m128i bytes, sw_type type) {
    int32_t lanes[16];
    for (size_t i = 0; i < 16; i++) lanes[i] = (int32_t)sw_load(type, (const char *)&bytes + i);
    return simde_mm512_loadu_si512(lanes);
}

static inline simde__m128i truncate_to_bytes(simde__m512i v) {
    uint8_t bytes[16];
    for (size_t i = 0; i < 16; i++) bytes[i] = ((const uint8_t *)&v)[4 * i];
    return simde_mm_loadu_si128(bytes);
}

static inline simde__m512 integers_to_floats(simde__m512i v) {
    int32_t integers[16];
    float lanes[16];
    simde_mm512_storeu_si512(integers, v);
    for (size_t i = 0; i < 16; i++) lanes[i] = (float)integers[i];
    return simde_mm512_loadu_ps(lanes);
}

/* SIMDe's own shifts an int by 31 places. */
static inline simde__mmask32 test_pairs(simde__m512i a, simde__m512i b) {
    uint16_t both[32];
    simde__mmask32 mask = 0;
    simde_mm512_storeu_si512(both, simde_mm512_and_si512(a, b));
    for (size_t i = 0; i < 32; i++) mask |= (simde__mmask32)(both[i] != 0) << i;
    return mask;
}

#define __mmask32 simde__mmask32
#define __m512bh simde__m512bh

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_cvtph_ps
#undef _mm512_maskz_cvtps_ph
#undef _mm512_shuffle_f32x4
#undef _mm512_test_epi16_mask
#define _mm512_test_epi16_mask test_pairs
#define _mm512_maskz_loadu_ps masked_load
#define _mm512_mask_storeu_ps masked_store
#define _mm512_cvtph_ps widen_from_halves
#define _mm512_maskz_cvtps_ph narrow_to_halves
#define _mm512_cvtepi8_epi32(bytes) widen_from_bytes(bytes, SW_I8)
#define _mm512_cvtepu8_epi32(bytes) widen_from_bytes(bytes, SW_U8)
#define _mm512_cvtepi32_epi8 truncate_to_bytes
#define _mm512_cvtepi32_ps integers_to_floats
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4

#endif
