/* Choosing a solver by timing. One candidate's packed weights exist at a time, since those of a
 * transform method can be large. */
#include "plan/find.h"

#include <math.h>
#include <stdlib.h>

#include "core/os.h"
#include "plan/planner.h"
#include "plan/trial_data.h"

#define SECONDS_FOR_EACH 0.05
#define HOPELESS 8.0 /* times the lowest estimate */

enum { MOST_CANDIDATES = 32, FEWEST_RUNS = 3 };

/* Packs into a new allocation, if the plan has weights. */
static void *pack_weights(const sw_plan *plan, const void *w) {
    size_t size = sw_plan_packed_size(plan);
    void *packed = aligned_alloc(SW_LINE_BYTES, (size_t)sw_round_up((int64_t)size, SW_LINE_BYTES));
    if (packed) sw_plan_pack(plan, w, packed, size, NULL);
    return packed;
}

/* The fastest run, or infinity if there is no memory for it. */
static double time_plan(const sw_plan *plan, const sw_trial_data *data) {
    sw_buffers buffers = data->buffers;
    double seconds;
    buffers.seconds = &seconds;
    void *packed = plan->prepacked ? pack_weights(plan, buffers.w) : NULL;
    buffers.packed_weights = packed;
    buffers.workspace_size = sw_plan_workspace_size(plan);
    sw_allocate(data->context, buffers.workspace_size, &buffers.workspace, NULL);
    double best = INFINITY, end = sw_seconds() + SECONDS_FOR_EACH;
    for (int runs = 0; runs < FEWEST_RUNS || sw_seconds() < end; runs++) {
        if (sw_plan_run(plan, &buffers, NULL)) break;
        best = fmin(best, seconds);
    }
    sw_free(data->context, buffers.workspace);
    free(packed);
    return best;
}

static int time_all(sw_plan *const *plans, int count, const sw_trial_data *data,
                    const sw_job *naive, sw_find_listener *listener, void *user) {
    double lowest = INFINITY, best = INFINITY;
    int winner = -1;
    for (int i = 0; i < count; i++) lowest = fmin(lowest, plans[i]->cycles);
    for (int hopeless = 0; hopeless < 2 && winner < 0; hopeless++)
        for (int i = 0; i < count; i++) {
            if ((plans[i]->cycles > HOPELESS * lowest) != hopeless) continue;
            if (!sw_poison_output(data, &plans[i]->conv)) continue;
            sw_timing timing = {sizeof timing, plans[i]->solver->name, time_plan(plans[i], data),
                                sw_plan_workspace_size(plans[i]), 0};
            if (isinf(timing.seconds) || !sw_fetch_output(data)) continue;
            timing.wrong = !sw_output_agrees(naive, plans[i]->roundings);
            if (listener) listener(user, &timing);
            if (timing.wrong || timing.seconds >= best) continue;
            best = timing.seconds;
            winner = i;
        }
    return winner;
}

sw_status sw_race(const sw_context *context, sw_plan *const *plans, int count,
                  sw_find_listener *listener, void *user, int *winner, sw_error *error) {
    const sw_conv *conv = &plans[0]->conv;
    *winner = 0;
    if (!conv->has_y) return SW_OK;
    sw_plan *naive = NULL;
    sw_trial_data data;
    sw_context host = *context;
    host.device = NULL;
    bool ready = sw_make_trial_data(&data, context, conv) &&
                 !sw_plan_with(&host, conv, sw_solver_at(NULL, conv->op, 0), &(sw_plan_options){0},
                               &naive, NULL);
    const sw_buffers *b = &data.host;
    float *packed = ready ? pack_weights(naive, b->w) : NULL;
    sw_status status = SW_OK;
    if (!packed) status = SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for operands to time");
    else
        *winner = time_all(plans, count, &data,
                           &(sw_job){naive, b->x, b->w, b->bias, b->residual, b->y,
                                     b->bias_gradient, packed + SW_LINE_FLOATS, b->ids, NULL},
                           listener, user);
    if (*winner < 0)
        status = SW_FAIL(error, SW_UNSUPPORTED, "no solver ran and gave the right result");
    free(packed);
    sw_plan_destroy(naive);
    sw_free_trial_data(&data);
    return status;
}

sw_status sw_find(const sw_context *context, const sw_problem *problem,
                  const sw_plan_options *given, sw_find_listener *listener, void *user,
                  sw_plan **plan, sw_error *error) {
    if (!context || !plan)
        return SW_FAIL(error, SW_INVALID, "%s is NULL", plan ? "context" : "plan");
    /* This checks the arguments, and says why if no solver applies. */
    sw_status status = sw_plan_create(context, problem, given, plan, error);
    if (status) return status;
    sw_plan_options options;
    sw_read_struct(&options, sizeof options, given, "options", NULL);
    sw_plan *plans[MOST_CANDIDATES] = {*plan};
    int count = 1, winner;
    const sw_solver *solver;
    for (int i = 0;
         count < MOST_CANDIDATES && (solver = sw_solver_at(context->device, plans[0]->conv.op, i));
         i++)
        if (solver != plans[0]->solver && sw_solver_is_named(solver, options.solver))
            count += !sw_plan_with(context, &plans[0]->conv, solver, &options, &plans[count], NULL);
    status = sw_race(context, plans, count, listener, user, &winner, error);
    *plan = status ? NULL : plans[winner];
    for (int i = 0; i < count; i++)
        if (plans[i] != *plan) sw_plan_destroy(plans[i]);
    if (!status && !options.solver && !options.weights_format)
        sw_plan_remember(context, *plan, NULL);
    return status;
}
