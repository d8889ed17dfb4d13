/* The kernels on quantized weights. They work on units: 128 weights of a row, in four groups of 32.
 * A row's blocks follow each other without gaps, and its units make up whole blocks. */
#ifndef SW_CPU_BLOCK_KERNELS_H
#define SW_CPU_BLOCK_KERNELS_H

#include "core/blocks.h"
#include "cpu/kernels.h"

enum { SW_UNIT = 128, SW_GROUP = 32, SW_UNIT_GROUPS = SW_UNIT / SW_GROUP };

/* A unit of activations in 8 bits, with the groups side by side as a kernel's lanes want them. */
typedef struct {
    int8_t codes[SW_GROUP / 4][SW_UNIT_GROUPS][4];
    float scale[SW_UNIT_GROUPS];
    /* Of each half of a group for SW_FINE weights, and else of all of it in the first. */
    union {
        int32_t zeros[2][SW_UNIT_GROUPS]; /* the sum of the codes, times minus the weights' zero */
        float totals[2]
                    [SW_UNIT_GROUPS]; /* for weights with a minimum: their sum, times the scale */
    };
} sw_rounded_unit;

/* sums[column][row] += the dot product of a row of w and a column of x, whose units are in the
 * order [unit][column]. The sums are written in whole vectors. */
typedef struct {
    int64_t rows, columns, units;
    const char *w;
    const sw_rounded_unit *x;
    float *sums;
    int64_t w_pitch, sums_pitch;
    float *partials; /* room for four vectors a column */
    int64_t overlap; /* the last unit of a row begins this many bytes early */
} sw_int8_dots;

typedef struct {
    const char *name;
    int signed_bytes_zero;
    /* To f32; `columns` is a whole number of units. SW_ROTATED weights stay rotated. */
    void (*decode[SW_TYPES])(const sw_rows *);
    void (*int8_dots[SW_TYPES])(const sw_int8_dots *); /* not for SW_ROTATED weights */
} sw_block_kernels;

/* The best that this CPU runs, with vectors no wider than those of `kernels`. */
const sw_block_kernels *sw_block_kernels_for(const sw_kernels *kernels);

#endif
