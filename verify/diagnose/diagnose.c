/* The order of the questions. A fault that can mimic another is asked about first: a kernel that
 * rounds an address down looks like one that ignores an offset, and any unwritten output follows
 * its fill. */
#include <stdlib.h>
#include <string.h>

#include "diagnose/context.h"

typedef bool explainer(const diagnosis_context *, diagnosis *);

/* Each operand has pages of its own, so a write inside an input went through that input's address.
 */
static bool explain_changed_input(const diagnosis_context *ctx, diagnosis *d) {
    const difference *changed = &ctx->seen.stray;
    const int o = ctx->seen.stray_slot;
    const swb_problem *p = &ctx->call.problem;
    if (!changed->bytes || o == WORKSPACE || is_output(p, o) ||
        changed->first < p->operand[o].offset || changed->last >= tensor_bytes(&p->operand[o]))
        return false;
    return conclude(d, INPUT_CHANGED, o, "The kernel writes to %s, which it should only read.",
                    operand_names[o]);
}

static explainer *const explainers[] = {
    explain_changed_input, explain_threads,        explain_saturation,    explain_range,
    explain_fence,         explain_index_overflow, explain_grid_limit,    explain_alignment,
    explain_bias_gradient, explain_by_rivals,      explain_packed_upload, explain_8_bit_activations,
    explain_precision,     explain_by_types,       explain_batch,         explain_by_layout,
    explain_output_tail,   explain_padding,        explain_by_probes,     explain_by_fills,
    explain_small_values};

void free_diagnosis(diagnosis *d) {
    text_free(&d->words);
    free(d->earlier);
    d->earlier = NULL;
}

static void explain(const diagnosis_context *ctx, diagnosis *d) {
    /* A kernel that overruns its workspace but gives right numbers is not examined further. Its
     * twins would pass or fail by where their workspaces end, which would suggest a wrong cause. */
    bool overrun =
        ctx->seen.stray.bytes && ctx->seen.stray_slot == WORKSPACE && !ctx->seen.comparison.wrong;
    for (int i = 0; i < COUNT_OF(explainers) && !overrun; i++) {
        if (!explainers[i](ctx, d)) continue;
        const bool of_rounding = d->fault == LOW_PRECISION || d->fault == SUBNORMAL_FLUSH;
        if (d->verdict == IMPRECISE && !of_rounding) d->verdict = WRONG;
        return;
    }
    int odd = only_odd_operand(&ctx->call.problem);
    if (ctx->seen.got)
        conclude(d, UNEXPLAINED, NO_OPERAND,
                 overrun ? "It needs more workspace than it asks for." : "No known fault fits.");
    if (d->verdict == IMPRECISE && !is_still_like_rounding(ctx)) d->verdict = WRONG;
    if (odd == NO_OPERAND) return;
    call twin = with_plain(&ctx->call, odd);
    if (!passes(ctx, &twin)) return;
    d->operand = odd;
    text_add(&d->words, "%sWith %s packed, it passes.", d->words.length ? " " : "",
             operand_names[odd]);
}

static bool adopt_if_it_fails(const diagnosis_context *ctx, call *isolated, call twin) {
    verdict v = try_twin(ctx, &twin);
    bool alike = is_failure(v) && (v == CRASH) == (ctx->verdict == CRASH);
    if (alike) *isolated = twin;
    return alike;
}

/* Drops the hard data, fences, activation, factors, layouts and rounding that the failure does not
 * need. False if it needs all. */
