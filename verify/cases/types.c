#include "cases/types.h"

#include <stdio.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"

enum { MAX_BORROWED = 64 };

static struct {
    char name[SWB_TYPE_NAME];
    int64_t length, bytes;
    borrowed_decoder *decoder;
} others[MAX_BORROWED];

/* What the three tables (scalar, quantized and borrowed types) have in common. */
typedef struct {
    const char *name;
    int64_t length, bytes;
    int since;
} type_traits;

static type_traits traits_of(swb_type type) {
    const scalar_format *scalar = scalar_format_of(type);
    if (scalar) return (type_traits){scalar->name, 1, scalar->bytes, scalar->since};
    const block_format *block = block_format_of(type);
    if (block) return (type_traits){block->name, block->length, block->bytes, block->since};
    const int i = (int)type - SWB_OTHER;
    return (type_traits){others[i].name, others[i].length, others[i].bytes, 0};
}

const char *type_name(swb_type type) { return traits_of(type).name; }
int64_t type_bytes(swb_type type) { return traits_of(type).bytes; }
int64_t type_length(swb_type type) { return traits_of(type).length; }
int type_since(swb_type type) { return traits_of(type).since; }

int find_type(const char *name) {
    for (int type = 0; type < known_type_count(); type++)
        if (!strcasecmp(name, type_name((swb_type)type))) return type;
    for (int i = 0; i < MAX_BORROWED && *others[i].name; i++)
        if (!strcasecmp(name, others[i].name)) return SWB_OTHER + i;
    return -1;
}

void borrow_type(const char *name, int64_t length, int64_t bytes, borrowed_decoder *decoder) {
    int known = find_type(name), i = known < 0 ? 0 : known - SWB_OTHER;
    while (known < 0 && i < MAX_BORROWED && *others[i].name) i++;
    if (i < 0 || i == MAX_BORROWED || length > LONGEST_BLOCK || bytes > LONGEST_BLOCK ||
        strlen(name) >= SWB_TYPE_NAME)
        return;
    snprintf(others[i].name, SWB_TYPE_NAME, "%s", name);
    others[i].length = length;
    others[i].bytes = bytes;
    others[i].decoder = decoder;
}

bool can_decode(swb_type type) { return !is_borrowed(type) || others[type - SWB_OTHER].decoder; }

int own_quantized_type_count(void) {
    int count = 0;
    for (int type = 0; type < known_type_count(); type++) count += is_quantized((swb_type)type);
    return count;
}

int decodable_type(int index) {
    for (int type = 0; type < known_type_count(); type++)
        if (is_quantized((swb_type)type) && !index--) return type;
    for (int i = 0; i < MAX_BORROWED; i++)
        if (others[i].decoder && !index--) return SWB_OTHER + i;
    return -1;
}

void read_block(swb_type type, const char *block, double *values) {
    if (!is_borrowed(type)) {
        decode_block(type, block, values);
        return;
    }
    /* A borrowed decoder may count on its block's alignment. */
    _Alignas(16) char aligned[LONGEST_BLOCK];
    float decoded[LONGEST_BLOCK];
    memcpy(aligned, block, (size_t)type_bytes(type));
    others[type - SWB_OTHER].decoder(aligned, decoded, type_length(type));
    for (int64_t i = 0; i < type_length(type); i++) values[i] = decoded[i];
}
