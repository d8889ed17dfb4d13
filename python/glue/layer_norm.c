/* The norm over each pixel's channels, in two passes, so that nothing cancels. */
#include <math.h>

#include "glue.h"

enum { RUN_PIXELS = 16 };

VECTORISED static void normalise_run(const swg_step *s, const sw_buffers *b, const float *x,
                                     float *y, int64_t count) {
    const float *w = b->w, *bias = b->bias;
    const int64_t channels = s->channels;
    for (; count--; x += s->x.stride[COLUMNS], y += s->y.stride[COLUMNS]) {
        float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t c = 0; c < channels; c++) sum += x[c];
        const float mean = sum / (float)channels;
#pragma omp simd reduction(+ : squares)
        for (int64_t c = 0; c < channels; c++) squares += (x[c] - mean) * (x[c] - mean);
        const float factor = 1 / sqrtf(squares / (float)channels + (float)s->epsilon);
#pragma omp simd
        for (int64_t c = 0; c < channels; c++) y[c] = (x[c] - mean) * factor * w[c] + bias[c];
    }
}

sw_status swg_layer_norm(const void *step, const sw_buffers *b, sw_error *error) {
    (void)error;
    const swg_step *s = step;
    const int64_t rows = s->x.extent[ROWS], columns = s->x.extent[COLUMNS];
    const int64_t runs = (columns + RUN_PIXELS - 1) / RUN_PIXELS;
    const int threads = threads_for(s, &s->x);
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int64_t i = 0; i < s->x.extent[IMAGES] * rows * runs; i++) {
        const int64_t image = i / runs / rows, row = i / runs % rows,
                      column = i % runs * RUN_PIXELS;
        normalise_run(s, b, (const float *)b->x + offset_of(&s->x, image, row, column),
                      (float *)b->y + offset_of(&s->y, image, row, column),
                      smaller(columns - column, RUN_PIXELS));
    }
    return SW_OK;
}
