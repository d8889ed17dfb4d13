/* Packing weights and running plans.
 *
 * A workspace holds each worker's scratch, then what the plan's steps share, and then room to pack
 * the weights. In host memory, packed weights begin with a cache line that holds their format. */
#include "plan/run.h"

#include <stdlib.h>
#include <string.h>

#include "core/matmul.h"
#include "core/types.h"

static bool in_host_memory(const sw_plan *plan) { return plan->device->features & SW_HOST_MEMORY; }

static size_t header_bytes(const sw_plan *plan) { return in_host_memory(plan) ? SW_LINE_BYTES : 0; }

static bool takes_packed_weights(const sw_plan *plan) {
    return sw_op_has(plan->problem.op, SW_PACKS_WEIGHTS) &&
           (in_host_memory(plan) || plan->prepacked);
}

/* Whether a run that is given no packed weights packs them first. */
static bool packs_in_workspace(const sw_plan *plan) {
    return plan->packed_bytes && !plan->packing_is_optional;
}

static size_t scratch_bytes(const sw_plan *plan) {
    return (size_t)(plan->scratch_bytes * sw_min(plan->threads, plan->tasks));
}

/* Where the room to pack weights begins in a workspace. */
static size_t packing_offset(const sw_plan *plan) {
    return scratch_bytes(plan) + (size_t)sw_round_up(plan->workspace_bytes, SW_LINE_BYTES);
}

size_t sw_plan_packed_size(const sw_plan *plan) {
    return plan ? header_bytes(plan) + (size_t)plan->packed_bytes : 0;
}

size_t sw_plan_workspace_size(const sw_plan *plan) {
    if (!plan || !plan->tasks) return 0;
    const size_t bytes = plan->prepacked || !packs_in_workspace(plan)
                             ? scratch_bytes(plan) + (size_t)plan->workspace_bytes
                             : packing_offset(plan) + (size_t)plan->packed_bytes;
    /* The caller's workspace may have any alignment. */
    return bytes ? bytes + SW_LINE_BYTES : 0;
}

sw_status sw_plan_pack_on_stream(const sw_plan *plan, const void *w, void *packed,
                                 size_t packed_size, const void *stream, sw_error *error) {
    if (!plan) return SW_FAIL(error, SW_INVALID, "plan is NULL");
    if (stream && !(plan->device->features & SW_STREAMS))
        return SW_FAIL(error, SW_INVALID, "a stream is for a GPU");
    if (!sw_plan_packed_size(plan)) return SW_OK;
    if (!w && plan->packed_bytes) return SW_FAIL(error, SW_INVALID, "w is NULL");
    if (!packed || (uintptr_t)packed % sizeof(float))
        return SW_FAIL(error, SW_INVALID, "packed is NULL or not aligned to 4 bytes");
    if (packed_size < sw_plan_packed_size(plan))
        return SW_FAIL(error, SW_INVALID, "packed_size is %zu, but the plan needs %zu", packed_size,
                       sw_plan_packed_size(plan));
    if (in_host_memory(plan)) {
        memset(packed, 0, header_bytes(plan));
        memcpy(packed, &plan->format, sizeof plan->format);
    }
    const sw_run run = {
        .buffer =
            {[SW_BUFFER_W] = (char *)w, [SW_BUFFER_PACKED] = (char *)packed + header_bytes(plan)},
        .packs = true,
        .stream = stream};
    return plan->device->run(plan, &run, error);
}

sw_status sw_plan_pack(const sw_plan *plan, const void *w, void *packed, size_t packed_size,
                       sw_error *error) {
    return sw_plan_pack_on_stream(plan, w, packed, packed_size, NULL, error);
}

/* The name of the first buffer that the problem needs and the caller left out, or NULL. */
static const char *missing_buffer(const sw_plan *plan, const sw_buffers *b) {
    const sw_problem_desc *problem = &plan->problem;
    if (problem->has_x && !b->x) return "x";
    if (problem->has_y && !b->y) return "y";
    if (problem->has_w && !(takes_packed_weights(plan) && b->packed_weights)) {
        if (plan->prepacked && sw_plan_packed_size(plan)) return "packed_weights";
        if (!plan->prepacked && !b->w) return "w";
    }
    if (problem->has_bias && !b->bias) return "bias";
    if (problem->has_residual && !b->residual) return "residual";
    if (problem->has_bias_gradient && !b->bias_gradient) return "bias_gradient";
    if (problem->has_factor && !(problem->integer ? b->scale : b->slope))
        return problem->integer ? "scale" : "slope";
    if (problem->has_gate && !b->gate) return "gate";
    return sw_op_has(problem->op, SW_TAKES_IDS) && !b->ids ? "ids" : NULL;
}

/* The name of the first buffer that the problem has no use for, or NULL. */
static const char *extra_buffer(const sw_problem_desc *problem, const sw_buffers *b) {
    if (b->bias && !problem->has_bias) return "bias";
    if (b->residual && !problem->has_residual && problem->has_y) return "residual";
    if (b->scale && !sw_requantizes(problem)) return "scale";
    if (b->slope && (!problem->has_factor || problem->integer)) return "slope";
    if (b->gate && !problem->has_gate && problem->has_x) return "gate";
    return b->bias_gradient && !problem->has_bias_gradient ? "bias_gradient" : NULL;
}

