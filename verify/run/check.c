#include "run/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "judge/bias_gradient.h"
#include "run/packed_upload.h"

/* Enough for a cold shader cache, and for a kernel as slow as an interpreter. */
#define BASE_SECONDS 30.0
#define SLOWEST_OPERATIONS_A_SECOND 2e7

/* A model's weights are far larger than any cache, so a timed matmul cycles through as much. */
enum { CYCLED_BYTES = 384 << 20, SMALLEST_CYCLED = 1 << 20 };

static void forget_run(outcome *o) {
    text_free(&o->message);
    free(o->got);
    free(o->bias_gradient);
    snapshot_free(&o->y_after);
    free_comparison(&o->comparison);
    *o = (outcome){.report = o->report};
}

void free_outcome(outcome *o) {
    forget_run(o);
    *o = (outcome){0};
}

void free_trials(trials *t) {
    free_trial(&t->exact);
    free_trial(&t->reals);
}

arithmetic declared_arithmetic(const swb_report *report) {
    return (arithmetic){.operands = report->operands,
                        .sums = report->sums,
                        .transform = report->transform != 0,
                        .x_in_8_bits = report->x_in_8_bits != 0,
                        .x_float_bits = report->x_float_bits,
                        .sums_truncate = report->sums_truncate != 0,
                        .transform_is_assumed = report->transform == TRANSFORM_ASSUMED};
}

double time_limit(const worker *w, const call *c) {
    if (w->settings.timeout > 0) return w->settings.timeout;
    double work =
        operation_count(&c->problem) + (double)tensor_elements(&c->problem.operand[SWB_Y]);
    return BASE_SECONDS + work / SLOWEST_OPERATIONS_A_SECOND;
}

bool exceeds_memory(double max_bytes, double bytes, outcome *o) {
    if (bytes <= max_bytes) return false;
    o->verdict = SKIPPED;
    text_add(&o->message, "checking it takes %.0f MiB, and the limit is %.0f MiB (--max-memory)",
             bytes / 0x1p20 + 0.5, max_bytes / 0x1p20);
    return true;
}

bool lacks_decoder(const swb_problem *p, outcome *o) {
    if (can_decode(p->operand[SWB_W].type)) return false;
    o->verdict = SKIPPED;
    text_add(&o->message, "the oracle cannot decode %s; give --ggml DIR to borrow ggml's decoder",
             type_name(p->operand[SWB_W].type));
    return true;
}

void plan_call(worker *w, const call *c, const char *solver, outcome *o) {
    *o = (outcome){0};
    double bytes = bytes_to_check(c);
    if (exceeds_memory(w->settings.max_memory, bytes, o)) return;
    request asked = {.question = ASK_PLAN, .problem = c->problem};
    for (int i = 0; i < OPERAND_COUNT; i++) prepare_for_backend(&asked.problem.operand[i]);
    const int64_t weights = tensor_bytes(&c->problem.operand[SWB_W]);
    if (w->settings.timing && op_of(&c->problem)->takes_quantized_w && weights >= SMALLEST_CYCLED)
        asked.problem.weight_copies = (CYCLED_BYTES + weights - 1) / weights;
    if (!asked.problem.threads) asked.problem.threads = w->settings.threads;
    asked.problem.workspace_limit = (size_t)fmin(ceil(w->settings.max_workspace), 0x1p62);
    if (solver) snprintf(asked.solver, sizeof asked.solver, "%s", solver);
    reply answer;
    o->verdict = worker_ask(w, &asked, time_limit(w, c), &answer, &o->message);
    o->report = answer.report;
    if (o->verdict != PASS) return;
    if (asked.problem.workspace_limit &&
        o->report.workspace_bytes > asked.problem.workspace_limit) {
        o->verdict = UNSUPPORTED;
        text_add(&o->message, "needs %zu bytes of workspace", o->report.workspace_bytes);
        return;
    }
    if (exceeds_memory(w->settings.max_memory,
                       bytes + (double)o->report.workspace_bytes + (double)o->report.own_bytes, o))
        return;
    if (lacks_decoder(&c->problem, o)) return;
    if (c->only_in_place && answer.copies_allocations) {
        o->verdict = UNSUPPORTED;
        text_add(&o->message, "the backend would copy 4 GiB; --suite full has such cases for it");
        return;
    }
    const char *reason = out_of_range(c, declared_arithmetic(&o->report));
    if (reason) {
        o->verdict = SKIPPED;
        text_add(&o->message, "%s", reason);
    }
}

