#include "judge/compare.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_FOR_A_MEAN = 16, MAX_CHECKSUMS_TRACED = 32 };

/* The RMS of only a few errors may stray this far above its usual bound. */
#define MARGIN_FOR_FEW 2.0

/* An error under this share of the sum of absolute terms could be bf16's rounding. */
#define ROUNDING_AT_WORST 0x1p-6
#define NO_ROUNDING_LEAVES 0.25 /* RMS error over the output's RMS */

static inline bool within(const bounds *b, int64_t element, double got, double value,
                          double magnitude, setting s) {
    if (got == value) return true;
    if (magnitude < b->exact_below)
        return fabs(got - (b->rounds_to_whole ? rint(value) : value)) <= b->exact_slack;
    double allowed = apply_limit(b, &b->each, value, magnitude, s);
    if (magnitude == 0) allowed += b->of_zero_row;
    if (fabs(got - value) <= allowed && isfinite(value)) return true;
    /* A transform spreads a NaN in the data. What it leaves finite must still be right. */
    if (!isfinite(s.neighbourhood) && !isfinite(got) &&
        (b->spreads_nan || b->spread.matmul.problem))
        return true;
    if (b->multiplies_padding && isnan(got) && !has_finite_filter(&b->spread, element)) return true;
    if (!isfinite(value)) return isnan(value) && isnan(got);
    if (magnitude > b->largest_sum) return !isfinite(got);
    return isinf(got) && (got > 0) == (value > 0) && fabs(value) + allowed > b->largest_output;
}

bool is_close(const bounds *b, int64_t element, double got, double value, double magnitude) {
    return within(b, element, got, value, magnitude, setting_of(b, element));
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
                  fabs(got - value) <=
                      ROUNDING_AT_WORST * magnitude + roundoff(format_of(SWB_BF16)) * fabs(value);
    if (c->verdict != WRONG) c->verdict = slight ? IMPRECISE : WRONG;
}

static void check_one(comparison *c, const trial *t, const bounds *b, const double *got,
                      int64_t element) {
    oracle_inputs in = inputs_of(t);
    double value, magnitude;
    oracle_compute(&in, element, 1, &value, &magnitude);
    c->checked++;
    if (!is_close(b, element, got[element], value, magnitude))
        mark(c, t, element, got[element], value, magnitude);
}

/* Outside the sample: outputs under a checksum that is off, and those that are no number. */
static void check_the_rest(comparison *c, const trial *t, const bounds *b, const double *got) {
    const folding f = output_folding(&t->call.problem);
    int traced = 0;
    for (int64_t i = 0; i < f.outer * f.length * f.inner && traced < MAX_CHECKSUMS_TRACED; i++)
        if (!isfinite(got[i])) {
            check_one(c, t, b, got, i);
            traced++;
        }
    if (!t->expected.checksums || b->exact_below == 0) return;
    double *sums = fold(got, f, t->expected.seed, b->exact_slack != 0 ? output_unit(&t->call) : 0);
    for (int64_t i = 0; i < f.outer * f.inner && traced < MAX_CHECKSUMS_TRACED; i++) {
        if (sums[i] == t->expected.checksums[i]) continue;
        traced++;
        for (int64_t k = 0; k < f.length; k++)
            check_one(c, t, b, got, (i / f.inner * f.length + k) * f.inner + i % f.inner);
    }
    free(sums);
}

/* Rounding touches most outputs by a like amount. Here each error is taken over its output's
 * magnitude, and half of them must reach a twentieth of their RMS. */
static bool is_spread_like_rounding(const trial *t, const double *got) {
    const expectation *e = &t->expected;
    const double stored = roundoff(format_of(t->call.problem.operand[SWB_Y].type));
    double squares = 0, count = 0, touched = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t index = 0; index < e->stretches; index++) {
            const stretch_of_row s = stretch_at(e, index);
            for (int64_t i = s.first; i < s.first + s.count; i++) {
                /* Storing y may hide an error, and an activation may clip it away. */
                const double error = fmax(fabs(got[i] - e->value[i]), stored * fabs(e->value[i]));
                const double share = error / e->magnitude[i];
                if (!isfinite(share) || (t->call.problem.activation && got[i] == e->value[i]))
                    continue;
                if (pass == 0) {
                    squares += share * share;
                    count++;
                } else {
                    /* This is share >= sqrt(squares / count) / 20, without the root. */
                    touched += 400 * share * share * count >= squares;
                }
            }
        }
    return 2 * touched >= count;
}

/* Errors count as imprecise only if they behave like rounding: they are far smaller than the
 * output, and they touch most outputs and not just a few. */
