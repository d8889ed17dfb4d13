#include "report/result.h"

#include <stdlib.h>

void add_result(result_list *list, result r) {
    list->items = grow(list->items, list->count, sizeof r);
    list->items[list->count++] = r;
}

void free_result(result *r) {
    char *strings[] = {
        r->mode,   r->form,   r->name,  r->given,   r->op,         r->ggml_op,         r->backend,
        r->device, r->solver, r->cause, r->message, r->reproducer, r->ggml_reproducer, r->picture};
    for (int i = 0; i < COUNT_OF(strings); i++) free(strings[i]);
    *r = (result){0};
}

void free_results(result_list *list) {
    for (int64_t i = 0; i < list->count; i++) free_result(&list->items[i]);
    free(list->items);
    *list = (result_list){0};
}

char *finding_key(const result *r) {
    /* One fault shows as a wrong value in one case, and as a stray write or a crash in the next. */
    bool named = r->fault && r->fault != UNEXPLAINED;
    return format_string("%s\n%s\n%s\n%s\n%d\n%s\n%d", r->backend, r->op,
                         named ? "" : verdict_names[r->verdict], fault_names[r->fault],
                         r->fault ? r->operand : NO_OPERAND, r->cause ? r->cause : "", r->known);
}
