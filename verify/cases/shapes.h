/* Random small problems, each with one awkward trait and a different value on every axis. */
#ifndef VERIFY_CASES_SHAPES_H
#define VERIFY_CASES_SHAPES_H

#include "cases/case.h"

typedef enum { DENSE, GROUPED, DEPTHWISE } grouping;

typedef struct {
    swb_op op;
    int spatial;
    grouping groups;
    bool quantized; /* 8-bit integers, or for a matmul blocks; it then draws types of its own */

} op_kind;

enum { OP_KINDS = 30 };
extern const op_kind op_kinds[OP_KINDS];

typedef enum {
    SHAPE_PLAIN,
    SHAPE_BATCHED,
    SHAPE_STRIDED,
    SHAPE_DILATED,
    SHAPE_PADDED,
    SHAPE_UNEVEN_PADS,
    SHAPE_WIDE_PADS,
    SHAPE_KERNEL_OVERHANGS,
    SHAPE_EVERYTHING, /* stride, dilation and padding together */
    SHAPE_POINTWISE,
    SHAPE_LONG_KERNEL,
    SHAPE_UNIT_AXES,
    SHAPE_CUBE, /* channels, height and width are equal */
    SHAPE_OUTPUT_TAILS,
    SHAPE_REDUCTION_TAILS,
    SHAPE_EPILOGUE,
    SHAPE_TRAITS
} shape_trait;

typedef struct {
    swb_type x, w, y;
} type_set;

/* All operands are packed, and y is not empty. */
swb_problem draw_problem(op_kind kind, shape_trait trait, type_set types, generator *g);

#endif
