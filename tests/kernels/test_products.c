/* The kernels that multiply, against plain C. Each output buffer is compared whole, gaps included.
 */
#include "core/arithmetic.h"
#include "core/element.h"
#include "tables.h"

enum { REACH = 40, MAX_DEPTH = 20, MAX_ROWS = 15, MAX_RUNS = 4 };

static void draw_offsets(int32_t *offsets, int64_t count) {
    for (int64_t i = 0; i < count; i++) offsets[i] = (int32_t)draw(0, REACH);
}

static void gather_a(const sw_kernels *k) {
    int32_t rows[MAX_ROWS], offsets[MAX_DEPTH];
    sw_gemm g = {.row_offset = rows, .offset = offsets, .accumulate = draw(0, 1)};
    draw_offsets(rows, g.m = draw(1, MAX_ROWS));
    draw_offsets(offsets, g.k = draw(1, MAX_DEPTH));
    g.n = draw(1, k->panel);
    const int64_t width = sw_round_up(g.n, k->lanes), pitch = g.n + draw(0, 3);
    g.a = draw_floats(2 * REACH + 1);
    g.b = draw_floats(g.k * width);
    g.bias = draw(0, 1) ? draw_floats(width) : NULL;
    float *c = draw_floats(g.m * pitch), *expected = copy_floats(c, g.m * pitch);
    for (int64_t r = 0; r < g.m; r++)
        for (int64_t j = 0; j < g.n; j++) {
            float *sum = &expected[r * pitch + j];
            if (!g.accumulate) *sum = g.bias ? g.bias[j] : 0;
            for (int64_t i = 0; i < g.k; i++)
                *sum += g.a[rows[r] + offsets[i]] * g.b[i * width + j];
        }
    g.c = (char *)c;
    g.c_pitch = 4 * pitch;
    k->gemm_gather_a(&g);
    assert_memory_equal(c, expected, (size_t)(4 * g.m * pitch));
}

static void gather_b(const sw_kernels *k) {
    int32_t offsets[MAX_DEPTH];
    sw_gemm g = {.offset = offsets, .m = draw(1, k->tile_rows)};
    draw_offsets(offsets, g.k = draw(1, MAX_DEPTH));
    const bool folded = draw(0, 1);
    const int64_t kept = draw(folded ? k->lanes : 1, (int64_t)3 * k->panel),
                  lines = folded ? draw(1, 4) : 1;
    const int64_t period = kept + draw(0, (int64_t)2 * k->lanes), fold = kept + draw(0, 3),
                  pitch = lines * fold;
    g.n = (lines - 1) * period + kept;
    g.accumulate = !folded && draw(0, 1);
    g.period = folded ? period : 0;
    g.kept = kept;
    g.c_fold = 4 * fold;
    g.a = draw_floats(g.k * k->tile_rows);
    g.b = draw_floats(REACH + sw_round_up(g.n, k->lanes));
    g.bias = draw(0, 1) ? draw_floats(g.m) : NULL;
    float *c = draw_floats(g.m * pitch), *expected = copy_floats(c, g.m * pitch);
    for (int64_t r = 0; r < g.m; r++)
        for (int64_t j = 0; j < g.n; j++) {
            if (j % period >= kept) continue;
            float *sum = &expected[r * pitch + j / period * fold + j % period];
            if (!g.accumulate) *sum = g.bias ? g.bias[r] : 0;
            for (int64_t i = 0; i < g.k; i++)
                *sum += g.a[i * k->tile_rows + r] * g.b[offsets[i] + j];
        }
    g.c = (char *)c;
    g.c_pitch = 4 * pitch;
    k->gemm_gather_b(&g);
    assert_memory_equal(c, expected, (size_t)(4 * g.m * pitch));
}

