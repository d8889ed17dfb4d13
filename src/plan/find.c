/* Choosing a solver by running it. One candidate's packed weights exist at a time, since those of a
 * transform method can be large. */
#include "plan/find.h"

#include <math.h>

#include "core/os.h"
#include "plan/planner.h"
#include "plan/run.h"
#include "plan/trial_data.h"

#define SECONDS_FOR_EACH 0.05
#define HOPELESS 8.0 /* times the lowest estimate */

enum { MAX_CANDIDATES = 32, MIN_RUNS = 3 };

/* Packs into a new allocation on the plan's device. Release it either way. */
static sw_status pack_weights(const sw_plan *plan, const void *w, void **packed, sw_error *error) {
    const size_t size = sw_plan_packed_size(plan);
    const sw_status status = plan->device->allocate(plan->device, NULL, size, packed, error);
    return status ? status : sw_plan_pack(plan, w, *packed, size, error);
}

static void release_weights(const sw_plan *plan, void *packed) {
    if (packed) plan->device->release(plan->device, packed);
}

/* Made-up operands, and the host's naive solver to check outputs against. */
typedef struct {
    sw_trial_data data;
    sw_plan *naive;
    void *packed;
} trial;

/* End it either way. */
static sw_status begin_trial(trial *t, const sw_context *context, const sw_problem_desc *problem,
                             sw_error *error) {
    *t = (trial){0};
    sw_device *host = context->host;
    sw_status status = sw_make_trial_data(&t->data, context, problem, error);
    if (!status)
        status = sw_plan_with(host, problem, sw_solver_at(host->solvers, problem->op, 0),
                              &(sw_plan_options){.prepacked = 1}, &t->naive, error);
    return status ? status : pack_weights(t->naive, t->data.host.w, &t->packed, error);
}

static void end_trial(trial *t) {
    release_weights(t->naive, t->packed);
    sw_plan_destroy(t->naive);
    sw_free_trial_data(&t->data);
}

/* Runs a plan once, or for long enough to time it, and checks its output. */
static sw_status try_plan(const trial *t, const sw_plan *plan, bool timed, sw_timing *timing,
                          sw_error *error) {
    *timing =
        (sw_timing){sizeof *timing, plan->solver->name, INFINITY, sw_plan_workspace_size(plan), 0};
    sw_status status = sw_poison_output(&t->data, &plan->problem, error);
    if (status) return status;
    sw_buffers buffers = t->data.buffers;
    double seconds = 0;
    buffers.seconds = &seconds;
    void *packed = NULL;
    if (plan->prepacked) status = pack_weights(plan, buffers.w, &packed, error);
    buffers.packed_weights = packed;
    buffers.workspace_size = timing->workspace_size;
    if (!status)
        status = sw_allocate(t->data.context, buffers.workspace_size, &buffers.workspace, error);
    const double end = sw_seconds() + SECONDS_FOR_EACH;
    for (int runs = 0; !status && (timed ? runs < MIN_RUNS || sw_seconds() < end : !runs); runs++) {
        status = sw_plan_run(plan, &buffers, error);
        timing->seconds = fmin(timing->seconds, seconds);
    }
    sw_free(t->data.context, buffers.workspace);
    release_weights(plan, packed);
    if (!status) status = sw_fetch_output(&t->data, error);
    if (status) return status;
    sw_buffers host = t->data.host;
    host.packed_weights = t->packed;
    const sw_run reference = sw_run_of(t->naive, &host);
    timing->wrong = !sw_output_agrees(t->naive, &reference, plan->roundings);
    return SW_OK;
}

