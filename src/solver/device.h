/* A device, as the planner sees it: a table of solvers, some feature bits, and the calls that run
 * their plans. The CPU is one, and each GPU module makes others. */
#ifndef SW_SOLVER_DEVICE_H
#define SW_SOLVER_DEVICE_H

#include "solver/plan.h"

enum {
    /* The host may read and write the device's buffers, and so check ids and tag packed weights. */
    SW_HOST_MEMORY = 1,
    /* It can put its work on a caller's stream. */
    SW_STREAMS = 2,
    /* Its kernels have yet to pass on hardware, so the planner tries each choice out. */
    SW_UNPROVEN = 4,
    /* If there is no memory for that, it chooses among the solvers without `needs_proof`. */
    SW_MAY_SKIP_PROOF = 8
};

/* One call of a plan. */
typedef struct {
    char *buffer[SW_BUFFERS];
    char *scratch; /* each worker's, one after another */
    bool packs;    /* fill SW_BUFFER_PACKED from w */
    bool computes; /* and then, or instead, compute y */
    const void *stream;
    double *seconds; /* may be NULL */
} sw_run;

/* Any thread may make any of the calls. A device's own struct begins with this one. */
struct sw_device {
    char description[256];
    uint32_t features;
    int threads;          /* the workers that each need scratch; 1 on a GPU */
    uint64_t packing_key; /* differs between devices whose solvers pack weights differently */
    /* Lists of solvers, and then NULL. The first solver of each op is the naive one, which takes
     * every problem. */
    const sw_solver *const *solvers;

    /* Writes what tells one kind of device from another in the find-db. */
    void (*write_key)(const sw_device *device, char *key, size_t size);
    /* Optional. What release 0.1.0 wrote instead. Its records count where there is no newer one. */
    char former_key[32];
    /* Optional. Corrects the cost and the threads of a whole plan, before plans are compared. */
    void (*adjust)(sw_plan *plan);
    /* Optional. These make and free plan->program, for a plan that has been chosen. */
    sw_status (*load)(sw_plan *plan, sw_error *error);
    void (*unload)(sw_plan *plan);
    sw_status (*run)(const sw_plan *plan, const sw_run *run, sw_error *error);
    /* A context's host has this: one element of y, or of the bias's gradient, from a plan of the
     * naive solver whose weights are packed. */
    double (*reference)(const sw_plan *naive, const sw_run *run, sw_buffer output,
                        const int64_t at[SW_BOX_AXES]);

    /* Takes over `native`, if that is not NULL. */
    sw_status (*allocate)(sw_device *device, const void *native, size_t bytes, void **address,
                          sw_error *error);
    void (*release)(sw_device *device, void *address);
    sw_status (*copy)(sw_device *device, void *to, const void *from, size_t bytes, bool upload,
                      sw_error *error);
    void (*close)(sw_device *device);
    int references;
};

/* A context and its plans share a device, and the last to drop it closes it. NULL is accepted. */
sw_device *sw_hold_device(sw_device *device);
void sw_drop_device(sw_device *device);

/* The solver number `index` for an op in a table, or NULL. */
const sw_solver *sw_solver_at(const sw_solver *const *table, sw_op op, int index);

/* `index` is -1 for the module's own choice. The device comes with one reference. */
typedef sw_status sw_open_function(int index, const void *native, sw_device **device,
                                   sw_error *error);

/* What a module exports as `sw_gpu_module`. It and the library must come from one build. */
typedef struct {
    char version[32];
    size_t device_size, plan_size;
    sw_open_function *open;
} sw_module;

#define SW_MODULE(open)                                                                            \
    { SW_VERSION, sizeof(sw_device), sizeof(sw_plan), open }

#endif
