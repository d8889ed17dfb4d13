/* Choosing a solver for a checked problem. */
#ifndef SW_PLAN_PLANNER_H
#define SW_PLAN_PLANNER_H

#include "plan/solver.h"

/* Plans with one solver, or says why it or the options do not allow that. */
sw_status sw_plan_with(const sw_context *context, const sw_conv *conv, const sw_solver *solver,
                       const sw_plan_options *options, sw_plan **plan, sw_error *error);

/* Plans one part of a reduced problem in place. On failure there is nothing to free. */
sw_status sw_plan_part(const sw_plan *whole, const sw_conv *conv, const sw_solver *solver,
                       sw_plan *part, sw_error *error);

/* Whether `name` is the solver's own or its family's. NULL names every solver. */
bool sw_solver_is_named(const sw_solver *solver, const char *name);

#endif
