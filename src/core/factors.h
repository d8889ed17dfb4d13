/* Reading what multiplies and shifts a problem's operands: the gate, PReLU's slopes, and the scales
 * and zero points. */
#ifndef SW_CORE_FACTORS_H
#define SW_CORE_FACTORS_H

#include "core/problem.h"

/* The rest of the problem has been read. */
sw_status sw_read_factors(sw_problem_desc *problem, const sw_problem *given, sw_error *error);

#endif
