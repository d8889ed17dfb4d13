/* The table of activations. The parser, the printer, the generators, the bounds, the diagnosis and
 * the oracle all read it, so an activation is one row of it and one function. */
#ifndef VERIFY_ORACLE_ACTIVATIONS_H
#define VERIFY_ORACLE_ACTIVATIONS_H

#include <stdbool.h>
#include <stridewise/backend.h>

typedef enum {
    TAKES_NOTHING, /* act=NAME */
    TAKES_BOUNDS,  /* act=NAME:LOW:HIGH, which are clamp_min and clamp_max */
    TAKES_ALPHA,   /* act=NAME:ALPHA, which is activation_alpha */
    TAKES_SLOPES /* act=NAME, and the oracle multiplies a negative value by the operand SWB_SCALE */
} activation_parameters;

typedef struct {
    const char *name;
    double (*apply)(const swb_problem *p, double sum);
    /* The steepest slope, or 1 if that is less. It is how much an error in the sum can grow. With
     * TAKES_ALPHA, an alpha above 1 in size is taken to multiply it. */
    double slope;
    /* The error that a math library's exp or erf may add, relative to the sum. It is 0 for a
     * piecewise linear function. */
    double library_error;
    bool is_half_at_zero; /* so that the same share of the result counts too */
    activation_parameters parameters;
    /* It rounds nothing on whole numbers, so the exact data must match exactly. With TAKES_ALPHA,
     * that is asked only where alpha is 0 or a power of two up to 1. */
    bool exact;
    bool on_8_bits; /* a convolution of 8-bit integers may have it without a scale */
    bool rare;      /* most backends lack it, so it is drawn only with other rare epilogues */
    int since;      /* the SWB_VERSION that added it */
} activation_traits;

extern const int activation_count; /* SWB_LINEAR included */

const activation_traits *activation_at(int index);

static inline const activation_traits *activation_of(const swb_problem *p) {
    return activation_at((int)p->activation);
}

static inline bool takes_slopes(const swb_problem *p) {
    return activation_of(p)->parameters == TAKES_SLOPES;
}

#endif
