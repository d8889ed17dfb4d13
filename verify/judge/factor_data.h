/* The data of a gate and of a scale, and that of the addends beside a scale. */
#ifndef VERIFY_JUDGE_FACTOR_DATA_H
#define VERIFY_JUDGE_FACTOR_DATA_H

#include "judge/trial.h"

/* x and w have been drawn. In an exact recipe the values are powers of two, with either sign. */
void draw_factors(const trial *t, swb_operand operand, uint64_t seed, double *values,
                  int64_t count);

/* What a bias or a residual of small integers, or of bytes, is multiplied by, so that it moves a
 * requantized output without saturating it. A power of two. */
double unit_of_addends(const trial *t, swb_operand operand);

#endif
