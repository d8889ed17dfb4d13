/* Packing weights and running plans. Packed weights are one line that holds their format, then the
 * solver's floats. A workspace holds each worker's scratch, then what they share, then room to pack
 * weights. */
#include <stdlib.h>
#include <string.h>

#include "core/matmul.h"
#include "core/os.h"
#include "gpu/solvers.h"

enum { HEADER_BYTES = SW_LINE_BYTES };

typedef struct {
    sw_job job;
    float *scratch, *packing;
} work;

static size_t scratch_bytes(const sw_plan *plan) {
    int64_t workers = sw_min(plan->executor.threads, sw_max(plan->tasks, plan->prepare_tasks));
    return (size_t)(plan->scratch_floats * workers) * 4;
}

size_t sw_plan_packed_size(const sw_plan *plan) {
    return plan && !plan->device ? HEADER_BYTES + (size_t)plan->packed_floats * 4 : 0;
}

size_t sw_plan_workspace_size(const sw_plan *plan) {
    if (!plan || !plan->tasks) return 0;
    size_t bytes = scratch_bytes(plan) + (size_t)plan->shared_floats * 4 +
                   (plan->prepacked ? 0 : (size_t)plan->packed_floats * 4);
    return bytes ? bytes + SW_LINE_BYTES : 0;
}

static void pack_task(const void *argument, int worker, int64_t index) {
    const work *w = argument;
    (void)worker;
    w->job.plan->runner->pack(w->job.plan, w->job.w, w->packing, index);
}

static void prepare_task(const void *argument, int worker, int64_t index) {
    const work *w = argument;
    const sw_plan *plan = w->job.plan;
    plan->runner->preparation->prepare(&w->job, w->scratch + worker * plan->scratch_floats, index);
}

static void run_task(const void *argument, int worker, int64_t index) {
    const work *w = argument;
    const sw_plan *plan = w->job.plan;
    plan->runner->run(&w->job, w->scratch ? w->scratch + worker * plan->scratch_floats : NULL,
                      index);
}

sw_status sw_plan_pack(const sw_plan *plan, const void *w, void *packed, size_t packed_size,
                       sw_error *error) {
    if (!plan) return SW_FAIL(error, SW_INVALID, "plan is NULL");
    if (plan->device) return SW_OK;
    if (!w && plan->pack_tasks) return SW_FAIL(error, SW_INVALID, "w is NULL");
    if (!packed || (uintptr_t)packed % sizeof(float))
        return SW_FAIL(error, SW_INVALID, "packed is NULL or not aligned to 4 bytes");
    if (packed_size < sw_plan_packed_size(plan))
        return SW_FAIL(error, SW_INVALID, "packed_size is %zu, but the plan needs %zu", packed_size,
                       sw_plan_packed_size(plan));
    memset(packed, 0, HEADER_BYTES);
    memcpy(packed, &plan->format, sizeof plan->format);
    work packing = {.job = {.plan = plan, .w = w}, .packing = (float *)packed + HEADER_BYTES / 4};
    sw_execute(&plan->executor, plan->executor.threads, plan->pack_tasks, pack_task, &packing);
    return SW_OK;
}

