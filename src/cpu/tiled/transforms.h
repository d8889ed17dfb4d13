/* A fast 1-D correlation: `size` inputs and `taps` weights each become `points` numbers, whose
 * products, transformed back, are `outputs` outputs. */
#ifndef SW_CPU_TILED_TRANSFORMS_H
#define SW_CPU_TILED_TRANSFORMS_H

#include "cpu/kernels.h"

enum { SW_MAX_PART_TAPS = 33 };

typedef struct {
    sw_transform_kind kind;
    int64_t size, points, taps, outputs;
    float forward[SW_MAX_CONSTANTS], inverse[SW_MAX_CONSTANTS];

} sw_transform;

int64_t sw_transform_size(sw_transform_kind kind);
int64_t sw_transform_most_taps(sw_transform_kind kind);
static inline bool sw_is_fft(sw_transform_kind kind) { return kind >= SW_FFT_8; }

sw_transform sw_transform_of(sw_transform_kind kind, int64_t taps);

/* How much the way back magnifies the rounding in the products, for a filter of so many taps. */
double sw_transform_gain(const sw_transform *t, int64_t taps);

/* The weights' transform, as [point][tap]. */
void sw_transform_matrix(const sw_transform *t, double *matrix);

/* Whether a point is always zero for a filter with only so many taps. */
bool sw_point_vanishes(const sw_transform *t, int64_t point, int64_t taps);

#endif
