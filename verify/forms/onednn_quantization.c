/* oneDNN's scales and zero points. Their values at run time are data, which the verifier draws, so
 * only the shape of x's and w's scales matters. */
#include <stdlib.h>

#include "cases/factors.h"
#include "forms/onednn_problem.h"

/* oneDNN's verbose output has no values, so these stand in for them. */
#define STAND_IN_SCALE "0.5"
#define STAND_IN_ZERO_POINT "3"

/* ARGUMENT:POLICY[:VALUE][*]. The verbose output has a mask for the policy, and may have a type for
 * the value. */
typedef struct {
    int operand;       /* NO_OPERAND if it is none of ours */
    const char *value; /* NULL if there is none */
    bool is_common, is_by_output;
} entry;

static entry read_entry(char *word) {
    static const char *const arguments[] = {"src", "wei", "dst", "src0"};
    static const char *const common[] = {"common", "host_scalar", "0"};
    static const char *const by_output[] = {"per_oc", "per_dim_0", "per_dim_01", "1", "3"};
    const char *argument = next_word(&word, ":"), *policy = next_word(&word, ":*");
    const int index = argument ? index_of(argument, arguments, COUNT_OF(arguments)) : -1;
    entry e = {.operand = index < 0 || !policy ? NO_OPERAND : index % (SWB_Y + 1)};
    if (e.operand == NO_OPERAND) return e;
    e.is_common = index_of(policy, common, COUNT_OF(common)) >= 0;
    e.is_by_output = e.operand == SWB_W && index_of(policy, by_output, COUNT_OF(by_output)) >= 0;
    e.value = next_word(&word, ":*");
    if (e.value && find_onednn_type(e.value) >= 0) e.value = NULL;
    return e;
}

static void set_scale(swb_problem *p, bool by_output) {
    if (p->operand[SWB_SCALE].rank && !by_output) return;
    add_scale(p, SWB_F32);
    if (!by_output) p->operand[SWB_SCALE].stride[0] = 0;
}

static bool take_scale(onednn_draft *d, entry e, text *cause) {
    if (!e.is_common && !e.is_by_output) return false;
    set_scale(&d->problem, e.is_by_output);
    if (e.operand != SWB_Y) return true;
    if (!e.value)
        record_note(d->found, "the log has no value for dst's scale, so it is " STAND_IN_SCALE);
    return parse_factor(&d->problem, Y_SCALE, e.value ? e.value : STAND_IN_SCALE, cause);
}

static bool take_zero_point(onednn_draft *d, entry e, text *cause) {
    static const factor_kind factors[] = {X_ZERO_POINT, W_ZERO_POINT, Y_ZERO_POINT};
    if (!e.is_common) return false;
    if (!e.value)
        record_note(d->found,
                    "the log has no value for a zero point, so it is " STAND_IN_ZERO_POINT);
    return parse_factor(&d->problem, factors[e.operand], e.value ? e.value : STAND_IN_ZERO_POINT,
                        cause);
}

static void apply_list(onednn_draft *d, onednn_option option,
                       bool (*take)(onednn_draft *, entry, text *)) {
    const char *name = onednn_option_names[option], *given = d->variant->value[option];
    if (!*given) return;
    if (!is_integer(d->problem.operand[SWB_X].type)) leave_out(d, "--%s", name);
    /* Before oneDNN 3, one scale for the output stood for x's and w's. */
    text list = {0}, cause = {0};
    text_add(&list, "%s%s", option == DNN_OUTPUT_SCALE ? "wei:" : "", given);
    char *cursor = list.data;
    for (char *word; !d->foreign.length && (word = next_word(&cursor, "+"));) {
        const entry e = read_entry(word);
        if (e.operand == NO_OPERAND || !take(d, e, &cause) || !check_problem(&d->problem, &cause))
            leave_out(d, "--%s=%.60s", name, given);
    }
    text_free(&list);
    text_free(&cause);
}

void apply_quantization(onednn_draft *d) {
    apply_list(d, DNN_SCALES, take_scale);
    apply_list(d, DNN_OUTPUT_SCALE, take_scale);
    apply_list(d, DNN_ZERO_POINTS, take_zero_point);
}
