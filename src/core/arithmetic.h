/* Arithmetic on extents. Sums and products saturate, so one comparison detects any overflow. */
#ifndef SW_CORE_ARITHMETIC_H
#define SW_CORE_ARITHMETIC_H

#include <stddef.h>
#include <stdint.h>

/* Valid extents and spans stay below this, which leaves room to add a few of them. */
#define SW_TOO_LARGE (INT64_C(1) << 60)

enum { SW_LINE_BYTES = 64 };

static inline int64_t sw_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sw_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t sw_clamp(int64_t a, int64_t low, int64_t high) {
    return sw_max(low, sw_min(a, high));
}
static inline int64_t sw_abs(int64_t a) { return a == INT64_MIN ? INT64_MAX : a < 0 ? -a : a; }

/* b is positive. */
static inline int64_t sw_floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* The rest take operands that are not negative. */
static inline int64_t sw_times(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? SW_TOO_LARGE : sw_min(product, SW_TOO_LARGE);
}
static inline int64_t sw_plus(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SW_TOO_LARGE : sw_min(sum, SW_TOO_LARGE);
}
static inline int64_t sw_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t sw_round_up(int64_t a, int64_t b) { return sw_ceil_div(a, b) * b; }

static inline int64_t sw_gcd(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Where part `index` begins when `total` is cut into `parts` that differ by at most one. */
static inline int64_t sw_part_start(int64_t total, int64_t parts, int64_t index) {
    return total / parts * index + sw_min(index, total % parts);
}

#define SW_HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a */
static inline uint64_t sw_hash_number(uint64_t hash, uint64_t number) {
    return (hash ^ number) * UINT64_C(0x100000001b3);
}

static inline uint64_t sw_hash_numbers(uint64_t hash, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = sw_hash_number(hash ^ hash >> 32, (uint64_t)numbers[i]);
    return hash;
}

static inline uint64_t sw_hash_text(uint64_t hash, const char *text) {
    for (; *text; text++) hash = sw_hash_number(hash, (unsigned char)*text);
    return hash;
}

#endif
