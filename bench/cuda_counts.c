/* Usage: cuda-counts MULTIPROCESSORS SOLVER CASE...
 *
 * Counts what each launch of a CUDA plan would do to a GPU's memory, on cuda-host, and prints a
 * line of JSON for it. These are counts, not timings; cuda/host/counts.h defines them. Filters are
 * packed beforehand, and a sample of each launch's blocks is run. Name the solver in full, or else
 * the planner first runs the whole problem to check its choice. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This comes first, or its parameter `text` would shadow the verifier's type of that name. */
#include "cuda/host/counts.h"

#include "adapter.h"
#include "cases/own_form.h"
#include "operands.h"

enum { SAMPLED_BLOCKS = 7, MOST_MULTIPROCESSORS = 1024 };

static int case_number, launch_number;

static void give_up(const char *name, const char *reason) {
    fprintf(stderr, "cuda-counts: %s: %s\n", name, reason);
    exit(1);
}

static double ratio(uint64_t part, uint64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static void ignore_launch(const sw_host_counts *c) { (void)c; }

static void print_launch(const sw_host_counts *c) {
    static const char *const kinds[] = {[SW_WORD_READS] = "word_read",
                                        [SW_CHUNK_READS] = "chunk_read",
                                        [SW_WORD_WRITES] = "word_write",
                                        [SW_CHUNK_WRITES] = "chunk_write",
                                        [SW_MATRIX_READS] = "ldmatrix"};
    printf("{\"number\":%d,\"launch\":%d,\"blocks\":%u,\"multiprocessors_filled\":%.0f,"
           "\"x_fetched_over_needed\":%.3f,\"w_fetched_over_needed\":%.3f,",
           case_number, launch_number++, c->blocks, fmin(c->blocks, sw_host_multiprocessors),
           ratio(c->fetched[SW_AT_X], c->needed[SW_AT_X]),
           ratio(c->fetched[SW_AT_W], c->needed[SW_AT_W]));
    for (int kind = 0; kind < SW_KINDS_OF_ACCESS; kind++)
        printf("\"conflicts_per_%s\":%.3g,", kinds[kind],
               ratio(c->conflicts[kind], c->accesses[kind]));
    printf("\"barriers_per_block\":%.3g}\n", ratio(c->barriers, c->sampled_blocks));
}

static void count_case(const swb_backend *backend, void *state, const char *solver,
                       swb_problem *p) {
    swb_report report = {.size = sizeof report};
    swb_buffers buffers = {.size = sizeof buffers};
    if (!make_operands(p, &buffers)) give_up("an operand", "no memory");
    void *plan;
    if (backend->plan(state, p, solver, &plan, &report)) {
        fprintf(stderr, "cuda-counts: case %d is declined: %s\n", case_number, report.message);
    } else {
        buffers.workspace = calloc(report.workspace_bytes + 1, 1);
        if (!buffers.workspace) give_up("the workspace", "no memory");
        /* The values do not matter, so the packing runs no block. */
        sw_host_count(ignore_launch, 0);
        if (backend->upload(plan, &buffers, &report)) give_up(solver, report.message);
        launch_number = 0;
        sw_host_count(print_launch, SAMPLED_BLOCKS);
        if (backend->run(plan, &buffers, &report)) give_up(solver, report.message);
        backend->release(plan);
        free(buffers.workspace);
    }
    free_operands(&buffers);
}

int main(int count, char **words) {
    const long multiprocessors = count < 4 ? 0 : strtol(words[1], NULL, 10);
    if (multiprocessors < 1 || multiprocessors > MOST_MULTIPROCESSORS)
        give_up("usage", "cuda-counts MULTIPROCESSORS SOLVER CASE...");
    sw_host_multiprocessors = (int)multiprocessors;
    const swb_backend *backend = stridewise_adapter(true);
    stridewise_adapter_pack_on_gpu();
    swb_report report = {.size = sizeof report};
    static void *state; /* a backend is never closed */
    if (backend->open(&(swb_options){sizeof(swb_options), "cuda-host", "", 0}, &state, &report))
        give_up("cuda-host", report.message);
    for (; case_number + 3 < count; case_number++) {
        static text error;
        test_case c = {0};
        const char *written = words[case_number + 3];
        if (!parse_own_form(written, &c, &error)) give_up(written, text_string(&error));
        count_case(backend, state, words[2], &c.now.problem);
        free_case(&c);
    }
    return 0;
}
