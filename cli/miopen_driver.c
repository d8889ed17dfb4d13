/* `stridewise conv`: MIOpenDriver's flags and output lines, on our solvers. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "miopen_measure.h"

/* MIOpen's nearest solver for each family of ours, and its other ids of that kind. */
static const struct {
    const char *family, *name, *other_ids;
    int id, algorithm;
} families[] = {
    {"naive", "ConvDirectNaiveConvFwd", "86-87", 85, 1},
    {"direct", "ConvOclDirectFwd", "1-3,5-9,13,16-25", 11, 1},
    {"depthwise", "", "", 11, 1},
    {"im2col-gemm", "GemmFwdRest", "88-90,95-97,101-102", 91, 0},
    {"implicit-gemm", "ConvHipImplicitGemmV4R4Fwd",
     "26,31,55-57,60-66,72-74,80-83,98-100,103-105,107-108,110,114,127-129,137-138,140-141,149-151,"
     "155-156",
     54, 5},
    {"winograd", "ConvBinWinogradRxSf2x3g1", "14-15,35,37-49,53,67-71,75-79,139", 84, 3},
    {"fft", "fft", "", 34, 2},
};

static bool is_listed(const char *ranges, int64_t id) {
    for (int64_t low, high; scan_integer(&ranges, &low); ranges += *ranges == ',') {
        high = low;
        if (*ranges == '-') ranges++, scan_integer(&ranges, &high);
        if (id >= low && id <= high) return true;
    }
    return false;
}

static int family_of(const char *solver) {
    int i = COUNT_OF(families) - 1;
    while (i && !starts_with(solver, families[i].family)) i--;
    return i;
}

/* Our name for -S, or NULL for the fastest. */
static bool wanted_solver(const char *given, const char **wanted, text *error) {
    int64_t id = 0;
    bool numeric = parse_integer(given, &id);
    *wanted = numeric ? NULL : given;
    for (int i = COUNT_OF(families) - 1; i >= 0; i--)
        if (numeric ? id == families[i].id || is_listed(families[i].other_ids, id)
                    : same_string(given, families[i].name))
            *wanted = families[i].family;
    return *wanted || id <= 0 ||
           FAIL(error, "-S %s is not the id of one of MIOpen's convolution solvers", given);
}

static void print_solutions(const result_list *timed) {
    int count = 0;
    for (int64_t i = 0; i < timed->count; i++) count += timed->items[i].ms > 0;
    printf("Forward Conv solutions available: %d\n", count);
    for (const result *r = timed->items; r < timed->items + timed->count; r++)
        if (r->ms > 0)
            printf("- id: %d algo: %d, time: %g ms, ws: %" PRId64 ", name: %s\n",
                   families[family_of(r->solver)].id, families[family_of(r->solver)].algorithm,
                   r->ms, r->workspace, r->solver);
}

static void print_stats(const swb_problem *p, double ms) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W], *y = &p->operand[SWB_Y];
    const int rank = spatial_rank(p);
    double read = (double)(type_bytes(x->type) * (tensor_elements(x) + tensor_elements(w)));
    double written = (double)(type_bytes(y->type) * tensor_elements(y)),
           operations = operation_count(p);
    printf("stats: name, n, c, %s, k, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, timeMs\n",
           rank == 3 ? "do, ho, wo, z, y, x" : "ho, wo, x, y");
    printf("stats: fwd-conv");
    for (int a = 0; a < rank; a++) printf("%s%" PRId64, a ? "x" : "", p->kernel[a]);
    printf("u%" PRId64 ", %" PRId64 ", %" PRId64, p->stride[0], x->extent[0], x->extent[1]);
    for (int i = 0; i < 2 * rank; i++)
        printf(", %" PRId64, i < rank ? y->extent[2 + i] : p->kernel[i - rank]);
    printf(", %" PRId64 ",  %.0f, %.0f, %.0f, %.0f, %.0f, %f\n", y->extent[1], operations, read,
           written, operations / ms / 1e6, (read + written) / ms / 1e6, ms);
}

static void print_times(const miopen_command *m, const result *r, double finding_ms) {
    const int f = family_of(r->solver);
    if (m->wall)
        printf(
            "Wall-clock Time Forward Conv. Elapsed: %g ms, Auxiliary API calls: %g ms (GWSS: 0)\n",
            r->ms, finding_ms);
    printf("MIOpen Forward Conv. Algorithm: %d, Solution: %d/%s\n", families[f].algorithm,
           families[f].id, r->solver);
    printf("GPU Kernel Time Forward Conv. Elapsed: %f ms (average)\n", r->ms);
    print_stats(&m->problem, r->ms);
}

