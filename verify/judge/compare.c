#include "judge/compare.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_FOR_A_MEAN = 16, MOST_CHECKSUMS_TRACED = 32 };

/* An error under this share of the sum of absolute terms could be bf16's rounding. */
#define ROUNDING_AT_WORST 0x1p-6
#define NO_ROUNDING_LEAVES 0.5 /* RMS error over the output's RMS */

static inline double finite_scale(double around, double magnitude) {
    return isfinite(around) ? around : magnitude;
}

static inline bool within(const bounds *b, double got, double value, double magnitude,
                          double around) {
    if (got == value) return true;
    if (magnitude < b->exact_below) return fabs(got - value) <= b->exact_slack;
    double allowed = apply_limit(b->each, value, magnitude, finite_scale(around, magnitude));
    if (fabs(got - value) <= allowed && isfinite(value)) return true;
    /* A transform spreads a NaN in the data. What it leaves finite must still be right. */
    if (!isfinite(around) && !isfinite(got)) return true;
    if (!isfinite(value)) return isnan(value) && isnan(got);
    if (magnitude > b->largest_sum) return !isfinite(got);
    return isinf(got) && (got > 0) == (value > 0) && fabs(value) + allowed > b->largest_output;
}

bool is_close(const bounds *b, double got, double value, double magnitude, double around) {
    return within(b, got, value, magnitude, around);
}

static void mark(comparison *c, const trial *t, int64_t element, double got, double value,
                 double magnitude) {
    if (!c->marks) c->marks = allocate(tensor_elements(&t->call.problem.operand[SWB_Y]), 1);
    if (c->marks[element]) return;
    c->marks[element] = 1;
    if (!c->wrong++ || element < c->first) {
        c->first = element;
        c->got = got;
        c->expected = value;
    }
    bool slight = !t->recipe.exact_limit && !is_integer(t->call.problem.operand[SWB_X].type) &&
                  fabs(got - value) <= ROUNDING_AT_WORST * magnitude;
    if (c->verdict != WRONG) c->verdict = slight ? IMPRECISE : WRONG;
}

static void check_one(comparison *c, const trial *t, const bounds *b, const double *got,
                      int64_t element) {
    oracle_inputs in = inputs_of(t);
    double value, magnitude;
    oracle_compute(&in, element, 1, &value, &magnitude);
    c->checked++;
    if (!within(b, got[element], value, magnitude, neighbourhood(b, element)))
        mark(c, t, element, got[element], value, magnitude);
}

/* Outside the sample: outputs under a checksum that is off, and those that are no number. */
static void check_the_rest(comparison *c, const trial *t, const bounds *b, const double *got) {
    const folding f = output_folding(&t->call.problem);
    int traced = 0;
    for (int64_t i = 0; i < f.outer * f.length * f.inner && traced < MOST_CHECKSUMS_TRACED; i++)
        if (!isfinite(got[i])) {
            check_one(c, t, b, got, i);
            traced++;
        }
    if (!t->expected.checksums || b->exact_below == 0) return;
    double *sums = fold(got, f, t->expected.seed, b->exact_slack != 0 ? output_unit(&t->call) : 0);
    for (int64_t i = 0; i < f.outer * f.inner && traced < MOST_CHECKSUMS_TRACED; i++) {
        if (sums[i] == t->expected.checksums[i]) continue;
        traced++;
        for (int64_t k = 0; k < f.length; k++)
            check_one(c, t, b, got, (i / f.inner * f.length + k) * f.inner + i % f.inner);
    }
    free(sums);
}

comparison compare(const trial *t, const double *got, arithmetic declared) {
    const expectation *e = &t->expected;
    bounds b = bounds_for(t, declared);
    comparison c = {.verdict = PASS};
    double errors = 0, allowed = 0, values = 0;
    for (int64_t index = 0; index < e->stretches; index++) {
        stretch_of_row s = stretch_at(e, index);
        double around = neighbourhood(&b, s.first);
        for (int64_t i = s.first; i < s.first + s.count; i++) {
            double value = e->value[i], magnitude = e->magnitude[i], error = got[i] - value;
            if (b.nearby_x || b.matmul.problem) around = neighbourhood(&b, i);
            c.excused += !isfinite(around) && isfinite(value) && !isfinite(got[i]);
            if (!within(&b, got[i], value, magnitude, around))
                mark(&c, t, i, got[i], value, magnitude);
            if (!isfinite(error)) continue;
            double typical =
                apply_limit(b.typical, value, magnitude, finite_scale(around, magnitude));
            errors += error * error;
            allowed += typical * typical;
            values += value * value;
        }
        c.checked += s.count;
    }
    if (e->sample) check_the_rest(&c, t, &b, got);
    if (values > 0) {
        c.error = sqrt(errors / values);
        c.allowed_error = sqrt(allowed / values);
    }
    if (!c.wrong && t->varied && c.checked >= FEWEST_FOR_A_MEAN && errors > allowed)
        c.verdict = c.error > NO_ROUNDING_LEAVES ? WRONG : IMPRECISE;
    free_bounds(&b);
    return c;
}

void free_comparison(comparison *c) {
    free(c->marks);
    c->marks = NULL;
}

static void add_value(text *t, double value, int digits) {
    if (isnan(value)) text_add(t, "NaN");
    else if (isinf(value)) text_add(t, value > 0 ? "Inf" : "-Inf");
    else text_add(t, "%.*g", digits, value);
}

void describe_comparison(text *t, const comparison *c, const swb_tensor *y) {
    if (!c->wrong) {
        text_add(t, "The RMS error is %.2g of the output's RMS; rounding allows %.2g.", c->error,
                 c->allowed_error);
        return;
    }
    int64_t index[SWB_MAX_RANK];
    tensor_index(y, c->first, index);
    text_add(t, "%s of %s %soutput%s %s %s, the first at ", grouped(c->wrong).digits,
             grouped(c->checked).digits, c->checked != tensor_elements(y) ? "sampled " : "",
             plural(c->checked), c->wrong == 1 ? "is" : "are",
             c->verdict == WRONG ? "wrong" : "off by more than rounding allows");
    text_add_list(t, index, y->rank);
    int digits = fabs(c->got - c->expected) < 1e-4 * fabs(c->expected) ? 9 : 6;
    text_add(t, ": got ");
    add_value(t, c->got, digits);
    text_add(t, ", expected ");
    add_value(t, c->expected, digits);
    text_add(t, ".");
}
