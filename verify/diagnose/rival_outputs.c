/* Rivals that get every sum right, and then go wrong in what they add to it or where they put it.
 * Several are fitted to the output: they ask which bias, expert or other sum each error is. */
#include <stdlib.h>

#include "diagnose/hypotheses.h"
#include "diagnose/probe.h"

enum { SAMPLED_ERRORS = 16, STARTS_TRIED = 7, MAX_OUTPUTS_SEARCHED = 1 << 22 };

/* The caller frees it. */
static double *output_of(const hypotheses *h, const oracle_inputs *rival) {
    const expectation *e = &h->seen->trial->expected;
    double *values = allocate(tensor_elements(&h->problem->operand[SWB_Y]), sizeof *values);
    for (int64_t index = 0; index < e->stretches; index++) {
        const stretch_of_row s = stretch_at(e, index);
        oracle_compute(rival, s.first, s.count, values + s.first, h->magnitude);
    }
    return values;
}

static int64_t channel_of(const swb_problem *p, int64_t element) {
    const swb_tensor *y = &p->operand[SWB_Y];
    return element / tensor_elements_inside(y, channel_axis(p)) % y->extent[channel_axis(p)];
}

static void test_epilogue_orders(hypotheses *h) {
    static const char *const names[] = {"", "the bias", "the residual",
                                        "the bias and the residual"};
    const double *bias = h->truth.values[SWB_BIAS], *residual = h->truth.values[SWB_RESIDUAL];
    if (swb_has_factors(h->problem) && !takes_slopes(h->problem)) return;
    for (unsigned late = 1; late <= 3 && h->problem->activation; late++) {
        if ((late & 1 && !bias) || (late & 2 && !residual)) continue;
        oracle_inputs rival = h->truth;
        if (late & 1) rival.values[SWB_BIAS] = NULL;
        if (late & 2) rival.values[SWB_RESIDUAL] = NULL;
        double *values = output_of(h, &rival);
        for (int64_t i = 0; i < tensor_elements(&h->problem->operand[SWB_Y]); i++)
            values[i] +=
                (late & 1 ? bias[channel_of(h->problem, i)] : 0) + (late & 2 ? residual[i] : 0);
        if (prediction_fits(h, values))
            record_match(h, EPILOGUE_ORDER, NO_OPERAND, "",
                         "The activation is applied before %s %s added.", names[late],
                         late == 3 ? "are" : "is");
        free(values);
    }
}

/* The element of the bias that would have given a channel its errors. */
static int64_t likely_bias(const hypotheses *h, int64_t channel) {
    const swb_problem *p = h->problem;
    const swb_tensor *y = &p->operand[SWB_Y];
    const double *bias = h->truth.values[SWB_BIAS];
    const int64_t run = tensor_elements_inside(y, channel_axis(p)),
                  channels = y->extent[channel_axis(p)];
    double sum = 0, count = 0;
    for (int64_t outer = 0; outer < tensor_elements(y) / run / channels; outer++)
        for (int64_t i = (outer * channels + channel) * run, end = i + run; i < end; i++) {
            const double got = h->seen->got[i], value = h->seen->trial->expected.value[i];
            if (p->activation && (got <= 0 || value <= 0)) continue;
            sum += got - value;
            count++;
        }
    const double wanted = bias[channel] + (count > 0 ? sum / count : 0);
    int64_t best = channel;
    for (int64_t j = 0; j < channels; j++)
        if (fabs(bias[j] - wanted) < fabs(bias[best] - wanted)) best = j;
    return best;
}

static void test_other_bias(hypotheses *h) {
    const int64_t channels = tensor_elements(&h->problem->operand[SWB_BIAS]);
    if (!h->truth.values[SWB_BIAS] || h->seen->sampled || channels > 1 << 14) return;
    double *used = allocate(channels, sizeof *used);
    int64_t first = -1, source = 0, moved = 0;
    for (int64_t k = 0; k < channels; k++) {
        const int64_t from = likely_bias(h, k);
        used[k] = h->truth.values[SWB_BIAS][from];
        if (from == k) continue;
        if (!moved) {
            first = k;
            source = from;
        }
        moved++;
    }
    if (moved && fits_with_values(h, SWB_BIAS, used))
        record_match(h, BIAS_MISREAD, SWB_BIAS, "",
                     "%" PRId64 " of %" PRId64
                     " channels get another element of the bias: channel %" PRId64
                     " gets bias[%" PRId64 "].",
                     moved, channels, first, source);
    free(used);
}

static void test_other_experts(hypotheses *h) {
    const swb_tensor *ids = &h->problem->operand[SWB_IDS];
    const unsigned char *marks = h->seen->comparison.marks;
    if (!has_experts(h->problem) || !marks) return;
    const int64_t m = tensor_row_length(&h->problem->operand[SWB_Y]), compared = smaller(m, 8);
    double *used = duplicate(h->truth.values[SWB_IDS], tensor_elements(ids), sizeof *used);
    oracle_inputs rival = h->truth;
    rival.values[SWB_IDS] = used;
    int64_t first = -1;
    bool found = true;
    for (int64_t row = 0; row < tensor_elements(ids) && found; row++) {
        if (!memchr(marks + row * m, 1, (size_t)m)) continue;
        found = false;
        for (int64_t expert = 0; expert < h->problem->operand[SWB_W].extent[0] && !found;
             expert++) {
            used[row] = (double)expert;
            oracle_compute(&rival, row * m, compared, h->value, h->magnitude);
            found = true;
            for (int64_t i = 0; i < compared; i++)
                found &= is_close(&h->bounds, row * m + i, h->seen->got[row * m + i], h->value[i],
                                  h->magnitude[i]);
        }
        if (first < 0) first = row;
    }
    if (found && first >= 0 && rival_fits(h, &rival))
        record_match(h, IDS_MISREAD, SWB_IDS, "",
                     "Each wrong row is right for another expert: slot %" PRId64
                     " of token %" PRId64 " gets expert %.0f, and its id is %.0f.",
                     first % ids->extent[1], first / ids->extent[1], used[first],
                     h->truth.values[SWB_IDS][first]);
    free(used);
}

