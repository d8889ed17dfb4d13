/* The compiler's own 16-byte vectors, which become SSE2 on x86. */
#include "core/element.h"

#define LANES 4

typedef float vec __attribute__((vector_size(16)));

static inline vec vec_set(float value) { return (vec){value, value, value, value}; }
static inline vec vec_fma(vec a, vec b, vec c) { return a * b + c; }

/* A NaN in x stays a NaN. */
static inline vec vec_at_least(vec x, vec low) {
    const __typeof__(x < low) below = x < low;
    return (vec)((below & (__typeof__(below))low) | (~below & (__typeof__(below))x));
}
static inline vec vec_at_most(vec x, vec high) { return -vec_at_least(-x, -high); }

static inline vec vec_from_lane(vec v, int first) {
    return (vec){v[first], v[(first + 1) % LANES], v[(first + 2) % LANES], 0};
}

/* Lane i gets lane i XOR swap. */
static inline vec vec_swap_lanes(vec v, int swap) {
    if (swap & 1) v = (vec){v[1], v[0], v[3], v[2]};
    return swap & 2 ? (vec){v[2], v[3], v[0], v[1]} : v;
}

static inline vec vec_evens(vec a, vec b) { return (vec){a[0], a[2], b[0], b[2]}; }

static inline vec vec_zip_low(vec a, vec b) { return (vec){a[0], b[0], a[1], b[1]}; }
static inline vec vec_zip_high(vec a, vec b) { return (vec){a[2], b[2], a[3], b[3]}; }

static inline vec vec_load(const void *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline vec vec_load_once(const void *from) { return vec_load(from); }
static inline void vec_store(void *to, vec v) { memcpy(to, &v, sizeof v); }

static inline vec vec_load_first(const void *from, int count) {
    if (count == LANES) return vec_load(from);
    vec v = {0};
    for (ptrdiff_t i = 0; i < count; i++) v[i] = sw_load(SW_F32, (const char *)from + 4 * i);
    return v;
}

static inline void vec_store_first(void *to, vec v, int count) {
    if (count == LANES) vec_store(to, v);
    else
        for (ptrdiff_t i = 0; i < count; i++) sw_store(SW_F32, (char *)to + 4 * i, v[i]);
}

static inline vec vec_load_f16(const char *from) {
    vec v = {0};
    for (ptrdiff_t i = 0; i < LANES; i++) v[i] = sw_load(SW_F16, from + 2 * i);
    return v;
}

static inline void vec_store_f16(char *to, vec v) {
    for (ptrdiff_t i = 0; i < LANES; i++) sw_store(SW_F16, to + 2 * i, v[i]);
}

/* The lowest byte of each lane. */
static inline void vec_store_bytes(char *to, vec v) {
    for (int i = 0; i < LANES; i++) ((uint8_t *)to)[i] = (uint8_t)sw_bits_of(v[i]);
}

static inline vec vec_load_bytes(const char *from, bool is_signed) {
    vec v = {0};
    for (int i = 0; i < LANES; i++) v[i] = sw_load(is_signed ? SW_I8 : SW_U8, from + i);
    return v;
}

static inline void vec_transpose(vec v[LANES]) {
    vec a = v[0], b = v[1], c = v[2], d = v[3];
    for (int i = 0; i < LANES; i++) v[i] = (vec){a[i], b[i], c[i], d[i]};
}
