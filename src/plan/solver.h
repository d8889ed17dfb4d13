/* What a solver provides, and the plan that it fills in. */
#ifndef SW_PLAN_SOLVER_H
#define SW_PLAN_SOLVER_H

#include "core/arithmetic.h"
#include "core/conv.h"
#include "core/status.h"
#include "cpu/block_kernels.h"
#include "cpu/kernels.h"
#include "gpu/device.h"

typedef struct {
    int threads;
    sw_parallel_for *parallel_for;
    void *user;
} sw_executor;

struct sw_context {
    sw_device *device; /* NULL for the CPU */
    const sw_kernels *kernels;
    sw_executor executor;
    char find_db[1024]; /* a path, or empty */
};

/* One run of a plan. */
typedef struct {
    const sw_plan *plan;
    const char *x, *w, *bias, *residual;
    char *y, *bias_gradient;
    const float *packed;
    const char *ids;
    void *shared; /* the part of the workspace that all workers see */
} sw_job;

/* What fills job->shared before the tasks run: one call of `begin`, then the plan's prepare_tasks.
 */
typedef struct {
    void (*begin)(const sw_job *job);
    void (*prepare)(const sw_job *job, float *scratch, int64_t task);
} sw_preparation;

typedef struct {
    const char *name;
    sw_op op;
    bool transform;
    const void *variant; /* constants that tell apart the solvers of one family */
    /* Fills in the plan's second half, or gives the reason it declines. No operand is empty. */
    sw_status (*plan)(sw_plan *plan, sw_error *error);
    void (*pack)(const sw_plan *plan, const char *w, float *packed, int64_t task);
    void (*run)(const sw_job *job, float *scratch, int64_t task);
    const sw_preparation *preparation; /* may be NULL */
} sw_solver;

struct sw_plan {
    sw_conv conv;
    const sw_solver *solver; /* whose name the plan bears */
    const sw_solver *runner; /* the same, unless an operand is empty or the problem is reduced */
    const sw_kernels *kernels;
    const sw_block_kernels *block_kernels;
    sw_executor executor;
    bool prepacked;
    size_t workspace_limit;
    sw_device *device;
    sw_program *program;
    void *state;    /* the solver's own; one allocation */
    sw_plan *parts; /* of a reduced problem; one allocation, and each one's state */
    int part_count;
    int64_t tasks, pack_tasks, prepare_tasks;
    int64_t shared_floats;
    uint32_t roundings;
    int64_t packed_floats, scratch_floats; /* scratch is for each worker */
    uint64_t format; /* a hash of whatever else than the weights' shape decides their order */
    double cycles;   /* an estimate for one thread, so that no choice depends on their number */
};

/* Sets aside part of each worker's scratch, on a cache line and with one to spare after it. */
static inline int64_t sw_reserve(sw_plan *plan, int64_t floats) {
    int64_t offset = plan->scratch_floats;
    plan->scratch_floats = sw_plus(offset, sw_round_up(floats, SW_LINE_FLOATS) + SW_LINE_FLOATS);
    return offset;
}

/* Allocates plan->state, zeroed, with a table after the struct. NULL on failure. */
void *sw_allocate_state(sw_plan *plan, size_t size, int64_t table_bytes, sw_error *error);

/* The solver number `index` for an op, or NULL. The first is the naive one. */
const sw_solver *sw_solver_at(const sw_device *device, sw_op op, int index);

/* Calls `task` for each index below `tasks`, on up to `workers` workers. */
void sw_execute(const sw_executor *executor, int workers, int64_t tasks,
                void (*task)(const void *argument, int worker, int64_t index),
                const void *argument);

#endif
