/* An op, as one descriptor: its name, operands, shapes, oracle, error model and generator. The
 * descriptors are in cases/ops, one family of ops to a file, and op.c lists them. The rest of the
 * tool reads the descriptor, so it need not know which ops there are. */
#ifndef VERIFY_CASES_OP_H
#define VERIFY_CASES_OP_H

#include "cases/tensor.h"
#include "oracle/oracle.h"

enum { OP_COUNT = SWB_MATMUL_ID + 1, OPERAND_COUNT = SWB_GATE + 1, NO_OPERAND = -1 };

/* Masks of operands. */
enum {
    X_AND_Y = 1 << SWB_X | 1 << SWB_Y,
    WITH_WEIGHTS = X_AND_Y | 1 << SWB_W | 1 << SWB_BIAS | 1 << SWB_RESIDUAL
};

/* Where a method may spread its rounding errors beyond the output that they arise in. */
typedef enum {
    SPREADS_NOWHERE,
    SPREADS_OVER_TILES,   /* of pixels, in Winograd's method or an FFT */
    SPREADS_OVER_FILTERS, /* the same methods, where every output draws on all of x */
    SPREADS_ALONG_ROWS    /* within blocks of x or w that share a scale */
} error_spread;

/* A problem's sizes as independent numbers, indexed by the DIM_ values of dimensions.h. */
typedef struct {
    void (*read)(const swb_problem *p, int64_t *sizes);  /* sets those that the op has */
    void (*write)(swb_problem *p, const int64_t *sizes); /* resizes the inputs */
    int (*behind_output_axis)(const swb_problem *p,
                              int axis); /* which one an axis of y grows with */
    void (*describe)(text *t, const swb_problem *p, int dimension, int64_t size); /* "3 images" */
} op_dimensions;

struct problem_request; /* in shapes.h */

typedef struct {
    const char *name;
    int since; /* the SWB_VERSION that added it */

    /* Operands. */
    unsigned operands; /* a mask of those that it may have. It needs x, y and any w or ids */
    int filters;       /* the operand that holds a convolution's filters, or NO_OPERAND */
    bool bias_is_output, takes_activation, takes_8_bits, takes_quantized_w;

    /* Shapes. A negative axis counts from the end. */
    bool has_window; /* a kernel slides over spatial axes, with a stride, dilation and padding */
    bool transposed; /* the window slides over y, and not over x */
    int first_spatial_axis[SWB_Y + 1]; /* of x, w and y */
    int channel_axis;                  /* of y; the bias runs along it */
    int output_axis_of_w;              /* the axis of w that goes with that one */
    int reduction_axis[SWB_W + 1];     /* of x and w: the outermost one that is summed over */
    /* What a diagnosis calls the steps along that axis, and along w's rows if the sum has more. */
    const char *reduction_units, *inner_reduction_units;
    /* Checks x, w and the geometry, and gives y's extents. */
    bool (*derive_output)(swb_problem *p, int64_t y[SWB_MAX_RANK], text *error);
    /* Optional: resizes any input whose extents follow from x and the geometry. */
    bool (*refit_inputs)(swb_problem *p, text *error);
    const char *(*axis_name)(const swb_problem *p, swb_operand operand, int axis); /* "rows" */
    const op_dimensions *dimensions;

    const oracle_definition *oracle;

    /* The error model. */
    int64_t (*terms)(const swb_problem *p); /* the most that one output sums */
    bool only_copies;                       /* so there is no sum to round */
    error_spread spread;

    /* The generator. `draw` gives a small random problem with packed operands and a y that is not
     * empty. `stretch` gives one whose extents are 1, but for number `which`: that counts through
     * the axes of x and then the output channels. It returns false if there is no such problem. */
    swb_problem (*draw)(struct problem_request request, generator *g);
    bool (*stretch)(struct problem_request request, generator g, int which, int64_t extent,
                    swb_problem *p);
} op_descriptor;

extern const op_descriptor *const op_table[OP_COUNT];

static inline const op_descriptor *op_of(const swb_problem *p) { return op_table[p->op]; }
static inline const char *op_name(swb_op op) { return op_table[op]->name; }
int find_op(const char *name); /* in any letter case; -1 if there is none */

static inline bool takes_operand(const op_descriptor *op, int operand) {
    return op->operands >> operand & 1;
}

static inline int axis_in(const swb_tensor *t, int axis) {
    return axis < 0 ? t->rank + axis : axis;
}

/* Short names for the traits that are read most. */
static inline bool has_weights(const swb_problem *p) { return takes_operand(op_of(p), SWB_W); }
static inline bool has_experts(const swb_problem *p) { return takes_operand(op_of(p), SWB_IDS); }
static inline bool has_window(const swb_problem *p) { return op_of(p)->has_window; }
static inline bool is_transposed(const swb_problem *p) { return op_of(p)->transposed; }
static inline bool is_convolution(const swb_problem *p) { return op_of(p)->filters != NO_OPERAND; }
static inline bool is_weight_gradient(const swb_problem *p) { return op_of(p)->filters == SWB_Y; }
static inline bool may_round_in_blocks(const swb_problem *p) {
    return op_of(p)->spread == SPREADS_ALONG_ROWS;
}
static inline bool may_transform(const swb_problem *p) {
    return op_of(p)->spread == SPREADS_OVER_TILES || op_of(p)->spread == SPREADS_OVER_FILTERS;
}

static inline bool has_bias_gradient(const swb_problem *p) {
    return op_of(p)->bias_is_output && p->operand[SWB_BIAS].rank;
}
static inline bool is_output(const swb_problem *p, int operand) {
    return operand == SWB_Y || (operand == SWB_BIAS && has_bias_gradient(p));
}

/* The operand that has the shape of a convolution's output, or holds that output's gradient. */
static inline swb_operand output_images(const swb_problem *p) {
    return is_weight_gradient(p) ? SWB_W : SWB_Y;
}

/* The residual is shaped like y. */
static inline int first_spatial_axis(const swb_problem *p, swb_operand o) {
    return op_of(p)->first_spatial_axis[o == SWB_X || o == SWB_W ? o : SWB_Y];
}
static inline int channel_axis(const swb_problem *p) {
    return axis_in(&p->operand[SWB_Y], op_of(p)->channel_axis);
}
static inline int64_t terms_per_output(const swb_problem *p) { return op_of(p)->terms(p); }

#endif
