#include "report/report.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/os.h"

const char *const format_names[FORMAT_COUNT] = {"console", "jsonl", "csv", "sql", "junit"};

enum { MOST_CASES_LISTED = 40, MOST_MENDED_LISTED = 20 };

#define SECONDS_BETWEEN_PROGRESS 0.1

/* A plug-in goes by its file's name, since its folder differs from one checkout to the next. */
static char *identity_of(const result *r) {
    const bool plugin = starts_with(r->backend, "plugin:");
    const char *name = r->backend + (plugin ? strlen("plugin:") : 0);
    if (plugin) name += folder_length(name) + 1;
    return format_string("%d%s\n%s\n%s", plugin, name, r->solver, r->form);
}

static bool read_known_failures(reporter *r, text *error) {
    result_list known = {0};
    bool good = read_jsonl(r->options.expect_path, &known, error);
    for (int64_t i = 0; i < known.count; i++) {
        char *identity = identity_of(&known.items[i]);
        if (is_failure(known.items[i].verdict))
            *map_value(&r->expected, identity) |= 1 << known.items[i].verdict;
        free(identity);
    }
    free_results(&known);
    return good;
}

bool open_reporter(reporter *r, const report_options *options, text *error) {
    *r = (reporter){.options = *options};
    bool good =
        (!options->html_path || check_writable(options->html_path, error)) &&
        (!options->write_expect_path || check_writable(options->write_expect_path, error)) &&
        (!options->expect_path || read_known_failures(r, error));
    if (!good) map_free(&r->expected);
    return good;
}

static void hide_progress(reporter *r) {
    if (r->progress_shown) fputs("\r\033[K", stderr);
    r->progress_shown = false;
}

static void show_progress(reporter *r) {
    if (os_seconds() < r->last_progress + SECONDS_BETWEEN_PROGRESS || !os_is_terminal(stderr))
        return;
    r->last_progress = os_seconds();
    r->progress_shown = true;
    fprintf(stderr, "\r\033[K%s of %s cases", grouped(r->done_cases).digits,
            grouped(r->total_cases).digits);
}

static void emit(reporter *r, text *out, FILE *stream) {
    if (out->length) {
        hide_progress(r);
        fwrite(out->data, 1, out->length, stream);
        fflush(stream);
    }
    text_free(out);
}

static FILE *stream_for_people(const reporter *r) {
    return r->options.format == CONSOLE ? stdout : stderr;
}

void report_heading(reporter *r, const char *format, ...) {
    hide_progress(r);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream_for_people(r), format, arguments);
    va_end(arguments);
    fputc('\n', stream_for_people(r));
    fflush(stream_for_people(r));
}

static void compare_with_known(reporter *r, result *line) {
    char *identity = identity_of(line);
    int64_t verdicts = map_get(&r->expected, identity);
    free(identity);
    line->known = is_failure(line->verdict) && verdicts >> line->verdict & 1;
    if (verdicts && line->verdict == PASS && was_checked(line) && r->mended++ < MOST_MENDED_LISTED)
        report_heading(r, "mended  %s  %s", line->solver, line->form);
}

static void write_header(const reporter *r, text *out) {
    if (r->results.count) return;
    if (r->options.format == CSV) write_csv(out, NULL);
    if (r->options.format == SQL) write_sql(out, NULL);
}

void report_case(reporter *r, result_list *results) {
    text out = {0};
    for (int64_t i = 0; i < results->count; i++) {
        result *line = &results->items[i];
        if (r->options.expect_path) compare_with_known(r, line);
        write_header(r, &out);
        if (r->options.format == JSONL) write_jsonl(&out, line);
        if (r->options.format == CSV) write_csv(&out, line);
        if (r->options.format == SQL) write_sql(&out, line);
        add_result(&r->results, *line);
    }
    if (r->options.format == CONSOLE && results->count)
        write_console_case(&out, results->items, results->count,
                           r->options.verbose || r->total_cases <= MOST_CASES_LISTED);
    emit(r, &out, stdout);
    free(results->items);
    *results = (result_list){0};
    r->done_cases++;
    show_progress(r);
}

static bool save(const char *path, text *contents) {
    text error = {0};
    bool saved = write_file(path, text_string(contents), contents->length, &error);
    if (!saved) fprintf(stderr, "stridewise: %s\n", text_string(&error));
    text_free(&error);
    text_free(contents);
    return saved;
}

static bool save_files(const reporter *r, const findings *f) {
    text out = {0};
    bool saved = true;
    if (r->options.html_path) {
        write_html(&out, &r->results, f, r->options.ggml_folder);
        saved = save(r->options.html_path, &out);
    }
    /* Half a run would drop the known failures of the other half. */
    if (!r->options.write_expect_path || os_interrupted()) return saved;
    for (int64_t i = 0; i < r->results.count; i++) {
        const result *line = &r->results.items[i];
        if (is_failure(line->verdict))
            write_jsonl(&out, &(result){.form = line->form,
                                        .name = line->name,
                                        .op = line->op,
                                        .backend = line->backend,
                                        .solver = line->solver,
                                        .verdict = line->verdict,
                                        .fault = line->fault,
                                        .operand = line->operand,
                                        .vacuous = line->vacuous});
    }
    return save(r->options.write_expect_path, &out) && saved;
}

static void write_summary(const reporter *r, const findings *f, text *out) {
    if (r->options.format == CONSOLE) {
        write_console_means(out, &r->results);
        write_console_findings(out, f, r->options.ggml_folder);
    }
    if (os_interrupted())
        text_add(out, "Interrupted after %s of %s cases.\n", grouped(r->done_cases).digits,
                 grouped(r->total_cases).digits);
    describe_counts(out, f);
    if (f->count) text_add(out, " %s finding%s.", grouped(f->count).digits, plural(f->count));
    if (r->mended)
        text_add(out, " %s known failure%s now pass%s: update %s with --write-expect.",
                 grouped(r->mended).digits, plural(r->mended), r->mended == 1 ? "es" : "",
                 r->options.expect_path);
    if (!f->checked && !f->verdicts[PASS]) {
        text_add(out, " Nothing was checked.");
        if (r->results.count && r->results.items[0].message)
            text_add(out, " The first reason: %s.", r->results.items[0].message);
    }
    text_add(out, "\n");
}

int close_reporter(reporter *r) {
    findings f = gather_findings(&r->results);
    text out = {0};
    write_header(r, &out);
    if (r->options.format == JUNIT) write_junit(&out, &r->results, r->options.ggml_folder);
    emit(r, &out, stdout);
    write_summary(r, &f, &out);
    emit(r, &out, stream_for_people(r));
    int status = os_interrupted()                ? EXIT_INTERRUPTED
                 : f.failures || r->mended       ? EXIT_FAILED
                 : f.checked || f.verdicts[PASS] ? EXIT_PASSED
                                                 : EXIT_NOTHING_CHECKED;
    if (ferror(stdout))
        fputs("stridewise: the results could not be written to standard output\n", stderr);
    if (!save_files(r, &f) || ferror(stdout)) status = EXIT_BAD_USAGE;
    free_findings(&f);
    free_results(&r->results);
    map_free(&r->expected);
    return status;
}
