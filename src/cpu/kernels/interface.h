/* The table of micro-kernels: all that differs between instruction sets. Pitches count floats
 * unless they step a char pointer, which may point at a caller's unaligned memory. */
#ifndef SW_CPU_KERNELS_INTERFACE_H
#define SW_CPU_KERNELS_INTERFACE_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

#include "core/arithmetic.h"
#include "cpu/kernels/epilogue.h"
#include "cpu/tuning/tuning.h"

enum {
    SW_MAX_LANES = 16,
    SW_LINE_FLOATS = 16,
    SW_MAX_RUN_TAPS = 7,
    SW_MAX_CONSTANTS = 18,
    SW_COMPACT_TAPS = 3,
    SW_EXACT_TERMS = 256 /* products of 8-bit numbers whose sum f32 always holds exactly */
};

/* What a word of 32 bits holds in cpu/words. */
typedef enum { SW_WORDS_F32, SW_WORDS_BF16, SW_WORDS_INT16, SW_WORDS_INT8 } sw_word_format;
enum { SW_WORD_FORMATS = SW_WORDS_INT8 + 1 };

/* A simple epilogue, for a kernel that writes y itself. The residual, if any, has y's strides. */
typedef struct {
    sw_activation_desc activation;
    float residual_scale;
    const char *residual;
} sw_direct_store;

/* The GEMM micro-kernels. c[i][j] = sum over p < k of a(i, p) * b(p, j), for i < m and j < n, plus
 * the old c if `accumulate`, or else plus the bias if there is one. b is read in whole vectors, but
 * c is touched only up to n. The three kernels differ in how they find a and b:
 *
 *               a(i, p)                          b(p, j)              the bias goes by
 *   gather_a    a[row_offset[i] + offset[p]]     b[p * width + j]     j
 *   gather_b    a[p * tile_rows + i]             b[offset[p] + j]     i
 *   slabs       a[slab * a_pitch + i * 16 + q]   b[p * width + j]     (none)
 *
 * With slabs, p is slab * slab_depth + q, and c is in slabs of 16 columns too, c_pitch apart.
 *
 * For gather_b, m is at most tile_rows. For the others, n is at most one panel, and `width` is n
 * rounded up to whole vectors. */
typedef struct {
    int64_t m, n, k;
    const float *a, *b, *bias;
    const int32_t *row_offset, *offset;
    int64_t a_pitch, slab_depth;
    char *c;
    int64_t c_pitch;
    bool accumulate;
    sw_direct_store store; /* zeros unless c is y. slabs has none, and a period no residual. */
    /* gather_b only, if `period` is not 0, and then without `accumulate`. Of each `period` columns
     * the first `kept`, a vector or more, are stored, `c_fold` bytes after the ones before. */
    int64_t period, kept, c_fold;
    /* Fetched into cache meanwhile, a little with each step of k: the weights of the next call. */
    const void *upcoming;
    int64_t upcoming_bytes;
} sw_gemm;

/* The GEMV micro-kernel. sums[j][i] += the dot product of row i of w, in its own type, and column j
 * of x, for i < m and j < n. x is read in whole vectors, and is zero past k. */
typedef struct {
    int64_t m, n, k;
    const char *w;
    const float *x;
    float *sums;
    int64_t w_pitch, x_pitch, sums_pitch;
} sw_dots;

/* A block of elements. Which of its steps are implied depends on the kernel. */
typedef struct {
    char *to;
    const char *from;
    int64_t rows, columns;
    int64_t to_pitch, from_pitch;
    int64_t to_ahead, from_ahead; /* what lies this far on may be fetched into cache */
} sw_rows;

/* Taps that lie one x_step apart, so that neighbouring outputs share their loads. */
typedef struct {
    int32_t offset, taps;
} sw_tap_run;

/* y[step][i] = bias + sum over runs and their taps t of w * x[offset + (step + t) * x_step + i].
 * Weights follow each other in run order. With w_pitch 0 each is one float for all i, as is the
 * bias; otherwise each is a row, w_pitch from the next. x and w are read in whole vectors. */
typedef struct {
    int64_t steps, width;
    const float *x, *w, *bias;
    int64_t x_step, w_pitch;
    const sw_tap_run *runs;
    int64_t run_count;
    char *y;
    int64_t y_step;
    sw_direct_store store;
} sw_depthwise;

/* A row of a filter that lies inside the image: its offset in x in bytes, and in w in floats. */
typedef struct {
    int64_t x, w;
} sw_filter_row;

