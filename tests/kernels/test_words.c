/* The micro-kernels of indirect convolution, against plain C. Integers take their whole range, so
 * that a product which saturates shows. */
#include "core/element.h"
#include "cpu/words/interface.h"
#include "tables.h"

enum { REACH = 40, MAX_ROWS = 70, MAX_RUNS = 3, MAX_WORDS = 9 };

static const int parts_of[SW_WORD_FORMATS] = {1, 2, 2, 4};

static float *draw_words(sw_word_format format, int64_t count) {
    float *words = draw_floats(count);
    char *bytes = (char *)words;
    for (int64_t i = 0; i < count * parts_of[format]; i++) {
        if (format == SW_WORDS_BF16) sw_store(SW_BF16, bytes + 2 * i, (float)draw(-8, 8));
        if (format == SW_WORDS_INT16)
            memcpy(bytes + 2 * i, &(int16_t){(int16_t)draw(-255, 255)}, 2);
        if (format == SW_WORDS_INT8) bytes[i] = (char)draw(-128, 127);
    }
    return words;
}

static double part_of(sw_word_format format, const void *word, int64_t i, bool is_unsigned) {
    const char *bytes = word;
    if (format == SW_WORDS_F32) return sw_load(SW_F32, bytes);
    if (format == SW_WORDS_BF16) return sw_load(SW_BF16, bytes + 2 * i);
    if (format == SW_WORDS_INT8) return sw_load(is_unsigned ? SW_U8 : SW_I8, bytes + i);
    int16_t value;
    memcpy(&value, bytes + 2 * i, sizeof value);
    return value;
}

static double sum_at(const sw_indirect *g, const sw_word_kernels *words, sw_word_format format,
                     int64_t row, int64_t column) {
    int64_t first = 0, width = 0;
    for (; first + width <= column;
         width = sw_panel_width(g->out.columns - first, words->lanes, words->panel))
        first += width;
    double sum = 0;
    for (int64_t p = 0; p < g->run_count * g->run_words; p++) {
        const sw_word_run run = g->runs[p / g->run_words];
        const char *a = g->a + g->row_offset[row] + run.offset;
        const float *b =
            g->b + first * g->depth + (run.word + p % g->run_words) * width + column - first;
        for (int64_t i = 0; i < parts_of[format]; i++)
            sum += part_of(format, a + 4 * (p % g->run_words), i, words->unsigned_x) *
                   part_of(format, b, i, false);
    }
    return sum;
}

static void check_format(const sw_kernels *k, sw_word_format format) {
    const sw_word_kernels *words = draw_word_kernels(k, format);
    if (!words) return;
    const bool is_integer = format >= SW_WORDS_INT16;
    int64_t rows[MAX_ROWS];
    sw_word_run runs[MAX_RUNS];
    sw_indirect g = {.row_offset = rows, .runs = runs, .finish = k->finish};
    g.run_count = draw(1, MAX_RUNS);
    g.run_words = draw(0, MAX_WORDS);
    g.depth = g.run_words + draw(1, MAX_WORDS);
    const int64_t m = draw(1, draw(0, 3) ? 13 : MAX_ROWS);
    const int64_t n = draw(0, 1) ? draw(1, 3 * words->panel + 1) : words->lanes * draw(1, 14);
    const int64_t whole = sw_round_up(n, SW_MAX_LANES), pitch = n + draw(0, 3);
    for (int64_t i = 0; i < m; i++) rows[i] = 4 * draw(0, REACH);
    for (int64_t i = 0; i < g.run_count; i++)
        runs[i] = (sw_word_run){4 * draw(0, REACH), draw(0, g.depth - g.run_words)};
    g.a = (const char *)draw_words(format, 2 * REACH + MAX_WORDS);
    g.b = draw_words(format, g.depth * whole);
    const float *start = draw(0, 1) ? draw_floats(whole) : NULL;
    float *y = draw_floats(m * pitch), *before = copy_floats(y, m * pitch);
    g.start = start;
    g.out = (sw_finish){.epilogue.rescaling = {.residual_scale = 2, .y_factor = 1},
                        .rows = m,
                        .columns = n,
                        .residual = draw(0, 1) ? (char *)y : NULL,
                        .y = (char *)y,
                        .residual_pitch = 4 * pitch,
                        .y_pitch = 4 * pitch};
    const bool has_relu = draw(0, 1);
    if (has_relu) g.out.epilogue.activation = (sw_activation_desc){SW_ACTIVATION_RELU, 0, INFINITY};
    if (is_integer) {
        float *ones = draw_floats(whole), *zeros = draw_floats(whole),
              *integers = draw_floats(whole);
        for (int64_t j = 0; j < whole; j++) {
            ones[j] = 1;
            zeros[j] = 0;
            if (start) memcpy(&integers[j], &(int32_t){(int32_t)start[j]}, sizeof *integers);
        }
        g.start = start ? integers : NULL;
        g.out.epilogue.scale = ones;
        g.out.epilogue.bias = zeros;
    }
    words->multiply(&g);
    for (int64_t i = 0; i < m * pitch; i++) {
        const int64_t j = i % pitch;
        double sum = before[i];
        if (j < n) {
            sum = sum_at(&g, words, format, i / pitch, j) + (start ? start[j] : 0) +
                  (g.out.residual ? 2 * sum : 0);
            if (has_relu && sum < 0) sum = 0;
        }
        assert_true(y[i] == sum);
    }
}

