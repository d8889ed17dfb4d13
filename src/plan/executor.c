/* Sharing tasks among workers. Each takes the next free one, so a slow core holds nobody up. */
#include <stdatomic.h>

#include "plan/solver.h"

#ifdef _OPENMP
#include <omp.h>
#endif

typedef struct {
    _Atomic int64_t next;
    int64_t tasks;
    void (*task)(const void *, int, int64_t);
    const void *argument;
} queue;

static void drain(void *argument, int worker) {
    queue *q = argument;
    for (;;) {
        int64_t index = atomic_fetch_add_explicit(&q->next, 1, memory_order_relaxed);
        if (index >= q->tasks) return;
        q->task(q->argument, worker, index);
    }
}

void sw_execute(const sw_executor *executor, int workers, int64_t tasks,
                void (*task)(const void *argument, int worker, int64_t index),
                const void *argument) {
    queue q = {.tasks = tasks, .task = task, .argument = argument};
    workers = (int)sw_min(workers, tasks);
    if (workers <= 1) {
        for (int64_t index = 0; index < tasks; index++) task(argument, 0, index);
    } else if (executor->parallel_for) {
        executor->parallel_for(executor->user, workers, drain, &q);
    } else {
#ifdef _OPENMP
#pragma omp parallel num_threads(workers)
        drain(&q, omp_get_thread_num());
#else
        drain(&q, 0);
#endif
    }
}
