/* Pools and nearest upsampling, one row of outputs at a time. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "glue.h"

/* The inputs of one output on one axis. `padded` counts them with the padding, but without what
 * PyTorch's ceil_mode adds beyond that. */
typedef struct {
    int64_t first, end, padded;
} span;

static span span_of(const swg_step *s, int axis, int64_t output) {
    const int64_t first = output * s->stride[axis] - s->pad[axis],
                  inputs = s->x.extent[ROWS + axis];
    const int64_t end = smaller(first + s->kernel[axis], inputs + s->pad[axis]);
    return (span){larger(first, 0), smaller(end, inputs), end - first};
}

/* A NaN wins a maximum, as in PyTorch. */
static inline __attribute__((always_inline)) void
pool_row(const swg_step *s, const float *x, float *y, int64_t row, bool takes_maximum) {
    const span down = span_of(s, 0, row);
    const int64_t channels = s->channels;
    for (int64_t column = 0; column < s->y.extent[COLUMNS]; column++, y += s->y.stride[COLUMNS]) {
        const span across = span_of(s, 1, column);
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) y[c] = takes_maximum ? -INFINITY : 0;
        for (int64_t i = down.first; i < down.end; i++)
            for (int64_t j = across.first; j < across.end; j++) {
                const float *from = x + offset_of(&s->x, 0, i, j);
#pragma omp simd
                for (int64_t c = 0; c < channels; c++) {
                    const float value = from[c], so_far = y[c];
                    const float greater = value > so_far ? value : so_far;
                    y[c] = !takes_maximum ? so_far + value : isnan(value) ? value : greater;
                }
            }
        if (takes_maximum) continue;
        const float count =
            (float)(s->counts_padding ? down.padded * across.padded
                                      : (down.end - down.first) * (across.end - across.first));
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) y[c] /= count;
    }
}

VECTORISED static void maximum_row(const swg_step *s, const float *x, float *y, int64_t row) {
    pool_row(s, x, y, row, true);
}

VECTORISED static void average_row(const swg_step *s, const float *x, float *y, int64_t row) {
    pool_row(s, x, y, row, false);
}

static void repeat_row(const swg_step *s, const float *x, float *y, int64_t row) {
    for (int64_t column = 0; column < s->y.extent[COLUMNS]; column++)
        memcpy(y + column * s->y.stride[COLUMNS],
               x + offset_of(&s->x, 0, row / s->stride[0], column / s->stride[1]),
               (size_t)s->channels * sizeof *y);
}

static sw_status each_row(const swg_step *s, const sw_buffers *b,
                          void (*compute)(const swg_step *, const float *, float *, int64_t)) {
    const int64_t rows = s->y.extent[ROWS];
    const int threads = (int)larger(threads_for(s, &s->x), threads_for(s, &s->y));
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int64_t i = 0; i < s->y.extent[IMAGES] * rows; i++)
        compute(s, (const float *)b->x + offset_of(&s->x, i / rows, 0, 0),
                (float *)b->y + offset_of(&s->y, i / rows, i % rows, 0), i % rows);
    return SW_OK;
}

sw_status swg_max_pool(const void *step, const sw_buffers *buffers, sw_error *error) {
    (void)error;
    return each_row(step, buffers, maximum_row);
}

sw_status swg_average_pool(const void *step, const sw_buffers *buffers, sw_error *error) {
    (void)error;
    return each_row(step, buffers, average_row);
}

sw_status swg_upsample(const void *step, const sw_buffers *buffers, sw_error *error) {
    (void)error;
    return each_row(step, buffers, repeat_row);
}
