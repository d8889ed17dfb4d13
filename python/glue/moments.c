/* The mean of each channel of an image, and the group norm, which also needs its variance.
 *
 * An image is cut into parts by its size alone, and threads sum whole parts. Short runs of pixels
 * are summed in f32, and the runs in f64. For a variance, one of each run's values is subtracted
 * beforehand, so that a large mean does not cancel the sum of squares (Chan, Golub and LeVeque,
 * "Algorithms for computing the sample variance", 1983). The runs' sums are then restated about the
 * image's first value, by sum (v + d)^2 = sum v^2 + 2 d sum v + n d^2. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "glue.h"

enum { MAX_PARTS = 16, RUN_PIXELS = 64, BLOCK = 32 /* channels whose sums stay in registers */ };

static int64_t pixels_of(const swg_step *s) { return s->x.extent[ROWS] * s->x.extent[COLUMNS]; }

static int64_t parts_of(const swg_step *s) {
    return larger(smaller(pixels_of(s) * s->channels / ELEMENTS_FOR_A_THREAD, MAX_PARTS) / 2 * 2,
                  1);
}

/* Each part has its channels' sums, and then their sums of squares. */
static size_t sums_size(const swg_step *s) {
    return (size_t)(2 * parts_of(s) * s->channels) * sizeof(double);
}

size_t swg_workspace_size(const swg_step *s) {
    return sums_size(s) + 2 * (size_t)s->channels * sizeof(float) +
           sw_plan_workspace_size(s->apply);
}

typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));

/* Left to find the vectors itself, a compiler keeps the sums in memory. */
static inline __attribute__((always_inline)) void add_block(const float *x, const int64_t *offsets,
                                                            int64_t count, int64_t width,
                                                            bool squares, double *sums,
                                                            double *sums_of_squares) {
    const int64_t vectors = (width + 7) / 8;
    const size_t bytes = (size_t)smaller(width, 8) * sizeof(float);
    /* A run's start or middle often falls on the edge of a row, where padding makes outliers. */
    const float *typical = x + offsets[count * 2 / 5];
    eight_floats sum[BLOCK / 8] = {0}, of_squares[BLOCK / 8] = {0};
    for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (int64_t v = 0; v < vectors; v++) {
            eight_floats value = {0}, shift = {0};
            memcpy(&value, x + offsets[i] + 8 * v, bytes);
            if (squares) memcpy(&shift, typical + 8 * v, bytes);
            value -= shift;
            sum[v] += value;
            if (squares) of_squares[v] += value * value;
        }
    }
    float run[BLOCK], run_squares[BLOCK];
#pragma GCC unroll 4
    for (int64_t v = 0; v < vectors; v++) {
        *(eight_floats *)(run + 8 * v) = sum[v];
        *(eight_floats *)(run_squares + 8 * v) = of_squares[v];
    }
#pragma omp simd
    for (int64_t c = 0; c < width; c++) {
        const double apart = squares ? (double)typical[c] - x[c] : 0;
        const double restated = run[c] + (double)count * apart;
        sums[c] += restated;
        if (squares) sums_of_squares[c] += run_squares[c] + apart * (run[c] + restated);
    }
}

VECTORISED static void add_run(const float *x, const int64_t *offsets, int64_t count,
                               int64_t channels, bool squares, double *sums) {
    enum { NARROW = BLOCK / 4 };
    for (int64_t c = 0, width; c < channels; c += width) {
        double *to = sums + c, *further = to + channels;
        width = channels - c >= BLOCK ? BLOCK : channels - c >= NARROW ? NARROW : 1;
        if (width == BLOCK && squares) add_block(x + c, offsets, count, BLOCK, true, to, further);
        else if (width == BLOCK) add_block(x + c, offsets, count, BLOCK, false, to, further);
        else if (width == NARROW) add_block(x + c, offsets, count, NARROW, squares, to, further);
        else add_block(x + c, offsets, count, 1, squares, to, further);
    }
}

