/* The bits of f32, f16, bf16 and FP8. Narrowing rounds to even. */
#ifndef SW_CORE_FLOATS_H
#define SW_CORE_FLOATS_H

#include <stdint.h>
#include <string.h>

static inline uint32_t sw_bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float sw_float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float sw_widen_f16(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude >= 0x7c00) return sw_float_of(sign | 0x7f800000 | magnitude << 13);
    if (magnitude >= 0x0400) return sw_float_of(sign | ((magnitude << 13) + (112U << 23)));
    return sw_float_of(sign | sw_bits_of((float)magnitude * 0x1p-24F));
}

/* E4M3's bits, placed in an f16, give its value over 256. It has a NaN, but no infinity. */
static inline float sw_widen_e4m3(uint8_t byte) {
    const unsigned size = byte & 0x7fU, nan = size == 0x7f ? 0x7e00 : 0;
    return 256 * sw_widen_f16((uint16_t)((byte & 0x80U) << 8 | size << 7 | nan));
}

static inline uint16_t sw_narrow_f16(float value) {
    uint32_t sign = sw_bits_of(value) >> 16 & 0x8000, magnitude = sw_bits_of(value) & 0x7fffffff;
    if (magnitude > 0x7f800000) return (uint16_t)(sign | 0x7e00);
    if (magnitude >= sw_bits_of(65520.0F)) return (uint16_t)(sign | 0x7c00);
    /* Floats next to 0.5 lie 2^-24 apart, as f16's subnormals do, so the addition rounds. */
    if (magnitude < sw_bits_of(0x1p-14F))
        return (uint16_t)(sign | (sw_bits_of(sw_float_of(magnitude) + 0.5F) - sw_bits_of(0.5F)));
    magnitude += 0xfff + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (magnitude - (112U << 23)) >> 13);
}

static inline uint16_t sw_narrow_bf16(float value) {
    uint32_t bits = sw_bits_of(value);
    if ((bits & 0x7fffffff) > 0x7f800000) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#endif
