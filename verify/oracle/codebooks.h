/* The weights of ggml's codebook types, each from its formula. */
#ifndef VERIFY_ORACLE_CODEBOOKS_H
#define VERIFY_ORACLE_CODEBOOKS_H

#include <stridewise/backend.h>

/* Weight i of a block, over the block's f16 scale. NaN for any other type. */
double codebook_weight(swb_type type, const unsigned char *block, int i);

#endif
