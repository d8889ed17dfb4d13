#include "cpu/device/steps.h"

#include <assert.h>

#include "core/os.h"
#include "cpu/device/executor.h"
#include "cpu/solvers/naive.h"

/* Steps whose tasks are numbered one after another, and share the workers. */
typedef struct {
    const sw_plan *root;
    const sw_run *run;
    const sw_step *first;
} queue;

static char *address_of(const sw_step *step, const sw_run *run, sw_buffer buffer) {
    const sw_view view = step->views.of[buffer];
    return run->buffer[view.buffer] ? run->buffer[view.buffer] + view.offset : NULL;
}

static sw_job job_of(const sw_step *step, const sw_run *run) {
    return (sw_job){.plan = step->plan,
                    .x = address_of(step, run, SW_BUFFER_X),
                    .w = address_of(step, run, SW_BUFFER_W),
                    .bias = address_of(step, run, SW_BUFFER_BIAS),
                    .residual = address_of(step, run, SW_BUFFER_RESIDUAL),
                    .ids = address_of(step, run, SW_BUFFER_IDS),
                    .factor = address_of(step, run, SW_BUFFER_FACTOR),
                    .gate = address_of(step, run, SW_BUFFER_GATE),
                    .y = address_of(step, run, SW_BUFFER_Y),
                    .bias_gradient = address_of(step, run, SW_BUFFER_BIAS_GRADIENT),
                    .packed = (const void *)address_of(step, run, SW_BUFFER_PACKED)};
}

static const sw_cpu_algorithm *algorithm_of(const sw_step *step) {
    return step->plan->solver->implementation;
}

static void pack_task(const void *argument, int worker, int64_t task) {
    (void)worker;
    const queue *q = argument;
    const sw_step *step = q->first;
    while (task >= step->plan->pack_tasks) task -= step++->plan->pack_tasks;
    algorithm_of(step)->pack(step->plan, address_of(step, q->run, SW_BUFFER_W),
                             (void *)address_of(step, q->run, SW_BUFFER_PACKED), task);
}

static void run_task(const void *argument, int worker, int64_t task) {
    const queue *q = argument;
    const sw_step *step = q->first;
    while (task >= step->plan->tasks) task -= step++->plan->tasks;
    assert(worker < sw_min(q->root->threads, q->root->tasks));
    const sw_job job = job_of(step, q->run);
    char *scratch = q->run->scratch ? q->run->scratch + worker * q->root->scratch_bytes : NULL;
    algorithm_of(step)->run(&job, (void *)scratch, task);
}

static void run_steps(const sw_plan *root, const sw_run *run, bool those_that_pack) {
    const sw_step *step = root->steps, *end = step + root->step_count;
    while (step < end) {
        const queue q = {root, run, step};
        int64_t tasks = 0;
        do tasks += step++->plan->tasks;
        while (step < end && step->concurrent && step->packs == q.first->packs);
        if (q.first->packs == those_that_pack)
            sw_execute((const sw_cpu *)root->device, root->threads, tasks, run_task, &q);
    }
}

static void pack(const sw_plan *root, const sw_run *run) {
    run_steps(root, run, true);
    int64_t tasks = 0;
    for (int i = 0; i < root->step_count; i++) tasks += root->steps[i].plan->pack_tasks;
    sw_execute((const sw_cpu *)root->device, root->threads, tasks, pack_task,
               &(queue){root, run, root->steps});
}

sw_status sw_run_on_cpu(const sw_plan *plan, const sw_run *run, sw_error *error) {
    (void)error;
    const double start = run->seconds ? sw_seconds() : 0;
    if (run->packs) pack(plan, run);
    if (run->computes) run_steps(plan, run, false);
    if (run->seconds) *run->seconds = sw_seconds() - start;
    return SW_OK;
}

double sw_cpu_reference(const sw_plan *naive, const sw_run *run, sw_buffer output,
                        const int64_t at[SW_BOX_AXES]) {
    assert(naive->step_count == 1);
    const sw_job job = job_of(naive->steps, run);
    return output == SW_BUFFER_Y ? sw_naive_output(&job, at)
                                 : sw_naive_bias_gradient(&job, at[SW_N]);
}
