/* Winograd's transforms on the points 0, +-a for each of a few a, and infinity. A pair of points
 * shares the even and the odd part of its polynomial. cpu/tiled/transforms.h derives them,
 * and transforms.c there makes the constants. */

enum { MAX_PAIRS = 3 };

/* A polynomial whose leading coefficient is 1, on every second input. */
TEMPLATE vec monic_sum(const vec *d, const float *coefficients, int64_t degree) {
    vec sum = d[2 * degree];
    UNROLLED
    for (int64_t i = 0; i < degree; i++) sum = vec_fma(vec_set(coefficients[i]), d[2 * i], sum);
    return sum;
}

TEMPLATE void winograd_forward(const float *from, int64_t from_step, float *to, int64_t to_step,
                               const float *constants, int outputs, const line_epilogue *e,
                               int size) {
    (void)outputs, (void)e;
    const int64_t pairs = size / 2 - 1;
    vec d[2 * MAX_PAIRS + 2];
    UNROLLED
    for (int i = 0; i < size; i++) d[i] = vec_load_once(from + i * from_step);
    vec_store(to, monic_sum(d, constants, pairs));
    UNROLLED
    for (int64_t j = 0; j < pairs; j++) {
        const float *pair = constants + (j + 1) * pairs;
        vec even = monic_sum(d + 2, pair + 1, pairs - 1),
            odd = monic_sum(d + 1, pair + 1, pairs - 1);
        vec_store(to + (2 * j + 1) * to_step, vec_fma(vec_set(pair[0]), odd, even));
        vec_store(to + (2 * j + 2) * to_step, vec_fma(vec_set(-pair[0]), odd, even));
    }
    vec_store(to + (size - 1) * to_step, monic_sum(d + 1, constants, pairs));
}

TEMPLATE void winograd_inverse(const float *from, int64_t from_step, float *to, int64_t to_step,
                               const float *constants, int outputs, const line_epilogue *e,
                               int size) {
    const int64_t pairs = size / 2 - 1;
    vec part[2][MAX_PAIRS];
    const vec at_zero = vec_load(from), at_infinity = vec_load(from + (size - 1) * from_step);
    UNROLLED
    for (int64_t j = 0; j < pairs; j++) {
        vec plus = vec_load(from + (2 * j + 1) * from_step);
        vec minus = vec_load(from + (2 * j + 2) * from_step);
        part[0][j] = plus + minus;
        part[1][j] = plus - minus;
    }
    UNROLLED
    for (int64_t i = 0; i < size - 1; i++) {
        if (i >= outputs) break;
        vec sum = i ? e->bias : e->bias + at_zero;
        UNROLLED
        for (int64_t j = 0; j < pairs; j++) {
            sum = i ? vec_fma(vec_set(constants[(i - 1) * pairs + j]), part[i % 2][j], sum)
                    : sum + part[0][j];
        }
        store_output(to + i * to_step, i + 1 == outputs ? sum + at_infinity : sum, e);
    }
}

LINES_KERNEL(winograd_forward_4, winograd_forward, 4, 2)
LINES_KERNEL(winograd_forward_6, winograd_forward, 6, 6)
LINES_KERNEL(winograd_forward_8, winograd_forward, 8, 12)
LINES_KERNEL(winograd_inverse_4, winograd_inverse, 4, 2)
LINES_KERNEL(winograd_inverse_6, winograd_inverse, 6, 8)
LINES_KERNEL(winograd_inverse_8, winograd_inverse, 8, 18)
