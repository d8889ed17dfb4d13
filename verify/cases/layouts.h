/* The classes of layout that kernels get wrong. */
#ifndef VERIFY_CASES_LAYOUTS_H
#define VERIFY_CASES_LAYOUTS_H

#include "cases/case.h"

typedef enum {
    LAYOUT_PACKED,
    LAYOUT_CHANNELS_LAST,
    LAYOUT_PERMUTED,
    LAYOUT_PADDED_ROWS,
    LAYOUT_PADDED_PLANES,
    LAYOUT_PADDED_CHANNELS, /* a slice of the channels of a channels-last tensor */
    LAYOUT_OFFSET,
    LAYOUT_CROPPED,    /* gaps on every axis, and an offset; users call it "window" */
    LAYOUT_MISALIGNED, /* the base and the pitch are off by one element */
    LAYOUT_UNALIGNED,  /* ... by one byte */
    LAYOUT_STEPPED,
    LAYOUT_REVERSED,
    LAYOUT_ODD_UNITS, /* axes of extent 1 have strides that mean nothing */
    LAYOUT_BROADCAST,
    LAYOUT_OVERLAPPING,
    LAYOUT_CLASSES
} layout_class;

extern const char *const layout_names[LAYOUT_CLASSES];

/* Gives one operand the class. An output stays packed where the class would make it overlap. */
void set_layout(swb_problem *p, swb_operand operand, layout_class layout, generator *g);

/* Adds the case under --layout NAME: nchw, nhwc, a class, or all. False if there is no such name.
 */
bool add_layout_variants(case_list *list, const test_case *c, const char *name);

/* Gives each operand the offset that ends it on a multiple of 64 bytes, where a fence can begin. */
void end_operands_on_lines(swb_problem *p);

#endif
