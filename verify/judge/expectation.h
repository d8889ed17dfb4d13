/* What the oracle says y should be: all of it, or a sample backed by checksums. */
#ifndef VERIFY_JUDGE_EXPECTATION_H
#define VERIFY_JUDGE_EXPECTATION_H

#include "cases/case.h"
#include "oracle/oracle.h"

typedef struct {
    int64_t first, count; /* within one row */
} stretch_of_row;

typedef struct {
    double *value, *magnitude; /* as large as y; only the stretches are filled in */
    stretch_of_row *sample;    /* in rising order; NULL if every row is there */
    int64_t stretches, row_length;
    /* For each position and group, a weighted sum over its output channels. NULL if there is none.
     */
    double *checksums;
    uint64_t seed;
    bool vacuous;
} expectation;

bool is_worth_sampling(const swb_problem *p);

expectation expect_all(const oracle_inputs *in);
expectation expect_sample(const oracle_inputs *in, uint64_t seed, bool with_checksums);
void free_expectation(expectation *e);

static inline stretch_of_row stretch_at(const expectation *e, int64_t index) {
    return e->sample ? e->sample[index] : (stretch_of_row){index * e->row_length, e->row_length};
}

/* An array seen as [outer][length][inner], to be summed along its middle. */
typedef struct {
    int64_t outer, length, inner;
} folding;

folding output_folding(const swb_problem *p);

/* A non-zero `unit` rounds each value to a multiple of it first. The caller frees the result. */
double *fold(const double *values, folding f, uint64_t seed, double unit);

#endif
