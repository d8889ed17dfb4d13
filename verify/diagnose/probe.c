#include "diagnose/probe.h"

#include <stdlib.h>

#define MAX_OPERATIONS 2e8
#define COARSEST_ROUNDING 0x1p-6 /* of a product of two bf16 that is stored as a third */

static bool can_be_probed(const diagnosis_context *ctx) {
    const swb_problem *p = &ctx->call.problem;
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (p->operand[o].rank && !tensor_nests(&p->operand[o])) return false;
    /* A reading takes a zero for no input, and an output for the bare sum of its terms. */
    return ctx->worker && first_factor(p) < 0 && ctx->seen.got &&
           ctx->seen.comparison.verdict != PASS && operation_count(p) < MAX_OPERATIONS &&
           type_bytes(p->operand[SWB_Y].type) > 1;
}

static void store_inputs(trial *t) {
    for (swb_operand o = SWB_X; (int)o < OPERAND_COUNT; o++)
        if (t->values[o] && has_allocation(&t->call.problem, (int)o))
            refill(t, o, FILL_ZERO, FILL_ZERO);
    if (t->call.problem.residual_is_y) refill(t, SWB_Y, FILL_ZERO, FILL_ZERO);
}

/* The output whose error is largest for its magnitude. A NaN tells less about the fault, so it is
 * chosen only if no finite output is wrong. */
static int64_t worst_output(const trial *t, const outcome *o) {
    int64_t worst = -1;
    double largest = 0;
    for (int64_t index = 0; index < t->expected.stretches; index++) {
        const stretch_of_row s = stretch_at(&t->expected, index);
        for (int64_t i = s.first; i < s.first + s.count; i++) {
            const double error = fabs(o->got[i] - t->expected.value[i]);
            if (error > largest && isfinite(error)) {
                largest = error;
                worst = i;
            }
        }
    }
    return worst;
}

bool open_probe(probe *p, const diagnosis_context *ctx) {
    *p = (probe){.diagnosis_context = ctx, .worker = ctx->worker, .element = -1};
    if (!can_be_probed(ctx)) return false;
    call linear = ctx->call;
    remove_activation(&linear.problem);
    linear.fence = FENCE_NONE;
    outcome o;
    plan_call(ctx->worker, &linear, ctx->solver, &o);
    p->plan = o.report;
    /* Whole numbers make every reading exact, so they are tried first. */
    const recipe recipes[] = {exact_recipe(&linear.problem, o.report.sums), {0}};
    for (int i = 0; i < COUNT_OF(recipes) && o.verdict == PASS; i++) {
        free_trial(&p->trial);
        make_trial(&p->trial, &linear, recipes[i]);
        store_inputs(&p->trial);
        run_trial(ctx->worker, &p->trial, &o);
        if (o.got && o.comparison.verdict != PASS)
            p->element = o.comparison.wrong ? o.comparison.first : worst_output(&p->trial, &o);
        if (o.verdict == STRAY_WRITE && p->element < 0) o.verdict = PASS;
    }
    p->is_right = o.verdict == PASS;
    free_outcome(&o);
    if (p->element < 0) return false;
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (p->trial.values[i])
            p->data[i] = duplicate(p->trial.values[i], tensor_elements(&linear.problem.operand[i]),
                                   sizeof(double));
    if (p->trial.blocks)
        p->blocks = duplicate(p->trial.blocks, units_of(p, SWB_W),
                              (size_t)type_bytes(linear.problem.operand[SWB_W].type));
    return true;
}

void close_probe(probe *p) {
    free_trial(&p->trial);
    for (int i = 0; i < OPERAND_COUNT; i++) free(p->data[i]);
    free(p->blocks);
}

/* The oracle needs only the one row of a quantized w that the output uses. */
static void decode_own_row(probe *p) {
    const swb_tensor *w = &p->trial.call.problem.operand[SWB_W];
    const oracle_inputs in = inputs_of(&p->trial);
    const int64_t length = type_length(w->type), blocks = tensor_row_length(w) / length;
    const int64_t first = rows_of_output(&in, p->element).w * blocks;
    for (int64_t b = first; b < first + blocks; b++)
        read_block(w->type, p->trial.blocks + b * type_bytes(w->type),
                   p->trial.values[SWB_W] + b * length);
}

reading take_reading(probe *p) {
    if (p->broken) return (reading){0};
    store_inputs(&p->trial);
    if (p->blocks) decode_own_row(p);
    double *got = run_unjudged(p->worker, &p->trial, &p->plan), magnitude;
    p->broken = !got;
    reading r = {0};
    const oracle_inputs in = inputs_of(&p->trial);
    if (got) oracle_compute(&in, p->element, 1, &r.expected, &magnitude);
    if (got) r.got = got[p->element];
    /* A transform leaves a trace of its tile in an output that should be 0. */
    if (p->plan.transform && fabs(r.got - r.expected) < 0x1p-8 * output_unit(&p->trial.call))
        r.got = r.expected;
    free(got);
    return r;
}

bool is_off(reading r) {
    return !(fabs(r.got - r.expected) <= COARSEST_ROUNDING * fmin(fabs(r.got), fabs(r.expected)));
}

int64_t units_of(const probe *p, swb_operand o) {
    const swb_tensor *t = &p->trial.call.problem.operand[o];
    return tensor_elements(t) / type_length(t->type);
}

void keep_only(probe *p, swb_operand o, int64_t first, int64_t end) {
    if (!p->data[o]) return;
    const bool by_blocks = o == SWB_W && p->blocks;
    const size_t unit =
        by_blocks ? (size_t)type_bytes(p->trial.call.problem.operand[o].type) : sizeof(double);
    char *to = by_blocks ? p->trial.blocks : (char *)p->trial.values[o];
    const char *from = by_blocks ? p->blocks : (const char *)p->data[o];
    memset(to, 0, (size_t)units_of(p, o) * unit);
    memcpy(to + (size_t)first * unit, from + (size_t)first * unit, (size_t)(end - first) * unit);
}

static double measure_of(probe *p, swb_operand o, int64_t first, int64_t end, measure by) {
    keep_only(p, o, first, end);
    const reading r = take_reading(p);
    const double size = fabs(by == BY_ERROR ? r.got - r.expected : r.got);
    return isnan(size) ? INFINITY : size;
}

int64_t isolate_unit(probe *p, swb_operand o, measure by) {
    int64_t first = 0, end = units_of(p, o);
    while (end - first > 1 && !p->broken) {
        const int64_t middle = first + (end - first) / 2;
        const double lower = measure_of(p, o, first, middle, by);
        if (lower > 0 && lower >= measure_of(p, o, middle, end, by)) end = middle;
        else first = middle;
    }
    keep_only(p, o, first, first + 1);
    return first;
}

void add_element_name(text *t, const swb_problem *p, swb_operand o, int64_t element) {
    int64_t index[SWB_MAX_RANK];
    tensor_index(&p->operand[o], element, index);
    text_add(t, "%s", operand_names[o]);
    text_add_list(t, index, p->operand[o].rank);
}