static sw_status check_buffers(const sw_plan *plan, const sw_buffers *b, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    const bool packs = sw_packs_weights(conv->op) && !plan->device,
               needs_weights = conv->has_w && !(packs && b->packed_weights);
    const char *missing = conv->has_x && !b->x                           ? "x"
                          : conv->has_y && !b->y                         ? "y"
                          : needs_weights && packs && plan->prepacked    ? "packed_weights"
                          : needs_weights && !b->w                       ? "w"
                          : conv->has_bias && !b->bias                   ? "bias"
                          : conv->has_residual && !b->residual           ? "residual"
                          : conv->has_bias_gradient && !b->bias_gradient ? "bias_gradient"
                                                                         : NULL;
    if (missing) return SW_FAIL(error, SW_INVALID, "buffers: %s is NULL", missing);
    const char *extra = b->bias && !conv->has_bias                          ? "bias"
                        : b->residual && !conv->has_residual && conv->has_y ? "residual"
                        : b->bias_gradient && !conv->has_bias_gradient      ? "bias_gradient"
                                                                            : NULL;
    if (extra)
        return SW_FAIL(error, SW_INVALID,
                       "buffers: %s is set, but the problem has no layout for it", extra);
    size_t needed = sw_plan_workspace_size(plan), given = b->workspace ? b->workspace_size : 0;
    if (given < needed)
        return SW_FAIL(error, SW_INVALID,
                       "buffers: workspace has %zu bytes, but the plan needs %zu", given, needed);
    if (b->stream && (!plan->device || b->seconds))
        return SW_FAIL(error, SW_INVALID, "buffers: a stream is for a GPU, and rules out seconds");
    if (conv->op == SW_OP_MATMUL_ID && !(plan->device && b->ids))
        return sw_check_ids(conv, b->ids, error);
    if (packs && b->packed_weights &&
        ((uintptr_t)b->packed_weights % sizeof(float) ||
         memcmp(b->packed_weights, &plan->format, sizeof plan->format) != 0))
        return SW_FAIL(error, SW_INVALID,
                       "buffers: packed_weights are misaligned, or not in this plan's format");
    return SW_OK;
}

sw_status sw_plan_run(const sw_plan *plan, const sw_buffers *given, sw_error *error) {
    if (!plan || !given) return SW_FAIL(error, SW_INVALID, "%s is NULL", plan ? "buffers" : "plan");
    sw_buffers b;
    sw_status status = SW_READ_STRUCT(&b, seconds, given, "buffers", error);
    if (!status && b.seconds) *b.seconds = 0;
    if (status || !plan->tasks) return status;
    status = check_buffers(plan, &b, error);
    if (status) return status;
    if (plan->device) return sw_run_on_gpu(plan, &b, error);
    const double start = b.seconds ? sw_seconds() : 0;
    work w = {.job = {plan, b.x, b.w, b.bias, b.residual, b.y, b.bias_gradient, NULL, b.ids, NULL}};
    if (sw_plan_workspace_size(plan))
        w.scratch = (void *)((char *)b.workspace + (-(uintptr_t)b.workspace % SW_LINE_BYTES));
    if (plan->runner->preparation) {
        w.job.shared = w.scratch + scratch_bytes(plan) / 4;
        plan->runner->preparation->begin(&w.job);
        sw_execute(&plan->executor, plan->executor.threads, plan->prepare_tasks, prepare_task, &w);
    }
    if (b.packed_weights) {
        w.job.packed = (const float *)b.packed_weights + HEADER_BYTES / 4;
    } else if (w.scratch) {
        w.job.packed = w.packing = w.scratch + scratch_bytes(plan) / 4 + plan->shared_floats;
        sw_execute(&plan->executor, plan->executor.threads, plan->pack_tasks, pack_task, &w);
    }
    sw_execute(&plan->executor, plan->executor.threads, plan->tasks, run_task, &w);
    if (b.seconds) *b.seconds = sw_seconds() - start;
    return SW_OK;
}

sw_status sw_compute(const sw_problem *problem, const sw_buffers *given, sw_error *error) {
    if (!given) return SW_FAIL(error, SW_INVALID, "buffers is NULL");
    sw_buffers buffers;
    sw_plan *plan = NULL;
    sw_status status = SW_READ_STRUCT(&buffers, seconds, given, "buffers", error);
    if (!status) status = sw_plan_create(NULL, problem, NULL, &plan, error);
    if (status) return status;
    buffers.size = sizeof buffers;
    buffers.workspace_size = sw_plan_workspace_size(plan);
    buffers.workspace = malloc(buffers.workspace_size + 1);
    status = buffers.workspace ? sw_plan_run(plan, &buffers, error)
                               : SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for %zu bytes",
                                         buffers.workspace_size);
    free(buffers.workspace);
    sw_plan_destroy(plan);
    return status;
}
