/* ggml's nodes, said in our terms. */
#ifndef PLUGIN_WORK_H
#define PLUGIN_WORK_H

#include "host.h"

enum { X, W, Y, BIAS, RESIDUAL, IDS, OPERANDS };

/* An sw_problem that holds its layouts. It has no padding, so its bytes can be compared. */
typedef struct {
    sw_layout layout[OPERANDS]; /* of rank 0 where absent */
    int64_t groups, kernel[SW_MAX_SPATIAL], stride[SW_MAX_SPATIAL], dilation[SW_MAX_SPATIAL];
    int64_t pad_before[SW_MAX_SPATIAL], pad_after[SW_MAX_SPATIAL];
    int64_t residual_last;
    uint64_t alpha_bits; /* of the f32 that a leaky ReLU multiplies by */
    sw_op op;
    sw_activation activation;
    uint32_t policy;
    enum ggml_type weights; /* which we may lack */
} problem;

typedef struct {
    problem problem;
    char *data[OPERANDS];
} work;

/* False unless the node is one of our ops. */
bool describe(const tensor *node, work *w);
bool has_readable_operands(const tensor *node);

/* A tensor's first `rank` axes, slowest first. */
void take_operand(work *w, int operand, const tensor *t, int rank);

/* A type that we lack gives a layout that planning refuses. */
sw_layout layout_of(enum ggml_type type, int rank, const int64_t *extent, const int64_t *stride);

size_t span_of(const sw_layout *layout);
bool is_readable(const tensor *t);

static inline bool is_matmul(sw_op op) { return op == SW_OP_MATMUL || op == SW_OP_MATMUL_ID; }
static inline bool is_convolution(sw_op op) {
    return op == SW_OP_CONV || op == SW_OP_CONV_TRANSPOSE;
}
static inline bool is_float(sw_type type) {
    return type == SW_F32 || type == SW_F16 || type == SW_BF16;
}

#endif