/* Every solver by both measures; then MIOpenDriver's own line, for the chosen one. */
static bool verify_all(const drive_settings *s, const trial *data, const result_list *timed,
                       const result *chosen) {
    bool all_good = true, chosen_good = false;
    double chosen_error = 0, chosen_limit = 0;
    for (const result *r = timed->items; r < timed->items + timed->count; r++) {
        if (r->ms == 0) continue;
        double error = miopen_error(&s->worker, data, r->solver);
        double allowed = miopen_limit(data->call.problem.operand[SWB_Y].type,
                                      families[family_of(r->solver)].algorithm == 5);
        bool good = error <= allowed;
        printf(
            "Stridewise: %s passes the oracle's checks (RMS error %.2g), %s MIOpen's (%g %s %g)\n",
            r->solver, r->error, good ? "and" : "but not", error, good ? "<" : ">", allowed);
        all_good &= good;
        if (r != chosen) continue;
        chosen_good = good;
        chosen_error = error;
        chosen_limit = allowed;
    }
    if (chosen && chosen_good)
        printf("Forward Convolution Verifies OK on CPU reference (%g < %g)\n", chosen_error,
               chosen_limit);
    else if (chosen) printf("Forward Convolution FAILED: %g > %g\n", chosen_error, chosen_limit);
    return all_good;
}

static int report_race(const miopen_command *m, const drive_settings *s, const char *wanted,
                       const trial *data, const result_list *timed, double finding_ms,
                       text *error) {
    const result *chosen = NULL;
    bool failed = false;
    if (m->solution[0] != '-') print_solutions(timed);
    for (const result *r = timed->items; r < timed->items + timed->count; r++) {
        if (!chosen && r->ms > 0 && is_wanted_solver(r->solver, wanted)) chosen = r;
        if (!is_failure(r->verdict)) continue;
        failed = true;
        printf("Forward Convolution FAILED: %s is %s: %s\n", r->solver, verdict_names[r->verdict],
               r->message);
    }
    if (chosen && m->time) print_times(m, chosen, finding_ms);
    if (m->verify == 1) failed |= !verify_all(s, data, timed, chosen);
    if (chosen && m->dump && !dump_buffers(&s->worker, data, chosen->solver, error))
        return EXIT_BAD_USAGE;
    if (!chosen && !failed)
        text_add(error, "no solver%s%s applies to this problem", wanted ? " named " : "",
                 wanted ? wanted : "");
    return failed ? EXIT_FAILED : chosen ? EXIT_PASSED : EXIT_NOTHING_CHECKED;
}

static bool can_run(const miopen_command *m, const drive_settings *s, text *error) {
    if (m->foreign) return FAIL(error, "%s is not supported", m->foreign);
    if (!(m->directions & 1)) return FAIL(error, "only the forward direction (-F 1) is supported");
    worker w = {.settings = s->worker};
    outcome o;
    plan_call(&w, &(call){.problem = m->problem}, NULL, &o);
    bool good = o.verdict == PASS || FAIL(error, "%s", text_string(&o.message));
    free_outcome(&o);
    worker_destroy(&w);
    return good;
}

static int drive(const miopen_command *m, drive_settings s, text *error) {
    const test_case c = {.now.problem = m->problem};
    reporter notes = {.options.format = JSONL};
    const char *wanted;
    if (!wanted_solver(m->solution, &wanted, error)) return EXIT_BAD_USAGE;
    s.solver = wanted;
    if (!introduce_backends(&s, &notes, error)) return EXIT_BAD_USAGE;
    if (!can_run(m, &s, error)) return EXIT_NOTHING_CHECKED;
    if (m->directions != 1) fputs("Only the forward direction is run.\n", stderr);
    trial data = {0};
    int status = EXIT_BAD_USAGE;
    if ((m->verify != 1 && !m->dump) || make_miopen_trial(&data, m, error)) {
        /* A reference solver is left out of large races unless it is named. */
        if (!same_string(wanted, "naive")) s.solver = "all";
        if (m->solution[0] != '-') s.mode = "bench";
        result_list timed = {0};
        double start = os_seconds();
        time_case(&s, &c, &timed);
        status = report_race(m, &s, wanted, &data, &timed, 1000 * (os_seconds() - start), error);
        free_results(&timed);
    }
    free_trial(&data);
    return status;
}

int run_miopen_driver(char *const *words, int count, text *error) {
    if (count == 2 && index_of(words[1], (const char *[]){"--help", "-h", "-?"}, 3) >= 0) {
        print_miopen_help();
        return EXIT_PASSED;
    }
    miopen_command m;
    options o = {0};
    int status = EXIT_BAD_USAGE;
    if (parse_miopen_command(words, count, &m, error) &&
        parse_options(COMMAND_FIND, NULL, 0, &o, error)) {
        printf("MIOpenDriver");
        for (int i = 0; i < count; i++) printf(" %s", words[i]);
        printf("\n");
        o.drive.seconds = 0.1;
        status = drive(&m, o.drive, error);
    }
    free_options(&o);
    return status;
}
