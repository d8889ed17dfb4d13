#include "loops.h"

#include <stdbool.h>
#include <string.h>

#define BODY static inline __attribute__((always_inline))

/* exp(x) = 2^n exp(r), where n is the whole number nearest x / ln 2. ln 2 is split in two so that r
 * is exact (Cody and Waite, 1980), and Taylor's series to r^6 is then within 2e-7. It gives 0 where
 * the result would be subnormal, since those are slow, and x may be at most 88. */
BODY float exponential(float x) {
    const float shifted = x * 1.44269504F + 0x1.8p23F, n = shifted - 0x1.8p23F;
    const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    float series = 1.0F / 720;
    series = series * r + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    series = series * r + 1;
    series = series * r + 1;
    uint32_t bits;
    float power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, sizeof power);
    return x < -87 ? 0 : series * power;
}

BODY float silu(float x) { return x < -87 ? x * 0 : x / (1 + exponential(-x)); }

/* (1 + tanh u) / 2 is the sigmoid of 2 u. As in ggml, minus infinity gives 0 here, and NaN above.
 */
BODY float tanh_gelu(float x) {
    const float twice = x * (1.59576912F + 0.0713548163F * x * x);
    return twice < -87 ? 0 : x / (1 + exponential(-twice));
}

/* The online softmax of Milakov and Gimelshein (2018). */
BODY void add_keys(softmax_so_far *state, float *scores, int64_t keys, float *sums,
                   int64_t channels) {
    float largest[QUERIES], shrinking[QUERIES], total[QUERIES] = {0};
    memcpy(largest, state->largest, sizeof largest);
    for (const float *row = scores; row < scores + keys * QUERIES; row += QUERIES) {
#pragma omp simd
        for (int q = 0; q < QUERIES; q++) largest[q] = row[q] > largest[q] ? row[q] : largest[q];
    }
    for (float *row = scores; row < scores + keys * QUERIES; row += QUERIES) {
#pragma omp simd
        for (int q = 0; q < QUERIES; q++) total[q] += row[q] = exponential(row[q] - largest[q]);
    }
#pragma omp simd
    for (int q = 0; q < QUERIES; q++) {
        shrinking[q] = exponential(state->largest[q] - largest[q]);
        state->total[q] = state->total[q] * shrinking[q] + total[q];
        state->largest[q] = largest[q];
    }
    for (float *row = sums; row < sums + channels * QUERIES; row += QUERIES) {
#pragma omp simd
        for (int q = 0; q < QUERIES; q++) row[q] *= shrinking[q];
    }
}

/* The sum of the distances from `centre`, or of their squares. */
BODY double sum_around(const float *x, int64_t count, float centre, bool squared) {
    enum { SUMS = 64 };
    float sums[SUMS] = {0};
    double total = 0;
    for (; count >= SUMS; count -= SUMS, x += SUMS) {
#pragma omp simd
        for (int i = 0; i < SUMS; i++) sums[i] += (x[i] - centre) * (squared ? x[i] - centre : 1);
    }
    for (int i = 0; i < count; i++) sums[i] += (x[i] - centre) * (squared ? x[i] - centre : 1);
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < SUMS; i++) total += sums[i];
    return total;
}

/* Two passes over each piece while it is in L1. The pieces are joined by the formula of Chan, Golub
 * and LeVeque, "Algorithms for computing the sample variance" (1983). */
BODY moments measure(const float *x, int64_t count) {
    enum { PIECE = 4096 };
    moments all = {0};
    for (; count > 0; count -= PIECE, x += PIECE) {
        const int64_t length = count < PIECE ? count : PIECE;
        const double n = (double)length, mean = x[0] + sum_around(x, length, x[0], false) / n;
        const double apart = mean - all.mean, joined = all.count + n, rounding = mean - (float)mean;
        all.squares += sum_around(x, length, (float)mean, true) - n * rounding * rounding +
                       apart * apart * all.count * n / joined;
        all.mean += apart * n / joined;
        all.count = joined;
        if (count <= PIECE) break;
    }
    return all;
}

BODY void normalize(float *y, const float *x, int64_t count, float shift, float scale, float offset,
                    sw_activation activation) {
    if (activation == SW_ACTIVATION_SILU) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) y[i] = silu((x[i] - shift) * scale + offset);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) y[i] = (x[i] - shift) * scale + offset;
}

BODY void gate(float *y, const float *value, const float *gates, int64_t count,
               sw_activation activation) {
    if (activation == SW_ACTIVATION_SILU) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) y[i] = value[i] * silu(gates[i]);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) y[i] = value[i] * tanh_gelu(gates[i]);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define COMPILE(name, target)                                                                      \
    target static void add_keys_##name(softmax_so_far *state, float *scores, int64_t keys,         \
                                       float *sums, int64_t channels) {                            \
        add_keys(state, scores, keys, sums, channels);                                             \
    }                                                                                              \
    target static moments measure_##name(const float *x, int64_t count) {                          \
        return measure(x, count);                                                                  \
    }                                                                                              \
    target static void normalize_##name(float *y, const float *x, int64_t count, float shift,      \
                                        float scale, float offset, sw_activation activation) {     \
        normalize(y, x, count, shift, scale, offset, activation);                                  \
    }                                                                                              \
    target static void gate_##name(float *y, const float *value, const float *gates,               \
                                   int64_t count, sw_activation activation) {                      \
        gate(y, value, gates, count, activation);                                                  \
    }                                                                                              \
    static const loops name = {add_keys_##name, measure_##name, normalize_##name, gate_##name}
/* NOLINTEND(bugprone-macro-parentheses) */

COMPILE(baseline, );
#ifdef __x86_64__
COMPILE(avx2, __attribute__((target("avx2,fma"))));
COMPILE(avx512, __attribute__((target("avx512f,fma"))));
#endif

const loops *loops_for(const char *isa) {
#ifdef __x86_64__
    if (!strcmp(isa, "avx512")) return &avx512;
    if (!strcmp(isa, "avx2")) return &avx2;
#endif
    (void)isa;
    return &baseline;
}
