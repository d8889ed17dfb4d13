#include "plan/planner.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/modules.h"
#include "gpu/solvers.h"
#include "plan/find.h"
#include "plan/find_db.h"

extern const sw_solver sw_by_phase[2];

/* Rough cycles to pack one float, and the least work that is worth waking another thread for. */
#define PACK_CYCLES 1.0
#define TRANSFORM_PACK_CYCLES 3.0
#define CYCLES_PER_WORKER 4000.0

/* The CPU's fast solvers tabulate the taps, so this bounds the time and memory of planning. */
enum { MOST_TABULATED_TAPS = 1 << 20 };

void *sw_allocate_state(sw_plan *plan, size_t size, int64_t table_bytes, sw_error *error) {
    plan->state = calloc(1, size + (size_t)table_bytes);
    if (!plan->state) sw_set_message(error, "no memory for a plan");
    return plan->state;
}

void sw_plan_destroy(sw_plan *plan) {
    if (!plan) return;
    if (plan->program) plan->device->unload(plan->device, plan->program);
    sw_drop_device(plan->device);
    for (int i = 0; i < plan->part_count; i++) free(plan->parts[i].state);
    free(plan->parts);
    free(plan->state);
    free(plan);
}

bool sw_solver_is_named(const sw_solver *solver, const char *name) {
    if (!name || !strcmp(solver->name, name)) return true;
    size_t length = strlen(name);
    return solver->variant && !strncmp(solver->name, name, length) && solver->name[length] == '-';
}

static uint64_t weights_format(const sw_plan *plan) {
    const sw_conv *conv = &plan->conv;
    int64_t shape[] = {conv->groups,          conv->out_channels,    conv->in_channels,
                       conv->axis[SW_D].taps, conv->axis[SW_H].taps, conv->axis[SW_W].taps,
                       plan->kernels->panel,  plan->packed_floats,   (int64_t)plan->format};
    uint64_t hash = sw_hash_text(sw_hash_text(SW_HASH_START, SW_VERSION), plan->runner->name);
    return sw_hash_numbers(hash, shape, sizeof shape / sizeof *shape) << 1 | 1;
}

static sw_status check_against_options(const sw_plan *plan, const sw_plan_options *options,
                                       sw_error *error) {
    int64_t floats = sw_plus(sw_plus(plan->packed_floats, plan->shared_floats),
                             sw_times(plan->scratch_floats, plan->executor.threads));
    if (floats >= SW_TOO_LARGE || (uint64_t)floats > SIZE_MAX / 8)
        return SW_FAIL(error, SW_UNSUPPORTED, "the workspace would not fit in memory");
    if (options->weights_format && options->weights_format != plan->format)
        return SW_FAIL(error, SW_UNSUPPORTED, "weights_format is not one that fits this problem");
    if (options->workspace_limit && sw_plan_workspace_size(plan) > options->workspace_limit)
        return SW_FAIL(error, SW_UNSUPPORTED, "needs %zu bytes of workspace, over workspace_limit",
                       sw_plan_workspace_size(plan));
    return SW_OK;
}

sw_status sw_plan_part(const sw_plan *whole, const sw_conv *conv, const sw_solver *solver,
                       sw_plan *part, sw_error *error) {
    *part = (sw_plan){.conv = *conv,
                      .solver = solver,
                      .runner = solver,
                      .kernels = whole->kernels,
                      .executor = whole->executor};
    sw_status status = solver->plan(part, error);
    if (status) free(part->state);
    else part->format = weights_format(part);
    return status;
}

static bool is_prepacked(const sw_context *context, const sw_conv *conv,
                         const sw_plan_options *options) {
    return options->prepacked && !context->device && sw_packs_weights(conv->op);
}

/* Replaces `best`, which may be NULL, if this plan is expected to be faster. */
static sw_status try_runner(const sw_context *context, const sw_conv *conv, const sw_solver *solver,
                            const sw_solver *runner, const sw_plan_options *options, sw_plan **best,
                            sw_error *error) {
    sw_plan *plan = malloc(sizeof *plan);
    if (!plan) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");

    *plan = (sw_plan){.conv = *conv,
                      .solver = solver,
                      .runner = runner,
                      .kernels = context->kernels,
                      .block_kernels = sw_block_kernels_for(context->kernels),
                      .executor = context->executor,
                      .prepacked = is_prepacked(context, conv, options),
                      .device = sw_hold_device(context->device),
                      .workspace_limit = options->workspace_limit};
    sw_status status = plan->runner->plan(plan, error);
    if (!status) {
        if (!plan->prepacked)
            plan->cycles += (double)plan->packed_floats *
                            (solver->transform ? TRANSFORM_PACK_CYCLES : PACK_CYCLES);
        if (plan->cycles < CYCLES_PER_WORKER * plan->executor.threads)
            plan->executor.threads = 1 + (int)(plan->cycles / CYCLES_PER_WORKER);
        plan->format = weights_format(plan);
        status = check_against_options(plan, options, error);
    }
    bool better = !status && (!*best || plan->cycles < (*best)->cycles);
    sw_plan_destroy(better ? *best : plan);
    if (better) *best = plan;
    return status;
}

