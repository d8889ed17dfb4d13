#include "judge/expectation.h"

#include <math.h>
#include <stdlib.h>

#include "base/os.h"
#include "judge/block_data.h"

#define MAX_OPERATIONS_IN_FULL 16e6

enum { STRETCH = 16, RANDOM_ROWS = 32, MIN_FOLDED = 4 };
enum { TERMS_BETWEEN_LOOKS = 1 << 26 }; /* for an interrupt */

folding output_folding(const swb_problem *p) {
    const swb_tensor *y = &p->operand[SWB_Y];
    folding f = {.length = y->extent[channel_axis(p)] / p->groups,
                 .inner = tensor_elements_inside(y, channel_axis(p))};
    f.outer = tensor_elements(y) ? tensor_elements(y) / f.length / f.inner : 0;
    return f;
}

bool is_worth_sampling(const swb_problem *p) {
    return operation_count(p) > MAX_OPERATIONS_IN_FULL && !p->activation && !requantizes(p) &&
           !p->w_zero_point && p->residual_scale == 0 && has_exact_blocks(p->operand[SWB_W].type) &&
           type_bytes(p->operand[SWB_Y].type) > 1 && output_folding(p).length >= MIN_FOLDED;
}

static void compute_stretches(expectation *e, const oracle_inputs *in) {
    int64_t elements = tensor_elements(&in->problem->operand[SWB_Y]);
    const int64_t piece = larger(TERMS_BETWEEN_LOOKS / larger(terms_per_output(in->problem), 1), 1);
    e->value = allocate(elements, sizeof(double));
    e->magnitude = allocate(elements, sizeof(double));
    e->vacuous = true;
    /* After an interrupt the case is dropped, so what is left stays 0. */
    for (int64_t i = 0; i < e->stretches && !os_interrupted(); i++) {
        const stretch_of_row s = stretch_at(e, i);
        for (int64_t at = s.first, end = at + s.count; at < end && !os_interrupted(); at += piece)
            oracle_compute(in, at, smaller(piece, end - at), e->value + at, e->magnitude + at);
        for (int64_t j = 0; j < s.count && e->vacuous; j++) e->vacuous = e->value[s.first + j] == 0;
    }
}

expectation expect_all(const oracle_inputs *in) {
    const swb_tensor *y = &in->problem->operand[SWB_Y];
    expectation e = {.stretches = tensor_rows(y), .row_length = tensor_row_length(y)};
    compute_stretches(&e, in);
    return e;
}

/* Both ends of a row and a piece between them, each on a multiple of STRETCH. */
static void sample_row(expectation *e, int64_t row, generator *g) {
    int64_t last = (e->row_length - 1) / STRETCH, pieces[] = {0, draw(g, 0, last), last};
    for (int i = 0; i < COUNT_OF(pieces); i++) {
        int64_t column = pieces[i] * STRETCH;
        e->sample = grow(e->sample, e->stretches, sizeof *e->sample);
        e->sample[e->stretches++] = (stretch_of_row){row * e->row_length + column,
                                                     smaller(STRETCH, e->row_length - column)};
    }
}

static int by_first(const void *a, const void *b) {
    int64_t left = ((const stretch_of_row *)a)->first, right = ((const stretch_of_row *)b)->first;
    return (left > right) - (left < right);
}

/* Every combination of first, last and somewhere, on each axis. */
static void choose_sample(expectation *e, const swb_tensor *y) {
    generator g = {.seed = e->seed};
    sample_row(e, 0, &g);
    for (int combination = 1; combination < (int)pow(3, y->rank - 1); combination++) {
        int64_t row = 0;
        for (int a = 0, rest = combination; a < y->rank - 1; a++, rest /= 3) {
            int64_t last = y->extent[a] - 1;
            row = row * y->extent[a] + (rest % 3 == 0   ? 0
                                        : rest % 3 == 1 ? last
                                                        : draw(&g, 0, last));
        }
        sample_row(e, row, &g);
    }
    for (int i = 0; i < RANDOM_ROWS; i++) sample_row(e, draw(&g, 0, tensor_rows(y) - 1), &g);
    qsort(e->sample, (size_t)e->stretches, sizeof *e->sample, by_first);
    int64_t kept = 1;
    for (int64_t i = 1; i < e->stretches; i++)
        if (e->sample[i].first != e->sample[kept - 1].first) e->sample[kept++] = e->sample[i];
    e->stretches = kept;
}

double *fold(const double *values, folding f, uint64_t seed, double unit) {
    double *sums = allocate(f.outer * f.inner, sizeof *sums);
    for (int64_t outer = 0; outer < f.outer; outer++)
        for (int64_t k = 0; k < f.length; k++, values += f.inner) {
            double weight = (double)(random_at(seed, (uint64_t)k) % 4096 + 1),
                   *sum = sums + outer * f.inner;
            for (int64_t i = 0; i < f.inner; i++)
                sum[i] += weight * (unit != 0 ? rint(values[i] / unit) * unit : values[i]);
        }
    return sums;
}

/* The ops are linear in w, so the sum over output channels is the op with the summed weights. */
static double *compute_checksums(const oracle_inputs *in, uint64_t seed) {
    swb_problem p = *in->problem;
    const folding outputs = output_folding(&p);
    swb_tensor *w = &p.operand[SWB_W];
    const int w_axis = axis_in(w, op_of(&p)->output_axis_of_w);
    folding weights = {.length = outputs.length, .inner = tensor_elements_inside(w, w_axis)};
    weights.outer = tensor_elements(w) / weights.length / weights.inner;
    const folding foldings[OPERAND_COUNT] = {
        [SWB_W] = weights, [SWB_BIAS] = {p.groups, outputs.length, 1}, [SWB_RESIDUAL] = outputs};
    w->extent[w_axis] /= outputs.length;
    p.operand[SWB_Y].extent[channel_axis(&p)] = p.groups;
    p.operand[SWB_X].type = p.operand[SWB_Y].type = SWB_F32; /* integers would wrap or saturate */

    oracle_inputs folded = {.definition = in->definition,
                            .problem = &p,
                            .values[SWB_X] = in->values[SWB_X],
                            .values[SWB_GATE] = in->values[SWB_GATE],
                            .values[SWB_IDS] = in->values[SWB_IDS]};
    double *owned[OPERAND_COUNT] = {0};
    for (int o = SWB_W; o <= SWB_RESIDUAL; o++)
        if (in->values[o]) folded.values[o] = owned[o] = fold(in->values[o], foldings[o], seed, 0);
    expectation sums = expect_all(&folded);
    for (int o = 0; o < OPERAND_COUNT; o++) free(owned[o]);
    free(sums.magnitude);
    return sums.value;
}

expectation expect_sample(const oracle_inputs *in, uint64_t seed, bool with_checksums) {
    const swb_tensor *y = &in->problem->operand[SWB_Y];
    expectation e = {.row_length = tensor_row_length(y), .seed = seed};
    choose_sample(&e, y);
    compute_stretches(&e, in);
    if (with_checksums) e.checksums = compute_checksums(in, seed);
    return e;
}

void free_expectation(expectation *e) {
    free(e->value);
    free(e->magnitude);
    free(e->sample);
    free(e->checksums);
    *e = (expectation){0};
}
