/* Where results go: standard output in one format as they arrive, and the files at the end. */
#ifndef VERIFY_REPORT_REPORT_H
#define VERIFY_REPORT_REPORT_H

#include "base/string_map.h"
#include "report/findings.h"

typedef enum { CONSOLE, JSONL, CSV, SQL, JUNIT, FORMAT_COUNT } output_format;
extern const char *const format_names[FORMAT_COUNT];

enum { EXIT_PASSED, EXIT_FAILED, EXIT_BAD_USAGE, EXIT_NOTHING_CHECKED, EXIT_INTERRUPTED = 130 };

typedef struct {
    output_format format;
    bool verbose; /* the console lists every result, however many */
    const char *html_path, *expect_path, *write_expect_path, *ggml_folder;
} report_options;

typedef struct {
    report_options options;
    result_list results;
    string_map expected; /* a known failure's verdict, by its case, backend and solver */
    int64_t total_cases, done_cases, mended;
    bool progress_shown;
    double last_progress;
} reporter;

/* Reads the known failures, and checks that the files can be written. */
bool open_reporter(reporter *r, const report_options *options, text *error);

/* A line for people: in the console's output, or else on standard error. */
PRINTF_LIKE(2) void report_heading(reporter *r, const char *format, ...);

/* Takes over the results of one case. */
void report_case(reporter *r, result_list *results);

/* Returns the exit status. */
int close_reporter(reporter *r);

/* console.c */
void write_console_case(text *out, const result *results, int64_t count, bool list_all);
void write_console_findings(text *out, const findings *f, const char *ggml_folder);
void write_console_means(text *out, const result_list *list);

/* tables.c: the columns of test-backend-ops */
void write_csv(text *out, const result *r); /* NULL for the header */
void write_sql(text *out, const result *r);

/* markup.c and html.c */
void add_markup_text(text *out, const char *string);
void write_junit(text *out, const result_list *list, const char *ggml_folder);
void write_html(text *out, const result_list *list, const findings *f, const char *ggml_folder);

#endif
