#include "plan/planner.h"

#include <string.h>

#include "plan/find.h"
#include "plan/find_db.h"
#include "solver/children.h"

void sw_plan_destroy(sw_plan *plan) {
    if (!plan) return;
    sw_device *device = plan->device;
    if (plan->program) device->unload(plan);
    sw_free_plan(plan);
    sw_drop_device(device);
}

static sw_status drop_plan(sw_plan **plan, sw_status status) {
    sw_plan_destroy(*plan);
    *plan = NULL;
    return status;
}

bool sw_solver_is_named(const sw_solver *solver, const char *name) {
    if (!name || !strcmp(solver->name, name)) return true;
    size_t length = strlen(name);
    return solver->variant && !strncmp(solver->name, name, length) && solver->name[length] == '-';
}

static sw_status check_against_options(const sw_plan *plan, const sw_plan_options *options,
                                       sw_error *error) {
    const int64_t bytes = sw_plus(sw_plus(plan->packed_bytes, plan->workspace_bytes),
                                  sw_times(plan->scratch_bytes, plan->threads));
    if (bytes >= SW_TOO_LARGE || (uint64_t)bytes > SIZE_MAX / 2)
        return SW_FAIL(error, SW_UNSUPPORTED, "the workspace would not fit in memory");
    if (options->weights_format && options->weights_format != plan->format)
        return SW_FAIL(error, SW_UNSUPPORTED, "weights_format is not one that fits this problem");
    if (options->workspace_limit && sw_plan_workspace_size(plan) > options->workspace_limit)
        return SW_FAIL(error, SW_UNSUPPORTED, "needs %zu bytes of workspace, over workspace_limit",
                       sw_plan_workspace_size(plan));
    if (options->packed_limit && sw_plan_packed_size(plan) > options->packed_limit)
        return SW_FAIL(error, SW_UNSUPPORTED, "packs the weights into %zu bytes, over packed_limit",
                       sw_plan_packed_size(plan));
    return SW_OK;
}

/* A caller that sets only `prepacked` still passes w to a device with memory of its own. */
static bool is_prepacked(const sw_device *device, const sw_problem_desc *problem,
                         const sw_plan_options *options) {
    return sw_op_has(problem->op, SW_PACKS_WEIGHTS) &&
           (options->prepacked_on_any_device ||
            (options->prepacked && device->features & SW_HOST_MEMORY));
}

/* With an empty operand there is nothing to multiply, and so no algorithm to differ in. The naive
 * solver then plans, as the only child of a plan that bears the name that was asked for. */
static sw_status plan_as_naive(sw_plan *plan, sw_error *error) {
    const sw_child_request naive = {.problem = &plan->problem,
                                    .solver =
                                        sw_solver_at(plan->device->solvers, plan->problem.op, 0),
                                    .views = sw_own_views()};
    return sw_add_child(plan, &naive, error);
}

static sw_status make_root(const sw_plan *request, sw_plan **plan, sw_error *error) {
    if (!sw_has_empty_operand(&request->problem)) return sw_make_plan(request, plan, error);
    const sw_solver stand_in = {.name = request->solver->name, .plan = plan_as_naive};
    sw_plan changed = *request;
    changed.solver = &stand_in;
    const sw_status status = sw_make_plan(&changed, plan, error);
    if (!status) (*plan)->solver = request->solver;
    return status;
}

/* Replaces `best`, which may be NULL, if this plan is expected to be faster. */
static sw_status try_request(const sw_plan *request, const sw_plan_options *options, sw_plan **best,
                             sw_error *error) {
    sw_plan *plan;
    sw_status status = make_root(request, &plan, error);
    if (status) return status;
    sw_hold_device(plan->device);
    if (plan->device->adjust) plan->device->adjust(plan);
    status = check_against_options(plan, options, error);
    const bool better = !status && (!*best || plan->cost < (*best)->cost);
    sw_plan_destroy(better ? *best : plan);
    if (better) *best = plan;
    return status;
}

/* Succeeds if any of the solver's alternatives does. */
static sw_status try_solver(sw_device *device, const sw_problem_desc *problem,
                            const sw_solver *solver, const sw_plan_options *options, sw_plan **best,
                            sw_error *error) {
    const sw_status allowed = sw_check_policy(solver, problem, error);
    if (allowed) return allowed;
    sw_plan request = {.problem = *problem,
                       .solver = solver,
                       .device = device,
                       .threads = device->threads,
                       .workspace_limit = options->workspace_limit,
                       .prepacked = is_prepacked(device, problem, options),
                       .has_given_format = options->weights_format != 0};
    const int count =
        solver->alternatives && !sw_has_empty_operand(problem) ? solver->alternatives(problem) : 1;
    sw_status result = SW_UNSUPPORTED;
    for (; request.alternative < count && result != SW_OUT_OF_MEMORY; request.alternative++) {
        const sw_status status = try_request(&request, options, best, error);
        if (status != SW_UNSUPPORTED) result = status;
    }
    return result;
}

