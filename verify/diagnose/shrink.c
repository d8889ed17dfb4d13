/* Greedy shrinking: take any one simplification that keeps the diagnosis, until none is left. */
#include <stdlib.h>

#include "cases/dimensions.h"
#include "diagnose/context.h"
#include "forms/ggml_print.h"

#define SECONDS_TO_SHRINK 5.0

enum { LONG_AXIS = 256 };

typedef struct {
    worker *worker;
    const char *solver;
    const diagnosis *wanted;
    call best;
    char *last_words; /* of a crash, which must stay the same one */
    double deadline;
    bool improved;
} shrinker;

static char *crash_words(const shrinker *s, const call *c) {
    diagnosis_context ctx;
    open_diagnosis_context(&ctx, s->worker, s->solver, c);
    char *words = ctx.verdict == CRASH ? text_take(&ctx.seen.message) : NULL;
    close_diagnosis_context(&ctx);
    return words;
}

static bool keeps_diagnosis(const shrinker *s, const call *c) {
    if (s->wanted->verdict == CRASH) {
        char *words = crash_words(s, c);
        bool same = words && same_string(words, s->last_words);
        free(words);
        if (!same || !s->wanted->fault) return same;
    }
    diagnosis d = diagnose_call(s->worker, c, s->solver);
    bool same = is_failure(d.verdict) && d.fault == s->wanted->fault &&
                d.operand == s->wanted->operand && same_string(d.cause, s->wanted->cause);
    free_diagnosis(&d);
    return same;
}

/* ggml's depthwise convolution is another op than its dense one, and may have a fault of its own.
 */
static bool keeps_kernel(const shrinker *s, const call *c) {
    return !starts_with(s->worker->settings.backend, "ggml:") ||
           same_string(ggml_op_name(&c->problem), ggml_op_name(&s->best.problem));
}

static bool offer(shrinker *s, call c) {
    if (os_seconds() > s->deadline || !refits(&c.problem) ||
        !tensor_elements(&c.problem.operand[SWB_Y]) || !keeps_kernel(s, &c) ||
        !keeps_diagnosis(s, &c))
        return false;
    s->best = c;
    return s->improved = true;
}

static void drop_extras(shrinker *s) {
    call c = s->best;
    if (c.x_scale || c.w_scale || c.fence || c.repeats)
        offer(s, (call){.problem = c.problem, .seed = c.seed, .data = c.data});
    c = s->best;
    c.data = DATA_PLAIN;
    if (s->best.data) offer(s, c);
    c = s->best;
    c.problem.threads = 0;
    if (s->best.problem.threads && s->wanted->fault != THREAD_DEPENDENT) offer(s, c);
    c = s->best;
    remove_activation(&c.problem);
    if (s->best.problem.activation) offer(s, c);
    for (int f = FACTORS - 1; f >= 0; f--) {
        c = s->best;
        remove_factor(&c.problem, (factor_kind)f);
        if (has_factor(&s->best.problem, (factor_kind)f)) offer(s, c);
    }
    for (int o = OPERAND_COUNT - 1; o >= 0; o--) {
        if (!s->best.problem.operand[o].rank) continue;
        c = s->best;
        remove_operand(&c.problem, (swb_operand)o);
        if (o >= SWB_BIAS && offer(s, c)) continue;
        if (!has_allocation(&s->best.problem, o)) continue;
        if (!is_plain(&s->best.problem.operand[o])) offer(s, with_plain(&s->best, o));
        c = s->best;
        c.problem.operand[o].offset = 0;
        if (s->best.problem.operand[o].offset) offer(s, c);
        c = s->best;
        c.problem.operand[o].type = SWB_F32;
        if (s->best.problem.operand[o].type && is_plain(&s->best.problem.operand[o]))
            offer(s, with_plain(&c, o));
    }
}

