/* oneDNN's post-ops and math modes, as far as a case can say them. */
#include <math.h>
#include <stdlib.h>

#include "cases/factors.h"
#include "forms/onednn_problem.h"

enum { MAX_ARGUMENTS = 4 };

/* NAME:ARGUMENT:..., without the eltwise_ or binary_ that the name may begin with. */
typedef struct {
    const char *name, *arguments[MAX_ARGUMENTS];
    int count;
} post_op;

/* NaN if it is no number. */
static double number_or(const post_op *op, int index, double fallback) {
    if (index >= op->count) return fallback;
    char *end;
    const double value = strtod(op->arguments[index], &end);
    return *end ? NAN : value;
}

void add_term(onednn_draft *d, swb_type type, int64_t mask, const char *tag) {
    swb_problem *p = &d->problem;
    const swb_tensor *y = &p->operand[SWB_Y];
    swb_tensor term = packed_tensor(type, y->rank, y->extent);
    bool per_channel = true;
    for (int a = 0; a < y->rank; a++) {
        if (!(mask >> a & 1)) term.extent[a] = 1;
        per_channel &= term.extent[a] == (a == channel_axis(p) ? y->extent[a] : 1);
    }
    if (per_channel && !p->operand[SWB_BIAS].rank && !p->activation) {
        add_bias(p, type);
        return;
    }
    if (p->operand[SWB_RESIDUAL].rank) leave_out(d, "with two tensors added");
    if (!apply_tag(&term, tag, (onednn_axes){0})) leave_out(d, "in layout %s", tag);
    for (int a = 0; a < y->rank; a++) {
        if (term.extent[a] != y->extent[a]) term.stride[a] = 0;
        term.extent[a] = y->extent[a];
    }
    p->operand[SWB_RESIDUAL] = term;
    p->residual_last = p->activation != SWB_LINEAR;
}

/* The axes that a policy names, as bits; -1 if it is unknown. */
static int64_t mask_of(const char *policy, const swb_problem *p) {
    static const char *const names[] = {"common",     "per_dim_0", "per_dim_1",
                                        "per_dim_01", "per_dim_2", NULL,
                                        NULL,         NULL,        "per_dim_3"};
    int64_t mask;
    if (parse_integer(policy, &mask)) return mask;
    if (same_string(policy, "per_tensor")) return (1 << SWB_MAX_RANK) - 1;
    if (same_string(policy, "per_oc")) return channel_axis(p) == 1 ? 2 : -1;
    return index_of(policy, names, COUNT_OF(names));
}

/* sum[:SCALE[:ZERO POINT[:TYPE]]] */
static bool take_sum(const post_op *op, swb_problem *p) {
    const bool as_y = op->count < 3 || same_string(op->arguments[2], "undef") ||
                      find_onednn_type(op->arguments[2]) == (int)p->operand[SWB_Y].type;
    if (!as_y || p->operand[SWB_RESIDUAL].rank) return false;
    p->operand[SWB_RESIDUAL] = p->operand[SWB_Y];
    p->residual_is_y = true;
    p->residual_last = p->activation != SWB_LINEAR;
    text cause = {0};
    const bool valid =
        (op->count < 1 || parse_factor(p, RESIDUAL_SCALE, op->arguments[0], &cause)) &&
        (op->count < 2 || parse_factor(p, RESIDUAL_ZERO_POINT, op->arguments[1], &cause));
    text_free(&cause);
    return valid;
}

/* add:TYPE[:MASK[:TAG]] */
static bool take_addition(const post_op *op, onednn_draft *d) {
    const int type = op->count ? find_onednn_type(op->arguments[0]) : -1;
    const int64_t mask = op->count > 1 ? mask_of(op->arguments[1], &d->problem) : 0;
    if (type < 0 || mask < 0 || op->count > 3) return false;
    add_term(d, (swb_type)type, mask, op->count > 2 ? op->arguments[2] : "");
    return true;
}

/* prelu[:POLICY] */
static bool take_prelu(const post_op *op, swb_problem *p) {
    const int64_t mask = op->count ? mask_of(op->arguments[0], p) : 0;
    if (p->operand[SWB_SCALE].rank || (mask && mask != 1 << channel_axis(p))) return false;
    p->activation = SWB_PRELU;
    add_scale(p, SWB_F32);
    if (!mask) p->operand[SWB_SCALE].stride[0] = 0;
    return true;
}

