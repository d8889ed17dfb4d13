/* Looking a type up in core/type_table.h. */
#ifndef SW_CORE_TYPES_H
#define SW_CORE_TYPES_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

#include "core/type_table.h"

#define SW_TYPE_ROW(id, ...) SW_TYPE_ROW_##id,
enum { SW_TYPE_TABLE(SW_TYPE_ROW) SW_TYPES };

/* The most weights in a block, and the most bytes that so many weights take in any type. */
enum { SW_LONGEST_BLOCK = 256, SW_MAX_BYTES_OF_256 = 272 };

/* core/codebook_entries.h, and a word more so that 32 bits can be read at the last entry. */
extern const uint32_t sw_codebook_words[SW_CODEBOOK_WORDS + 1];

typedef struct {
    int length, bytes, zero, largest_code, flags;
} sw_type_traits;

/* Always inlined, so that a kernel which is compiled for one type sees constants. The type must be
 * in the table. */
static inline __attribute__((always_inline)) sw_type_traits sw_traits_of(sw_type type) {
#define SW_TYPE_TRAITS(id, name, number, ...) {__VA_ARGS__},
    static const sw_type_traits traits[SW_TYPES] = {SW_TYPE_TABLE(SW_TYPE_TRAITS)};
    return traits[type];
}

static inline bool sw_is_type(sw_type type) { return (unsigned)type < SW_TYPES; }
static inline bool sw_is_quantized(sw_type type) { return sw_traits_of(type).flags & SW_QUANTIZED; }
static inline bool sw_is_integer(sw_type type) { return sw_traits_of(type).flags & SW_INTEGER; }
static inline bool sw_is_for_weights_only(sw_type type) {
    return sw_is_quantized(type) || type == SW_F8_E4M3;
}

/* The bytes of an element, or of a block. */
static inline int sw_type_size(sw_type type) { return sw_traits_of(type).bytes; }

#endif
