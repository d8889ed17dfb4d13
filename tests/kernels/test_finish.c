/* The epilogue's kernel, against plain C in f64. */
#include <math.h>

#include "core/element.h"
#include "tables.h"

static const sw_type types[] = {SW_F32, SW_F16, SW_BF16, SW_I8, SW_U8};

static void activations(const sw_kernels *k) {
    const int64_t count = draw(1, (int64_t)9 * k->lanes), whole = sw_round_up(count, k->lanes);
    sw_activation_desc activation = {(sw_activation)draw(0, SW_ACTIVATIONS - 1), -0.5F, 2};
    if (activation.kind == SW_ACTIVATION_RELU)
        activation = (sw_activation_desc){activation.kind, 0, INFINITY};
    float *sums = draw_floats(whole), *y = draw_floats(count);
    for (int64_t i = 0; i < count; i++) sums[i] *= ldexpf((float)draw(0, 4096), (int)draw(-20, -8));
    sums[0] = NAN;
    k->finish(&(sw_finish){.epilogue.activation = activation,
                           .rows = 1,
                           .columns = count,
                           .sums = sums,
                           .y = (char *)y});
    assert_true(isnan(y[0]));
    const bool is_sigmoid =
        activation.kind == SW_ACTIVATION_SIGMOID || activation.kind == SW_ACTIVATION_HARDSIGMOID;
    for (int64_t i = 1; i < count; i++)
        assert_true(fabs(y[i] - sw_activate(&activation, sums[i])) <=
                    5e-7 * (is_sigmoid ? 1 : fabs((double)sums[i])));
}

/* Every factor is a small whole number or a half, so all but y's rounding is exact, and many
 * results are ties. */
static sw_finish draw_finish(const sw_kernels *k) {
    sw_finish f = {.channels = (sw_channel_direction)draw(0, SW_ONE_CHANNEL)};
    f.rows = draw(1, 9);
    f.columns = draw(1, (int64_t)6 * k->lanes);
    f.sums_pitch = sw_round_up(f.columns, k->lanes);
    const int64_t channels = f.sums_pitch + f.rows;
    sw_epilogue *e = &f.epilogue;
    e->rescaling = (sw_rescaling){.residual_scale = (float)draw(-3, 3) / 2, .y_factor = 1};
    e->rescaling.residual_last = draw(0, 1);
    const bool is_quantized = draw(0, 1);
    e->y_type = types[draw(0, is_quantized ? 4 : 2)];
    e->residual_type = types[draw(0, is_quantized ? 4 : 2)];
    if (draw(0, 1)) {
        e->activation.kind = SW_ACTIVATION_PRELU;
        e->slope = draw_floats(channels);
    }
    if (is_quantized) {
        e->scale = draw_floats(channels);
        e->bias = draw_floats(channels);
        e->rescaling.y_factor = 0.5F;
        e->rescaling.y_zero_point = (float)draw(-9, 9);
        e->rescaling.residual_zero_point = (float)draw(-9, 9);
    }
    f.y_pitch = f.columns * sw_type_size(e->y_type) + draw(0, 3);
    f.residual_pitch = f.columns * sw_type_size(e->residual_type) + draw(0, 3);
    return f;
}

static double finished(const sw_finish *f, double sum, double residual, int64_t channel) {
    const sw_epilogue *e = &f->epilogue;
    const sw_rescaling *r = &e->rescaling;
    const double added = f->residual ? (residual - r->residual_zero_point) * r->residual_scale : 0;
    if (e->scale) sum = sum * e->scale[channel] + e->bias[channel];
    if (!r->residual_last) sum += added;
    if (e->slope && sum < 0) sum *= e->slope[channel];
    if (r->residual_last) sum += added;
    return sum * r->y_factor + r->y_zero_point;
}

static void whole_epilogue(const sw_kernels *k) {
    sw_finish f = draw_finish(k);
    const sw_type y_type = f.epilogue.y_type, residual_type = f.epilogue.residual_type;
    float *values = draw_floats(f.rows * f.sums_pitch);
    float *sums = copy_floats(values, f.rows * f.sums_pitch);
    for (int64_t i = 0; i < f.rows * f.sums_pitch && f.epilogue.scale; i++)
        memcpy(&sums[i], &(int32_t){(int32_t)values[i]}, sizeof *sums);
    char *residual = (char *)draw_floats(f.rows * f.residual_pitch / 4 + 1);
    for (int64_t i = 0; i < f.rows * f.columns; i++)
        sw_store_wide(residual_type,
                      residual + i / f.columns * f.residual_pitch +
                          i % f.columns * sw_type_size(residual_type),
                      (double)draw(0, 100));
    const int64_t floats = f.rows * f.y_pitch / 4 + 1;
    float *y = draw_floats(floats), *expected = copy_floats(y, floats);
    f.sums = sums;
    f.residual = draw(0, 2) ? residual : NULL;
    f.y = (char *)y;
    k->finish(&f);
    for (int64_t row = 0; row < f.rows; row++)
        for (int64_t i = 0; i < f.columns; i++) {
            const int64_t at = row * f.y_pitch + i * sw_type_size(y_type);
            const float added = sw_load(residual_type, residual + row * f.residual_pitch +
                                                           i * sw_type_size(residual_type));
            const double value = finished(&f, values[row * f.sums_pitch + i], added,
                                          f.channels == SW_ALONG_ROWS ? row
                                          : f.channels                ? 0
                                                                      : i);
            /* Either zero will do. */
            const double got = sw_load(y_type, f.y + at);
            sw_store_wide(y_type, (char *)expected + at, value == got ? got : value);
        }
    assert_memory_equal(y, expected, (size_t)(4 * floats));
}

int main(void) {
    const kernel_test tests[] = {{"activations", activations}, {"whole epilogue", whole_epilogue}};
    return run_kernel_tests(tests, sizeof tests / sizeof *tests);
}
