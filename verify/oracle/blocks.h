/* The oracle's decoders of quantized blocks: each weight from its formula, in f64. */
#ifndef VERIFY_ORACLE_BLOCKS_H
#define VERIFY_ORACLE_BLOCKS_H

#include <stridewise/backend.h>

enum { KNOWN_TYPES = SWB_TQ4_1S + 1 };
enum { LONGEST_BLOCK = 1024 }; /* of any type, a borrowed one too */

typedef enum { F16_SCALE, EXPONENT_SCALE, E4M3_SCALE } scale_kind;

typedef struct {
    const char *name;
    int length, bytes;
    /* The fields that multiply, or are added to, whole numbers. Any other byte may be anything. */
    scale_kind kind;
    int first_scale, scale_count;
} block_format;

/* For the types from SWB_Q4_0 up to KNOWN_TYPES. */
const block_format *block_format_of(swb_type type);
void decode_block(swb_type type, const char *block, double *values);

#endif
