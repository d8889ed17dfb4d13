/* One page that needs no other file and runs no script: findings, the support matrix, timings. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "report/report.h"

enum { MOST_LISTED = 50, PICTURE_PIXELS = 192 };

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src "
    "'unsafe-inline'\">\n"
    "<title>Stridewise report</title>\n<style>\n"
    ":root{color-scheme:light dark;--bad:#c62828;--good:#2e7d32;--line:#8885;--soft:#8881}\n"
    "@media(prefers-color-scheme:dark){:root{--bad:#ff7b72;--good:#7ee787}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:68rem;margin:2rem auto;padding:0 1rem}\n"
    "section{border:1px solid var(--line);border-radius:6px;padding:0 1rem 1rem;margin:1rem 0}\n"
    "h3,.bad{color:var(--bad)}.good{color:var(--good)}p{margin:.3rem 0;overflow-wrap:anywhere}\n"
    "pre{background:var(--soft);padding:.5rem;margin:.3rem "
    "0;white-space:pre-wrap;overflow-wrap:anywhere}\n"
    "article{display:flex;flex-wrap:wrap;gap:1rem;border-top:1px solid var(--line);padding:.6rem "
    "0}\n"
    "article>div{flex:1 1 20rem;min-width:0}summary{cursor:pointer}\n"
    "svg{background:var(--soft);outline:1px solid var(--line);fill:var(--bad);flex:none}\n"
    ".wide{overflow-x:auto}table{border-collapse:collapse}\n"
    "td,th{border:1px solid var(--line);padding:.2rem .6rem;text-align:left}\n"
    "</style>\n<h1>Stridewise report</h1>\n";

static void add_element(text *out, const char *tag, const char *content) {
    text_add(out, "<%s>", tag);
    add_markup_text(out, content);
    text_add(out, "</%s>", tag);
}

/* Takes over the text. */
static void add_built(text *out, const char *tag, text *content) {
    add_element(out, tag, text_string(content));
    text_free(content);
}

static void add_picture(text *out, const char *picture) {
    int64_t columns = larger((int64_t)strcspn(picture, "/"), 1), rows = 0;
    for (const char *c = picture; *c; c++) rows += *c == '/';
    int64_t cell = larger(smaller(PICTURE_PIXELS / larger(rows, columns), 16), 1);
    text_add(out,
             "<svg role=\"img\" width=\"%" PRId64 "\" height=\"%" PRId64 "\" viewBox=\"0 0 %" PRId64
             " %" PRId64
             "\" shape-rendering=\"crispEdges\"><title>Wrong outputs are red</title><path d=\"",
             columns * cell, rows * cell, columns, rows);
    for (int64_t row = 0, column = 0; *picture;) {
        int64_t run = (int64_t)strspn(picture, "#");
        if (run)
            text_add(out, "M%" PRId64 " %" PRId64 "h%" PRId64 "v1h-%" PRId64 "z", column, row, run,
                     run);
        row += *picture == '/';
        column = *picture == '/' ? 0 : column + larger(run, 1);
        picture += larger(run, 1);
    }
    text_add(out, "\"/></svg>");
}

static void add_failure(text *out, const result *r, int64_t count, const char *ggml_folder) {
    text words = {0};
    text_add(out, "<article><div><p>");
    text_add(&words, "%s, %s: %s", r->ggml_op ? r->ggml_op : r->op, r->solver,
             verdict_names[r->verdict]);
    if (count) text_add(&words, " (%s)", grouped(count).digits);
    add_built(out, "b", &words);
    text_add(out, " ");
    add_markup_text(out, r->name);
    text_add(out, "</p>");
    add_element(out, "p", r->message);
    if (same_string(r->mode, "judge")) text_add(&words, "%s", r->form);
    else describe_command(&words, r, ggml_folder);
    add_built(out, "pre", &words);
    if (r->ggml_reproducer) add_element(out, "pre", r->ggml_reproducer);
    text_add(out, "</div>");
    if (r->picture) add_picture(out, r->picture);
    text_add(out, "</article>\n");
}

static void add_finding(text *out, const finding *f, const char *ggml_folder) {
    text title = {0};
    describe_finding(&title, f);
    text_add(out, "<section>");
    add_built(out, "h3", &title);
    for (int64_t i = 0; i < f->sighting_count; i++)
        add_failure(out, f->sightings[i].example, f->sightings[i].count, ggml_folder);
    if (f->count > f->sighting_count) {
        text_add(out, "<details><summary>%s %s failures</summary>",
                 f->count > MOST_LISTED ? "The first" : "All",
                 grouped(smaller(f->count, MOST_LISTED)).digits);
        for (int64_t i = 0; i < smaller(f->count, MOST_LISTED); i++)
            add_failure(out, f->results[i], 0, ggml_folder);
        text_add(out, "</details>");
    }
    text_add(out, "</section>\n");
}

