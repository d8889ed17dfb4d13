#include "cpu/solvers/solver.h"

#include "cpu/solvers/gradient.h"
#include "cpu/solvers/table.h"
#include "reductions/by_phase.h"
#include "reductions/swapped_axes.h"

/* The fast solvers tabulate the taps, so this bounds the time and memory of planning. */
enum { MAX_TABULATED_TAPS = 1 << 20 };

/* An alternative is a way to treat the phases, and one of the spatial axes to be the last. */
enum { PHASES_MERGED, PHASES_SEPARATE, PHASE_ALTERNATIVES };

/* A shorter filter may not suit the variant that the longest one does. It then gets the next
 * variant, or else implicit-gemm, so that no choice depends on the image's size. */
static sw_status add_part(sw_plan *whole, sw_child_request *part, bool first, sw_error *error) {
    part->concurrent = true;
    part->solver = part->problem->has_w ? whole->solver : &sw_blank;
    sw_status status = sw_add_child(whole, part, error);
    if (status != SW_UNSUPPORTED || first) return status;
    part->solver = whole->solver + 1;
    if (part->solver->name) status = sw_add_child(whole, part, error);
    if (status != SW_UNSUPPORTED) return status;
    part->solver = sw_implicit_gemm_solvers;
    return sw_add_child(whole, part, error);
}

static int phase_alternatives(const sw_problem_desc *problem) {
    return problem->op == SW_OP_CONV_TRANSPOSE ? PHASE_ALTERNATIVES : 1;
}

int sw_cpu_alternatives(const sw_problem_desc *problem) {
    const bool may_swap =
        SW_OP_BIT(problem->op) & SW_CONVOLUTIONS || problem->op == SW_OP_CONV_BACKWARD_WEIGHTS;
    return phase_alternatives(problem) * (may_swap ? SW_W : 1);
}

/* It declines in silence, which leaves the reason that the axes in their own order gave. */
static sw_status plan_swapped(sw_plan *plan, int axis) {
    if (!plan->has_given_format && !sw_is_worth_swapping(&plan->problem, axis))
        return SW_UNSUPPORTED;
    const sw_problem_desc swapped = sw_swap_axes(&plan->problem, axis);
    plan->format = (uint64_t)axis;
    return sw_add_child(
        plan,
        &(sw_child_request){.problem = &swapped,
                            .solver = plan->solver,
                            .alternative = plan->alternative % phase_alternatives(&swapped),
                            .views = sw_own_views()},
        NULL);
}

sw_status sw_plan_on_cpu(sw_plan *plan, sw_error *error) {
    if (plan->problem.taps > MAX_TABULATED_TAPS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel has more than %d taps",
                       MAX_TABULATED_TAPS);
    const int last = SW_W - plan->alternative / phase_alternatives(&plan->problem);
    if (last != SW_W) return plan_swapped(plan, last);
    if (plan->problem.op == SW_OP_CONV_BACKWARD_WEIGHTS) {
        const int64_t *slices = plan->argument;
        if (slices) plan->threads = (int)sw_ceil_div(plan->threads, *slices);
        else if (sw_count_slices(&plan->problem) > 1) return sw_plan_by_slices(plan, error);
    }
    const sw_cpu_algorithm *algorithm = plan->solver->implementation;
    if (plan->problem.op != SW_OP_CONV_TRANSPOSE) return algorithm->plan(plan, error);
    const sw_phase_options options = {.separate = plan->alternative == PHASES_SEPARATE,
                                      .may_decline = true,
                                      .add_part = add_part};
    const sw_views views = sw_own_views();
    return sw_plan_by_phase(plan, &plan->problem, &views, &options, error);
}
