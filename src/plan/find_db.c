/* A record is one line, added with one write and never rewritten, and the last for a key counts. So
 * writers need no lock, and a torn or damaged line costs only itself. */
#include "plan/find_db.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/os.h"

#define FORMAT_VERSION 1

enum { LONGEST_RECORD = 2048 }; /* room for every number at its longest */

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

/* Everything up to the solver's name. */
static record key_of(const sw_context *context, const sw_conv *conv, bool prepacked, size_t limit) {
    static const char *const ops[] = {"conv",   "im2col", "conv-transpose", "conv-backward-weights",
                                      "col2im", "matmul", "matmul-id"};

    static const char *const names[] = {"x", "w", "y", "bias", "residual"};
    const sw_strides *operands[] = {&conv->x, &conv->w, &conv->y, &conv->bias, &conv->residual};
    const bool present[] = {conv->has_x, conv->has_w, conv->has_y,
                            conv->has_bias || conv->has_bias_gradient, conv->has_residual};
    record r = {.length = 0};
    add(&r, "version=%d device=", FORMAT_VERSION);
    if (context->device) add(&r, "%s", context->device->key);
    else
        add(&r, "cpu-%s-%x threads=%d", context->kernels->name, sw_cpu_model(),
            context->executor.threads);
    add(&r, " prepacked=%d limit=%zu op=%s policy=%" PRIu32 " activation=%d channels=", prepacked,
        limit, ops[conv->op], conv->policy, (int)conv->activation);
    add_numbers(&r, (int64_t[]){conv->groups, conv->in_channels, conv->out_channels}, 3);
    for (int i = 0; i < SW_AXES; i++) {
        const sw_axis *a = &conv->axis[i];
        add(&r, " %c=", "NDHW"[i]);
        add_numbers(&r, (int64_t[]){a->in, a->out, a->taps, a->stride, a->dilation, a->pad}, 6);
    }
    for (size_t i = 0; i < sizeof present; i++) {
        if (!present[i]) continue;
        add(&r, " %s=%s:", names[i], sw_type_name(operands[i]->type));
        add_numbers(&r, operands[i]->stride, SW_BOX_AXES);
    }
    add(&r, " solver=");
    return r;
}

/* The solver in the record that has just ended, if it has the key. */
static const sw_solver *solver_in(const char *line, const record *key, const sw_device *device,
                                  sw_op op) {
    const char *start = strstr(line, "version=");
    if (!start || strchr(line, '#') || strncmp(start, key->text, key->length) != 0) return NULL;
    const sw_solver *solver;
    for (int i = 0;
         (solver = sw_solver_at(device, op, i)) && strcmp(solver->name, start + key->length) != 0;)
        i++;
    return solver;
}

/* Bytes outside ASCII are dropped, which reads through byte-order marks and UTF-16. */
const sw_solver *sw_recall(const sw_context *context, const sw_conv *conv, bool prepacked,
                           size_t workspace_limit) {
    FILE *file = *context->find_db ? fopen(context->find_db, "rb") : NULL;
    if (!file) return NULL;
    const record key = key_of(context, conv, prepacked, workspace_limit);
    const sw_solver *latest = NULL;
    char bytes[4096], line[LONGEST_RECORD];
    size_t length = 0;
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, file));)
        for (const char *c = bytes; c < bytes + count; c++) {
            line[length] = 0;
            const sw_solver *solver =
                *c == ';' ? solver_in(line, &key, context->device, conv->op) : NULL;
            if (solver) latest = solver;
            if (*c == ';' || *c == '\n' || *c == '\r') length = 0;
            else if (*c >= ' ' && *c <= '~' && length + 1 < sizeof line) line[length++] = *c;
        }
    fclose(file);
    return latest;
}

sw_status sw_plan_remember(const sw_context *context, const sw_plan *plan, sw_error *error) {
    if (!context || !plan)
        return SW_FAIL(error, SW_INVALID, "%s is NULL", plan ? "context" : "plan");
    if (!*context->find_db) return SW_FAIL(error, SW_UNSUPPORTED, "the context has no find_db");
    record key = key_of(context, &plan->conv, plan->prepacked, plan->workspace_limit),
           line = {.length = 0};
    if (sw_recall(context, &plan->conv, plan->prepacked, plan->workspace_limit) == plan->solver)
        return SW_OK;
    /* The line break comes first, to end whatever a killed writer left. */
    add(&line, "\n%s%s;", key.text, plan->solver->name);
    char path[sizeof context->find_db];
    memcpy(path, context->find_db, sizeof path);
    sw_make_folders(path);
    if (sw_append(path, line.text, line.length)) return SW_OK;
    return SW_FAIL(error, SW_UNSUPPORTED, "cannot write %.150s: %s", path, strerror(errno));
}
