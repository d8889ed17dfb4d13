#include "solver/plan.h"

#include <assert.h>
#include <stdlib.h>

#include "solver/children.h"
#include "solver/device.h"

void *sw_allocate_state(sw_plan *plan, size_t size, int64_t table_bytes, sw_error *error) {
    assert(!plan->state);
    plan->state = calloc(1, size + (size_t)table_bytes);
    if (!plan->state) sw_set_message(error, "no memory for a plan");
    return plan->state;
}

sw_status sw_check_policy(const sw_solver *solver, const sw_problem_desc *problem,
                          sw_error *error) {
    if (solver->transform && (problem->policy & SW_POLICY_NO_TRANSFORM))
        return SW_FAIL(error, SW_UNSUPPORTED, "the policy forbids transform methods");
    if (solver->transform && problem->integer)
        return SW_FAIL(error, SW_UNSUPPORTED, "a transform method is not exact on integers");
    return SW_OK;
}

/* Completes the solver's hash with what every solver's packing depends on. It is never 0, which
 * sw_plan_options takes for no format. */
static uint64_t weights_format(const sw_plan *plan) {
    const sw_problem_desc *p = &plan->problem;
    const int64_t shape[] = {p->groups,
                             p->out_channels,
                             p->in_channels,
                             p->axis[SW_D].taps,
                             p->axis[SW_H].taps,
                             p->axis[SW_W].taps,
                             p->matmul.m,
                             p->matmul.k,
                             p->op == SW_OP_CONV_TRANSPOSE,
                             p->w_zero_point,
                             plan->packed_bytes,
                             (int64_t)plan->device->packing_key,
                             (int64_t)plan->format};
    const uint64_t hash = sw_hash_text(sw_hash_text(SW_HASH_START, SW_VERSION), plan->solver->name);
    return sw_hash_numbers(hash, shape, sizeof shape / sizeof *shape) << 1 | 1;
}

/* A tree is only a few levels deep. NOLINTBEGIN(misc-no-recursion) */
void sw_free_plan(sw_plan *plan) {
    if (!plan) return;
    for (int i = 0; i < plan->child_count; i++) sw_free_plan(plan->children[i].plan);
    free(plan->children);
    free(plan->steps);
    free(plan->state);
    free(plan);
}

static int count_leaves(const sw_plan *plan) {
    int count = !plan->child_count && plan->tasks;
    for (int i = 0; i < plan->child_count; i++) count += count_leaves(plan->children[i].plan);
    return count;
}

static void add_leaves(sw_plan *root, const sw_step *step) {
    const sw_plan *plan = step->plan;
    if (!plan->child_count && plan->tasks) root->steps[root->step_count++] = *step;
    for (int i = 0; i < plan->child_count; i++) {
        sw_step inner = plan->children[i];
        for (int b = 0; b < SW_BUFFERS; b++) {
            const sw_view outer = step->views.of[inner.views.of[b].buffer];
            inner.views.of[b].buffer = outer.buffer;
            inner.views.of[b].offset += outer.offset;
        }
        /* Every worker of a queue needs scratch, and the count of tasks that sizes it assumes that
         * only leaves run side by side. */
        assert(!step->concurrent);
        inner.packs |= step->packs;
        add_leaves(root, &inner);
    }
}
/* NOLINTEND(misc-no-recursion) */

sw_status sw_make_plan(const sw_plan *request, sw_plan **made, sw_error *error) {
    sw_plan *plan = malloc(sizeof *plan);
    *made = NULL;
    if (!plan) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");
    *plan = *request;
    const sw_status status = plan->solver->plan(plan, error);
    if (status) {
        sw_free_plan(plan);
        return status;
    }
    plan->argument = NULL;
    plan->format = weights_format(plan);
    *made = plan;
    return SW_OK;
}

sw_status sw_list_steps(sw_plan *root, sw_error *error) {
    root->steps = malloc((size_t)(count_leaves(root) + 1) * sizeof *root->steps);
    if (!root->steps) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");
    add_leaves(root, &(sw_step){.plan = root, .views = sw_own_views()});
    return SW_OK;
}
