#include "solver/children.h"

#include <stdlib.h>

#include "solver/device.h"

sw_views sw_own_views(void) {
    sw_views views;
    for (int b = 0; b < SW_BUFFERS; b++) views.of[b] = (sw_view){(sw_buffer)b, 0};
    return views;
}

/* The end of `bytes` is not rounded up, so that they can fill a workspace limit exactly. */
static int64_t append(int64_t *total, int64_t bytes) {
    const int64_t offset = sw_round_up(*total, SW_LINE_BYTES);
    if (bytes) *total = sw_plus(offset, bytes);
    return offset;
}

sw_view sw_reserve_temporary(sw_plan *parent, int64_t bytes) {
    const sw_view view = {SW_BUFFER_WORKSPACE, append(&parent->temporary_bytes, bytes)};
    parent->workspace_bytes = sw_max(parent->workspace_bytes, parent->temporary_bytes);
    return view;
}

sw_view sw_reserve_packed(sw_plan *parent, int64_t bytes) {
    return (sw_view){SW_BUFFER_PACKED, append(&parent->packed_bytes, bytes)};
}

/* Packing weights has no workspace, so a child that packs must do without. */
static sw_status plan_child(const sw_plan *request, bool packs, sw_plan **child, sw_error *error) {
    const sw_status status = sw_make_plan(request, child, error);
    if (status || !packs || !((*child)->scratch_bytes || (*child)->workspace_bytes)) return status;
    sw_free_plan(*child);
    *child = NULL;
    return SW_FAIL(error, SW_UNSUPPORTED, "packing would need a workspace");
}

static sw_status plan_cheapest(sw_plan *request, bool packs, sw_plan **best, sw_error *error) {
    const sw_solver *const *table = request->device->solvers;
    sw_status status = SW_OK;
    *best = NULL;
    for (int i = 0; status != SW_OUT_OF_MEMORY &&
                    (request->solver = sw_solver_at(table, request->problem.op, i));
         i++) {
        sw_plan *plan = NULL;
        status = sw_check_policy(request->solver, &request->problem, error);
        if (!status) status = plan_child(request, packs, &plan, error);
        const bool better = plan && (!*best || plan->cost < (*best)->cost);
        sw_free_plan(better ? *best : plan);
        if (better) *best = plan;
    }
    if (*best && status != SW_OUT_OF_MEMORY) return SW_OK;
    sw_free_plan(*best);
    return status ? status : SW_FAIL(error, SW_UNSUPPORTED, "the device has no solver for this op");
}

/* The list doubles whenever its length reaches a power of two. */
static bool make_room(sw_plan *parent) {
    const size_t count = (size_t)parent->child_count;
    if (count & (count - 1)) return true;
    sw_step *longer = realloc(parent->children, (count ? 2 * count : 1) * sizeof *longer);
    if (longer) parent->children = longer;
    return longer;
}

static void adopt(sw_plan *parent, sw_step step) {
    const sw_plan *child = step.plan;
    /* Children that take turns can use the same workspace. */
    int64_t used = step.concurrent ? parent->workspace_bytes : parent->temporary_bytes;
    step.views.of[SW_BUFFER_WORKSPACE] =
        (sw_view){SW_BUFFER_WORKSPACE, append(&used, child->workspace_bytes)};
    step.views.of[SW_BUFFER_PACKED] =
        sw_reserve_packed(parent, sw_round_up(child->packed_bytes, SW_LINE_BYTES));
    parent->children[parent->child_count++] = step;
    parent->workspace_bytes = sw_max(parent->workspace_bytes, used);
    parent->scratch_bytes = sw_max(parent->scratch_bytes, child->scratch_bytes);
    parent->tasks =
        step.concurrent ? parent->tasks + child->tasks : sw_max(parent->tasks, child->tasks);
    parent->roundings |= child->roundings;
    if (child->packed_bytes) parent->format = sw_hash_number(parent->format, child->format);
    if (step.packs && parent->prepacked) return;
    parent->launches += child->launches;
    parent->cost += child->cost;
}

sw_status sw_add_child(sw_plan *parent, const sw_child_request *request, sw_error *error) {
    if (!make_room(parent)) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");
    sw_plan wanted = {.problem = *request->problem,
                      .solver = request->solver,
                      .device = parent->device,
                      .threads = parent->threads,
                      .workspace_limit = parent->workspace_limit,
                      .argument = request->argument,
                      .alternative = request->alternative};
    sw_plan *child;
    const sw_status status = request->solver
                                 ? plan_child(&wanted, request->packs, &child, error)
                                 : plan_cheapest(&wanted, request->packs, &child, error);
    if (!status)
        adopt(parent, (sw_step){child, request->views, request->concurrent, request->packs});
    return status;
}
