#include "cpu/tiled/transforms.h"

#include <math.h>

#define ROOT_TWO 1.4142135623730951
#define TURN 6.283185307179586

enum { MOST_PAIRS = 3, MOST_POINTS = 2 * MOST_PAIRS + 2, LARGEST_FFT = 64 };

/* Points in reciprocal pairs round least. */
static const struct {
    int64_t size;
    double pairs[MOST_PAIRS];
} kinds[SW_TRANSFORM_KINDS] = {{1, {0}},         {4, {1}},          {6, {ROOT_TWO, 1 / ROOT_TWO}},
                               {8, {1, 2, 0.5}}, {8, {0}},          {16, {0}},
                               {32, {0}},        {LARGEST_FFT, {0}}};

int64_t sw_transform_size(sw_transform_kind kind) { return kinds[kind].size; }

int64_t sw_transform_most_taps(sw_transform_kind kind) {
    return sw_is_fft(kind) || kind == SW_IDENTITY ? kinds[kind].size / 2 + 1 : kinds[kind].size - 1;
}

/* Winograd's finite points: 0, then each pair. */
static double point_at(const sw_transform *t, int64_t point) {
    return point ? kinds[t->kind].pairs[(point - 1) / 2] * (point % 2 ? 1 : -1) : 0;
}

/* The polynomial whose roots are the finite points but one. Returns its value at that one. */
static double others_polynomial(const sw_transform *t, int64_t point, double c[MOST_POINTS]) {
    double value = 1;
    for (int i = 0; i < MOST_POINTS; i++) c[i] = !i;
    for (int64_t other = 0; other < t->size - 1; other++) {
        if (other == point) continue;
        for (int i = MOST_POINTS - 1; i >= 0; i--)
            c[i] = (i ? c[i - 1] : 0) - point_at(t, other) * c[i];
        if (point < t->size - 1) value *= point_at(t, point) - point_at(t, other);
    }
    return value;
}

static double power(double base, int64_t exponent) {
    double product = 1;
    while (exponent--) product *= base;
    return product;
}

static void winograd_matrix(const sw_transform *t, double *matrix) {
    for (int64_t point = 0; point < t->points; point++) {
        double c[MOST_POINTS], scale = 1 / others_polynomial(t, point, c);
        for (int64_t k = 0; k < t->taps; k++)
            *matrix++ =
                point < t->size - 1 ? power(point_at(t, point), k) * scale : k == t->taps - 1;
    }
}

/* The variance that a part with only so many taps sends back, over that of one term of a sum. */
static double winograd_variance(const sw_transform *t, int64_t taps) {
    double matrix[MOST_POINTS * MOST_POINTS] = {0}, variance = 0;
    winograd_matrix(t, matrix);
    for (int64_t point = 0; point < t->points; point++) {
        double c[MOST_POINTS], data = 0, filter = 0, back = point == t->size - 1;
        others_polynomial(t, point, c);
        for (int i = 0; i < MOST_POINTS; i++) data += c[i] * c[i];
        for (int64_t k = 0; k < taps; k++) filter += power(matrix[point * t->taps + k], 2);
        for (int64_t i = 0; i < t->outputs && point < t->size - 1; i++)
            back += power(point_at(t, point), 2 * i);
        variance += data * filter * back;
    }
    return variance / (double)t->outputs;
}

double sw_transform_gain(const sw_transform *t, int64_t taps) {
    if (t->kind == SW_IDENTITY || sw_is_fft(t->kind)) return t->kind ? ROOT_TWO : 1;
    int64_t whole_parts = taps / t->taps;
    return sqrt(((double)whole_parts * winograd_variance(t, t->taps) +
                 winograd_variance(t, taps % t->taps)) /
                (double)taps);
}

/* Forward: the even coefficients for point 0; then for each pair its a, and its even coefficients
 * from the square on. Inverse: each power of each a. */
static void winograd_constants(sw_transform *t) {
    const int64_t pairs = t->size / 2 - 1;
    for (int64_t row = 0; row <= pairs; row++) {
        double c[MOST_POINTS];
        others_polynomial(t, row ? 2 * row - 1 : 0, c);
        if (row) c[0] = point_at(t, 2 * row - 1);
        for (int64_t i = 0; i < pairs; i++) t->forward[row * pairs + i] = (float)c[2 * i];
    }
    for (int64_t i = 1; i < t->size - 1; i++)
        for (int64_t j = 0; j < pairs; j++)
            t->inverse[(i - 1) * pairs + j] = (float)power(point_at(t, 2 * j + 1), i);
}

sw_transform sw_transform_of(sw_transform_kind kind, int64_t taps) {
    const int64_t size = kinds[kind].size;
    sw_transform t = {
        .kind = kind, .size = size, .points = size, .taps = taps, .outputs = size - taps + 1};
    if (sw_is_fft(kind)) {
        t.points = 3 * size / 2 - 1;

        for (int64_t i = 0; i < size / 4; i++)
            t.forward[i] = t.inverse[i] = (float)cos(TURN * (double)i / (double)size);
    } else if (kind != SW_IDENTITY) {
        winograd_constants(&t);
    }
    return t;
}

/* With data a + ib and filter c + id, the three products are (a + b)c, a(d - c) and b(c + d). */
static void fft_matrix(const sw_transform *t, double *matrix) {
    double cosine[LARGEST_FFT] = {0};
    for (int64_t i = 0; i < t->size; i++)
        cosine[i] = cos(TURN * (double)i / (double)t->size) / (double)t->size;
    for (int64_t point = 0; point < t->points; point++)
        for (int64_t k = 0; k < t->taps; k++) {
            int64_t bin = point == 1 ? t->size / 2 : (point + 1) / 3;
            double c = cosine[bin * k % t->size], d = cosine[(bin * k + 3 * t->size / 4) % t->size];
            *matrix++ = point < 2 || point % 3 == 2 ? c : point % 3 == 0 ? d - c : c + d;
        }
}

void sw_transform_matrix(const sw_transform *t, double *matrix) {
    if (t->kind == SW_IDENTITY) *matrix = 1;
    else (sw_is_fft(t->kind) ? fft_matrix : winograd_matrix)(t, matrix);
}

bool sw_point_vanishes(const sw_transform *t, int64_t point, int64_t taps) {
    return !sw_is_fft(t->kind) && point == t->points - 1 && taps < t->taps;
}