static void simplify_geometry(shrinker *s) {
    const int rank = spatial_rank(&s->best.problem);
    /* All axes at once first, since some backends take one value for all. */
    for (int only = -1; only < rank; only++)
        for (int which = 0; which < 3; which++) {
            call c = s->best;
            swb_problem *p = &c.problem;
            bool changed = false;
            for (int a = 0; a < rank; a++) {
                int64_t *value = which == 0   ? &p->stride[a]
                                 : which == 1 ? &p->dilation[a]
                                              : &p->pad_before[a];
                if (only >= 0 && a != only) continue;
                changed |= *value != (which < 2) || (which == 2 && p->pad_after[a]);
                *value = which < 2;
                if (which == 2) p->pad_after[a] = 0;
            }
            if (changed) offer(s, c);
        }
}

static bool offer_dimension(shrinker *s, int dimension, int64_t value) {
    call c = s->best;
    return value < get_dimension(&c.problem, dimension) &&
           set_dimension(&c.problem, dimension, value) && offer(s, c);
}

/* 1, 2, 3, 4, 6, 8, 12, 16 and so on: the powers of two, and the sizes halfway between them. */
static int64_t next_tile_size(int64_t tile) {
    int64_t power = 1;
    while (2 * power <= tile) power *= 2;
    return tile + larger(power / 2, 1);
}

/* A failure may come and go with a remainder, so halving can stop far above its threshold. This
 * goes up from 1 instead: by single steps at first, and then to each side of the usual tile sizes.
 * It then bisects below the first size that fails. */
static void shrink_dimension(shrinker *s, int dimension) {
    const int64_t unit =
        dimension == DIM_INPUTS ? type_length(s->best.problem.operand[SWB_W].type) : 1;
    int64_t high = get_dimension(&s->best.problem, dimension) / unit, low = 0;
    for (int64_t tile = 1; tile < high; tile = next_tile_size(tile))
        for (int64_t size = larger(tile, low + 1); size <= tile + 1 && size < high; size++) {
            if (offer_dimension(s, dimension, size * unit)) high = size;
            else low = size;
        }
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        if (offer_dimension(s, dimension, middle * unit)) high = middle;
        else low = middle;
    }
}

/* The longest first, since that makes every later run cheaper. */
static void shrink_dimensions(shrinker *s) {
    int longest = 0;
    for (int i = 1; i < DIM_COUNT; i++)
        if (get_dimension(&s->best.problem, i) > get_dimension(&s->best.problem, longest))
            longest = i;
    if (get_dimension(&s->best.problem, longest) > LONG_AXIS) shrink_dimension(s, longest);
    for (int i = DIM_COUNT - 1; i >= 0; i--) shrink_dimension(s, i);
}

static call shrink_call(worker *w, const call *c, const char *solver, const diagnosis *d,
                        bool in_fresh_processes) {
    shrinker s = {w, solver, d, *c, NULL, os_seconds() + SECONDS_TO_SHRINK, true};
    w->forgets = in_fresh_processes;
    if (d->verdict == CRASH) s.last_words = crash_words(&s, &s.best);
    while (s.improved) {
        s.improved = false;
        drop_extras(&s);
        simplify_geometry(&s);
        shrink_dimensions(&s);
    }
    w->forgets = false;
    free(s.last_words);
    return s.best;
}

test_case shrink(worker *w, const test_case *c, const char *solver, const diagnosis *d) {
    test_case small = {.now = c->now};
    if (d->fault == STALE_PLAN) {
        small.earlier = duplicate(d->earlier, d->earlier_count, sizeof(call));
        small.earlier_count = d->earlier_count;
    }
    if (d->fault == RACE) small.now.repeats = 100;
    if ((d->fault == RACE || d->fault == THREAD_DEPENDENT) && !small.now.problem.threads)
        small.now.problem.threads = w->settings.threads;
    if (d->fault == STALE_PLAN || d->fault == RACE || d->verdict == TIMEOUT ||
        d->verdict == HARNESS_ERROR)
        return small;
    const call whole = small.now;
    small.now = shrink_call(w, &whole, solver, d, d->needs_fresh_processes);
    if (d->verdict != CRASH && passes_in_a_fresh_process(w, &small.now, solver))
        small.now = shrink_call(w, &whole, solver, d, true);
    return small;
}