/* NAME[:ALPHA[:BETA[:SCALE]]] */
static bool take_activation(const post_op *op, swb_problem *p) {
    const double alpha = number_or(op, 0, 0), beta = number_or(op, 1, 0);
    const bool clip = same_string(op->name, "clip") || same_string(op->name, "clip_v2");
    const bool bounded = same_string(op->name, "brelu") || same_string(op->name, "bounded_relu");
    if (same_string(op->name, "relu") && isfinite(alpha)) {
        p->activation = alpha == 0 ? SWB_RELU : SWB_LEAKY_RELU;
        p->activation_alpha = alpha == 0 ? 0 : alpha;
    }
    if (same_string(op->name, "swish") && alpha == 1) p->activation = SWB_SILU;
    if (same_string(op->name, "gelu_erf")) p->activation = SWB_GELU;
    if (same_string(op->name, "gelu_tanh")) p->activation = SWB_GELU_TANH;
    if (same_string(op->name, "logistic")) p->activation = SWB_SIGMOID;
    if (same_string(op->name, "tanh")) p->activation = SWB_TANH;
    /* A log prints a sixth with six digits. */
    if (fabs(alpha - 1.0 / 6) < 1e-6 && beta == 0.5) {
        if (same_string(op->name, "hardsigmoid")) p->activation = SWB_HARDSIGMOID;
        if (same_string(op->name, "hardswish")) p->activation = SWB_HARDSWISH;
    }
    if ((clip && alpha <= beta) || (bounded && alpha >= 0)) {
        p->activation = SWB_CLAMP;
        p->clamp_min = clip ? (float)alpha : 0;
        p->clamp_max = (float)(clip ? beta : alpha);
    }
    return p->activation && number_or(op, 2, 1) == 1;
}

static void apply_post_op(const char *written, onednn_draft *d) {
    char *copy = copy_string(written), *cursor = copy;
    if (starts_with(cursor, "eltwise_") || starts_with(cursor, "binary_"))
        cursor = strchr(cursor, '_') + 1;
    post_op op = {.name = next_word(&cursor, ":")};
    while (op.count < MAX_ARGUMENTS && (op.arguments[op.count] = next_word(&cursor, ":")))
        op.count++;
    swb_problem *p = &d->problem;
    text cause = {0};
    const bool adds = same_string(op.name, "sum") || same_string(op.name, "add");
    if (p->activation && !adds) leave_out(d, "with a post-op after the activation");
    else if (!(same_string(op.name, "sum")     ? take_sum(&op, p)
               : adds                          ? take_addition(&op, d)
               : same_string(op.name, "prelu") ? take_prelu(&op, p)
                                               : take_activation(&op, p)) ||
             !check_problem(p, &cause))
        leave_out(d, "with the post-op %.40s", written);
    text_free(&cause);
    free(copy);
}

static void apply_math_modes(onednn_draft *d) {
    static const char *const modes[] = {"", "strict", "f32", "f16", "bf16", "tf32", "any"};
    static const uint32_t policies[] = {0,
                                        0,
                                        0,
                                        SWB_ALLOW_F16,
                                        SWB_ALLOW_BF16,
                                        SWB_ALLOW_TF32,
                                        SWB_ALLOW_F16 | SWB_ALLOW_BF16 | SWB_ALLOW_TF32};
    const char *fpmath = d->variant->value[DNN_FPMATH], *sums = d->variant->value[DNN_ACCUMULATION];
    const int mode = index_of_prefix(fpmath, strcspn(fpmath, ":"), modes, COUNT_OF(modes));
    if (mode < 0) leave_out(d, "--attr-fpmath=%.40s", fpmath);
    else d->problem.policy = policies[mode];
    if (index_of(sums, (const char *[]){"", "strict", "f32", "s32"}, 4) < 0)
        record_note(d->found, "a case cannot say attr-acc-mode %.40s, so it asks for f32 sums",
                    sums);
}

void apply_attributes(onednn_draft *d) {
    char *list = copy_string(d->variant->value[DNN_POST_OPS]), *cursor = list;
    for (const char *op; !d->foreign.length && (op = next_word(&cursor, "+;"));)
        if (d->direction == FORWARD) apply_post_op(op, d);
        else leave_out(d, "backward with post-ops");
    free(list);
    apply_math_modes(d);
}