typedef struct {
    char **names;
    int64_t count;
    string_map places;
} headings;

/* Takes over the name. */
static int64_t place_of(headings *h, char *name) {
    int64_t *place = map_value(&h->places, name);
    if (*place) {
        free(name);
    } else {
        h->names = grow(h->names, h->count, sizeof *h->names);
        h->names[h->count] = name;
        *place = ++h->count;
    }
    return *place - 1;
}

static void free_headings(headings *h) {
    for (int64_t i = 0; i < h->count; i++) free(h->names[i]);
    free(h->names);
    map_free(&h->places);
}

typedef struct {
    int64_t passed, failed, declined;
} cell;

static void add_cell(text *out, cell c, const char *passed) {
    text_add(out, "<td>");
    if (c.passed)
        text_add(out, "<div class=\"good\">%s %s</div>", grouped(c.passed).digits, passed);
    if (c.failed) text_add(out, "<div class=\"bad\">%s fail</div>", grouped(c.failed).digits);
    if (c.declined) text_add(out, "<div>%s not run</div>", grouped(c.declined).digits);
    text_add(out, "</td>");
}

static void add_matrix(text *out, const result_list *list, const char *passed) {
    headings solvers = {0}, ops = {0};
    int64_t(*places)[2] = allocate(list->count, sizeof *places);
    for (int64_t i = 0; i < list->count; i++) {
        const result *r = &list->items[i];
        places[i][0] = place_of(&ops, copy_string(r->ggml_op ? r->ggml_op : r->op));
        places[i][1] = place_of(&solvers, format_string("%s %s", r->backend, r->solver));
    }
    cell *cells = allocate(ops.count * solvers.count, sizeof *cells);
    for (int64_t i = 0; i < list->count; i++) {
        cell *c = &cells[places[i][0] * solvers.count + places[i][1]];
        verdict v = list->items[i].verdict;
        ++*(v == PASS ? &c->passed : is_failure(v) ? &c->failed : &c->declined);
    }
    text_add(out, "<h2>Support matrix</h2><div class=\"wide\"><table><tr><th>Op</th>");
    for (int64_t s = 0; s < solvers.count; s++) add_element(out, "th", solvers.names[s]);
    for (int64_t o = 0; o < ops.count; o++) {
        text_add(out, "</tr>\n<tr>");
        add_element(out, "th", ops.names[o]);
        for (int64_t s = 0; s < solvers.count; s++)
            add_cell(out, cells[o * solvers.count + s], passed);
    }
    text_add(out, "</tr></table></div>\n");
    free(cells);
    free(places);
    free_headings(&solvers);
    free_headings(&ops);
}

static void add_timings(text *out, const result_list *list) {
    bool any = false;
    for (const result *r = list->items; r && r < list->items + list->count; r++) {
        if (r->ms == 0) continue;
        if (!any)
            text_add(
                out,
                "<h2>Timings</h2><div "
                "class=\"wide\"><table><tr><th>Case<th>Backend<th>Solver<th>ms<th>GFLOP/s</tr>\n");
        any = true;
        text_add(out, "<tr>");
        add_element(out, "td", r->name ? r->name : r->form);
        add_element(out, "td", r->backend);
        add_element(out, "td", r->solver);
        text_add(out, "<td>%.4g</td><td>%.1f</td></tr>\n", r->ms, r->gflops);
    }
    if (any) text_add(out, "</table></div>\n");
}

void write_html(text *out, const result_list *list, const findings *f, const char *ggml_folder) {
    text counts = {0};
    string_map devices = {0};
    text_add(out, "%s", head);
    for (int64_t i = 0; i < list->count; i++)
        if (list->items[i].device && !(*map_value(&devices, list->items[i].device))++)
            add_element(out, "p", list->items[i].device);
    map_free(&devices);
    describe_counts(&counts, f);
    add_built(out, "p", &counts);
    text_add(out, "\n<h2>Findings</h2><p>%s</p>\n",
             f->count ? "Each picture is the output of the case as it was run, before shrinking: "
                        "its last axis across, the others down, wrong outputs in red."
             : f->checked ? "Nothing failed."
                          : "Nothing was checked.");
    for (int64_t i = 0; i < f->count; i++) add_finding(out, &f->items[i], ggml_folder);
    add_matrix(out, list, f->checked ? "pass" : "supported");
    add_timings(out, list);
    text_add(out, "</html>\n");
}
