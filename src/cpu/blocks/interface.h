/* The kernels on quantized weights. They work on units: 128 weights of a row, in four groups of 32.
 * A row's blocks follow each other without gaps, and its units make up whole blocks. */
#ifndef SW_CPU_BLOCKS_INTERFACE_H
#define SW_CPU_BLOCKS_INTERFACE_H

#include <string.h>

#include "core/types.h"
#include "cpu/kernels/interface.h"

enum { SW_UNIT = 128, SW_GROUP = 32, SW_UNIT_GROUPS = SW_UNIT / SW_GROUP };

/* A unit of activations in 8 bits, with the groups side by side as a kernel's lanes want them. */
typedef struct {
    int8_t codes[SW_GROUP / 4][SW_UNIT_GROUPS][4];
    float scale[SW_UNIT_GROUPS];
    /* Of each half of a group for SW_SCALE_PER_16 weights, and else of all of it in the first. */
    union {
        int32_t zeros[2][SW_UNIT_GROUPS]; /* the sum of the codes, times minus the weights' zero */
        float totals[2]
                    [SW_UNIT_GROUPS]; /* for weights with a minimum: their sum, times the scale */
    };
} sw_quantized_unit;

/* to[unit * pitch] gets each unit of x, for products with weights of that type. A group's scale is
 * its largest size over 127, and ties go to even. A group with a NaN or an infinity gives NaN, and
 * one below 2^-120 gives zeros.
 *
 * For panels, the totals are not multiplied by the scale, and the groups of two units get the same
 * scale where sw_panels_share_scales holds and they are of about one size. */
typedef struct {
    sw_type weights;
    bool for_panels;
    const float *x;
    sw_quantized_unit *to;
    int64_t units, pitch;
} sw_quantization;

/* sums[column][row] += the dot product of a row of w and a column of x, whose units are in the
 * order [unit][column]. The sums are written in whole vectors. */
typedef struct {
    int64_t m, n, units;
    const char *w;
    const sw_quantized_unit *x;
    float *sums;
    int64_t w_pitch, sums_pitch;
    float *partials; /* room for four vectors a column */
    int64_t overlap; /* the last unit of a row begins this many bytes early */
} sw_int8_dots;

/* The kernel for many columns works on panels of weights: so many groups, of which a row of each
 * takes so many floats. */
enum { SW_TILE_COLUMNS = 4, SW_PANEL_GROUPS = 8, SW_PANEL_GROUP_FLOATS = 12 };

/* Whether x may have one scale for a whole panel. ggml always rounds it so beside these types. */
static inline __attribute__((always_inline)) bool sw_panels_share_scales(sw_type weights) {
    return sw_traits_of(weights).length == SW_PANEL_GROUPS * SW_GROUP;
}

/* A group of activations in 8 bits from each column of a tile, with the same fields as a unit. */
typedef struct {
    int8_t codes[SW_GROUP / 8][SW_TILE_COLUMNS][8];
    float scale[SW_TILE_COLUMNS];
    union {
        int32_t zeros[2][SW_TILE_COLUMNS];
        float totals[2][SW_TILE_COLUMNS];
    };
    int32_t is_even[SW_TILE_COLUMNS]; /* the panel's groups up to this one have the same scale */
} sw_quantized_group;

static inline void sw_place_in_tile(const sw_quantized_unit *units, int64_t groups,
                                    sw_quantized_group *to, int64_t column) {
    for (int64_t i = 0; i < groups; i++, to++) {
        const sw_quantized_unit *unit = &units[i / SW_UNIT_GROUPS];
        const int64_t g = i % SW_UNIT_GROUPS;
#pragma GCC unroll 8
        for (int64_t j = 0; j < SW_GROUP / 4; j++)
            memcpy(to->codes[j / 2][column] + j % 2 * 4, unit->codes[j][g], 4);
        to->scale[column] = unit->scale[g];
        to->is_even[column] = i % SW_PANEL_GROUPS == 0 ||
                              (to[-1].is_even[column] && to[-1].scale[column] == unit->scale[g]);
        for (int h = 0; h < 2; h++) to->zeros[h][column] = unit->zeros[h][g];
    }
}

/* The same sums, for whole tiles of columns, whose groups are in the order [tile][group]. w is read
 * in whole units. */
typedef struct {
    int64_t m, tiles, groups;
    const char *w;
    const sw_quantized_group *x;
    float *sums;
    int64_t w_pitch, x_pitch, sums_pitch;
    void *panel; /* aligned room for one */
} sw_int8_panels;

typedef struct {
    const char *name;
    const sw_int8_tuning *tuning;
    int panel_rows;
    void (*quantize)(const sw_quantization *);
    /* To f32; `columns` is a whole number of units. SW_ROTATED weights stay rotated. */
    void (*dequantize[SW_TYPES])(const sw_rows *);
    /* Not for SW_ROTATED weights. */
    void (*int8_dots[SW_TYPES])(const sw_int8_dots *);
    void (*int8_panels[SW_TYPES])(const sw_int8_panels *);
} sw_block_kernels;

#endif
