/* Usage: gpu-layers DEVICE PEER CASE...
 *
 * Times our fastest solver and a peer's on each case, in turn, and prints lines of JSON. Those
 * whose backend is "sweep" have the time and the planner's estimate for each of our solvers. PEER
 * is a plugin's file, ggml:DEVICE:FOLDER, or none.
 *
 * `stridewise bench` gives every solver a process and a check by the oracle, which on a GPU takes
 * far longer than the runs. This does neither, so check the cases with `stridewise test`. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This comes first, or its parameter `text` would shadow the verifier's type of that name. */
#include "gpu/device.h"

#include "adapter.h"
#include "base/os.h"
#include "cases/own_form.h"
#include "operands.h"

#define MOST_WORKSPACE ((size_t)2 << 30)
enum { HEAT_RUNS = 3, ROUNDS = 5, ROUND_RUNS = 4, RUNS = ROUNDS * ROUND_RUNS };
enum { OURS, PEER, SIDES };

typedef struct {
    const char *name;
    const swb_backend *backend;
    void *state, *plan;
    char solver[64];
    bool planned, sums_in_f16; /* a plan may be NULL */
    double times[RUNS];
} side;

static void give_up(const char *name, const char *reason) {
    fprintf(stderr, "gpu-layers: %s: %s\n", name, reason);
    exit(1);
}

/* Infinite if the solver declines. */
static double time_run(const side *s, const swb_buffers *buffers) {
    swb_report report = {.size = sizeof report};
    const double start = os_seconds();
    const swb_status status = s->backend->run(s->plan, buffers, &report);
    if (status == SWB_FAILED) fprintf(stderr, "gpu-layers: %s: %s\n", s->name, report.message);
    if (status) return INFINITY;
    return report.seconds > 0 ? report.seconds : os_seconds() - start;
}

static void release(side *s) {
    if (s->planned && s->backend->release) s->backend->release(s->plan);
    s->planned = false;
}

/* Plans, uploads and runs once. */
static bool warm_up(side *s, const swb_problem *p, const char *solver, const swb_buffers *buffers) {
    swb_report report = {.size = sizeof report};
    release(s);
    if (s->backend->plan(s->state, p, solver, &s->plan, &report)) return false;
    s->planned = true;
    s->sums_in_f16 = report.sums == SWB_AS_F16;
    return !report.slow && report.workspace_bytes <= MOST_WORKSPACE &&
           !s->backend->upload(s->plan, buffers, &report) && isfinite(time_run(s, buffers));
}

static void print_sweep(const side *s, int number, double seconds) {
    const sw_plan *plan = stridewise_adapter_plan(s->plan);
    const double factor = sw_cost_factor_of(plan);
    printf("{\"number\":%d,\"backend\":\"sweep\",\"solver\":\"%s\",\"ms\":%g,\"estimate\":%g,"
           "\"factor\":%g}\n",
           number, plan->solver->name, 1e3 * seconds, plan->cost / factor, factor);
}

/* Leaves the fastest solver ready, or none. */
static void choose(side *s, bool ours, int number, const swb_problem *p,
                   const swb_buffers *buffers) {
    if (!s->backend) return;
    double best = INFINITY;
    const char *solver;
    for (int i = 0; (solver = s->backend->solver(s->state, p->op, i)); i++) {
        char name[sizeof s->solver];
        snprintf(name, sizeof name, "%s", solver);
        if (!warm_up(s, p, name, buffers)) continue;
        double seconds = INFINITY;
        for (int run = 0; run < HEAT_RUNS; run++) seconds = fmin(seconds, time_run(s, buffers));
        if (ours && isfinite(seconds)) print_sweep(s, number, seconds);
        if (seconds < best) memcpy(s->solver, name, sizeof name);
        best = fmin(best, seconds);
    }
    if (isinf(best) || !warm_up(s, p, s->solver, buffers)) release(s);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_case(side *sides, int number, swb_problem *p, void *workspace) {
    swb_buffers buffers = {.size = sizeof buffers, .workspace = workspace};
    if (!make_operands(p, &buffers)) give_up("an operand", "no memory");
    for (int i = 0; i < SIDES; i++) choose(&sides[i], i == OURS, number, p, &buffers);
    for (int first = 0; first < RUNS; first += ROUND_RUNS)
        for (side *s = sides; s < sides + SIDES; s++)
            for (int run = first; run < first + ROUND_RUNS && s->planned; run++)
                s->times[run] = time_run(s, &buffers);
    for (side *s = sides; s < sides + SIDES; s++) {
        qsort(s->times, RUNS, sizeof *s->times, ascending);
        const double median = s->times[RUNS / 2];
        if (s->planned && isfinite(median))
            printf("{\"number\":%d,\"backend\":\"%s\",\"solver\":\"%s\",\"ms\":%g,\"gflops\":%g,"
                   "\"sums_in_f16\":%d}\n",
                   number, s->name, s->solver, 1e3 * median, 1e-9 * operation_count(p) / median,
                   s->sums_in_f16);
        release(s);
    }
    fflush(stdout);
    free_operands(&buffers);
}

static void open_side(side *s, const char *argument, const char *ggml_folder) {
    swb_report report = {.size = sizeof report};
    const swb_options options = {sizeof options, argument, ggml_folder, 1};
    if (s->backend->open(&options, &s->state, &report)) give_up(s->name, report.message);
}

static void open_peer(side *s, char *name) {
    static text error;
    char *folder = strncmp(name, "ggml:", 5) ? NULL : strchr(name + 5, ':');
    if (folder) {
        *folder++ = 0;
        /* ggml has no clock on the device, so both sides are timed by the host's. */
        stridewise_adapter_use_host_clock();
        s->backend = ggml_adapter();
        open_side(s, name + 5, folder);
    } else if (strcmp(name, "none") != 0) {
        void *plugin = os_open_library(name, &error);
        const swb_backend *(*entry)(void) =
            plugin ? (const swb_backend *(*)(void))os_symbol(plugin, "swb_backend_v1") : NULL;
        if (!entry) give_up(name, plugin ? "it is not a plugin" : text_string(&error));
        s->backend = entry();
        open_side(s, "", "");
    }
}

int main(int count, char **words) {
    if (count < 4) give_up("usage", "gpu-layers DEVICE PEER CASE...");
    static text error;
    static side sides[] = {[OURS] = {.name = "ours"}, [PEER] = {.name = "peer"}};
    sides[OURS].backend = stridewise_adapter(true);
    stridewise_adapter_pack_on_gpu();
    open_side(&sides[OURS], words[1], "");
    open_peer(&sides[PEER], words[2]);
    void *workspace = calloc(MOST_WORKSPACE, 1);
    if (!workspace) give_up("the workspace", "no memory");
    for (int i = 3; i < count; i++) {
        test_case c = {0};
        if (!parse_own_form(words[i], &c, &error)) give_up(words[i], text_string(&error));
        c.now.problem.threads = 1;
        time_case(sides, i - 3, &c.now.problem, workspace);
        free_case(&c);
    }
    free(workspace);
    return 0;
}
