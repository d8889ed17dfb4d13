/* Rivals that read the right bytes and compute the wrong thing. */
#include <stdlib.h>
#include <string.h>

#include "cases/dimensions.h"
#include "diagnose/hypotheses.h"

enum { STRIDE, DILATION, PADDING, PARAMETERS, MAX_TILE = 256, MAX_PANEL = 4096 };

static const char *const parameter_names[] = {"stride", "dilation", "padding"};

static int64_t *parameter(swb_problem *p, int which) {
    return which == STRIDE ? p->stride : which == DILATION ? p->dilation : p->pad_before;
}

static bool fits_with_problem(hypotheses *h, swb_problem *p) {
    swb_problem truth = *h->problem;
    bool differs =
        p->activation != truth.activation || p->activation_alpha != truth.activation_alpha;
    for (int which = 0; which < PARAMETERS; which++)
        differs |= memcmp(parameter(p, which), parameter(&truth, which), sizeof p->stride) != 0;
    oracle_inputs rival = h->truth;
    rival.problem = p;
    return differs && rival_fits(h, &rival);
}

static const char *spatial_name(const swb_problem *p, int a) {
    return axis_name(p, SWB_X, first_spatial_axis(p, SWB_X) + a);
}

static void test_defaults(hypotheses *h, int which) {
    const int rank = spatial_rank(h->problem);
    for (int only = -1; only < (rank > 1 ? rank : 0); only++) {
        swb_problem p = *h->problem;
        for (int a = 0; a < rank; a++)
            if (only < 0 || a == only) parameter(&p, which)[a] = which != PADDING;
        if (!fits_with_problem(h, &p)) continue;
        record_match(h, PARAMETER_IGNORED, NO_OPERAND, parameter_names[which],
                     "The %s%s%s is ignored: the output is what a %s of %d gives.",
                     parameter_names[which], only < 0 ? "" : " of the ",
                     only < 0 ? "" : spatial_name(&p, only), parameter_names[which],
                     which != PADDING);
    }
}

/* `chosen` is a mask of parameters. Axis a takes b's, and with `exchange` b takes a's. */
static void test_swap(hypotheses *h, int a, int b, unsigned chosen, bool exchange) {
    swb_problem p = *h->problem;
    text names = {0};
    for (int which = 0; which < PARAMETERS; which++) {
        int64_t *values = parameter(&p, which), kept = values[a];
        if (!(chosen >> which & 1) || values[a] == values[b]) continue;
        values[a] = values[b];
        if (exchange) values[b] = kept;
        text_add(&names, "%s%s", names.length ? " and " : "", parameter_names[which]);
    }
    if (fits_with_problem(h, &p))
        record_match(h, AXES_SWAPPED, NO_OPERAND, "", "The %s get the %s of the %s%s.",
                     spatial_name(&p, a), text_string(&names), spatial_name(&p, b),
                     exchange ? ", and the other way round" : "");
    text_free(&names);
}

static void test_swaps(hypotheses *h) {
    const int rank = spatial_rank(h->problem);
    for (int exchange = 1; exchange >= 0; exchange--)
        for (int a = 0; a < rank; a++)
            for (int b = exchange ? a + 1 : 0; b < rank; b++)
                for (unsigned chosen = 1; chosen < 1U << PARAMETERS && a != b; chosen++)
                    test_swap(h, a, b, chosen, exchange);
    swb_problem p = *h->problem;
    memcpy(p.pad_before, p.pad_after, sizeof p.pad_before);
    if (!h->winner.fault && fits_with_problem(h, &p))
        record_match(h, AXES_SWAPPED, NO_OPERAND, "sides",
                     "The padding of the far side is put on the near side.");
}

/* Every group reads the first group's channels. */
static void test_groups(hypotheses *h) {
    const swb_tensor *x = &h->problem->operand[SWB_X];
    int64_t count = tensor_elements(x), per_image = tensor_elements_inside(x, 0),
            per_group = per_image / h->problem->groups;
    double *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = h->truth.values[SWB_X][i / per_image * per_image + i % per_group];
    if (fits_with_values(h, SWB_X, values))
        record_match(h, PARAMETER_IGNORED, NO_OPERAND, "groups",
                     "The groups are ignored: each reads the first group's channels.");
    free(values);
}

