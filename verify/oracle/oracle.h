/* The oracle: each op from its definition, in f64, on dense arrays in logical order. It reads a
 * problem's extents and geometry, never its strides, and shares no code with the library. */
#ifndef VERIFY_ORACLE_ORACLE_H
#define VERIFY_ORACLE_ORACLE_H

#include <stdbool.h>
#include <stridewise/backend.h>

/* How the sums of one kind of op are computed. Each op's descriptor names one of these. */
typedef struct oracle_definition oracle_definition;

extern const oracle_definition oracle_conv, oracle_conv_transpose, oracle_weight_gradient,
    oracle_im2col, oracle_col2im, oracle_matmul, oracle_matmul_id;

typedef struct {
    const oracle_definition *definition;
    const swb_problem *problem;
    const double *values[SWB_MAX_OPERANDS]; /* NULL for an output and for an absent operand */
} oracle_inputs;

static inline bool requantizes(const swb_problem *p) {
    return p->operand[SWB_SCALE].rank && p->activation != SWB_PRELU;
}
static inline double y_scale_of(const swb_problem *p) { return p->y_scale != 0 ? p->y_scale : 1; }
static inline double residual_scale_of(const swb_problem *p) {
    return p->residual_scale != 0 ? p->residual_scale : 1;
}

/* Computes `count` outputs from element number `first` on, all within one row of y. `magnitude`
 * gets the sum of the absolute values of each one's terms. A sum of integers that is then scaled
 * counts as one term, and its output is not rounded, since a kernel's f32 may go either way.
 *
 * y's extents need not be the ones that the geometry gives: whatever falls outside x counts as
 * padding. That lets a diagnosis ask what a kernel with the wrong geometry would return. */
void oracle_compute(const oracle_inputs *in, int64_t first, int64_t count, double *value,
                    double *magnitude);

/* The rows of x and of w, counted over all their slices, whose product an output of a matmul is.
 * `w` is -1 for an id that is out of range. */
typedef struct {
    int64_t x, w;
} matmul_rows;

matmul_rows rows_of_output(const oracle_inputs *in, int64_t element);

#endif