static sw_status try_solver(const sw_context *context, const sw_conv *conv, const sw_solver *solver,
                            const sw_plan_options *options, sw_plan **best, sw_error *error) {
    if (solver->transform && (conv->policy & SW_POLICY_NO_TRANSFORM))
        return SW_FAIL(error, SW_UNSUPPORTED, "the policy forbids transform methods");
    if (solver->transform && conv->integer)
        return SW_FAIL(error, SW_UNSUPPORTED, "a transform method is not exact on integers");
    /* With an empty operand there is nothing to multiply, and so no algorithm to differ in. */
    if (!conv->has_x || !conv->has_y || (!sw_moves_patches(conv->op) && !conv->has_w))
        return try_runner(context, conv, solver, sw_solver_at(context->device, conv->op, 0),
                          options, best, error);
    if (!context->device && conv->taps > MOST_TABULATED_TAPS &&
        solver != sw_solver_at(NULL, conv->op, 0))
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel has more than %d taps",
                       MOST_TABULATED_TAPS);
    if (context->device || solver->op == conv->op || conv->op != SW_OP_CONV_TRANSPOSE)
        return try_runner(context, conv, solver, solver, options, best, error);
    sw_status merged = try_runner(context, conv, solver, &sw_by_phase[0], options, best, error);
    if (merged == SW_OUT_OF_MEMORY) return merged;
    sw_status separate = try_runner(context, conv, solver, &sw_by_phase[1], options, best, error);
    return separate == SW_UNSUPPORTED ? merged : separate;
}

static sw_status drop_plan(sw_plan **plan, sw_status status) {
    sw_plan_destroy(*plan);
    *plan = NULL;
    return status;
}

sw_status sw_plan_with(const sw_context *context, const sw_conv *conv, const sw_solver *solver,
                       const sw_plan_options *options, sw_plan **plan, sw_error *error) {
    *plan = NULL;
    sw_status status = try_solver(context, conv, solver, options, plan, error);
    if (!status) status = sw_load_plan(*plan, error);
    return status ? drop_plan(plan, status) : SW_OK;
}

/* `excluded` has a bit for each solver, by its index. */
static sw_status plan_cheapest(const sw_context *context, const sw_conv *conv,
                               const sw_plan_options *options, uint64_t excluded, sw_plan **best,
                               sw_error *error) {
    sw_error reason = {.size = sizeof reason};
    const sw_solver *declined = NULL, *solver;
    for (int i = 0; (solver = sw_solver_at(context->device, conv->op, i)); i++) {
        if (excluded >> i & 1 || !sw_solver_is_named(solver, options->solver)) continue;
        sw_status status = try_solver(context, conv, solver, options, best, &reason);
        if (status == SW_OUT_OF_MEMORY)
            return drop_plan(best, SW_FAIL(error, status, "%s", reason.message));
        if (status) declined = solver;
    }
    if (*best) {
        const sw_status status = sw_load_plan(*best, error);
        return status ? drop_plan(best, status) : SW_OK;
    }
    if (excluded)
        return SW_FAIL(error, SW_DEVICE_FAILED,
                       "every solver that applies gave a wrong result on this device");
    if (declined && options->weights_format)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "weights_format is not one that fits this problem and these options");
    if (declined) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason.message);
    return SW_FAIL(error, SW_UNSUPPORTED, "this op has no solver named '%s'", options->solver);
}

/* Replaces a plan by the next best until one gives the right result. */
static sw_status prove(const sw_context *context, const sw_conv *conv,
                       const sw_plan_options *options, sw_plan **plan, sw_error *error) {
    for (uint64_t excluded = 0;;) {
        bool wrong;
        sw_status status = sw_try_out(context, *plan, &wrong, error);
        if (status) return drop_plan(plan, status);
        if (!wrong) return SW_OK;
        int index = 0;
        while (sw_solver_at(context->device, conv->op, index) != (*plan)->solver) index++;
        excluded |= UINT64_C(1) << index;
        drop_plan(plan, SW_OK);
        status = plan_cheapest(context, conv, options, excluded, plan, error);
        if (status) return status;
    }
}

/* A solver that the caller names in full is the caller's choice, and not ours. */
static bool needs_proof(const sw_plan *plan, const sw_plan_options *options) {
    return plan->device && plan->device->unproven &&
           (!options->solver || strcmp(options->solver, plan->solver->name) != 0);
}

sw_status sw_plan_create(const sw_context *context, const sw_problem *problem,
                         const sw_plan_options *given, sw_plan **plan, sw_error *error) {
    if (!plan) return SW_FAIL(error, SW_INVALID, "plan is NULL");
    *plan = NULL;
    sw_plan_options options;
    sw_conv conv;
    sw_context *own = NULL;
    sw_status status = SW_READ_STRUCT(&options, workspace_limit, given, "options", error);
    if (!status) status = sw_conv_read(&conv, problem, error);
    if (!status && !context) {
        status = sw_context_create(NULL, &own, error);
        context = own;
    }
    if (status) return status;
    const sw_solver *found = options.solver
                                 ? NULL
                                 : sw_recall(context, &conv, is_prepacked(context, &conv, &options),
                                             options.workspace_limit);
    if (found) sw_plan_with(context, &conv, found, &options, plan, NULL);
    if (!*plan) status = plan_cheapest(context, &conv, &options, 0, plan, error);
    if (*plan && needs_proof(*plan, &options))
        status = prove(context, &conv, &options, plan, error);
    sw_context_destroy(own);
    return status;
}

const char *sw_plan_solver(const sw_plan *plan) { return plan ? plan->solver->name : NULL; }
int sw_plan_is_transform(const sw_plan *plan) {
    return plan && (plan->parts ? plan->solver : plan->runner)->transform;
}
int sw_plan_launches(const sw_plan *plan) { return plan && plan->device ? (int)plan->tasks : 0; }
uint32_t sw_plan_roundings(const sw_plan *plan) { return plan ? plan->roundings : 0; }
uint64_t sw_plan_weights_format(const sw_plan *plan) { return plan ? plan->format : 0; }