static void slabs(const sw_kernels *k) {
    const int64_t line = SW_LINE_FLOATS, count = draw(1, 3);
    sw_gemm g = {.m = draw(1, MAX_ROWS)};
    g.slab_depth = draw(1, line);
    g.accumulate = draw(0, 1);
    g.k = count * g.slab_depth;
    g.n = k->lanes * draw(1, k->panel / k->lanes);
    g.a_pitch = line * (g.m + draw(0, 2));
    g.a = draw_floats(count * g.a_pitch);
    g.b = draw_floats(g.k * g.n);
    const int64_t floats = sw_ceil_div(g.n, line) * g.a_pitch;
    float *c = draw_floats(floats), *expected = copy_floats(c, floats);
    for (int64_t r = 0; r < g.m; r++)
        for (int64_t j = 0; j < g.n; j++) {
            float *sum = &expected[j / line * g.a_pitch + r * line + j % line];
            if (!g.accumulate) *sum = 0;
            for (int64_t i = 0; i < g.k; i++)
                *sum += g.a[i / g.slab_depth * g.a_pitch + r * line + i % g.slab_depth] *
                        g.b[i * g.n + j];
        }
    g.c = (char *)c;
    g.c_pitch = 4 * g.a_pitch;
    k->gemm_slabs(&g);
    assert_memory_equal(c, expected, (size_t)(4 * floats));
}

static void depthwise(const sw_kernels *k) {
    sw_tap_run runs[MAX_RUNS];
    sw_depthwise d = {.runs = runs, .steps = draw(1, 19)};
    d.run_count = draw(1, MAX_RUNS);
    for (int64_t i = 0; i < d.run_count; i++) {
        draw_offsets(&runs[i].offset, 1);
        runs[i].taps = (int32_t)draw(1, SW_MAX_RUN_TAPS);
    }
    d.width = draw(1, (int64_t)3 * k->lanes);
    const int64_t whole = sw_round_up(d.width, k->lanes), pitch = d.width + draw(0, 3);
    d.x_step = draw(1, 2 * whole);
    d.w_pitch = draw(0, 1) ? whole : 0;
    d.x = draw_floats(REACH + (d.steps + SW_MAX_RUN_TAPS) * d.x_step + whole);
    d.w = draw_floats(whole * MAX_RUNS * SW_MAX_RUN_TAPS);
    d.bias = draw(0, 1) ? draw_floats(whole) : NULL;
    float *y = draw_floats(d.steps * pitch), *expected = copy_floats(y, d.steps * pitch);
    for (int64_t step = 0; step < d.steps; step++)
        for (int64_t i = 0; i < d.width; i++) {
            float sum = d.bias ? d.bias[d.w_pitch ? i : 0] : 0;
            for (int64_t run = 0, tap = 0; run < d.run_count; run++)
                for (int64_t t = 0; t < runs[run].taps; t++, tap++)
                    sum += d.w[d.w_pitch ? tap * d.w_pitch + i : tap] *
                           d.x[runs[run].offset + (step + t) * d.x_step + i];
            expected[step * pitch + i] = sum;
        }
    d.y = (char *)y;
    d.y_step = 4 * pitch;
    k->depthwise(&d);
    assert_memory_equal(y, expected, (size_t)(4 * d.steps * pitch));
}