/* Slices of x that should share a slice of w by division get one by another rule. */
static void test_repeats(hypotheses *h) {
    static const char *const rules[] = {"by remainder, not by division", "as if none were shared",
                                        "from the first slice alone"};
    const swb_tensor *x = &h->problem->operand[SWB_X], *w = &h->problem->operand[SWB_W];
    swb_problem p = *h->problem;
    swb_tensor *wide = &p.operand[SWB_W];
    memcpy(wide->extent, x->extent, (size_t)(x->rank - 2) * sizeof *x->extent);
    int64_t count = tensor_elements(wide), slice = tensor_elements_inside(w, w->rank - 3);
    if (count == tensor_elements(w)) return;
    double *values = allocate(count, sizeof *values);
    oracle_inputs rival = h->truth;
    rival.problem = &p;
    rival.values[SWB_W] = values;
    for (int rule = 0; rule < COUNT_OF(rules); rule++) {
        for (int64_t i = 0; i < count; i++) {
            int64_t index[SWB_MAX_RANK], from = 0;
            tensor_index(wide, i, index);
            for (int a = 0; a < w->rank - 2; a++)
                from = from * w->extent[a] + (rule == 0   ? index[a] % w->extent[a]
                                              : rule == 1 ? index[a]
                                                          : 0);
            from = from * slice + i % slice;
            values[i] =
                from < tensor_elements(w) ? h->truth.values[SWB_W][from] : __builtin_nan("");
        }
        if (rival_fits(h, &rival))
            record_match(h, BROADCAST_IGNORED, SWB_W, "",
                         "Several slices of x share each slice of w, but w's are picked %s.",
                         rules[rule]);
    }
    free(values);
}

static void test_activation(hypotheses *h) {
    swb_problem p = *h->problem;
    p.activation_alpha = 0;
    if (fits_with_problem(h, &p)) {
        /* This rival predicts zeros, which usually count as no evidence. Here they do, as far as
         * there are right outputs between them. */
        const comparison *seen = &h->seen->comparison;
        h->evidence = smaller(seen->wrong, seen->checked - seen->wrong);
        record_match(h, PARAMETER_IGNORED, NO_OPERAND, "alpha",
                     "The activation's alpha is ignored: the output is what an alpha of 0 gives.");
    }
    remove_activation(&p);
    if (fits_with_problem(h, &p))
        record_match(h, PARAMETER_IGNORED, NO_OPERAND, "activation", "The activation is left out.");
}

static void test_factors(hypotheses *h) {
    for (factor_kind f = 0; f < THE_SCALE; f++) {
        swb_problem p = *h->problem;
        oracle_inputs rival = h->truth;
        rival.problem = &p;
        remove_factor(&p, f);
        if (f == THE_GATE) rival.values[SWB_GATE] = NULL;
        if (!has_factor(h->problem, f) || !rival_fits(h, &rival)) continue;
        if (f == RESIDUAL_LAST)
            record_match(h, EPILOGUE_ORDER, NO_OPERAND, "",
                         "The residual is added before the activation, and not after.");
        else
            record_match(h, PARAMETER_IGNORED, f == THE_GATE ? SWB_GATE : NO_OPERAND,
                         factor_words(f), "The output is what the case would give without %s.",
                         factor_words(f));
    }
}

void test_parameter_rivals(hypotheses *h) {
    for (int which = 0; which < PARAMETERS; which++) test_defaults(h, which);
    test_swaps(h);
    if (h->problem->groups > 1) test_groups(h);
    if (!has_experts(h->problem) && get_dimension(h->problem, DIM_REPEATS) >= 0) test_repeats(h);
    for (swb_operand o = SWB_BIAS; o <= SWB_RESIDUAL; o++)
        if (h->truth.values[o] && fits_with_values(h, o, NULL))
            record_match(h, PARAMETER_IGNORED, (int)o, operand_names[o], "The %s is left out.",
                         operand_names[o]);
    test_activation(h);
    test_factors(h);
}

typedef enum { BY_CHANNEL, CHANNELS_OUTSIDE, TAPS_OUTSIDE, BY_COLUMN, SUM_ORDERS } sum_order;

static int reduction_axis(const swb_problem *p, swb_operand o) {
    return axis_in(&p->operand[o], op_of(p)->reduction_axis[o]);
}

