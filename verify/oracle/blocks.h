/* The table of quantized types, and the oracle's dequantization: each weight from its formula, in
 * f64. */
#ifndef VERIFY_ORACLE_BLOCKS_H
#define VERIFY_ORACLE_BLOCKS_H

#include <stdbool.h>
#include <stridewise/backend.h>

enum { LONGEST_BLOCK = 1024 }; /* of any type, a borrowed one too */

/* A spread scale has a nibble at the top of each of four 16-bit words. */
typedef enum { F16_SCALE, SPREAD_F16_SCALE, EXPONENT_SCALE, E4M3_SCALE, NO_SCALE } scale_kind;

typedef struct {
    const char *name;
    int length, bytes;
    /* The fields that multiply, or are added to, whole numbers. Any other byte may be anything. */
    scale_kind kind;
    int first_scale, scale_count;
    int fraction_bits; /* the numbers are whole only once they are doubled so many times */
    int rotated_bits;  /* the width of a code, if the block is stored after a Hadamard rotation */
    int since;         /* the SWB_VERSION that added it */
} block_format;

extern const int block_format_rows;

/* NULL for a type that is not quantized, or that the oracle cannot decode. */
const block_format *block_format_of(swb_type type);
void decode_block(swb_type type, const char *block, double *values);

static inline bool has_f16_scales(const block_format *f) {
    return f->kind == F16_SCALE || f->kind == SPREAD_F16_SCALE;
}

double read_f16_scale(const block_format *f, const char *block, int which);
void write_f16_scale(const block_format *f, char *block, int which, double scale);

#endif
