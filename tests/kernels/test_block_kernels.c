/* The kernels on quantized weights, against the oracle's decoders and plain C. The weights end with
 * their last block, so a sanitizer sees any stray read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "oracle/blocks.h"
#include "tables.h"

enum { MAX_ROWS = 41, MAX_COLUMNS = 9, MAX_UNITS = 4, DEPTH = MAX_UNITS * SW_UNIT, PITCH = 48 };

typedef struct {
    sw_type type;
    int64_t rows, depth, pitch;
    char *bytes;
    double values[MAX_ROWS][DEPTH];
} weights;

static const weights *draw_weights(void) {
    static weights w;
    do w.type = (sw_type)draw(0, SW_TYPES - 1);
    while (!sw_is_quantized(w.type) || sw_traits_of(w.type).flags & SW_ROTATED);
    const block_format *f = block_format_of((swb_type)w.type);
    assert_string_equal(f->name, sw_type_name(w.type));
    w.rows = draw(1, MAX_ROWS);
    w.depth = f->length > SW_UNIT ? f->length * draw(1, 2) : SW_UNIT * draw(1, MAX_UNITS);
    const int64_t blocks = w.depth / f->length, row_bytes = blocks * f->bytes;
    w.pitch = row_bytes + draw(0, 5);
    free(w.bytes);
    w.bytes = malloc((size_t)((w.rows - 1) * w.pitch + row_bytes));
    for (int64_t i = 0; i < w.rows * blocks; i++) {
        char *block = w.bytes + i / blocks * w.pitch + i % blocks * f->bytes;
        /* Some blocks are all extremes, on which narrow sums would saturate. */
        const int64_t extreme = draw(0, 7);
        for (int j = 0; j < f->bytes; j++)
            block[j] = (char)(extreme == 0 ? 0xff : extreme == 1 ? 0x80 : draw(0, 255));
        for (int j = 0; j < f->scale_count && f->kind == F16_SCALE; j++)
            ((unsigned char *)block)[f->first_scale + 2 * j + 1] &= 0xbf;
        if (f->kind == SPREAD_F16_SCALE) ((unsigned char *)block)[f->first_scale + 7] &= 0xbf;
        if (f->kind == EXPONENT_SCALE) block[0] = (char)(draw(0, 3) ? draw(120, 130) : draw(0, 3));
        decode_block((swb_type)w.type, block, &w.values[i / blocks][i % blocks * f->length]);
    }
    return &w;
}

static void dequantize(const sw_kernels *k) {
    const weights *w = draw_weights();
    const int64_t pitch = w->depth + 1;
    float *got = draw_floats(w->rows * pitch), *before = copy_floats(got, w->rows * pitch);
    draw_block_kernels(k)->dequantize[w->type](&(sw_rows){.to = (char *)got,
                                                          .from = w->bytes,
                                                          .rows = w->rows,
                                                          .columns = w->depth,
                                                          .to_pitch = 4 * pitch,
                                                          .from_pitch = w->pitch});
    for (int64_t i = 0; i < w->rows * pitch; i++) {
        const float expected =
            i % pitch < w->depth ? (float)w->values[i / pitch][i % pitch] : before[i];
        /* Without a fused multiply-add, a minimum costs a second rounding. */
        if (fabsf(got[i] - expected) >
            (sw_traits_of(w->type).flags & SW_HAS_MINIMUM ? 0x1p-23F * fabsf(expected) : 0))
            fail_msg("%s, weight %d: %.9g, not %.9g", sw_type_name(w->type), (int)(i % pitch),
                     got[i], expected);
    }
}

/* Whole numbers with a 127 in each group, which rounding leaves alone. Now and then a group is so
 * much larger that its neighbours cannot share its scale. */
static float *draw_columns(int64_t count) {
    const int64_t extreme = draw(0, 3);
    float *x = draw_floats(count);
    for (int64_t i = 0; i < count; i++)
        x[i] = (float)(!extreme || i % SW_GROUP == 5 ? -127 : draw(-127, 127)) / 4;
    for (int64_t first = 0; first < count; first += SW_GROUP)
        for (int64_t i = draw(0, 40) ? SW_GROUP : 0; i < SW_GROUP; i++) x[first + i] *= 4;
    return x;
}

static void assert_sums(const weights *w, const float *x, int64_t columns, const float *before,
                        const float *sums) {
    for (int64_t c = 0; c < columns; c++)
        for (int64_t row = 0; row < w->rows; row++) {
            double expected = before[c * PITCH + row], size = fabs(expected);
            for (int64_t i = 0; i < w->depth; i++) {
                expected += w->values[row][i] * x[c * w->depth + i];
                size += fabs(w->values[row][i] * x[c * w->depth + i]);
            }
            if (!(fabs(sums[c * PITCH + row] - expected) <= 1e-6 * size))
                fail_msg("%s: %.9g, not %.9g", sw_type_name(w->type), sums[c * PITCH + row],
                         expected);
        }
}