static void settle_verdict(comparison *c, const trial *t, const double *got, bool rms_exceeded) {
    if (!c->wrong && rms_exceeded) c->verdict = IMPRECISE;
    if (c->verdict == IMPRECISE &&
        (c->error > NO_ROUNDING_LEAVES || !is_spread_like_rounding(t, got)))
        c->verdict = WRONG;
    if (c->verdict != PASS || !t->given || c->error <= NO_ROUNDING_LEAVES) return;
    c->verdict = SKIPPED;
    c->inconclusive = true;
}

static comparison compare_within(const trial *t, const double *got, arithmetic declared) {
    const expectation *e = &t->expected;
    bounds b = bounds_for(t, declared);
    comparison c = {.verdict = PASS};
    const bool by_row = is_set_by_row(&b);
    double errors = 0, allowed = 0, values = 0;
    int64_t finite = 0;
    for (int64_t index = 0; index < e->stretches; index++) {
        stretch_of_row s = stretch_at(e, index);
        setting around = setting_of(&b, s.first);
        for (int64_t i = s.first; i < s.first + s.count; i++) {
            double value = e->value[i], magnitude = e->magnitude[i], error = got[i] - value;
            if (!by_row) around = setting_of(&b, i);
            c.excused += b.spreads_nan && !isfinite(around.neighbourhood) && isfinite(value) &&
                         !isfinite(got[i]);
            if (!within(&b, i, got[i], value, magnitude, around))
                mark(&c, t, i, got[i], value, magnitude);
            if (!isfinite(error)) continue;
            double typical = apply_limit(&b, &b.typical, value, magnitude, around);
            errors += error * error;
            allowed += typical * typical;
            values += value * value;
            finite++;
        }
        c.checked += s.count;
    }
    if (e->sample) check_the_rest(&c, t, &b, got);
    if (values > 0) {
        c.error = sqrt(errors / values);
        c.allowed_error = sqrt(allowed / values);
    }
    const double margin = finite < MIN_FOR_A_MEAN ? MARGIN_FOR_FEW * MARGIN_FOR_FEW : 1;
    /* The bounds are each output's own until the data is large enough to have a usual error. */
    const bool has_mean =
        errors_average_out(t) &&
        (finite >= MIN_FOR_A_MEAN || terms_per_output(&t->call.problem) >= MIN_FOR_A_MEAN);
    settle_verdict(&c, t, got, has_mean && errors > margin * allowed);
    /* Where most of an output is NaN, little of it has been checked. */
    if (declared.transform_is_assumed && c.excused > finite) c.verdict = WRONG;
    free_bounds(&b);
    return c;
}

comparison compare(const trial *t, const double *got, arithmetic declared) {
    if (!t->given || !declared.transform) return compare_within(t, got, declared);
    arithmetic direct = declared;
    direct.transform = direct.transform_is_assumed = false;
    comparison strict = compare_within(t, got, direct);
    if (strict.verdict == PASS) return strict;
    comparison loose = compare_within(t, got, declared);
    loose.needs_transform = loose.verdict == PASS;
    /* A declared transform is within its rights even where it leaves nothing of the output. */
    if (loose.inconclusive && !declared.transform_is_assumed) {
        loose.verdict = PASS;
        loose.needs_transform = true;
    }
    /* The direct method's bounds are the ones that show where a fault lies. */
    const bool by_direct = declared.transform_is_assumed && is_failure(loose.verdict) &&
                           (!loose.wrong && strict.verdict == WRONG);
    free_comparison(by_direct ? &loose : &strict);
    return by_direct ? strict : loose;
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

void describe_extent_of_errors(text *t, const comparison *c, const swb_tensor *y) {
    if (c->wrong < 2) return;
    int64_t low[SWB_MAX_RANK], high[SWB_MAX_RANK] = {0}, index[SWB_MAX_RANK];
    tensor_index(y, c->first, low);
    for (int64_t i = c->first; i < tensor_elements(y); i++) {
        if (!c->marks[i]) continue;
        tensor_index(y, i, index);
        for (int a = 0; a < y->rank; a++) {
            low[a] = smaller(low[a], index[a]);
            high[a] = larger(high[a], index[a]);
        }
    }
    text_add(t, " The errors lie between ");
    text_add_list(t, low, y->rank);
    text_add(t, " and ");
    text_add_list(t, high, y->rank);
    text_add(t, ", of ");
    text_add_list(t, y->extent, y->rank);
    text_add(t, ".");
}

void describe_comparison(text *t, const comparison *c, const swb_tensor *y) {
    if (c->inconclusive) {
        text_add(t,
                 "The error is %.2g of the output's RMS, but the terms cancel so far that rounding "
                 "could leave %.2g. This data cannot tell a right output from zeros.",
                 c->error, c->allowed_error);
        return;
    }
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
