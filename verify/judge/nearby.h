/* The largest |x| from which a transform method could spread rounding, or a NaN, onto an output. */
#ifndef VERIFY_JUDGE_NEARBY_H
#define VERIFY_JUDGE_NEARBY_H

#include "judge/trial.h"

/* One value for each image and output position, infinite near a NaN. The caller frees them. */
double *largest_nearby(const trial *t);

#endif
