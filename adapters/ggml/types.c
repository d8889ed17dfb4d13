#include "ggml/types.h"

#include "base/os.h"
#include "ggml/api.h"

enum { MOST_TYPES = 256, MOST_RETIRED_IN_A_ROW = 8, LARGEST_PLAUSIBLE = 4096 };

static const ggml_type *types[MOST_TYPES];

/* ggml aborts on a number past its last type, and does not say which that is. So its table is
 * walked until the entries stop making sense. */
void list_ggml_types(void *library) {
    const char *(*traits_of)(int);
    os_function *function = os_symbol(library, "ggml_get_type_traits");
    if (!function) return;
    memcpy(&traits_of, &function, sizeof function);
    const ptrdiff_t step = traits_of(1) - traits_of(0);
    for (int number = 0, retired = 0; number < MOST_TYPES && retired < MOST_RETIRED_IN_A_ROW;
         number++) {
        const ggml_type *t = (const void *)(traits_of(0) + number * step);
        retired = t->length || t->bytes ? 0 : retired + 1;
        if (retired) continue;
        if (t->length < 1 || t->length > LARGEST_PLAUSIBLE || !t->bytes ||
            t->bytes > LARGEST_PLAUSIBLE || (uintptr_t)t->name <= LARGEST_PLAUSIBLE)
            return;
        types[number] = t;
    }
}

int ggml_type_number(const char *name) {
    for (int number = 0; number < MOST_TYPES; number++)
        if (types[number] && same_string(types[number]->name, name)) return number;
    return -1;
}

const ggml_type *ggml_type_at(int number) { return types[number]; }

void borrow_ggml_types(const char *folder) {
    void *library = open_ggml_base(folder);
    if (library) list_ggml_types(library);
    for (int number = 0; number < MOST_TYPES; number++) {
        const ggml_type *t = types[number];
        if (t && t->quantized && t->decoder)
            borrow_type(t->name, t->length, (int64_t)t->bytes, t->decoder);
    }
}
