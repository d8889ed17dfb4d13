/* The micro-kernels of indirect convolution, whose operands are words of 32 bits. A word holds one
 * channel in f32, two in 16 bits, or four in 8 bits. Every instruction set multiplies such words in
 * the same way: one is broadcast, and each lane adds the dot product of it and the lane's own. */
#ifndef SW_CPU_WORDS_INTERFACE_H
#define SW_CPU_WORDS_INTERFACE_H

#include "cpu/kernels/interface.h"

/* Neighbouring words of a sum: their offset from a row of a in bytes, and the first's place in b.
 */
typedef struct {
    int64_t offset, word;
} sw_word_run;

/* out.y[i][j] = the epilogue of (start[j] + the sum over runs r and their words p of
 * a[row_offset[i] + r.offset + 4 * p] * b(r.word + p, j)), for out.rows by out.columns. There is at
 * least one run, which may be empty. The kernel does not read out.sums.
 *
 * b is in panels, each of `depth` words by the columns that sw_panel_width gives. */
typedef struct {
    const char *a;
    const int64_t *row_offset;
    const sw_word_run *runs;
    int64_t run_count, run_words, depth;
    const float *b;
    const float *start; /* in the sums' type, and read in whole vectors; NULL for zeros */
    sw_finish out;
    void (*finish)(const sw_finish *);
    /* Fetched into cache meanwhile: the weights of the next call. */
    const void *upcoming;
    int64_t upcoming_bytes;
} sw_indirect;

typedef struct {
    const char *name;
    void (*multiply)(const sw_indirect *);
    int lanes, panel; /* in words */
    int tile_rows;
    bool unsigned_x;     /* SW_WORDS_INT8 only. The weights are always signed. */
    double product_cost; /* of a vector of words, in FMAs */
} sw_word_kernels;

/* The columns of the next panel, in whole vectors, when so many are left. A last single vector
 * joins the panel before it, since alone it could not keep the multipliers busy. */
static inline int64_t sw_panel_width(int64_t left, int lanes, int panel) {
    return left <= panel + lanes ? sw_round_up(left, lanes) : panel;
}

#endif