/* The workspace's own contents are the backend's business; only its guards are watched. */
static memory_snapshot workspace_guards(int64_t bytes, int64_t guard, fill pattern) {
    memory_snapshot m = {allocate(2, sizeof(region)), 2};
    for (int i = 0; i < 2; i++) {
        m.regions[i] = (region){i ? bytes : -guard, guard, allocate(guard, 1)};
        fill_bytes(m.regions[i].data, guard, pattern);
    }
    return m;
}

typedef struct {
    request request;
    const memory_snapshot *before[SLOT_COUNT];
    char *allocation[SLOT_COUNT];
    memory_snapshot guards;
} staging;

static bool stage(staging *s, worker *w, const trial *t, int64_t workspace) {
    const call *c = &t->call;
    s->request.guard = guard_of(c);
    for (int i = 0; i < SLOT_COUNT; i++) {
        if (i == WORKSPACE ? !workspace : !has_allocation(&c->problem, i)) continue;
        int64_t bytes = i == WORKSPACE ? workspace : tensor_bytes(&c->problem.operand[i]);
        if (!worker_reserve(w, i, bytes)) return false;
        s->request.slots[i] =
            worker_slot_mapping(w, i, bytes, c->unfenced >> i & 1 ? FENCE_NONE : c->fence);
        s->allocation[i] = w->slots[i].data + s->request.slots[i].start;
        s->before[i] = i == WORKSPACE ? &s->guards : &t->snapshots[i];
        snapshot_store(s->before[i], s->allocation[i]);
        if (i == WORKSPACE) fill_bytes(s->allocation[i], bytes, t->workspace);
    }
    return true;
}

/* The inputs are searched first, because a changed input may be the adapter's fault and not the
 * kernel's. */
static void find_stray_bytes(const staging *s, const swb_problem *p, outcome *o) {
    static const int order[SLOT_COUNT] = {SWB_X,     SWB_W,    SWB_BIAS, SWB_RESIDUAL, SWB_IDS,
                                          SWB_SCALE, SWB_GATE, SWB_Y,    WORKSPACE};
    for (int i = 0; i < SLOT_COUNT && !o->stray.bytes; i++) {
        int slot = o->stray_slot = order[i];
        if (!s->before[slot]) continue;
        o->stray = is_output(p, slot) ? snapshot_difference_around(
                                            s->before[slot], s->allocation[slot], &p->operand[slot])
                                      : snapshot_difference(s->before[slot], s->allocation[slot]);
    }
}

static void check_harness(staging *s, worker *w, const trial *t, outcome *o) {
    outcome idle = {0};
    reply answer;
    s->request.question = ASK_ROUND_TRIP;
    if (stage(s, w, t, (int64_t)o->report.workspace_bytes) &&
        worker_ask(w, &s->request, time_limit(w, &t->call), &answer, &idle.message) == PASS) {
        s->before[WORKSPACE] = NULL;
        find_stray_bytes(s, &t->call.problem, &idle);
    }
    if (idle.stray.bytes) {
        o->verdict = HARNESS_ERROR;
        o->stray = idle.stray;
        const int slot = o->stray_slot = idle.stray_slot;
        memory_snapshot packed = packed_upload_of(s->before[slot], &t->call.problem.operand[slot]);
        o->uploaded_packed =
            packed.count && !snapshot_difference(&packed, s->allocation[slot]).bytes;
        snapshot_free(&packed);
    }
    free_outcome(&idle);
}

void judge_outputs(outcome *o) {
    const arithmetic declared = declared_arithmetic(&o->report);
    o->comparison = compare(o->trial, o->got, declared);
    if (o->bias_gradient)
        o->bias_comparison = compare_bias_gradient(o->trial, o->bias_gradient, declared);
    o->verdict = o->comparison.verdict != PASS ? o->comparison.verdict : o->bias_comparison.verdict;
}

