/* A plan is a tree. Its leaves do the work. Any other plan has reduced its problem to those of its
 * children, and tells each of them where in its own buffers to find theirs. */
#ifndef SW_SOLVER_PLAN_H
#define SW_SOLVER_PLAN_H

#include "core/arithmetic.h"
#include "core/status.h"
#include "solver/solver.h"

typedef struct sw_device sw_device;

typedef enum {
    SW_BUFFER_X,
    SW_BUFFER_W,
    SW_BUFFER_Y,
    SW_BUFFER_BIAS,
    SW_BUFFER_RESIDUAL,
    SW_BUFFER_IDS,
    SW_BUFFER_FACTOR,
    SW_BUFFER_GATE,
    SW_BUFFER_BIAS_GRADIENT,
    SW_BUFFER_WORKSPACE,
    SW_BUFFER_PACKED,
    SW_BUFFERS
} sw_buffer;

/* A place in one of the parent's buffers. */
typedef struct {
    sw_buffer buffer;
    int64_t offset;
} sw_view;

typedef struct {
    sw_view of[SW_BUFFERS];
} sw_views;

/* A plan, and how it is to be run. */
typedef struct {
    sw_plan *plan;
    sw_views views;
    bool concurrent; /* it need not wait for the step before it */
    bool packs;      /* it runs when the weights are packed, and not when y is computed */
} sw_step;

struct sw_plan {
    /* What the solver is given. */
    sw_problem_desc problem;
    const sw_solver *solver;
    sw_device *device;
    int threads;
    size_t workspace_limit; /* 0: none */
    bool prepacked;         /* every run will bring packed weights; false in a child */
    bool has_given_format;  /* so an alternative is wanted even if it is slow */
    const void *argument;   /* from the parent, and valid only while planning */
    int alternative;        /* which of the solver's alternatives is wanted */

    /* What the solver fills in. Adding a child updates all but the state. */
    void *state; /* the solver's own; one allocation */
    sw_step *children;
    int child_count;
    int64_t tasks;           /* the most that can run side by side */
    int64_t pack_tasks;      /* of a leaf that packs its own weights */
    int64_t launches;        /* of GPU kernels, in each run */
    int64_t scratch_bytes;   /* for each worker */
    int64_t temporary_bytes; /* the start of the workspace, where children pass on results */
    int64_t workspace_bytes; /* those, and what the children need for themselves */
    int64_t packed_bytes;
    uint64_t format;          /* a hash of all that decides the order of the packed weights */
    uint32_t roundings;       /* the SW_POLICY_ permissions that it uses */
    bool packing_is_optional; /* of a leaf that is the root: without packed weights, it reads w */
    /* In the device's own unit, and only for ranking solvers. It must not depend on `threads`, or
     * the choice of solver, and with it the result, would. */
    double cost;

    /* Set in the root of a plan that has been chosen. */
    sw_step *steps; /* the leaves in the order of running, with views of the root's buffers */
    int step_count;
    void *program; /* the device's own */
};

/* Allocates plan->state, zeroed, with a table after the struct. NULL on failure. */
void *sw_allocate_state(sw_plan *plan, size_t size, int64_t table_bytes, sw_error *error);

/* Plans with request->solver. The request has only its first half filled in. */
sw_status sw_make_plan(const sw_plan *request, sw_plan **plan, sw_error *error);

/* Frees a plan and its children. It must not be loaded. NULL is accepted. */
void sw_free_plan(sw_plan *plan);

/* Fills in the root's steps. */
sw_status sw_list_steps(sw_plan *root, sw_error *error);

/* Whether the problem's policy and types let a solver be used. */
sw_status sw_check_policy(const sw_solver *solver, const sw_problem_desc *problem, sw_error *error);

#endif
