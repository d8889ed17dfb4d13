/* Each pair of transform kernels, with a product between them, against a plain correlation. */
#include <math.h>

#include "cpu/tiled/transforms.h"
#include "tables.h"

enum { MAX_POINTS = 96 };

static void transforms(const sw_kernels *k) {
    const sw_transform_kind kind = (sw_transform_kind)draw(SW_IDENTITY, SW_TRANSFORM_KINDS - 1);
    const sw_transform t = sw_transform_of(kind, kind ? draw(2, sw_transform_max_taps(kind)) : 1);
    const int64_t rows = draw(1, 2), lines = draw(1, 3), line = SW_LINE_FLOATS,
                  step = rows * lines * line;
    const float *x = draw_floats(t.size * step), *w = draw_floats(t.taps),
                *bias = draw_floats(line);
    float *points = draw_floats(t.points * step), *y = draw_floats((t.outputs + 1) * step);
    const float *after = copy_floats(y + t.outputs * step, step);
    sw_lines job = {.from = x,
                    .to = points,
                    .from_step = step,
                    .to_step = step,
                    .from_line = line,
                    .to_line = line,
                    .lines = lines,
                    .from_row = lines * line,
                    .to_row = lines * line,
                    .rows = rows,
                    .constants = t.forward};
    k->transform[kind].forward(&job);

    double matrix[MAX_POINTS * SW_MAX_PART_TAPS];
    sw_transform_matrix(&t, matrix);
    for (int64_t point = 0; point < t.points; point++) {
        double weight = 0;
        for (int64_t tap = 0; tap < t.taps; tap++) weight += matrix[point * t.taps + tap] * w[tap];
        for (int64_t i = 0; i < step; i++) points[point * step + i] *= (float)weight;
    }
    job.from = points;
    job.to = y;
    job.constants = t.inverse;
    job.outputs = (int)t.outputs;
    job.bias = bias;
    if (draw(0, 1)) job.clamp = (sw_activation_desc){SW_ACTIVATION_CLAMP, -5, 9};
    k->transform[kind].inverse(&job);

    /* The exact results are whole numbers. */
    for (int64_t i = 0; i < t.outputs * step; i++) {
        double expected = bias[i % line];
        for (int64_t tap = 0; tap < t.taps; tap++) expected += x[i + tap * step] * w[tap];
        if (job.clamp.kind) expected = fmin(fmax(expected, -5), 9);
        assert_true(fabs(y[i] - expected) < 1e-3);
    }
    assert_memory_equal(y + t.outputs * step, after, (size_t)(4 * step));
}

int main(void) { return run_kernel_tests(&(kernel_test){"transform", transforms}, 1); }