static bool isolate(const diagnosis_context *ctx, call *isolated) {
    call bare = *isolated = ctx->call;
    bare.x_scale = bare.w_scale = 0;
    bare.fence = FENCE_NONE;
    bool changed = (ctx->call.x_scale || ctx->call.w_scale || ctx->call.fence) &&
                   adopt_if_it_fails(ctx, isolated, bare);
    bare = *isolated;
    bare.data = DATA_PLAIN;
    if (isolated->data) changed |= adopt_if_it_fails(ctx, isolated, bare);
    bare = *isolated;
    remove_activation(&bare.problem);
    if (isolated->problem.activation) changed |= adopt_if_it_fails(ctx, isolated, bare);
    for (int f = FACTORS - 1; f >= 0; f--) {
        bare = *isolated;
        remove_factor(&bare.problem, (factor_kind)f);
        if (has_factor(&isolated->problem, (factor_kind)f))
            changed |= adopt_if_it_fails(ctx, isolated, bare);
    }
    for (int o = OPERAND_COUNT - 1; o >= 0 && !isolated->fence; o--)
        if (has_allocation(&isolated->problem, o) && !is_plain(&isolated->problem.operand[o]))
            changed |= adopt_if_it_fails(ctx, isolated, with_plain(isolated, o));
    /* An 8-bit y saturates and so hides what the sums were. A wider one is tried in its stead. */
    call wider = *isolated;
    swb_tensor *y = &wider.problem.operand[SWB_Y];
    if (type_bytes(y->type) > 1 || wider.problem.residual_is_y || wider.fence ||
        wider.problem.y_zero_point)
        return changed;
    *y = packed_tensor(SWB_I32, y->rank, y->extent);
    return adopt_if_it_fails(ctx, isolated, wider) || changed;
}

/* If it rests on a simpler call, `basis` becomes that call and `simplified` true. */
static diagnosis diagnose_simplest(worker *w, const call *c, const char *solver, call *basis,
                                   bool *simplified) {
    diagnosis_context ctx;
    bool failed = open_diagnosis_context(&ctx, w, solver, c);
    diagnosis d = {.verdict = ctx.verdict, .operand = NO_OPERAND};
    if (failed && ctx.verdict != TIMEOUT && ctx.verdict != HARNESS_ERROR) {
        *simplified = isolate(&ctx, basis);
        if (*simplified) {
            close_diagnosis_context(&ctx);
            failed = open_diagnosis_context(&ctx, w, solver, basis);
        }
        if (failed) explain(&ctx, &d);
    }
    close_diagnosis_context(&ctx);
    return d;
}

diagnosis diagnose_call(worker *w, const call *c, const char *solver) {
    return diagnose_simplest(w, c, solver, &(call){0}, &(bool){false});
}

static diagnosis diagnose_despite_caches(worker *w, const call *c, const char *solver) {
    call basis;
    bool simplified = false;
    diagnosis d = diagnose_simplest(w, c, solver, &basis, &simplified);
    if (!simplified || d.verdict == CRASH || !passes_in_a_fresh_process(w, &basis, solver))
        return d;
    free_diagnosis(&d);
    w->forgets = true;
    d = diagnose_call(w, c, solver);
    w->forgets = false;
    d.needs_fresh_processes = true;
    return d;
}

diagnosis diagnose(worker *w, const test_case *c, const char *solver, verdict failure) {
    diagnosis d = {.verdict = failure, .operand = NO_OPERAND};
    if (failure == TIMEOUT || failure == HARNESS_ERROR || explain_instability(w, c, solver, &d))
        return d;
    d = diagnose_despite_caches(w, &c->now, solver);
    /* A diagnosis may change the kind of failure, but it never turns a failure that was seen into a
     * pass. */
    const bool softened = failure == WRONG && (d.verdict == HARNESS_ERROR ||
                                               (d.verdict == IMPRECISE && d.fault != UNEXPLAINED));
    if (!softened && !(failure == IMPRECISE && d.verdict == WRONG)) d.verdict = failure;
    if (!d.fault && failure != CRASH && d.verdict != HARNESS_ERROR)
        conclude(&d, UNEXPLAINED, NO_OPERAND, "It does not fail every time.");
    return d;
}

diagnosis diagnose_saved(const outcome *seen) {
    const diagnosis_context ctx = {
        .call = seen->trial->call, .verdict = seen->verdict, .seen = *seen};
    diagnosis d = {.verdict = seen->verdict, .operand = NO_OPERAND};
    explain(&ctx, &d);
    return d;
}
