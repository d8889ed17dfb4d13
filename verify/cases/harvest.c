#include "cases/harvest.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases/dimensions.h"
#include "cases/directions.h"
#include "cases/own_form.h"

void harvest_case(harvest *h, test_case c, const char *key) {
    if (h->batch && get_dimension(&c.now.problem, DIM_BATCH) != h->batch &&
        set_dimension(&c.now.problem, DIM_BATCH, h->batch)) {
        /* The user's text no longer describes it. */
        free(c.given);
        c.given = NULL;
    }
    char *form = case_string(&c), *own_key = format_string("%s %s", form, c.name ? c.name : "");
    h->mentions++;
    if ((*map_value(&h->seen, key ? key : own_key))++) {
        h->repeats++;
        free_case(&c);
    } else {
        add_case(&h->cases, c);
    }
    free(own_key);
    free(form);
}

void harvest_directions(harvest *h, const swb_problem *forward, unsigned directions,
                        const char *given, const char *name) {
    for (direction d = FORWARD; d < DIRECTIONS; d++)
        if (with_bias_gradient(forward, directions) >> d & 1)
            harvest_case(h,
                         (test_case){.now.problem = in_direction(forward, d),
                                     .name = copy_string(name),
                                     .given = copy_string(given)},
                         NULL);
}

bool harvest_out_of_scope(harvest *h, const char *format, ...) {
    char what[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    h->mentions++;
    ++*map_value(&h->out_of_scope, what);
    return true;
}

static int by_falling_count(const void *left, const void *right) {
    const map_entry *a = left, *b = right;
    if (a->value != b->value) return a->value < b->value ? 1 : -1;
    return a->key ? strcmp(a->key, b->key) : 0;
}

int64_t describe_out_of_scope(const harvest *h, text *description) {
    const string_map *map = &h->out_of_scope;
    map_entry *sorted = duplicate(map->slots, map->capacity, sizeof *sorted);
    qsort(sorted, (size_t)map->capacity, sizeof *sorted, by_falling_count);
    int64_t total = 0;
    for (int64_t i = 0; i < map->count; i++) {
        text_add(description, "%s%s %s", i ? ", " : "", grouped(sorted[i].value).digits,
                 sorted[i].key);
        total += sorted[i].value;
    }
    free(sorted);
    return total;
}

void free_harvest(harvest *h) {
    free_cases(&h->cases);
    map_free(&h->seen);
    map_free(&h->out_of_scope);
}