/* A sum over a window goes on over w's spatial axes: the taps, or a weight gradient's pixels. */
static int64_t terms_of_a_channel(const swb_problem *p) {
    return has_window(p) ? tensor_elements_inside(&p->operand[SWB_W], 1) : 1;
}

static int64_t sum_length(const swb_problem *p, sum_order order) {
    if (order == BY_COLUMN) return has_window(p) ? tensor_row_length(&p->operand[SWB_W]) : 0;
    return terms_per_output(p) / (order == BY_CHANNEL ? terms_of_a_channel(p) : 1);
}

static const char *sum_units(const swb_problem *p, sum_order order) {
    if (order == BY_CHANNEL) return op_of(p)->reduction_units;
    return order == BY_COLUMN ? op_of(p)->inner_reduction_units : "terms";
}

static bool fits_with_terms(hypotheses *h, sum_order order, int64_t kept, double *values) {
    const swb_problem *p = h->problem;
    const swb_tensor *w = &p->operand[SWB_W];
    int64_t taps = terms_of_a_channel(p), channels = sum_length(p, BY_CHANNEL),
            count = tensor_elements(w);
    int64_t inside = tensor_elements_inside(w, reduction_axis(p, SWB_W));
    for (int64_t i = 0; i < count; i++) {
        int64_t channel = i / inside % channels, tap = i % taps;
        int64_t term = order == BY_CHANNEL         ? channel
                       : order == CHANNELS_OUTSIDE ? channel * taps + tap
                       : order == TAPS_OUTSIDE     ? tap * channels + channel
                                                   : i % tensor_row_length(w);
        values[i] = term < kept ? h->truth.values[SWB_W][i] : 0;
    }
    return fits_with_values(h, SWB_W, values);
}

/* The sum runs on past its end, through whatever lies there in x and in w. */
static bool fits_with_extra(hypotheses *h, int64_t length) {
    swb_problem p = *h->problem;
    oracle_inputs rival = h->truth;
    rival.problem = &p;
    double *values[2];
    for (swb_operand o = SWB_X; o <= SWB_W; o++) {
        int64_t origin = tensor_origin(&p.operand[o]);
        p.operand[o].extent[reduction_axis(&p, o)] = length;
        rival.values[o] = values[o] = allocate(tensor_elements(&p.operand[o]), sizeof(double));
        snapshot_read(&h->seen->trial->snapshots[o], &p.operand[o], origin, values[o]);
    }
    bool fits = rival_fits(h, &rival);
    free(values[0]);
    free(values[1]);
    return fits;
}

void test_reduction_rivals(hypotheses *h) {
    const swb_problem *p = h->problem;
    if (!has_weights(p) || !tensor_elements(&p->operand[SWB_W])) return;
    double *values = allocate(tensor_elements(&p->operand[SWB_W]), sizeof *values);
    if (is_weight_gradient(p) && sum_length(p, BY_CHANNEL) > 1 &&
        fits_with_terms(h, BY_CHANNEL, 1, values))
        record_match(h, BATCH_IGNORED, NO_OPERAND, "",
                     "Of %" PRId64 " images, only the first is summed.", sum_length(p, BY_CHANNEL));
    for (sum_order order = 0; order < SUM_ORDERS; order++) {
        const char *unit = sum_units(p, order);
        int64_t length = sum_length(p, order), tried = length;
        for (int64_t tile = 1; tile <= MAX_PANEL && length; tile *= 2) {
            int64_t kept = (length - 1) / tile * tile,
                    extra = tile == 1 ? 1 : rounded_up(length, tile) - length;
            if (kept != tried && fits_with_terms(h, order, kept, values)) {
                /* Only a twin with a longer sum can tell a lost tail from a lost sum. */
                if (!kept) h->evidence = 0;
                record_match(h, REDUCTION_TAIL, NO_OPERAND, "missing",
                             "Each sum stops after %" PRId64 " of its %" PRId64 " %s.", kept,
                             length, unit);
            }
            tried = kept;
            if (tile > MAX_TILE) continue;
            if (order == BY_CHANNEL && p->groups == 1 && extra &&
                extra % type_length(p->operand[SWB_W].type) == 0 &&
                fits_with_extra(h, length + extra))
                record_match(h, REDUCTION_TAIL, NO_OPERAND, "extra",
                             "Each sum runs on for %" PRId64 " %s; it has %" PRId64 ".",
                             length + extra, unit, length);
        }
    }
    free(values);
}
