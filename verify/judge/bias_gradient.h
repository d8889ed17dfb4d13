/* The second output of backward-weights. It is the weight gradient of an input of ones, and is
 * judged as that. */
#ifndef VERIFY_JUDGE_BIAS_GRADIENT_H
#define VERIFY_JUDGE_BIAS_GRADIENT_H

#include "judge/compare.h"

expectation expect_bias_gradient(const trial *t);

/* The comparison has no marks, and so nothing to free. */
comparison compare_bias_gradient(const trial *t, const double *got, arithmetic declared);

#endif
