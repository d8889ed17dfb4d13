/* A solver: one named way to compute some ops on one device. */
#ifndef SW_SOLVER_SOLVER_H
#define SW_SOLVER_SOLVER_H

#include "core/problem.h"

/* Solvers come in lists, one to a source file. An entry without a name ends a list. */
typedef struct {
    const char *name;
    uint32_t ops;   /* an SW_OP_BIT for each */
    bool transform; /* Winograd or FFT */
    /* Unless it is named, it is chosen only on a device that tries its choices out. */
    bool needs_proof;
    /* Fills in the plan's second half, or gives the reason that it declines. A plan either does its
     * own work or has children. Only a naive solver sees an empty operand. */
    sw_status (*plan)(sw_plan *plan, sw_error *error);
    /* What the device needs to run a plan. Each device defines the type. */
    const void *implementation;
    /* Constants that tell apart the solvers of one family, such as "winograd". NULL if there is no
     * family. */
    const void *variant;
    /* Optional. How many ways it has to plan a problem. The planner keeps the cheapest. */
    int (*alternatives)(const sw_problem_desc *problem);
} sw_solver;

/* For a device's table, which names each list once. */
#define SW_DECLARE_SOLVERS(list) extern const sw_solver list[];
#define SW_LIST_SOLVERS(list) list,

#endif
