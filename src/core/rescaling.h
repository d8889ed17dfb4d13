/* The numbers by which an epilogue scales and shifts the residual and y. */
#ifndef SW_CORE_RESCALING_H
#define SW_CORE_RESCALING_H

#include <stdbool.h>

/* r = (residual - residual_zero_point) * residual_scale, and y = value * y_factor + y_zero_point.
 * The zero points and y_factor apply only to integer sums with a scale. */
typedef struct {
    float residual_scale, residual_zero_point;
    float y_factor, y_zero_point;
    bool residual_last; /* r is added after the activation. False if there is no activation. */
} sw_rescaling;

#endif
