/* Times our fastest solver and a peer's on each case, in turn, and prints lines of JSON.
 * Usage: gpu-layers DEVICE PEER.so CASE...
 *
 * `stridewise bench` gives every solver a process and a check by the oracle, which on a GPU takes
 * far longer than the runs. This does neither, so check the cases with `stridewise test`. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"
#include "base/os.h"
#include "cases/own_form.h"

#define MOST_WORKSPACE ((size_t)2 << 30)
enum {
    HEAT_RUNS = 3,
    ROUNDS = 5,
    ROUND_RUNS = 4,
    RUNS = ROUNDS * ROUND_RUNS,
    PATTERN_BYTES = 4096
};

typedef struct {
    const char *name;
    const swb_backend *backend;
    void *state, *plan;
    char solver[64];
    double times[RUNS];
} side;

static void give_up(const char *name, const char *reason) {
    fprintf(stderr, "gpu-layers: %s: %s\n", name, reason);
    exit(1);
}

/* Modest numbers, whether they are read as f32, f16 or bf16. */
static char *make_operand(size_t bytes) {
    uint16_t pattern[PATTERN_BYTES / 2];
    for (uint32_t i = 0; i < PATTERN_BYTES / 2; i++)
        pattern[i] = (uint16_t)(0x3800 | (i * 2654435761U >> 12 & 0x83ff));
    const size_t whole = (bytes / PATTERN_BYTES + 1) * PATTERN_BYTES;
    char *data = aligned_alloc(PATTERN_BYTES, whole);
    if (!data) give_up("an operand", "no memory");
    for (size_t at = 0; at < whole; at += PATTERN_BYTES) memcpy(data + at, pattern, PATTERN_BYTES);
    return data;
}

/* Infinite if the solver declines. */
static double time_run(const side *s, const swb_buffers *buffers) {
    swb_report report = {.size = sizeof report};
    const double start = os_seconds();
    const swb_status status = s->backend->run(s->plan, buffers, &report);
    if (status == SWB_FAILED) fprintf(stderr, "gpu-layers: %s: %s\n", s->name, report.message);
    return status ? INFINITY : report.seconds > 0 ? report.seconds : os_seconds() - start;
}

static void release(side *s) {
    if (s->plan) s->backend->release(s->plan);
    s->plan = NULL;
}

/* Plans, uploads and runs once. */
static bool warm_up(side *s, const swb_problem *p, const char *solver, const swb_buffers *buffers) {
    swb_report report = {.size = sizeof report};
    release(s);
    return !s->backend->plan(s->state, p, solver, &s->plan, &report) && !report.slow &&
           report.workspace_bytes <= MOST_WORKSPACE &&
           !s->backend->upload(s->plan, buffers, &report) && isfinite(time_run(s, buffers));
}

/* Leaves the fastest solver ready, or none. */
static void choose(side *s, const swb_problem *p, const swb_buffers *buffers) {
    if (!s->backend) return;
    double best = INFINITY;
    const char *solver;
    for (int i = 0; (solver = s->backend->solver(s->state, p->op, i)); i++) {
        char name[sizeof s->solver];
        snprintf(name, sizeof name, "%s", solver);
        const bool ready = warm_up(s, p, name, buffers);
        for (int run = 0; run < HEAT_RUNS && ready; run++) {
            const double seconds = time_run(s, buffers);
            if (seconds < best) memcpy(s->solver, name, sizeof name);
            best = fmin(best, seconds);
        }
    }
    if (isinf(best) || !warm_up(s, p, s->solver, buffers)) release(s);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_case(side *sides, int number, swb_problem *p, void *workspace) {
    swb_buffers buffers = {.size = sizeof buffers, .workspace = workspace};
    for (int o = 0; o < OPERAND_COUNT; o++) {
        buffers.bytes[o] = p->operand[o].rank ? (size_t)tensor_bytes(&p->operand[o]) : 0;
        prepare_for_backend(&p->operand[o]);
        buffers.data[o] = make_operand(buffers.bytes[o]);
    }
    for (side *s = sides; s < sides + 2; s++) choose(s, p, &buffers);
    for (int first = 0; first < RUNS; first += ROUND_RUNS)
        for (side *s = sides; s < sides + 2; s++)
            for (int run = first; run < first + ROUND_RUNS && s->plan; run++)
                s->times[run] = time_run(s, &buffers);
    for (side *s = sides; s < sides + 2; s++) {
        qsort(s->times, RUNS, sizeof *s->times, ascending);
        const double median = s->times[RUNS / 2];
        if (s->plan && isfinite(median))
            printf("{\"number\":%d,\"backend\":\"%s\",\"solver\":\"%s\",\"ms\":%g,\"gflops\":%g}\n",
                   number, s->name, s->solver, 1e3 * median, 1e-9 * operation_count(p) / median);
        release(s);
    }
    fflush(stdout);
    for (int o = 0; o < OPERAND_COUNT; o++) free(buffers.data[o]);
}

static bool open_side(side *s, const char *argument, swb_report *report) {
    const swb_options options = {sizeof options, argument, "", 1};
    return s->backend && !s->backend->open(&options, &s->state, report);
}

int main(int count, char **words) {
    if (count < 4) give_up("usage", "gpu-layers DEVICE PEER.so CASE...");
    static text error;
    swb_report report = {.size = sizeof report};
    void *peer = os_open_library(words[2], &error);
    const swb_backend *(*entry)(void) =
        peer ? (const swb_backend *(*)(void))os_symbol(peer, "swb_backend_v1") : NULL;
    static side sides[] = {{.name = "ours"}, {.name = "peer"}};
    sides[0].backend = stridewise_adapter(true);
    sides[1].backend = entry ? entry() : NULL;
    if (!open_side(&sides[0], words[1], &report)) give_up(words[1], report.message);
    if (!open_side(&sides[1], "", &report)) {
        fprintf(stderr, "gpu-layers: going on without the peer: %s\n",
                entry ? report.message : text_string(&error));
        sides[1].backend = NULL;
    }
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
