/* The types of one ggml build. Their numbers differ between versions and forks, so they are found
 * by name. */
#ifndef ADAPTERS_GGML_TYPES_H
#define ADAPTERS_GGML_TYPES_H

#include "cases/types.h"

/* The leading fields of ggml_type_traits. */
typedef struct {
    const char *name;
    int64_t length, interleave;
    size_t bytes;
    bool quantized;
    borrowed_decoder *decoder;
} ggml_type;

/* `library` is ggml's base library, or one that links it. */
void list_ggml_types(void *library);

/* -1 if this build lacks it. */
int ggml_type_number(const char *name);
const ggml_type *ggml_type_at(int number);

/* Lends the verifier the decoders that only the ggml in this folder has. No backend is started. */
void borrow_ggml_types(const char *folder);

#endif
