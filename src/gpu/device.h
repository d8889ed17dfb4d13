/* A GPU as a device. A module supplies its limits, its table of solvers and three calls on lists of
 * launches. The rest is the same for every API. */
#ifndef SW_GPU_DEVICE_H
#define SW_GPU_DEVICE_H

#include <string.h>

#include "gpu/launch.h"
#include "solver/device.h"

/* What a device may have beyond the portable kernels' needs. */
enum { SW_HAS_DOT_PRODUCT = 1, SW_HAS_MATRICES = 2, SW_HAS_ASYNC_COPIES = 4 };

/* What a solver's estimate is multiplied by before solvers are compared. The estimates count
 * instructions, and a factor corrects what counting misses. `make gpu-check` fits the factors to a
 * card's timings, and prints them as rows for a module's table. */
typedef struct {
    const char *solver; /* NULL ends the table */
    double factor;
} sw_cost_factor;

typedef struct {
    int64_t span; /* the most bytes of one operand that a launch can address */
    /* Threads times the K of each, in one submission. A watchdog resets a GPU that stays busy. */
    double max_steps;
    uint32_t threads, shared_bytes;     /* of a workgroup */
    uint32_t busy_threads;              /* how many it takes to fill the device */
    bool few_bindings;                  /* a launch has x, w, y and only one more operand */
    double load_cost, shared_load_cost; /* in instructions, for the estimates */
    double matrix_rate; /* f16 products on the matrix units, in the time of one f32 product */
    uint32_t features;
    uint32_t subgroup; /* the threads that share a matrix */
} sw_gpu_limits;

typedef struct sw_gpu sw_gpu;
typedef struct sw_program sw_program; /* the module's own */

typedef struct {
    const sw_launch *launches;
    int count;
    char *const *buffer; /* by sw_buffer */
    const void *stream;
    double *seconds; /* may be NULL */
} sw_gpu_run;

/* A module's own struct begins with this one. */
struct sw_gpu {
    sw_device device;
    char key[64]; /* tells one kind of GPU from another in the find-db */
    sw_gpu_limits limits;
    const sw_cost_factor *cost_factors;
    sw_status (*load)(sw_gpu *gpu, const sw_launch *launches, int count, sw_program **program,
                      sw_error *error);
    void (*unload)(sw_gpu *gpu, sw_program *program); /* unless `load` gave no program */
    sw_status (*run)(sw_gpu *gpu, const sw_program *program, const sw_gpu_run *run,
                     sw_error *error);
};

#ifdef _WIN32
#define SW_MODULE_API __declspec(dllexport)
#else
#define SW_MODULE_API SW_API
#endif

/* Completes a GPU whose limits are known. The device's description, solvers, memory calls and
 * `close` are the module's to set. */
sw_status sw_complete_gpu(sw_gpu *gpu, sw_error *error);

static inline const sw_gpu_limits *sw_limits_of(const sw_plan *plan) {
    return &((const sw_gpu *)plan->device)->limits;
}

/* A solver that has no row counts as 1. */
static inline double sw_cost_factor_of(const sw_plan *plan) {
    const sw_cost_factor *row = ((const sw_gpu *)plan->device)->cost_factors;
    while (row->solver && strcmp(row->solver, plan->solver->name) != 0) row++;
    return row->solver ? row->factor : 1;
}

#endif