/* Readies a plan that has been chosen, or else destroys it. */
static sw_status load(sw_plan **plan, sw_error *error) {
    sw_status status = sw_list_steps(*plan, error);
    if (!status && (*plan)->device->load) status = (*plan)->device->load(*plan, error);
    return status ? drop_plan(plan, status) : SW_OK;
}

sw_status sw_plan_with(sw_device *device, const sw_problem_desc *problem, const sw_solver *solver,
                       const sw_plan_options *options, sw_plan **plan, sw_error *error) {
    *plan = NULL;
    const sw_status status = try_solver(device, problem, solver, options, plan, error);
    return status || !*plan ? drop_plan(plan, status) : load(plan, error);
}

/* Whether a solver would apply but for the caller's limits. If so, the error says what it needs. */
static bool blame_limits(sw_device *device, const sw_problem_desc *problem,
                         const sw_plan_options *options, sw_error *error) {
    sw_plan_options unlimited = *options;
    unlimited.workspace_limit = unlimited.packed_limit = 0;
    size_t least_packed = SIZE_MAX, least_workspace = SIZE_MAX;
    const sw_solver *solver;
    for (int i = 0; (solver = sw_solver_at(device->solvers, problem->op, i)); i++) {
        sw_plan *plan = NULL;
        if (sw_solver_is_named(solver, options->solver))
            try_solver(device, problem, solver, &unlimited, &plan, NULL);
        if (!plan) continue;
        const size_t packed = sw_plan_packed_size(plan), workspace = sw_plan_workspace_size(plan);
        const bool fits = !options->packed_limit || packed <= options->packed_limit;
        if (packed < least_packed) least_packed = packed;
        if (fits && workspace < least_workspace) least_workspace = workspace;
        sw_plan_destroy(plan);
    }
    if (least_workspace < SIZE_MAX)
        sw_set_message(error, "needs %zu bytes of workspace or more, over workspace_limit",
                       least_workspace);
    else if (least_packed < SIZE_MAX)
        sw_set_message(error, "packs the weights into %zu bytes or more, over packed_limit",
                       least_packed);
    return least_packed < SIZE_MAX;
}

static uint64_t bit_of(const sw_plan *plan) {
    int index = 0;
    while (sw_solver_at(plan->device->solvers, plan->problem.op, index) != plan->solver) index++;
    return UINT64_C(1) << index;
}

/* One that needs proof is chosen only where it will be tried out, or the caller asks for it by its
 * name or by the format of its weights. */
static bool is_candidate(const sw_device *device, const sw_solver *solver,
                         const sw_plan_options *options) {
    return sw_solver_is_named(solver, options->solver) &&
           (!solver->needs_proof || options->solver || options->weights_format ||
            device->features & SW_UNPROVEN);
}

/* `excluded` has a bit for each solver, by its index. */
static sw_status choose_cheapest(sw_device *device, const sw_problem_desc *problem,
                                 const sw_plan_options *options, uint64_t excluded, sw_plan **best,
                                 sw_error *error) {
    sw_error reason = {.size = sizeof reason};
    const sw_solver *declined = NULL, *solver;
    for (int i = 0; (solver = sw_solver_at(device->solvers, problem->op, i)); i++) {
        if (excluded >> i & 1 || !is_candidate(device, solver, options)) continue;
        sw_error own = {.size = sizeof own};
        sw_status status = try_solver(device, problem, solver, options, best, &own);
        if (status == SW_OUT_OF_MEMORY)
            return drop_plan(best, SW_FAIL(error, status, "%s", own.message));
        /* A general solver's reason says more about the problem than a specialized one's. */
        if (!status || (declined && solver->needs_proof)) continue;
        declined = solver;
        reason = own;
    }
    if (*best) return SW_OK;
    if (excluded)
        return SW_FAIL(error, SW_DEVICE_FAILED,
                       "every solver that applies failed or gave a wrong result on this device");
    if ((options->workspace_limit || options->packed_limit) &&
        blame_limits(device, problem, options, error))
        return SW_UNSUPPORTED;
    if (declined && options->weights_format)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "weights_format is not one that fits this problem and these options");
    if (declined) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason.message);
    return SW_FAIL(error, SW_UNSUPPORTED, "this op has no solver named '%s'", options->solver);
}

