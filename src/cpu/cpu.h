/* The CPU as a device, and what its solvers share. */
#ifndef SW_CPU_CPU_H
#define SW_CPU_CPU_H

#include "cpu/blocks/interface.h"
#include "cpu/kernels/interface.h"
#include "cpu/words/interface.h"
#include "solver/device.h"

typedef struct {
    sw_device device;
    const sw_kernels *kernels;
    const sw_block_kernels *block_kernels;
    const sw_word_kernels *word_kernels[SW_WORD_FORMATS]; /* NULL for a format that it lacks */
    int64_t l2_bytes;                                     /* of one core */
    sw_parallel_for *parallel_for;                        /* NULL for OpenMP */
    void *user;
} sw_cpu;

/* One run of a plan that has no children. */
typedef struct {
    const sw_plan *plan;
    const char *x, *w, *bias, *residual, *ids, *factor, *gate;
    char *y, *bias_gradient;
    const float *packed;
} sw_job;

/* The `implementation` of a CPU solver. Tasks run in any order and on any threads. */
typedef struct {
    sw_status (*plan)(sw_plan *plan, sw_error *error); /* called by sw_plan_on_cpu */
    void (*pack)(const sw_plan *plan, const char *w, float *packed, int64_t task);
    void (*run)(const sw_job *job, float *scratch, int64_t task);
} sw_cpu_algorithm;

static inline const sw_kernels *sw_kernels_of(const sw_plan *plan) {
    return ((const sw_cpu *)plan->device)->kernels;
}

static inline const sw_block_kernels *sw_block_kernels_of(const sw_plan *plan) {
    return ((const sw_cpu *)plan->device)->block_kernels;
}

static inline const sw_f32_tuning *sw_tuning_of(const sw_plan *plan) {
    return sw_kernels_of(plan)->tuning;
}

/* It may size blocks, but must change neither a cost nor the order of a sum. */
static inline int64_t sw_l2_bytes_of(const sw_plan *plan) {
    return ((const sw_cpu *)plan->device)->l2_bytes;
}

/* Asks for memory to be brought into L2. Without the empty statement, GCC takes a function that
 * does nothing else for one without effects, and drops its calls. */
static inline void sw_fetch_bytes(const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += SW_LINE_BYTES) __builtin_prefetch(from + at, 0, 2);
    __asm__ volatile("");
}

/* Sets aside part of each worker's scratch, on a cache line and with one to spare after it, since
 * kernels read and write whole vectors. Returns where it begins, in floats. */
static inline int64_t sw_reserve_floats(sw_plan *plan, int64_t floats) {
    const int64_t offset = plan->scratch_bytes;
    plan->scratch_bytes =
        sw_plus(offset, sw_times(sw_ceil_div(floats, SW_LINE_FLOATS) + 1, SW_LINE_BYTES));
    return offset / (int64_t)sizeof(float);
}

/* Every CPU solver packs its weights in words of 32 bits, which are nearly always f32. */
static inline void sw_set_packed_floats(sw_plan *plan, int64_t floats) {
    plan->packed_bytes = sw_times(floats, sizeof(float));
}

static inline int64_t sw_packed_floats(const sw_plan *plan) {
    return plan->packed_bytes / (int64_t)sizeof(float);
}

#endif