/* What an output would pass on, were its accumulator not cleared: its sum, right or as it came out,
 * with or without the bias. */
static double carried_from(const hypotheses *h, int64_t source, int kind) {
    const double *bias = h->truth.values[SWB_BIAS], *residual = h->truth.values[SWB_RESIDUAL];
    return (kind & 1 ? h->seen->got : h->seen->trial->expected.value)[source] -
           (kind & 2 && bias ? bias[channel_of(h->problem, source)] : 0) -
           (residual ? residual[source] : 0);
}

static bool carries(const hypotheses *h, int64_t element, int64_t source, int kind) {
    const expectation *e = &h->seen->trial->expected;
    if (source < 0 || source == element || source >= tensor_elements(&h->problem->operand[SWB_Y]))
        return false;
    /* Two outputs that are alike, or a source with no sum of its own, share something else, such as
     * what y held. */
    if (e->value[source] == 0 ||
        fabs(h->seen->got[element] - h->seen->got[source]) < 0.02 * fabs(h->seen->got[source]))
        return false;
    const double carried = carried_from(h, source, kind),
                 error = h->seen->got[element] - e->value[element];
    return fabs(error - carried) < 0.02 * fabs(carried) &&
           is_close(&h->bounds, element, h->seen->got[element], e->value[element] + carried,
                    e->magnitude[element] + e->magnitude[source]);
}

/* The output whose sum is in the first error from `start` on, or -1. A kernel walks its tiles in an
 * order of its own, so the sources need only be at one distance for half of the next errors. */
static int64_t find_source(const hypotheses *h, int64_t start, int kind, int64_t *element) {
    const int64_t outputs = tensor_elements(&h->problem->operand[SWB_Y]);
    int64_t sample[SAMPLED_ERRORS] = {0}, count = 0;
    /* Where the right output is 0, a copy of another looks the same. */
    for (int64_t i = start; i < outputs && count < SAMPLED_ERRORS; i++)
        if (h->seen->comparison.marks[i] && h->seen->trial->expected.value[i] != 0)
            sample[count++] = i;
    *element = sample[0];
    for (int64_t source = 0; source < outputs && count >= CONVINCING; source++) {
        if (!carries(h, sample[0], source, kind)) continue;
        int64_t agreeing = 0;
        for (int64_t i = 0; i < count; i++)
            agreeing += carries(h, sample[i], sample[i] + source - sample[0], kind);
        if (agreeing >= CONVINCING && 2 * agreeing >= count) return source;
    }
    return -1;
}

/* At a border one stray term can equal the whole sum of an output that has only that term. So the
 * errors must be many, and carry sums further on as well. */
static void test_carried_sums(hypotheses *h) {
    const comparison *errors = &h->seen->comparison;
    const int64_t outputs = tensor_elements(&h->problem->operand[SWB_Y]);
    if (h->problem->activation || h->seen->sampled || 4 * errors->wrong < outputs ||
        outputs > MAX_OUTPUTS_SEARCHED || op_of(h->problem)->only_copies)
        return;
    for (int kind = 0; kind < 4 && !h->winner.fault; kind++) {
        int64_t element, other, agreeing = 0;
        const int64_t source = find_source(h, errors->first, kind, &element);
        for (int start = 1; start < STARTS_TRIED && source >= 0; start++)
            agreeing +=
                find_source(h, errors->first + (outputs - errors->first) * start / STARTS_TRIED,
                            kind, &other) >= 0;
        if (2 * agreeing <= STARTS_TRIED) continue;
        text names[2] = {{0}, {0}};
        add_element_name(&names[0], h->problem, SWB_Y, element);
        add_element_name(&names[1], h->problem, SWB_Y, source);
        h->evidence = CONVINCING;
        record_match(
            h, SUM_CARRIED, NO_OPERAND, "",
            "An output includes the sum of another, as when an accumulator is not cleared: "
            "%s includes that of %s.",
            names[0].data, names[1].data);
        text_free(&names[0]);
        text_free(&names[1]);
    }
}

static void test_wrapped_sums(hypotheses *h) {
    if (h->problem->operand[SWB_Y].type != SWB_I32 || h->seen->sampled) return;
    const double *right = h->seen->trial->expected.value;
    for (int64_t i = 0; i < tensor_elements(&h->problem->operand[SWB_Y]); i++)
        if (fmod(h->seen->got[i] - right[i], 0x1p16) != 0) return;
    h->evidence = CONVINCING * h->seen->comparison.wrong;
    record_match(h, SUM_OVERFLOW, NO_OPERAND, "",
                 "Every error is a multiple of 65,536: integer sums wrap at 16 bits.");
}

void test_output_rivals(hypotheses *h) {
    void (*const rivals[])(hypotheses *) = {test_epilogue_orders, test_wrapped_sums,
                                            test_other_experts, test_other_bias, test_carried_sums};
    for (int i = 0; i < COUNT_OF(rivals) && !h->winner.fault; i++) rivals[i](h);
}
