/* CSV and SQL with the columns of test-backend-ops, so that its scripts read ours. */
#include <stdlib.h>
#include <stridewise/stridewise.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "report/report.h"

typedef struct {
    const char *backend, *op, *mode;
    char *parameters, *error, *registry;
    bool supported;
} row;

static char *error_message(const result *r, bool support) {
    if (support) return copy_string(r->verdict == PASS ? "yes" : "no");
    if (r->verdict == PASS) return copy_string("");
    if (r->verdict == UNSUPPORTED) return copy_string("not supported");
    return format_string("%s%s%s: %s", verdict_names[r->verdict], r->fault ? ", " : "",
                         fault_names[r->fault], r->message ? r->message : "");
}

static row row_of(const result *r) {
    bool support = same_string(r->mode, "support"),
         timed = same_string(r->mode, "bench") || same_string(r->mode, "find");
    row t = {.backend =
                 starts_with(r->backend, "ggml:") ? r->backend + strlen("ggml:") : r->backend,
             .op = r->ggml_op ? r->ggml_op : r->op,
             .mode = support ? "support"
                     : timed ? "perf"
                             : "test",
             .error = error_message(r, support),
             .registry = copy_string(r->solver),
             .supported = r->verdict < UNSUPPORTED};
    /* A case that came as a ggml string keeps it, unless an option has changed the case. */
    bool as_given = r->given && starts_with(r->given, t.op) && r->given[strlen(t.op)] == '(' &&
                    ends_with(r->given, ")");
    t.parameters =
        as_given ? copy_prefix(r->given + strlen(t.op) + 1, strlen(r->given) - strlen(t.op) - 2)
                 : copy_string(r->form);
    return t;
}

static void free_row(row *t) {
    free(t->parameters);
    free(t->error);
    free(t->registry);
}

static void add_quoted(text *out, char quote, const char *value, const char *after) {
    text_add_bytes(out, &quote, 1);
    /* A spreadsheet would run such a cell as a formula. */
    if (quote == '"' && value[0] && strchr("=+-@", value[0])) text_add(out, "'");
    for (; *value; value++) {
        if (*value == quote) text_add_bytes(out, &quote, 1);
        text_add_bytes(out, value, 1);
    }
    text_add(out, "%c%s", quote, after);
}

void write_csv(text *out, const result *r) {
    if (!r) {
        text_add(out, "\"backend_name\",\"op_name\",\"op_params\",\"test_mode\",\"supported\","
                      "\"error_message\",\"backend_reg_name\"\n");
        return;
    }
    row t = row_of(r);
    const char *cells[] = {t.backend, t.op,      t.parameters, t.mode, t.supported ? "1" : "0",
                           t.error,   t.registry};
    for (int i = 0; i < COUNT_OF(cells); i++)
        add_quoted(out, '"', cells[i], i + 1 < COUNT_OF(cells) ? "," : "\n");
    free_row(&t);
}

static const char *const sql_columns[][2] = {
    {"test_time", "TEXT"},       {"build_commit", "TEXT"}, {"backend_name", "TEXT"},
    {"op_name", "TEXT"},         {"op_params", "TEXT"},    {"test_mode", "TEXT"},
    {"supported", "INTEGER"},    {"passed", "INTEGER"},    {"error_message", "TEXT"},
    {"time_us", "REAL"},         {"flops", "REAL"},        {"bandwidth_gb_s", "REAL"},
    {"memory_kb", "INTEGER"},    {"n_runs", "INTEGER"},    {"device_description", "TEXT"},
    {"backend_reg_name", "TEXT"}};

void write_sql(text *out, const result *r) {
    text_add(out, r ? "INSERT INTO test_backend_ops ("
                    : "CREATE TABLE IF NOT EXISTS test_backend_ops (");
    for (int i = 0; i < COUNT_OF(sql_columns); i++)
        text_add(out, "%s%s%s%s", i ? ", " : "", sql_columns[i][0], r ? "" : " ",
                 r ? "" : sql_columns[i][1]);
    text_add(out, r ? ") VALUES (" : ");\n");
    if (!r) return;
    char when[32], numbers[4][32];
    const struct tm now = os_utc_now();
    strftime(when, sizeof when, "%Y-%m-%dT%H:%M:%SZ", &now);
    snprintf(numbers[0], sizeof *numbers, "%.9g", r->ms * 1e3);
    snprintf(numbers[1], sizeof *numbers, "%.9g", r->gflops * 1e9);
    snprintf(numbers[2], sizeof *numbers, "%" PRId64, r->workspace / 1024);
    snprintf(numbers[3], sizeof *numbers, "%" PRId64, r->runs);
    row t = row_of(r);
    const char *build = "stridewise " SW_VERSION;
    const char *cells[] = {when,
                           build,
                           t.backend,
                           t.op,
                           t.parameters,
                           t.mode,
                           t.supported ? "1" : "0",
                           r->verdict == PASS ? "1" : "0",
                           t.error,
                           numbers[0],
                           numbers[1],
                           "0",
                           numbers[2],
                           numbers[3],
                           r->device ? r->device : "",
                           t.registry};
    for (int i = 0; i < COUNT_OF(cells); i++)
        add_quoted(out, '\'', cells[i], i + 1 < COUNT_OF(cells) ? ", " : ");\n");
    free_row(&t);
}
