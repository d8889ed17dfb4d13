/* The loop nest that the matmul solvers share, as child plans. The first sorts the ids, if there
 * are any. The next puts each column of x, once, into the form that the solver's kernel reads:
 * widened, transposed or quantized. In the last, a task multiplies a batch of columns by a range of
 * rows. */
#ifndef SW_CPU_MATMUL_MATMUL_H
#define SW_CPU_MATMUL_MATMUL_H

#include "cpu/matmul/columns.h"

enum { SW_STRETCH = 1024 }; /* activations that are prepared at once */

/* One task's rows and columns. */
typedef struct {
    const char *w;
    const void *x; /* the batch's prepared columns */
    int64_t rows, columns;
    float *sums, *scratch; /* the sums hold the bias; the scratch is the solver's own */
    int64_t sums_pitch;
} sw_product;

typedef struct {
    int64_t max_columns, granule;  /* of a batch */
    int64_t column_floats;         /* of one prepared column */
    int64_t max_rows, row_granule; /* of a task, at most, and what they are a multiple of */
    bool sums_by_row;              /* [row][column], or else [column][row] */
    int64_t scratch_floats;
    /* Takes `count` activations from `first` on, with zeros after them up to a whole unit. */
    void (*store)(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns);
    void (*multiply)(const sw_plan *plan, const sw_product *product);
} sw_matmul_style;

typedef struct {
    sw_matmul_style style;
    sw_batching batching;
    int64_t ranges, range_rows, preparers; /* for each batch */
    int64_t sums_pitch;
    int64_t sums_at, spare_at, bias_at, scratch_at;
} sw_matmul;

/* Leaves the cost of the products for the caller to add. */
sw_status sw_matmul_plan(sw_plan *plan, const sw_matmul_style *style, sw_error *error);

/* Weights that are read, a matrix counting once for each of its batches. */
double sw_weights_read(const sw_plan *plan);

/* Declines, with the reason, unless the products may be taken in 8-bit integers. */
sw_status sw_check_int8_products(const sw_problem_desc *problem, sw_error *error);

#endif