/* out.y[o][c] = the epilogue of (bias[c] + the sum over rows and their taps t of w * the f32 at
 * x + row.x + (o * stride + t - pad) * x_pitch + 4 * c), for out.rows outputs by out.columns
 * channels. Only columns from 0 to `inputs` are read, and no tap is more than taps / 2 outside.
 *
 * `taps` is 1, 3, 5 or 7, and the stride is 1, or 2 with more than one tap. There is at least a
 * vector of channels. w is [vector of channels][row][tap][lane], and its last vector ends with the
 * last channel.
 *
 * With 3 taps, a group may have more than one channel: a power of two, up to a vector. The sum is
 * then also over s below that number, channel c reads c XOR s, and a row of w is [s][tap][lane]. */
typedef struct {
    const char *x;
    int64_t x_pitch, inputs, pad, taps, stride, group_channels;
    const sw_filter_row *rows;
    int64_t row_count;
    const float *w, *bias; /* the bias may be NULL */
    int64_t filter_floats; /* from one vector of channels to the next */
    sw_finish out;         /* its sums are not read */
} sw_depthwise_row;

/* A 1-D transform of `rows` rows of `lines` lines. Each point of a line is 16 channels. */
typedef struct {
    const float *from;
    float *to;
    int64_t from_step, to_step; /* between the points of a line */
    int64_t from_line, to_line, lines;
    int64_t from_row, to_row, rows;
    const float *constants;
    int outputs;              /* inverse only: how many to keep */
    const float *bias;        /* inverse only; may be NULL */
    sw_activation_desc clamp; /* inverse only: none, ReLU or clamp */
} sw_lines;

typedef struct {
    void (*forward)(const sw_lines *), (*inverse)(const sw_lines *);
} sw_transform_kernels;

/* One row of the points of transformed filters, in whole vectors:
 *     to[p * point_pitch + channel * width + i] = the sum over rows r and their taps t of
 *         row_weights[r] * matrix[p][t] * filters[channel][r][t][i]
 * There are 6 or 8 points, and SW_COMPACT_TAPS taps. Only a range of the rows is read. */
typedef struct {
    const float *filters;
    float *to;
    int64_t depth, width, rows, points, point_pitch, first_row, end_row;
    const float *row_weights, *matrix;
} sw_filter_points;

typedef enum {
    SW_IDENTITY,
    SW_WINOGRAD_4,
    SW_WINOGRAD_6,
    SW_WINOGRAD_8,
    SW_FFT_8,
    SW_FFT_16,
    SW_FFT_32,
    SW_FFT_64,
    SW_TRANSFORM_KINDS
} sw_transform_kind;

typedef struct {
    const char *name;
    int lanes;            /* floats in a vector */
    int tile_rows, panel; /* the register tile: M, and N in floats */
    const sw_f32_tuning *tuning;

    void (*gemm_gather_a)(const sw_gemm *);
    void (*gemm_gather_b)(const sw_gemm *);
    void (*gemm_slabs)(const sw_gemm *);
    void (*dots[SW_TYPES])(const sw_dots *); /* for each float type of w */
    void (*depthwise)(const sw_depthwise *);
    void (*depthwise_row)(const sw_depthwise_row *);
    sw_transform_kernels transform[SW_TRANSFORM_KINDS];
    void (*filter_points)(const sw_filter_points *);

    void (*copy)(const sw_rows *);
    void (*copy_evens)(const sw_rows *);                 /* to[row][i] = from[row][2 * i] */
    void (*transpose)(const sw_rows *);                  /* to[row][i] = from[i][row] */
    void (*widen_transposed[SW_TYPES])(const sw_rows *); /* both at once, for f16 and bf16 */
    void (*zero)(const sw_rows *);
    void (*widen[SW_TYPES])(const sw_rows *);  /* to f32, from each narrower type */
    void (*narrow[SW_TYPES])(const sw_rows *); /* from f32; integers round and saturate */
    /* Bytes plus an offset: in 16 bits if it widens, and else modulo 256. */
    void (*shift_bytes)(const sw_rows *, sw_type from_type, int offset, bool widens);
    /* to = from * its channel's factor + offset, in f32. The two may be the same. */
    void (*scale)(const sw_rows *, const float *factors, sw_channel_direction, float offset);

    /* totals = the whole numbers in `values`, plus old totals if `accumulate`, modulo 2^32. On
     * whole vectors; the two may be the same. */
    void (*add_integers)(void *totals, const float *values, int64_t count, bool accumulate);

    void (*finish)(const sw_finish *);
} sw_kernels;

#endif