static double *read_output(const staging *s, const swb_problem *p, swb_operand operand) {
    const swb_tensor *t = &p->operand[operand];
    const memory_snapshot in_place = {&(region){0, tensor_bytes(t), s->allocation[operand]}, 1};
    double *values = reallocate(NULL, tensor_elements(t), sizeof *values);
    snapshot_read(&in_place, t, tensor_origin(t), values);
    return values;
}

static void judge_run(staging *s, worker *w, const trial *t, outcome *o) {
    const swb_problem *p = &t->call.problem;
    o->got = read_output(s, p, SWB_Y);
    if (has_bias_gradient(p)) o->bias_gradient = read_output(s, p, SWB_BIAS);
    judge_outputs(o);
    find_stray_bytes(s, p, o);
    if (o->stray.bytes) o->verdict = STRAY_WRITE;
    if (o->verdict == PASS) return;
    o->y_after = snapshot_copy(&t->snapshots[SWB_Y]);
    snapshot_load(&o->y_after, s->allocation[SWB_Y]);
    if (o->stray.bytes) check_harness(s, w, t, o);
}

/* The caller frees `s->guards`. */
static verdict stage_and_run(staging *s, worker *w, const trial *t, const swb_report *plan,
                             text *message) {
    const int64_t workspace = (int64_t)plan->workspace_bytes;
    *s = (staging){.request.question = ASK_RUN,
                   .guards = workspace_guards(workspace, guard_of(&t->call), t->workspace)};
    reply answer;
    if (stage(s, w, t, workspace))
        return worker_ask(w, &s->request, time_limit(w, &t->call), &answer, message);
    text_add(message, "its buffers cannot be mapped");
    return SKIPPED;
}

void run_trial(worker *w, const trial *t, outcome *o) {
    forget_run(o);
    o->trial = t;
    o->vacuous = t->expected.vacuous;
    o->sampled = t->expected.sample;
    staging s;
    o->verdict = stage_and_run(&s, w, t, &o->report, &o->message);
    if (o->verdict == PASS) judge_run(&s, w, t, o);
    snapshot_free(&s.guards);
}

double *run_unjudged(worker *w, const trial *t, const swb_report *plan) {
    staging s;
    text ignored = {0};
    const bool ran = stage_and_run(&s, w, t, plan, &ignored) == PASS;
    double *got = ran ? read_output(&s, &t->call.problem, SWB_Y) : NULL;
    text_free(&ignored);
    snapshot_free(&s.guards);
    return got;
}

const trial *real_trial(trials *t) {
    if (!t->reals.expected.value) make_trial(&t->reals, &t->call, (recipe){0});
    return &t->reals;
}

void run_trials(worker *w, trials *t, outcome *o) {
    recipe exact = exact_recipe(&t->call.problem, o->report.sums);
    if (t->exact.recipe.exact_limit != exact.exact_limit) {
        free_trial(&t->exact);
        make_trial(&t->exact, &t->call, exact);
    }
    if (os_interrupted()) {
        o->verdict = SKIPPED;
        return;
    }
    run_trial(w, &t->exact, o);
    for (int i = 0; i <= t->call.repeats && o->verdict == PASS; i++) run_trial(w, real_trial(t), o);
}

void run_earlier(worker *w, const call *earlier, int count, const call *next, const char *solver) {
    text ignored = {0};
    bool running =
        count && worker_start(w, &ignored) && bytes_to_check(next) <= w->settings.max_memory;
    text_free(&ignored);
    for (int o = 0; running && o < OPERAND_COUNT; o++)
        worker_reserve(w, o, tensor_bytes(&next->problem.operand[o]));
    for (int i = 0; i < count; i++) {
        trials t = {.call = earlier[i]};
        outcome o;
        plan_call(w, &earlier[i], solver, &o);
        if (o.verdict == PASS) run_trials(w, &t, &o);
        worker_remember(w, &earlier[i]);
        free_outcome(&o);
        free_trials(&t);
    }
}

