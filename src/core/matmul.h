/* A matmul in the form of an sw_conv. The last axis of each operand is SW_C, and those before it
 * end at SW_W. `in_channels` is k, `out_channels` is m, and each of the `pixels` is a column: one
 * row of x and of y. */
#ifndef SW_CORE_MATMUL_H
#define SW_CORE_MATMUL_H

#include "core/conv.h"

/* x and y have been read. */
sw_status sw_read_matmul(sw_conv *conv, const sw_problem *problem, const sw_layout *y,
                         sw_error *error);

/* The expert that a column of a matmul-id names. It may be out of range. */
int64_t sw_expert_at(const sw_conv *conv, const char *ids, const int64_t column[SW_AXES]);

sw_status sw_check_ids(const sw_conv *conv, const char *ids, sw_error *error);

#endif
