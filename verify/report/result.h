/* One line of a report: a case, a backend and a solver. It holds only what jsonl holds. */
#ifndef VERIFY_REPORT_RESULT_H
#define VERIFY_REPORT_RESULT_H

#include <stdio.h>

#include "base/text.h"
#include "judge/verdict.h"

typedef struct {
    char *mode; /* the command: test, bench, support, judge */
    char *form, *name, *given;
    char *op, *ggml_op;
    char *backend, *device, *solver;
    char *cause, *message;
    char *reproducer, *ggml_reproducer; /* the shrunk case; the first of its kind has one */
    char *picture;                      /* of y: '#' is wrong, '.' right, and '/' ends a row */
    verdict verdict;
    fault fault;
    int operand;
    bool vacuous, sampled, known;
    double error;               /* RMS error over RMS output, on reals */
    double ms, best_ms, gflops; /* zero unless timed */
    int64_t runs, workspace, threads;
} result;

typedef struct {
    result *items;
    int64_t count;
} result_list;

void add_result(result_list *list, result r);
void free_result(result *r);
void free_results(result_list *list);

static inline bool was_checked(const result *r) {
    return r->verdict < UNSUPPORTED && !same_string(r->mode, "support");
}

/* Results with one key have one cause. The caller frees it. */
char *finding_key(const result *r);

/* jsonl.c */
void write_jsonl(text *out, const result *r);
bool read_jsonl(const char *path, result_list *list, text *error);

#endif