/* A plan that cannot run is passed over, unless it has failed the device. */
static sw_status time_all(sw_plan *const *plans, int count, const trial *t,
                          sw_find_listener *listener, void *user, int *winner, sw_error *error) {
    double lowest = INFINITY, best = INFINITY;
    bool short_of_memory = false;
    *winner = -1;
    for (int i = 0; i < count; i++) lowest = fmin(lowest, plans[i]->cost);
    for (int hopeless = 0; hopeless < 2 && *winner < 0; hopeless++)
        for (int i = 0; i < count; i++) {
            if ((plans[i]->cost > HOPELESS * lowest) != hopeless) continue;
            sw_timing timing;
            const sw_status status = try_plan(t, plans[i], true, &timing, error);
            if (status == SW_DEVICE_FAILED) return status;
            short_of_memory |= status == SW_OUT_OF_MEMORY;
            if (listener && !status) listener(user, &timing);
            if (status || timing.wrong || timing.seconds >= best) continue;
            best = timing.seconds;
            *winner = i;
        }
    if (*winner >= 0) return SW_OK;
    return short_of_memory
               ? SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory to time a solver")
               : SW_FAIL(error, SW_UNSUPPORTED, "no solver ran and gave the right result");
}

sw_status sw_race(const sw_context *context, sw_plan *const *plans, int count,
                  sw_find_listener *listener, void *user, int *winner, sw_error *error) {
    *winner = 0;
    if (!plans[0]->problem.has_y) return SW_OK;
    trial t;
    sw_status status = begin_trial(&t, context, &plans[0]->problem, error);
    if (!status) status = time_all(plans, count, &t, listener, user, winner, error);
    end_trial(&t);
    return status;
}

sw_status sw_try_out(const sw_context *context, const sw_plan *plan, bool *wrong, sw_error *error) {
    *wrong = false;
    if (!plan->problem.has_y) return SW_OK;
    trial t;
    sw_timing timing = {0};
    sw_status status = begin_trial(&t, context, &plan->problem, error);
    if (!status) status = try_plan(&t, plan, false, &timing, error);
    end_trial(&t);
    *wrong = timing.wrong;
    return status == SW_OUT_OF_MEMORY
               ? SW_FAIL(error, status, "no memory to try %s out; name it to skip that",
                         plan->solver->name)
               : status;
}

static sw_status find_in(const sw_context *context, const sw_problem *problem,
                         const sw_plan_options *given, sw_find_listener *listener, void *user,
                         sw_plan **plan, sw_error *error) {
    /* This checks the arguments, and says why if no solver applies. */
    sw_status status = sw_plan_create(context, problem, given, plan, error);
    if (status) return status;
    sw_plan_options options;
    SW_READ_STRUCT(&options, workspace_limit, given, "options", NULL);
    sw_plan *plans[MAX_CANDIDATES] = {*plan};
    int count = 1, winner;
    const sw_solver *solver;
    for (int i = 0; count < MAX_CANDIDATES &&
                    (solver = sw_solver_at(context->device->solvers, plans[0]->problem.op, i));
         i++)
        if (solver != plans[0]->solver && sw_solver_is_named(solver, options.solver))
            count += !sw_plan_with(context->device, &plans[0]->problem, solver, &options,
                                   &plans[count], NULL);
    status = sw_race(context, plans, count, listener, user, &winner, error);
    *plan = status ? NULL : plans[winner];
    for (int i = 0; i < count; i++)
        if (plans[i] != *plan) sw_plan_destroy(plans[i]);
    if (!status && !options.solver && !options.weights_format && !options.packed_limit)
        sw_plan_remember(context, *plan, NULL);
    return status;
}

sw_status sw_find(const sw_context *context, const sw_problem *problem,
                  const sw_plan_options *options, sw_find_listener *listener, void *user,
                  sw_plan **plan, sw_error *error) {
    if (!plan) return SW_FAIL(error, SW_INVALID, "plan is NULL");
    *plan = NULL;
    sw_context *own = NULL;
    sw_status status = context ? SW_OK : sw_context_create(NULL, &own, error);
    if (!status)
        status = find_in(context ? context : own, problem, options, listener, user, plan, error);
    sw_context_destroy(own);
    return status;
}
