/* From an outcome to a line of the report. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "cases/ggml_form.h"
#include "cases/own_form.h"
#include "drive/drive.h"

enum { PICTURE_ROWS = 32, PICTURE_COLUMNS = 48 };

/* The rows of y stacked, and scaled down so that a cell is wrong if any output in it is. */
static char *picture_of(const swb_tensor *y, const unsigned char *marks) {
    int64_t rows = tensor_rows(y), columns = tensor_row_length(y);
    int64_t height = smaller(rows, PICTURE_ROWS), width = smaller(columns, PICTURE_COLUMNS);
    char *picture = allocate(height * (width + 1) + 1, 1);
    for (int64_t i = 0; i < height * (width + 1); i++)
        picture[i] = i % (width + 1) == width ? '/' : '.';
    for (int64_t i = 0; i < rows * columns; i++)
        if (marks[i])
            picture[i / columns * height / rows * (width + 1) + i % columns * width / columns] =
                '#';
    return picture;
}

result result_of(const char *mode, const char *backend, const char *device, const test_case *c,
                 const char *solver, const outcome *o) {
    const swb_problem *p = &c->now.problem;
    text evidence = {0};
    describe_outcome(&evidence, &c->now, o);
    result r = {.mode = copy_string(mode),
                .form = case_string(c),
                .name = printable_copy(c->name),
                .given = printable_copy(c->given),
                .op = copy_string(op_names[p->op]),
                .ggml_op = copy_string(ggml_op_name(p)),
                .backend = printable_copy(backend),
                .device = copy_string(device),
                .solver = printable_copy(o->report.solver[0] ? o->report.solver
                                         : solver            ? solver
                                                             : "default"),
                .message = evidence.length ? text_take(&evidence) : NULL,
                .verdict = o->verdict,
                .operand = NO_OPERAND,
                .vacuous = o->vacuous,
                .sampled = o->sampled,
                .error = isfinite(o->comparison.error) ? o->comparison.error : 0,
                .workspace = (int64_t)o->report.workspace_bytes};
    if (o->comparison.marks) r.picture = picture_of(&p->operand[SWB_Y], o->comparison.marks);
    if (o->verdict == CRASH) r.cause = copy_string(r.message);
    if (o->verdict == HARNESS_ERROR && o->stray.bytes) r.operand = o->stray_slot;
    text_free(&evidence);
    return r;
}

void add_diagnosis(result *r, const diagnosis *d) {
    r->verdict = d->verdict;
    r->fault = d->fault;
    if (d->operand != NO_OPERAND) r->operand = d->operand;
    if (d->fault) {
        free(r->cause);
        r->cause = d->cause[0] ? copy_string(d->cause) : NULL;
    }
    if (!d->words.length) return;
    char *evidence = r->message;
    r->message = format_string("%s%s%s", text_string(&d->words), evidence ? " " : "",
                               evidence ? evidence : "");
    free(evidence);
}

static string_map sightings;

static bool is_first_sighting(const result *r) {
    char *key = finding_key(r),
         *sighting_key = format_string("%s\n%s\n%s", key, r->ggml_op, r->solver);
    os_lock();
    bool first = !(*map_value(&sightings, sighting_key))++;
    os_unlock();
    free(sighting_key);
    free(key);
    return first;
}

static void add_reproducer(result *r, worker *w, const test_case *c, const char *solver,
                           const diagnosis *d) {
    test_case small = shrink(w, c, solver, d);
    r->reproducer = case_string(&small);
    if (!small.earlier_count && !small.now.x_scale && !small.now.w_scale && !small.now.fence)
        r->ggml_reproducer = ggml_case_string(&small.now.problem);
    free_case(&small);
}

void investigate(result *r, worker *w, const test_case *c, const char *solver) {
    /* An assertion names its own cause, and each restart is slow: one inquiry for each will do. */
    bool asserted =
        r->verdict == CRASH && starts_with(r->message, "SIGABRT") && strstr(r->message, "): ");
    if (asserted && !is_first_sighting(r)) return;
    diagnosis d = diagnose(w, c, solver, r->verdict);
    if (!os_interrupted()) {
        add_diagnosis(r, &d);
        if (is_first_sighting(r) || asserted) add_reproducer(r, w, c, solver, &d);
    }
    free_diagnosis(&d);
}
