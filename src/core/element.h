/* Reading and writing one element of any type at any alignment. */
#ifndef SW_CORE_ELEMENT_H
#define SW_CORE_ELEMENT_H

#include <math.h>
#include <stdbool.h>
#include <stridewise/stridewise.h>
#include <string.h>

#include "core/floats.h"
#include "core/types.h"

/* Any type but SW_I32. */
static inline float sw_load(sw_type type, const char *from) {
    if (type == SW_F32) {
        float value;
        memcpy(&value, from, sizeof value);
        return value;
    }
    if (type == SW_I8) return *(const int8_t *)from;
    if (type == SW_U8) return *(const uint8_t *)from;
    if (type == SW_F8_E4M3) return sw_widen_e4m3(*(const uint8_t *)from);
    uint16_t bits;
    memcpy(&bits, from, sizeof bits);
    return type == SW_F16 ? sw_widen_f16(bits) : sw_float_of((uint32_t)bits << 16);
}

/* Float types only. */
static inline void sw_store(sw_type type, char *to, float value) {
    if (type == SW_F32) {
        memcpy(to, &value, sizeof value);
        return;
    }
    uint16_t bits = type == SW_F16 ? sw_narrow_f16(value) : sw_narrow_bf16(value);
    memcpy(to, &bits, sizeof bits);
}

static inline double sw_load_wide(sw_type type, const char *from) {
    if (type != SW_I32) return sw_load(type, from);
    int32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* Integers saturate, and take a NaN for zero. */
static inline void sw_store_wide(sw_type type, char *to, double value) {
    if (!sw_is_integer(type)) {
        sw_store(type, to, (float)value);
        return;
    }
    const double low = type == SW_I32 ? INT32_MIN : type == SW_I8 ? INT8_MIN : 0;
    const double high = type == SW_I32 ? INT32_MAX : type == SW_I8 ? INT8_MAX : UINT8_MAX;
    const double rounder = 0x1.8p52, inside = value < low ? low : value > high ? high : value;
    int32_t whole = isnan(value) ? 0 : (int32_t)(inside + rounder - rounder);
    if (type == SW_I32) memcpy(to, &whole, sizeof whole);
    else *(uint8_t *)to = (uint8_t)whole;
}

#endif