/* Requantizing in registers must give the bits that `finish` gives, on which it falls back. */
static void requantized(const sw_kernels *k) {
    const sw_word_format format = draw(0, 1) ? SW_WORDS_INT8 : SW_WORDS_INT16;
    const sw_word_kernels *words = draw_word_kernels(k, format);
    if (!words) return;
    const int64_t m = draw(1, 13), n = SW_MAX_LANES * draw(1, 6);
    int64_t rows[MAX_ROWS];
    for (int64_t i = 0; i < m; i++) rows[i] = 4 * draw(0, REACH);
    float *sums = draw_floats(m * n), *scale = draw_floats(n), *y = draw_words(format, m * n);
    float *expected = copy_floats(y, m * n);
    for (int64_t j = 0; j < n; j++) scale[j] *= draw(0, 40) ? 3e-4F : NAN;
    sw_indirect g = {.a = (const char *)draw_words(format, REACH + 1),
                     .row_offset = rows,
                     .runs = &(sw_word_run){0},
                     .run_count = 1,
                     .run_words = 1,
                     .depth = 1,
                     .b = draw_words(format, n),
                     .out = {.rows = m, .columns = n, .y = (char *)sums, .y_pitch = 4 * n},
                     .finish = k->finish};
    words->multiply(&g);
    const sw_activation_desc activations[] = {
        {0}, {SW_ACTIVATION_RELU, 0, INFINITY}, {SW_ACTIVATION_CLAMP, -7.3F, 21.5F}};
    g.out = (sw_finish){.epilogue = {.activation = activations[draw(0, 2)],
                                     .rescaling = {.residual_scale = 0.11F,
                                                   .residual_zero_point = (float)draw(0, 99),
                                                   .y_factor = (float)draw(1, 40) / 7,
                                                   .y_zero_point = (float)draw(0, 99)},
                                     .y_type = draw(0, 1) ? SW_I8 : SW_U8,
                                     .residual_type = draw(0, 1) ? SW_I8 : SW_U8,
                                     .scale = scale,
                                     .bias = draw_floats(n)},
                        .rows = m,
                        .columns = n,
                        .sums = sums,
                        .residual = draw(0, 1) ? (char *)draw_words(SW_WORDS_INT8, m * n) : NULL,
                        .y = (char *)expected,
                        .sums_pitch = n,
                        .residual_pitch = n + 1,
                        .y_pitch = n + 3};
    k->finish(&g.out);
    g.out.y = (char *)y;
    words->multiply(&g);
    assert_memory_equal(y, expected, (size_t)(4 * m * n));
}

static void f32(const sw_kernels *k) { check_format(k, SW_WORDS_F32); }
static void bf16(const sw_kernels *k) { check_format(k, SW_WORDS_BF16); }
static void int16(const sw_kernels *k) { check_format(k, SW_WORDS_INT16); }
static void int8(const sw_kernels *k) { check_format(k, SW_WORDS_INT8); }

int main(void) {
    const kernel_test tests[] = {{"f32", f32},
                                 {"bf16", bf16},
                                 {"int16", int16},
                                 {"int8", int8},
                                 {"requantized", requantized}};
    return run_kernel_tests(tests, sizeof tests / sizeof *tests);
}