static void int8_dots(const sw_kernels *k) {
    static sw_quantized_unit units[MAX_UNITS * MAX_COLUMNS];
    const sw_block_kernels *kernels = draw_block_kernels(k);
    const weights *w = draw_weights();
    const int64_t columns = draw(1, MAX_COLUMNS);
    const float *x = draw_columns(columns * w->depth);
    for (int64_t c = 0; c < columns; c++)
        kernels->quantize(&(sw_quantization){w->type, false, x + c * w->depth, &units[c],
                                             w->depth / SW_UNIT, columns});
    float *sums = draw_floats(columns * PITCH), *before = copy_floats(sums, columns * PITCH);
    kernels->int8_dots[w->type](&(sw_int8_dots){w->rows, columns, w->depth / SW_UNIT, w->bytes,
                                                units, sums, w->pitch, PITCH,
                                                draw_floats(4 * columns * k->lanes), 0});
    assert_sums(w, x, columns, before, sums);
}

static void int8_panels(const sw_kernels *k) {
    enum { GROUPS = DEPTH / SW_GROUP, MAX_TILES = 3, MAX_PANEL_ROWS = 4 * SW_MAX_LANES };
    static sw_quantized_group groups[MAX_TILES * GROUPS];
    static _Alignas(
        SW_LINE_BYTES) float panel[MAX_PANEL_ROWS][SW_PANEL_GROUPS][SW_PANEL_GROUP_FLOATS];
    const sw_block_kernels *kernels = draw_block_kernels(k);
    const weights *w = draw_weights();
    const int64_t tiles = draw(1, MAX_TILES), columns = tiles * SW_TILE_COLUMNS;
    const float *x = draw_columns(columns * w->depth);
    for (int64_t c = 0; c < columns; c++) {
        sw_quantized_unit units[MAX_UNITS];
        kernels->quantize(
            &(sw_quantization){w->type, true, x + c * w->depth, units, w->depth / SW_UNIT, 1});
        sw_place_in_tile(units, w->depth / SW_GROUP, groups + c / SW_TILE_COLUMNS * GROUPS,
                         c % SW_TILE_COLUMNS);
    }
    float *sums = draw_floats(columns * PITCH), *before = copy_floats(sums, columns * PITCH);
    kernels->int8_panels[w->type](&(sw_int8_panels){w->rows, tiles, w->depth / SW_GROUP, w->bytes,
                                                    groups, sums, w->pitch, GROUPS, PITCH, panel});
    assert_sums(w, x, columns, before, sums);
}

/* Each group has a size of its own, and every value must come back within half a step. Only groups
 * of about one size share a scale. */
static void quantize(const sw_kernels *k) {
    enum { UNITS = 6 };
    sw_quantized_unit units[UNITS];
    const bool for_panels = draw(0, 1), uneven = draw(0, 1);
    const int64_t count = 2 * draw(1, UNITS / 2),
                  sharing = for_panels && !uneven ? SW_LONGEST_BLOCK : SW_GROUP;
    float *x = draw_floats(count * SW_UNIT);
    for (int64_t i = 0; i < count * SW_UNIT; i++)
        x[i] = (float)((i % SW_GROUP == 9 ? 1000 : draw(-1000, 1000)) *
                       ((uneven ? 1 : 3) + i / SW_GROUP * 7 % 5));
    draw_block_kernels(k)->quantize(&(sw_quantization){SW_Q6_K, for_panels, x, units, count, 1});
    for (int64_t i = 0; i < count * SW_UNIT; i++) {
        float largest = 0;
        for (int64_t j = 0; j < sharing; j++)
            largest = fmaxf(largest, fabsf(x[i - i % sharing + j]));
        const sw_quantized_unit *unit = &units[i / SW_UNIT];
        const int64_t g = i % SW_UNIT / SW_GROUP;
        const int64_t code = (int64_t)unit->codes[i % SW_GROUP / 4][g][i % 4];
        assert_true(unit->scale[g] == largest / 127);
        assert_true(fabsf((float)code - x[i] / unit->scale[g]) < 0.501F);
    }
}

int main(void) {
    const kernel_test tests[] = {{"dequantize", dequantize},
                                 {"quantize", quantize},
                                 {"int8_dots", int8_dots},
                                 {"int8_panels", int8_panels}};
    return run_kernel_tests(tests, sizeof tests / sizeof *tests);
}
