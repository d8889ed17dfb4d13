/* The commands that work through a list of cases or results. */
#include "commands.h"
#include "selection.h"

int run_list(const options *o, text *error) {
    const drive_settings *s = &o->drive;
    if (s->worker.timing && !o->names_cases && !o->ops.count && !o->suite && !o->random_cases) {
        text_add(error, "%s needs a case, or -f FILE (see `stridewise %s --help`)", s->mode,
                 s->mode);
        return EXIT_BAD_USAGE;
    }
    /* Threads that spin between cases would starve the oracle. */
    if (!s->worker.timing) os_default_variable("OMP_WAIT_POLICY", "passive");
    /* After a pause, unbound threads can wake on one core, or on each other's caches. */
    if (s->worker.timing) os_default_variable("OMP_PROC_BIND", "spread");
    os_keep_freed_memory();
    case_list cases = {0};
    text notes = {0};
    reporter out = {0};
    int status = EXIT_BAD_USAGE;
    if (select_cases(o, &cases, &notes, error) && open_reporter(&out, &o->report, error))
        status = introduce_backends(s, &out, error);
    if (status == EXIT_PASSED) {
        fputs(text_string(&notes), stderr);
        out.total_cases = cases.count;
        os_catch_interrupts();
        if (!s->worker.timing) check_cases(s, &cases, &out);
        for (int64_t i = 0; i < cases.count && s->worker.timing && !os_interrupted(); i++) {
            result_list results = {0};
            time_case(s, &cases.items[i], &results);
            if (!os_interrupted()) report_case(&out, &results);
            free_results(&results);
        }
        status = close_reporter(&out);
    }
    map_free(&out.expected);
    text_free(&notes);
    free_cases(&cases);
    return status;
}

static bool same_case(const result *a, const result *b) {
    return same_string(a->form, b->form) && same_string(a->name, b->name) &&
           same_string(a->given, b->given);
}

static void replay(result_list *all, reporter *out) {
    string_map named = {0};
    for (int64_t i = 0; i < all->count; i++) {
        const result *r = &all->items[i];
        out->total_cases += !i || !same_case(r, r - 1);
        if (!(*map_value(&named, r->backend))++)
            report_heading(out, "Backend %s: %s", r->backend,
                           r->device ? r->device : "not described");
    }
    map_free(&named);
    result_list group = {0};
    for (int64_t i = 0; i < all->count; i++) {
        add_result(&group, all->items[i]);
        if (i + 1 == all->count || !same_case(&all->items[i], &all->items[i + 1]))
            report_case(out, &group);
    }
    all->count = 0;
}

int merge_reports(const options *o, text *error) {
    result_list all = {0};
    reporter out;
    bool good = o->source_count || FAIL(error, "report needs one or more files of --output jsonl");
    for (int i = 0; i < o->source_count && good; i++)
        good = read_jsonl(o->sources[i].value, &all, error);
    good = good && open_reporter(&out, &o->report, error);
    if (good) replay(&all, &out);
    free_results(&all);
    return good ? close_reporter(&out) : EXIT_BAD_USAGE;
}