static bool lie_alike(const sw_strides *a, const sw_strides *b, const int64_t *extent) {
    for (int axis = 0; axis < SW_BOX_AXES; axis++)
        if (extent[axis] > 1 && a->stride[axis] != b->stride[axis]) return false;
    return sw_type_size(a->type) == sw_type_size(b->type);
}

/* The name of an input whose first element is y's, or NULL. That is how a caller would try to work
 * in place. Other overlaps are too costly to find, since slices of one buffer may interleave. */
static const char *input_under_y(const sw_plan *plan, const sw_buffers *b) {
    const sw_problem_desc *problem = &plan->problem;
    if (!problem->has_y) return NULL;
    if (problem->has_x && b->x == b->y) return "x";
    if (problem->has_w && b->w == b->y && !(takes_packed_weights(plan) && b->packed_weights))
        return "w";
    if (b->residual == b->y && !lie_alike(&problem->residual, &problem->y, problem->y_extent))
        return "a residual in another layout";
    if (problem->has_gate && b->gate == b->y) return "gate";
    return b->bias == b->y    ? "bias"
           : b->slope == b->y ? "slope"
           : b->scale == b->y ? "scale"
                              : NULL;
}

static sw_status check_buffers(const sw_plan *plan, const sw_buffers *b, sw_error *error) {
    const char *missing = missing_buffer(plan, b), *extra = extra_buffer(&plan->problem, b);
    if (missing) return SW_FAIL(error, SW_INVALID, "buffers: %s is NULL", missing);
    if (extra)
        return SW_FAIL(error, SW_INVALID,
                       "buffers: %s is set, but the problem has no layout for it", extra);
    const char *overwritten = input_under_y(plan, b);
    if (overwritten)
        return SW_FAIL(error, SW_INVALID,
                       "buffers: y has the address of %s, and would overwrite it", overwritten);
    size_t needed = sw_plan_workspace_size(plan), given = b->workspace ? b->workspace_size : 0;
    if (given < needed)
        return SW_FAIL(error, SW_INVALID,
                       "buffers: workspace has %zu bytes, but the plan needs %zu", given, needed);
    if (b->stream && (!(plan->device->features & SW_STREAMS) || b->seconds))
        return SW_FAIL(error, SW_INVALID, "buffers: a stream is for a GPU, and rules out seconds");
    if (!in_host_memory(plan)) return SW_OK;
    if (sw_op_has(plan->problem.op, SW_TAKES_IDS))
        return sw_check_ids(&plan->problem, b->ids, error);
    if (takes_packed_weights(plan) && b->packed_weights &&
        ((uintptr_t)b->packed_weights % sizeof(float) ||
         memcmp(b->packed_weights, &plan->format, sizeof plan->format) != 0))
        return SW_FAIL(error, SW_INVALID,
                       "buffers: packed_weights are misaligned, or not in this plan's format");
    return SW_OK;
}

sw_run sw_run_of(const sw_plan *plan, const sw_buffers *b) {
    sw_run run = {.buffer = {[SW_BUFFER_X] = (char *)b->x,
                             [SW_BUFFER_W] = (char *)b->w,
                             [SW_BUFFER_Y] = b->y,
                             [SW_BUFFER_BIAS] = (char *)b->bias,
                             [SW_BUFFER_RESIDUAL] = (char *)b->residual,
                             [SW_BUFFER_IDS] = (char *)b->ids,
                             [SW_BUFFER_FACTOR] = (char *)(b->scale ? b->scale : b->slope),
                             [SW_BUFFER_GATE] = (char *)b->gate,
                             [SW_BUFFER_BIAS_GRADIENT] = b->bias_gradient},
                  .computes = true,
                  .stream = b->stream,
                  .seconds = b->seconds};
    if (b->workspace && sw_plan_workspace_size(plan)) {
        run.scratch = (char *)b->workspace + (-(uintptr_t)b->workspace % SW_LINE_BYTES);
        run.buffer[SW_BUFFER_WORKSPACE] = run.scratch + scratch_bytes(plan);
    }
    if (takes_packed_weights(plan) && b->packed_weights) {
        run.buffer[SW_BUFFER_PACKED] = (char *)b->packed_weights + header_bytes(plan);
    } else if (packs_in_workspace(plan)) {
        run.buffer[SW_BUFFER_PACKED] = run.scratch + packing_offset(plan);
        run.packs = true;
    }
    return run;
}

sw_status sw_plan_run(const sw_plan *plan, const sw_buffers *given, sw_error *error) {
    if (!plan || !given) return SW_FAIL(error, SW_INVALID, "%s is NULL", plan ? "buffers" : "plan");
    sw_buffers b;
    sw_status status = SW_READ_STRUCT(&b, seconds, given, "buffers", error);
    if (!status && b.seconds) *b.seconds = 0;
    if (status || !plan->tasks) return status;
    status = check_buffers(plan, &b, error);
    if (status) return status;
    const sw_run run = sw_run_of(plan, &b);
    return plan->device->run(plan, &run, error);
}

sw_status sw_plan_run_sequence(size_t count, const sw_plan *const *plans,
                               const sw_buffers *const *buffers, sw_error *error) {
    if (count && (!plans || !buffers))
        return SW_FAIL(error, SW_INVALID, "%s is NULL", plans ? "buffers" : "plans");
    sw_error reason = {.size = sizeof reason};
    for (size_t i = 0; i < count; i++) {
        const sw_status status = sw_plan_run(plans[i], buffers[i], &reason);
        if (status) return SW_FAIL(error, status, "step %zu: %s", i, reason.message);
    }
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
