/* A record is one line, added with one write and never rewritten, and the last for a key counts. So
 * writers need no lock, and a torn or damaged line costs only itself. */
#include "plan/find_db.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/os.h"

#define FORMAT_VERSION 1

enum { LONGEST_RECORD = 2048 }; /* room for every number at its longest */

/* A file's time has steps of up to two seconds, so one that is newer may change again unseen. */
enum { SETTLING_SECONDS = 2, KEPT_ANSWERS = 128 };

typedef struct {
    uint64_t question;
    const sw_solver *solver;
} answer;

typedef struct {
    char text[LONGEST_RECORD];
    size_t length;
} record;

SW_PRINTF_LIKE(2) static void add(record *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(r->text + r->length, sizeof r->text - r->length, format, arguments);
    va_end(arguments);
    r->length += strlen(r->text + r->length);
}

static void add_numbers(record *r, const int64_t *numbers, int count) {
    for (int i = 0; i < count; i++) add(r, "%s%" PRId64, i ? "," : "", numbers[i]);
}

/* Version 1 of the format spells a matmul as a convolution: k and m are its channels, and each axis
 * has the extents of x, y and w. */
static void add_shape(record *r, const sw_problem_desc *problem) {
    const bool matmul = sw_is_matmul(problem->op);
    const int64_t of_matmul[] = {1, problem->matmul.k, problem->matmul.m},
                  of_others[] = {problem->groups, problem->in_channels, problem->out_channels};
    add(r, " channels=");
    add_numbers(r, matmul ? of_matmul : of_others, 3);
    for (int i = 0; i < SW_AXES; i++) {
        const sw_axis a = matmul ? (sw_axis){problem->x_extent[i],
                                             problem->y_extent[i],
                                             problem->w_extent[i],
                                             1,
                                             1,
                                             0}
                                 : problem->axis[i];
        add(r, " %c=", "NDHW"[i]);
        add_numbers(r, (int64_t[]){a.in, a.out, a.taps, a.stride, a.dilation, a.pad}, 6);
    }
}

/* Everything up to the solver's name. */
static record key_for(const char *device, const sw_problem_desc *problem, bool prepacked,
                      size_t limit) {
    static const char *const names[] = {"x", "w", "y", "bias", "residual", "factor", "gate"};
    const sw_strides *operands[] = {&problem->x,    &problem->w,        &problem->y,
                                    &problem->bias, &problem->residual, &problem->factor,
                                    &problem->gate};
    const bool present[] = {problem->has_x,        problem->has_w,
                            problem->has_y,        problem->has_bias || problem->has_bias_gradient,
                            problem->has_residual, problem->has_factor,
                            problem->has_gate};
    record r = {.length = 0};
    add(&r, "version=%d device=%s prepacked=%d limit=%zu op=%s policy=%" PRIu32 " activation=%d",
        FORMAT_VERSION, device, prepacked, limit, sw_op_traits_of(problem->op)->name,
        problem->policy, (int)problem->activation.kind);
    add_shape(&r, problem);
    for (size_t i = 0; i < sizeof present; i++) {
        if (!present[i]) continue;
        add(&r, " %s=%s:", names[i], sw_type_name(operands[i]->type));
        add_numbers(&r, operands[i]->stride, SW_BOX_AXES);
    }
    add(&r, " solver=");
    return r;
}

static record key_of(const sw_context *context, const sw_problem_desc *problem, bool prepacked,
                     size_t limit) {
    char device[128];
    context->device->write_key(context->device, device, sizeof device);
    return key_for(device, problem, prepacked, limit);
}

/* The solver in the record that has just ended, if it has the key. */
static const sw_solver *solver_in(const char *line, const record *key, const sw_device *device,
                                  sw_op op) {
    const char *start = strstr(line, "version=");
    if (!start || strchr(line, '#') || strncmp(start, key->text, key->length) != 0) return NULL;
    const sw_solver *solver;
    for (int i = 0; (solver = sw_solver_at(device->solvers, op, i)) &&
                    strcmp(solver->name, start + key->length) != 0;)
        i++;
    return solver;
}

/* Bytes outside ASCII are dropped, which reads through byte-order marks and UTF-16. */
static const sw_solver *read_latest(const sw_context *context, const record *key, sw_op op) {
    FILE *file = fopen(context->find_db, "rb");
    if (!file) return NULL;
    const sw_solver *latest = NULL;
    char bytes[4096], line[LONGEST_RECORD];
    size_t length = 0;
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, file));)
        for (const char *c = bytes; c < bytes + count; c++) {
            line[length] = 0;
            const sw_solver *solver = *c == ';' ? solver_in(line, key, context->device, op) : NULL;
            if (solver) latest = solver;
            if (*c == ';' || *c == '\n' || *c == '\r') length = 0;
            else if (*c >= ' ' && *c <= '~' && length + 1 < sizeof line) line[length++] = *c;
        }
    fclose(file);
    return latest;
}

/* sw_compute plans on every call, so each thread keeps its last answers until the file changes. */
const sw_solver *sw_recall(const sw_context *context, const sw_problem_desc *problem,
                           bool prepacked, size_t workspace_limit) {
    static _Thread_local answer kept[KEPT_ANSWERS];
    sw_file_state state;
    if (!*context->find_db || !sw_read_file_state(context->find_db, &state)) return NULL;
    const record key = key_of(context, problem, prepacked, workspace_limit);
    const int64_t facts[] = {state.size, state.changed, (intptr_t)context->device->solvers};
    const uint64_t question = sw_hash_numbers(
        sw_hash_text(sw_hash_text(SW_HASH_START, context->find_db), key.text), facts, 3);
    answer *slot = &kept[(question >> 32) % KEPT_ANSWERS];
    if (slot->question == question) return slot->solver;
    const sw_solver *solver = read_latest(context, &key, problem->op);
    if (!solver && *context->device->former_key) {
        const record former =
            key_for(context->device->former_key, problem, prepacked, workspace_limit);
        solver = read_latest(context, &former, problem->op);
    }
    if (time(NULL) - state.changed > SETTLING_SECONDS) *slot = (answer){question, solver};
    return solver;
}

sw_status sw_plan_remember(const sw_context *context, const sw_plan *plan, sw_error *error) {
    if (!context || !plan)
        return SW_FAIL(error, SW_INVALID, "%s is NULL", plan ? "context" : "plan");
    if (!*context->find_db) return SW_FAIL(error, SW_UNSUPPORTED, "the context has no find_db");
    record key = key_of(context, &plan->problem, plan->prepacked, plan->workspace_limit),
           line = {.length = 0};
    if (sw_recall(context, &plan->problem, plan->prepacked, plan->workspace_limit) == plan->solver)
        return SW_OK;
    /* The line break comes first, to end whatever a killed writer left. */
    add(&line, "\n%s%s;", key.text, plan->solver->name);
    char path[sizeof context->find_db];
    memcpy(path, context->find_db, sizeof path);
    sw_make_folders(path);
    if (sw_append(path, line.text, line.length)) return SW_OK;
    return SW_FAIL(error, SW_UNSUPPORTED, "cannot write %.150s: %s", path, strerror(errno));
}