static void sum_part(const swg_step *s, const float *x, int64_t first, int64_t end, bool squares,
                     double *sums) {
    const int64_t columns = s->x.extent[COLUMNS];
    memset(sums, 0, 2 * (size_t)s->channels * sizeof *sums);
    for (int64_t row = first / columns, column = first % columns; first < end;
         first += RUN_PIXELS) {
        const int64_t count = smaller(end - first, RUN_PIXELS);
        int64_t offsets[RUN_PIXELS];
        for (int64_t i = 0; i < count; i++) {
            offsets[i] = offset_of(&s->x, 0, row, column);
            if (++column < columns) continue;
            column = 0;
            row++;
        }
        add_run(x, offsets, count, s->channels, squares, sums);
    }
}

/* Leaves the totals where the first part's sums were. */
static void sum_image(const swg_step *s, const float *x, bool squares, double *sums) {
    const int64_t parts = parts_of(s), pixels = pixels_of(s), pitch = 2 * s->channels;
    const int threads = (int)smaller(s->threads, parts);
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int64_t part = 0; part < parts; part++)
        sum_part(s, x, pixels * part / parts, pixels * (part + 1) / parts, squares,
                 sums + part * pitch);
    const int64_t used = squares ? pitch : s->channels;
    for (int64_t part = 1; part < parts; part++) {
#pragma omp simd
        for (int64_t i = 0; i < used; i++) sums[i] += sums[part * pitch + i];
    }
}

sw_status swg_mean(const void *step, const sw_buffers *b, sw_error *error) {
    (void)error;
    const swg_step *s = step;
    double *sums = b->workspace;
    const double share = 1 / (double)pixels_of(s);
    for (int64_t image = 0; image < s->x.extent[IMAGES]; image++) {
        sum_image(s, (const float *)b->x + offset_of(&s->x, image, 0, 0), false, sums);
        float *y = (float *)b->y + offset_of(&s->y, image, 0, 0);
        for (int64_t c = 0; c < s->channels; c++) y[c] = (float)(sums[c] * share);
    }
    return SW_OK;
}

/* A group's variance is that within its channels, plus that of their means. */
static void normalise_group(const swg_step *s, const sw_buffers *b, const float *x, int64_t first,
                            float *scale, float *shift) {
    const int64_t width = s->channels / s->groups;
    const double pixels = (double)pixels_of(s), *sums = b->workspace;
    double mean = 0, variance = 0;
    for (int64_t c = first; c < first + width; c++)
        mean += (x[c] + sums[c] / pixels) / (double)width;
    for (int64_t c = first; c < first + width; c++) {
        const double shifted_mean = sums[c] / pixels, apart = x[c] + shifted_mean - mean;
        variance += sums[s->channels + c] / pixels - shifted_mean * shifted_mean + apart * apart;
    }
    const double factor = 1 / sqrt((variance < 0 ? 0 : variance) / (double)width + s->epsilon);
    for (int64_t c = first; c < first + width; c++) {
        scale[c] = (float)(factor * ((const float *)b->w)[c]);
        shift[c] = (float)(((const float *)b->bias)[c] - mean * scale[c]);
    }
}

sw_status swg_group_norm(const void *step, const sw_buffers *b, sw_error *error) {
    const swg_step *s = step;
    float *scale = (void *)((char *)b->workspace + sums_size(s)), *shift = scale + s->channels;
    sw_status status = SW_OK;
    for (int64_t image = 0; image < s->x.extent[IMAGES] && !status; image++) {
        const float *x = (const float *)b->x + offset_of(&s->x, image, 0, 0);
        sum_image(s, x, true, b->workspace);
        for (int64_t first = 0; first < s->channels; first += s->channels / s->groups)
            normalise_group(s, b, x, first, scale, shift);
        const sw_buffers one = {.size = sizeof one,
                                .x = x,
                                .w = scale,
                                .bias = shift,
                                .y = (float *)b->y + offset_of(&s->y, image, 0, 0),
                                .workspace = shift + s->channels,
                                .workspace_size = sw_plan_workspace_size(s->apply)};
        status = sw_plan_run(s->apply, &one, error);
    }
    return status;
}
