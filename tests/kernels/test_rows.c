/* The kernels that move rows, against plain C. Sources end with their last element and
 * begin off alignment, so a sanitizer sees any stray read. */
#include <math.h>
#include <stdlib.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "tables.h"

typedef enum { STRAIGHT, EVENS, TRANSPOSED, ZEROS } motion;

/* Any bits but a NaN's, whose payload may differ. Some are ties, and some subnormal in f16. */
static void draw_element(sw_type type, char *to) {
    uint32_t bits = (uint32_t)draw(0, UINT32_MAX);
    if (type == SW_F32 && draw(0, 1)) bits = (bits & 0x807ff000) | (uint32_t)draw(100, 144) << 23;
    memcpy(to, &bits, (size_t)sw_type_size(type));
    if (isnan(sw_load(type, to))) sw_store(type, to, INFINITY);
}

static void check_move(void (*kernel)(const sw_rows *), motion m, sw_type to_type,
                       sw_type from_type) {
    static const int64_t special_columns[] = {2, SW_LINE_FLOATS};
    const int64_t to_size = sw_type_size(to_type), from_size = sw_type_size(from_type);
    sw_rows b = {.rows = draw(1, 37)};
    b.columns = draw(0, 2) ? draw(1, 37) : special_columns[draw(0, 1)];
    b.to_pitch = b.columns * to_size + draw(0, 1) * draw(1, 9);
    const int64_t lines = m == TRANSPOSED ? b.columns : b.rows;
    const int64_t length = m == TRANSPOSED ? b.rows : m == EVENS ? 2 * b.columns - 1 : b.columns;
    b.from_pitch = length * from_size + draw(0, 9);
    char *source = calloc((size_t)(1 + (lines - 1) * b.from_pitch + length * from_size), 1),
         *from = source + 1;
    for (int64_t i = 0; i < lines * length; i++)
        draw_element(from_type, from + i / length * b.from_pitch + i % length * from_size);
    const int64_t floats = b.rows * b.to_pitch / 4 + 2;
    float *got = draw_floats(floats), *expected = copy_floats(got, floats);
    for (int64_t row = 0; row < b.rows; row++)
        for (int64_t i = 0; i < b.columns; i++) {
            int64_t at = m == TRANSPOSED
                             ? i * b.from_pitch + row * from_size
                             : row * b.from_pitch + i * from_size * (m == EVENS ? 2 : 1);
            sw_store(to_type, (char *)expected + 1 + row * b.to_pitch + i * to_size,
                     m == ZEROS ? 0 : sw_load(from_type, from + at));
        }
    b.from = from;
    b.to = (char *)got + 1;
    kernel(&b);
    free(source);
    assert_memory_equal(got, expected, (size_t)(4 * floats));
}

static void copy(const sw_kernels *k) { check_move(k->copy, STRAIGHT, SW_F32, SW_F32); }
static void copy_evens(const sw_kernels *k) { check_move(k->copy_evens, EVENS, SW_F32, SW_F32); }
static void transpose(const sw_kernels *k) { check_move(k->transpose, TRANSPOSED, SW_F32, SW_F32); }
static void zero(const sw_kernels *k) { check_move(k->zero, ZEROS, SW_F32, SW_F32); }

static void widen(const sw_kernels *k) {
    static const sw_type types[] = {SW_F16, SW_BF16, SW_I8, SW_U8};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        check_move(k->widen[types[i]], STRAIGHT, SW_F32, types[i]);
}

static void narrow(const sw_kernels *k) {
    for (int brain = 0; brain < 2; brain++) {
        const sw_type type = brain ? SW_BF16 : SW_F16;
        check_move(k->narrow[type], STRAIGHT, type, SW_F32);
        /* Rounding this NaN's bits would carry it over into a number. */
        const uint32_t nan = 0x7fffffff;
        char half[2];
        k->narrow[type](
            &(sw_rows){.to = half, .from = (const char *)&nan, .rows = 1, .columns = 1});
        assert_true(isnan(sw_load(type, half)));
    }
}

static void add_integers(const sw_kernels *k) {
    const int64_t count = k->lanes * draw(1, 4);
    const bool accumulate = draw(0, 1);
    uint32_t totals[4 * SW_MAX_LANES] = {0}, expected[4 * SW_MAX_LANES] = {0};
    float *values = draw_floats(count);
    for (int64_t i = 0; i < count; i++) {
        totals[i] = (uint32_t)draw(0, UINT32_MAX);
        values[i] = (float)draw(-(1 << 24), 1 << 24);
        expected[i] = (accumulate ? totals[i] : 0) + (uint32_t)(int32_t)values[i];
    }
    k->add_integers(totals, values, count, accumulate);
    assert_memory_equal(totals, expected, sizeof totals);
}

static void shift_bytes(const sw_kernels *k) {
    const sw_type type = draw(0, 1) ? SW_I8 : SW_U8;
    const bool widens = draw(0, 1);
    const int offset = (int)draw(-255, 255);
    sw_rows b = {.rows = draw(1, 3)};
    b.columns = draw(1, 70);
    b.from_pitch = b.columns + draw(0, 3);
    b.to_pitch = 2 * (b.columns + draw(0, 3));
    const int64_t floats = b.rows * b.to_pitch;
    char *from = (char *)draw_floats(b.rows * b.from_pitch);
    float *got = draw_floats(floats), *expected = copy_floats(got, floats);
    for (int64_t row = 0; row < b.rows; row++)
        for (int64_t i = 0; i < b.columns; i++) {
            char *byte = from + row * b.from_pitch + i, *line = (char *)expected + row * b.to_pitch;
            draw_element(type, byte);
            const int16_t value = (int16_t)((int)sw_load(type, byte) + offset);
            memcpy(line + (widens ? 2 * i : i), &value, widens ? 2 : 1);
        }
    b.from = from;
    b.to = (char *)got;
    k->shift_bytes(&b, type, offset, widens);
    assert_memory_equal(got, expected, (size_t)(4 * floats));
}

static void scale(const sw_kernels *k) {
    const sw_channel_direction direction = (sw_channel_direction)draw(0, SW_ONE_CHANNEL);
    const int64_t rows = draw(1, 5), columns = draw(1, 37), pitch = columns + draw(0, 3);
    const float *factors = draw_floats(sw_round_up(columns, k->lanes) + rows);
    float *got = draw_floats(rows * pitch), *expected = copy_floats(got, rows * pitch);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < columns; i++) {
            const int64_t channel = direction == SW_ALONG_ROWS ? row : direction ? 0 : i;
            expected[row * pitch + i] = got[row * pitch + i] * factors[channel] + 3;
        }
    const sw_rows b = {(char *)got, (char *)got,           rows,
                       columns,     .to_pitch = 4 * pitch, .from_pitch = 4 * pitch};
    k->scale(&b, factors, direction, 3);
    assert_memory_equal(got, expected, (size_t)(4 * rows * pitch));
}

int main(void) {
    const kernel_test tests[] = {{"copy", copy},
                                 {"copy_evens", copy_evens},
                                 {"transpose", transpose},
                                 {"zero", zero},
                                 {"widen", widen},
                                 {"narrow", narrow},
                                 {"add_integers", add_integers},
                                 {"shift_bytes", shift_bytes},
                                 {"scale", scale}};
    return run_kernel_tests(tests, sizeof tests / sizeof *tests);
}