/* A driver may refuse to compile a kernel that has never met it, and then the next best is taken.
 */
static sw_status plan_cheapest(sw_device *device, const sw_problem_desc *problem,
                               const sw_plan_options *options, uint64_t excluded, sw_plan **best,
                               sw_error *error) {
    for (;;) {
        sw_status status = choose_cheapest(device, problem, options, excluded, best, error);
        if (status) return status;
        const bool may_give_way = (*best)->solver->needs_proof && !options->solver;
        excluded |= bit_of(*best);
        status = load(best, error);
        if (status != SW_DEVICE_FAILED || !may_give_way) return status;
    }
}

static sw_status plan_without_proof(sw_device *device, const sw_problem_desc *problem,
                                    const sw_plan_options *options, uint64_t excluded,
                                    sw_plan **plan) {
    const sw_solver *solver;
    for (int i = 0; (solver = sw_solver_at(device->solvers, problem->op, i)); i++)
        excluded |= (uint64_t)solver->needs_proof << i;
    drop_plan(plan, SW_OK);
    /* If that fails too, the error is still that of the trial. */
    return plan_cheapest(device, problem, options, excluded, plan, NULL) ? SW_OUT_OF_MEMORY : SW_OK;
}

/* Replaces a plan by the next best until one gives the right result. */
static sw_status prove(const sw_context *context, const sw_problem_desc *problem,
                       const sw_plan_options *options, sw_plan **plan, sw_error *error) {
    for (uint64_t excluded = 0;;) {
        bool wrong;
        sw_status status = sw_try_out(context, *plan, &wrong, error);
        if (status == SW_OUT_OF_MEMORY && context->device->features & SW_MAY_SKIP_PROOF)
            return plan_without_proof(context->device, problem, options, excluded, plan);
        if (status) return drop_plan(plan, status);
        if (!wrong) return SW_OK;
        excluded |= bit_of(*plan);
        drop_plan(plan, SW_OK);
        status = plan_cheapest(context->device, problem, options, excluded, plan, error);
        if (status) return status;
    }
}

/* A solver that the caller names in full is the caller's choice, and not ours. */
static bool needs_proof(const sw_plan *plan, const sw_plan_options *options) {
    return plan->device->features & SW_UNPROVEN &&
           (!options->solver || strcmp(options->solver, plan->solver->name) != 0);
}

sw_status sw_plan_create(const sw_context *context, const sw_problem *given_problem,
                         const sw_plan_options *given_options, sw_plan **plan, sw_error *error) {
    if (!plan) return SW_FAIL(error, SW_INVALID, "plan is NULL");
    *plan = NULL;
    sw_plan_options options;
    sw_problem_desc problem;
    sw_context *own = NULL;
    sw_status status = SW_READ_STRUCT(&options, workspace_limit, given_options, "options", error);
    if (!status) status = sw_read_problem(&problem, given_problem, error);
    if (!status && !context) {
        status = sw_context_create(NULL, &own, error);
        context = own;
    }
    if (status) return status;
    sw_device *device = context->device;
    const sw_solver *found =
        options.solver ? NULL
                       : sw_recall(context, &problem, is_prepacked(device, &problem, &options),
                                   options.workspace_limit);
    if (found) sw_plan_with(device, &problem, found, &options, plan, NULL);
    if (!*plan) status = plan_cheapest(device, &problem, &options, 0, plan, error);
    if (*plan && needs_proof(*plan, &options))
        status = prove(context, &problem, &options, plan, error);
    sw_context_destroy(own);
    return status;
}

const char *sw_plan_solver(const sw_plan *plan) { return plan ? plan->solver->name : NULL; }

int sw_plan_is_transform(const sw_plan *plan) {
    return plan && plan->solver->transform && !sw_has_empty_operand(&plan->problem);
}

int sw_plan_launches(const sw_plan *plan) { return plan ? (int)plan->launches : 0; }

int sw_plan_pack_launches(const sw_plan *plan) {
    int64_t launches = 0;
    for (int i = 0; plan && i < plan->step_count; i++)
        if (plan->steps[i].packs) launches += plan->steps[i].plan->launches;
    return (int)launches;
}
uint32_t sw_plan_roundings(const sw_plan *plan) { return plan ? plan->roundings : 0; }
uint64_t sw_plan_weights_format(const sw_plan *plan) { return plan ? plan->format : 0; }
