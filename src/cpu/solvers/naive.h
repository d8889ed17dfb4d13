#ifndef SW_CPU_SOLVERS_NAIVE_H
#define SW_CPU_SOLVERS_NAIVE_H

#include "plan/solver.h"

/* One output of a job whose plan is naive. */
double sw_naive_output(const sw_job *job, const int64_t at[SW_BOX_AXES]);

#endif