static void describe_stray_bytes(text *t, const call *c, const outcome *o) {
    const difference *d = &o->stray;
    bool workspace = o->stray_slot == WORKSPACE;
    const swb_tensor *tensor = &c->problem.operand[workspace ? SWB_Y : o->stray_slot];
    const char *name = workspace ? "the workspace" : operand_names[o->stray_slot];
    int64_t start = workspace ? 0 : tensor->offset;
    int64_t end = workspace ? (int64_t)o->report.workspace_bytes : tensor_bytes(tensor);
    if (o->verdict == HARNESS_ERROR)
        text_add(t,
                 "With no kernel run, %s does not read back as it was written, so the adapter is "
                 "at fault. ",
                 name);
    if (o->uploaded_packed) {
        describe_packed_upload(t, tensor, name);
        return;
    }
    text_add(t, "%s byte%s changed ", grouped(d->bytes).digits, plural(d->bytes));
    if (d->first >= end)
        text_add(t, "after the end of %s, up to %s past it.", name,
                 grouped(d->last - end + 1).digits);
    else if (d->first < start)
        text_add(t, "around %s, from %s before its start.", name, grouped(start - d->first).digits);
    else
        text_add(t, "%s %s, from byte %s to byte %s of %s.",
                 is_output(&c->problem, o->stray_slot) ? "in the gaps of" : "in the input", name,
                 grouped(d->first).digits, grouped(d->last).digits, grouped(end).digits);
}

static void describe_emptiness(text *t, const swb_problem *p) {
    const swb_tensor *x = &p->operand[SWB_X];
    if (tensor_elements(&p->operand[SWB_Y])) {
        text_add(t, "every expected output is 0");
        return;
    }
    text_add(t, "the output is empty");
    for (int a = 0; a < spatial_rank(p) && tensor_elements(x); a++) {
        const int axis = first_spatial_axis(p, SWB_X) + a;
        const int64_t padded = x->extent[axis] + p->pad_before[a] + p->pad_after[a];
        if (p->operand[SWB_Y].extent[first_spatial_axis(p, SWB_Y) + a]) continue;
        if (is_transposed(p)) text_add(t, ", since the padding crops all of it");
        else
            text_add(t, ", since the kernel spans %" PRId64 " %s and the padded input has %" PRId64,
                     window_extent(p, a), axis_name(p, SWB_X, axis), padded);
        return;
    }
    text_add(t, ", since an operand has an extent of 0");
}

void describe_outcome(text *t, const call *c, const outcome *o) {
    if (o->verdict == PASS && o->vacuous) {
        describe_emptiness(t, &c->problem);
        return;
    }
    if (o->message.length) text_add(t, "%s", text_string(&o->message));
    if (o->stray.bytes) describe_stray_bytes(t, c, o);
    if (o->verdict == PASS && o->comparison.excused)
        text_add(t,
                 "A NaN or Inf in the data has spread to %s more output%s, as a transform method "
                 "may; --policy no-transform forbids that.",
                 grouped(o->comparison.excused).digits, plural(o->comparison.excused));
    else if (o->verdict == PASS && o->comparison.needs_transform)
        text_add(t, "It passes only on the allowance for Winograd and FFT. If the kernel uses "
                    "neither, judge it with --policy no-transform.");
    if (o->got && o->comparison.verdict != PASS && o->verdict != HARNESS_ERROR) {
        if (o->stray.bytes) text_add(t, " ");
        describe_comparison(t, &o->comparison, &c->problem.operand[SWB_Y]);
    }
    if (o->bias_comparison.verdict != PASS && o->verdict != HARNESS_ERROR) {
        text_add(t, "%sThe bias gradient: ", t->length ? " " : "");
        describe_comparison(t, &o->bias_comparison, &c->problem.operand[SWB_BIAS]);
    }
    if (o->got && is_borrowed(c->problem.operand[SWB_W].type))
        text_add(t,
                 "%sThe decoder of %s is borrowed from the loaded ggml, so a fault in it would not "
                 "show.",
                 t->length ? " " : "", type_name(c->problem.operand[SWB_W].type));
}