static void depthwise_row(const sw_kernels *k) {
    sw_filter_row rows[MAX_RUNS];
    sw_depthwise_row d = {.rows = rows, .taps = 2 * draw(0, 3) + 1};
    d.row_count = draw(1, MAX_RUNS);
    d.stride = d.taps > 1 ? draw(1, 2) : 1;
    d.pad = draw(0, d.taps / 2);
    const int64_t width = d.group_channels = d.taps == 3 ? sw_min(1 << draw(0, 4), k->lanes) : 1;
    const int64_t outputs = draw(1, 30),
                  channels = draw(k->lanes, (int64_t)3 * k->lanes) / width * width;
    const int64_t reach = (outputs - 1) * d.stride + d.taps - d.pad, pitch = channels + draw(0, 3);
    d.inputs = reach - draw(0, d.taps / 2);
    d.x_pitch = 4 * pitch;
    d.filter_floats = d.row_count * width * d.taps * k->lanes;
    for (int64_t r = 0; r < d.row_count; r++)
        rows[r] = (sw_filter_row){4 * r * d.inputs * pitch, r * width * d.taps * k->lanes};
    const int64_t vectors = sw_ceil_div(channels, k->lanes), taps = d.row_count * width * d.taps;
    const float *x = draw_floats(d.row_count * d.inputs * pitch), *w = draw_floats(channels * taps);
    float *packed = draw_floats(vectors * d.filter_floats);
    for (int64_t i = 0; i < vectors * d.filter_floats; i++) {
        const int64_t first = sw_min(i / d.filter_floats * k->lanes, channels - k->lanes);
        packed[i] = w[(first + i % k->lanes) * taps + i / k->lanes % taps];
    }
    d.bias = draw(0, 1) ? draw_floats(channels) : NULL;
    float *y = draw_floats(outputs * pitch), *expected = copy_floats(y, outputs * pitch);
    const bool adds_to_y = draw(0, 1), is_leaky = draw(0, 1);
    for (int64_t o = 0; o < outputs; o++)
        for (int64_t c = 0; c < channels; c++) {
            float sum = (d.bias ? d.bias[c] : 0) + (adds_to_y ? y[o * pitch + c] : 0);
            for (int64_t tap = 0; tap < taps; tap++) {
                const int64_t at = o * d.stride + tap % d.taps - d.pad;
                const int64_t row = tap / d.taps / width, input = c ^ (tap / d.taps % width);
                if (at >= 0 && at < d.inputs)
                    sum += w[c * taps + tap] * x[(row * d.inputs + at) * pitch + input];
            }
            expected[o * pitch + c] = is_leaky && sum < 0 ? sum / 2 : sum;
        }
    d.x = (const char *)x;
    d.w = packed;
    d.out = (sw_finish){.epilogue.rescaling.residual_scale = 1,
                        .rows = outputs,
                        .columns = channels,
                        .residual = adds_to_y ? (char *)y : NULL,
                        .y = (char *)y,
                        .residual_pitch = 4 * pitch,
                        .y_pitch = 4 * pitch};
    if (is_leaky)
        d.out.epilogue.activation = (sw_activation_desc){SW_ACTIVATION_LEAKY_RELU, 0.5F, 0};
    k->depthwise_row(&d);
    for (int64_t i = 0; i < outputs * pitch; i++) assert_true(y[i] == expected[i]);
}

static void dots(const sw_kernels *k) {
    const sw_type type = (sw_type)draw(SW_F32, SW_BF16);
    sw_dots d = {.m = draw(1, MAX_ROWS)};
    d.n = draw(1, 9);
    d.k = draw(1, 100);
    d.w_pitch = d.k * sw_type_size(type) + draw(0, 3);
    d.x_pitch = sw_round_up(d.k, k->lanes);
    d.sums_pitch = d.m + draw(0, 3);
    const float *w = draw_floats(d.m * d.k);
    char *stored = (char *)draw_floats(d.m * d.w_pitch / 4 + 1);
    for (int64_t i = 0; i < d.m * d.k; i++)
        sw_store(type, stored + i / d.k * d.w_pitch + i % d.k * sw_type_size(type), w[i]);
    float *x = draw_floats(d.n * d.x_pitch);
    d.sums = draw_floats(d.n * d.sums_pitch);
    float *expected = copy_floats(d.sums, d.n * d.sums_pitch);
    for (int64_t c = 0; c < d.n; c++)
        for (int64_t i = 0; i < d.x_pitch; i++) {
            if (i >= d.k) x[c * d.x_pitch + i] = 0;
            for (int64_t r = 0; r < d.m && i < d.k; r++)
                expected[c * d.sums_pitch + r] += x[c * d.x_pitch + i] * w[r * d.k + i];
        }
    d.w = stored;
    d.x = x;
    k->dots[type](&d);
    assert_memory_equal(d.sums, expected, (size_t)(4 * d.n * d.sums_pitch));
}

int main(void) {
    const kernel_test tests[] = {
        {"gemm_gather_a", gather_a}, {"gemm_gather_b", gather_b},      {"gemm_slabs", slabs},
        {"depthwise", depthwise},    {"depthwise_row", depthwise_row}, {"dots", dots}};
    return run_kernel_tests(tests, sizeof tests / sizeof *tests);
}
