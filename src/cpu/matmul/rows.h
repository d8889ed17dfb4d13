/* Reading stretches of a matmul's rows, from any strides. A stretch begins on a block. */
#ifndef SW_CPU_MATMUL_ROWS_H
#define SW_CPU_MATMUL_ROWS_H

#include "cpu/cpu.h"

enum { SW_STAGED_ROWS = 32 };

/* The part of a column from `first` on, in f32, filled up with zeros to a whole unit, and rotated
 * if the weights are. It is copied to `to` unless it lies so already. */
const float *sw_read_activations(const sw_job *job, const int64_t column[SW_AXES], int64_t first,
                                 int64_t count, float *to);

/* Dequantizes, or widens, to f32. Rows of quantized weights are filled up to a whole unit. */
void sw_read_weights(const sw_plan *plan, const char *w, int64_t rows, int64_t first, int64_t count,
                     float *to, int64_t pitch);

/* Whether a row's elements or blocks follow each other. */
bool sw_weights_are_contiguous(const sw_problem_desc *problem);

/* Quantized weights as the kernels need them: where they lie, or else copied and filled up. */
typedef struct {
    const char *w;
    int64_t rows, pitch, first, count; /* `count` is a whole number of units */
    char copy[SW_STAGED_ROWS][SW_MAX_BYTES_OF_256];
} sw_stage;

/* Calls `use` on pieces that cover the stretch, each row's in order. */
void sw_stage_weights(const sw_problem_desc *problem, const char *w, int64_t rows, int64_t first,
                      int64_t count,
                      void (*use)(const sw_stage *piece, int64_t row, const void *argument),
                      const void *argument);

#endif
