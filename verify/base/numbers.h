/* Integer helpers and seeded randomness for the tool. The library has its own. */
#ifndef VERIFY_BASE_NUMBERS_H
#define VERIFY_BASE_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t magnitude_of(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t rounded_up(int64_t a, int64_t unit) { return (a + unit - 1) / unit * unit; }

/* A product that stops at 2^61 either way, far past what any valid case may hold. */
static inline int64_t capped_product(int64_t a, int64_t b) {
    const int64_t cap = INT64_C(1) << 61;
    int64_t product;
    if (!__builtin_mul_overflow(a, b, &product) && product < cap && product > -cap) return product;
    return (a < 0) == (b < 0) ? cap : -cap;
}

/* SplitMix64's output function. */
static inline uint64_t scramble(uint64_t z) {
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline uint64_t random_at(uint64_t seed, uint64_t index) {
    return scramble(seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

typedef struct {
    uint64_t seed, drawn;
} generator;

/* From `low` to `high`, both included. */
static inline int64_t draw(generator *g, int64_t low, int64_t high) {
    return low + (int64_t)(random_at(g->seed, g->drawn++) % (uint64_t)(high - low + 1));
}

static inline bool chance(generator *g, int percent) { return draw(g, 0, 99) < percent; }

static inline uint64_t hash_string(const char *string) {
    uint64_t hash = 0;
    for (; *string; string++) hash = random_at(hash, (unsigned char)*string);
    return hash;
}

#endif
