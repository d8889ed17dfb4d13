/* How far from the oracle an output may be. docs/verifier.md derives the bounds. */
#ifndef VERIFY_JUDGE_BOUNDS_H
#define VERIFY_JUDGE_BOUNDS_H

#include "judge/spread.h"

/* What a backend declares that it does. */
typedef struct {
    swb_precision operands, sums;
    bool transform, x_in_8_bits;
    int x_float_bits;
    bool sums_truncate;
    /* Nobody has declared the transform: the output is a saved one, and its policy permits one. */
    bool transform_is_assumed;
} arithmetic;

/* A limit is the sum of these, each times its own measure of one output. */
typedef struct {
    double per_magnitude, per_value, per_added, per_neighbourhood, floor;
} limit;

typedef struct {
    limit each, typical; /* for every output, and for the root mean square */
    double exact_below, exact_slack;
    bool rounds_to_whole; /* an exact output is the expected value, rounded to even */
    double largest_output, largest_sum;
    spread spread;
    /* If not 0, what is spread onto an output may be no more than this, or than this share of its
     * magnitude. */
    double max_spread, max_spread_share;
    bool spreads_nan;              /* a NaN or Inf in the data may reach its whole neighbourhood */
    bool multiplies_padding;       /* an infinite weight may meet a zero that stands for no input */
    const double *bias, *residual; /* where rounding them matters; else NULL */
    double residual_scale;
    int64_t bias_run, channels; /* outputs in a row with one bias, and the number of those */
    double of_zero_row;         /* also allowed in an output whose terms are all zero */
} bounds;

bounds bounds_for(const trial *t, arithmetic declared);
void free_bounds(bounds *b);

/* The measures of one output, besides its value and magnitude. */
typedef struct {
    double neighbourhood; /* the scale of the rounding that is spread onto it */
    double added;         /* the sizes of its bias and residual */
} setting;

setting setting_of(const bounds *b, int64_t element);
static inline bool is_set_by_row(const bounds *b) {
    return !b->spread.nearby_x && !b->spread.matmul.problem && !b->bias && !b->residual;
}

static inline double apply_limit(const bounds *b, const limit *l, double value, double magnitude,
                                 setting s) {
    double spread_onto =
        l->per_neighbourhood * (isfinite(s.neighbourhood) ? s.neighbourhood : magnitude);
    if (b->max_spread > 0)
        spread_onto = fmin(spread_onto, fmax(b->max_spread, b->max_spread_share * magnitude));
    return l->per_magnitude * magnitude + l->per_value * fabs(value) + l->per_added * s.added +
           spread_onto + l->floor;
}

/* Why the call's scaled data cannot be checked in the declared arithmetic, or NULL if it can. */
const char *out_of_range(const call *c, arithmetic declared);

#endif
