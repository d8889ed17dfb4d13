#include "work.h"

sw_layout layout_of(enum ggml_type type, int rank, const int64_t *extent, const int64_t *stride) {
    sw_layout layout = {.size = sizeof layout, .type = (sw_type)host.type[type], .rank = rank};
    memcpy(layout.extent, extent, (size_t)rank * sizeof *extent);
    memcpy(layout.stride, stride, (size_t)rank * sizeof *stride);
    return layout;
}

size_t span_of(const sw_layout *layout) {
    if (!layout->rank) return 0;
    const int last = layout->rank - 1;
    const sw_layout row = sw_layout_packed(layout->type, 2, (int64_t[]){1, layout->extent[last]});
    if (!row.stride[1]) return 0;
    int64_t bytes = row.stride[1] + (row.stride[0] / row.stride[1] - 1) * layout->stride[last];
    for (int a = 0; a < last; a++) bytes += (layout->extent[a] - 1) * layout->stride[a];
    return (size_t)bytes;
}

/* The CPU's repacked weights are in a buffer that is not a host one. */
bool is_readable(const tensor *t) {
    ggml_backend_buffer_t buffer = t->view_src ? t->view_src->buffer : t->buffer;
    return !ggml_is_empty(t) && (!buffer || ggml_backend_buffer_is_host(buffer));
}

void take_operand(work *w, int operand, const tensor *t, int rank) {
    int64_t extent[GGML_MAX_DIMS], stride[GGML_MAX_DIMS];
    for (int a = 0; a < rank; a++) {
        extent[a] = t->ne[rank - 1 - a];
        stride[a] = (int64_t)t->nb[rank - 1 - a];
    }
    w->problem.layout[operand] = layout_of(t->type, rank, extent, stride);
    w->data[operand] = t->data;
}

/* The 3-D ops keep two axes in ggml's last. */
static void take_as_five(work *w, int operand, const tensor *t, int64_t inner) {
    const int64_t *ne = t->ne, step = (int64_t)t->nb[3];
    w->problem.layout[operand] = layout_of(
        t->type, 5, (int64_t[]){ne[3] / inner, inner, ne[2], ne[1], ne[0]},
        (int64_t[]){step * inner, step, (int64_t)t->nb[2], (int64_t)t->nb[1], (int64_t)t->nb[0]});
    w->data[operand] = t->data;
}

/* `given` lists the strides, pads and dilations, `listed` of each, fastest axis first. ggml's
 * division can leave one output where the window does not fit, which takes further padding. */
static void take_geometry(problem *p, const tensor *kernel, const int32_t *given, int listed) {
    const int rank = p->layout[X].rank - 2;
    for (int a = 0, theirs = rank - 1; a < rank; a++, theirs--) {
        p->kernel[a] = kernel->ne[theirs];
        p->stride[a] = given[theirs];
        p->pad_before[a] = given[listed + theirs];
        p->dilation[a] = given[2 * listed + theirs];
        const int64_t window = (p->kernel[a] - 1) * p->dilation[a] + 1;
        p->pad_after[a] =
            MAX(p->pad_before[a], window - p->layout[X].extent[2 + a] - p->pad_before[a]);
    }
}

static void take_convolution(work *w, sw_op op, const tensor *node, int rank) {
    w->problem.op = op;
    take_operand(w, X, node->src[1], rank);
    if (op != SW_OP_IM2COL) take_operand(w, W, node->src[0], rank);
    take_operand(w, Y, node, rank);
}

static void take_transposed(work *w, const tensor *node, int rank) {
    take_convolution(w, SW_OP_CONV_TRANSPOSE, node, rank);
    for (int a = 0; a < rank - 2; a++) w->problem.stride[a] = node->op_params[0];
}

static void take_matmul(work *w, sw_op op, const tensor *node, int rank) {
    take_convolution(w, op, node, rank);
    w->problem.weights = node->src[0]->type;
    /* ggml's CPU backend also quantizes x to 8 bits beside quantized weights. */
    if (ggml_is_quantized(node->src[0]->type)) w->problem.policy = SW_POLICY_INT8;
}

static bool take_node(const tensor *node, work *w) {
    problem *p = &w->problem;
    const int32_t *given = node->op_params;
    switch (node->op) {
    case GGML_OP_CONV_2D_DW: p->groups = node->ne[2]; /* fall through */
    case GGML_OP_CONV_2D:
        take_convolution(w, SW_OP_CONV, node, 4);
        take_geometry(p, node->src[0], given, 2);
        return true;
    case GGML_OP_CONV_3D:
        take_as_five(w, X, node->src[1], given[9]);
        take_as_five(w, W, node->src[0], given[9]);
        take_as_five(w, Y, node, given[11]);
        take_geometry(p, node->src[0], given, 3);
        return true;
    case GGML_OP_CONV_TRANSPOSE_1D: take_transposed(w, node, 3); return true;
    case GGML_OP_CONV_TRANSPOSE_2D: take_transposed(w, node, 4); return true;
    case GGML_OP_IM2COL:
        take_convolution(w, SW_OP_IM2COL, node, given[6] ? 4 : 3);
        take_geometry(p, node->src[0], given, 2);
        return given[6] || !given[3]; /* ggml's 1-D form still applies the second pad */
    case GGML_OP_IM2COL_3D:
        p->op = SW_OP_IM2COL;
        take_as_five(w, X, node->src[1], given[9]);
        take_as_five(w, Y, node, node->ne[3] / p->layout[X].extent[0]);
        take_geometry(p, node->src[0], given, 3);
        return true;
#ifdef HAS_GGML_OP_COL2IM_1D
    case GGML_OP_COL2IM_1D:
        p->op = SW_OP_COL2IM;
        take_operand(w, X, node->src[0], 3);
        take_operand(w, Y, node, 3);
        p->kernel[0] = node->src[0]->ne[0] / given[1];
        p->stride[0] = given[0];
        p->pad_before[0] = p->pad_after[0] = given[2];
        return true;
#endif
    case GGML_OP_MUL_MAT: take_matmul(w, SW_OP_MATMUL, node, 4); return true;
    case GGML_OP_MUL_MAT_ID:
        take_matmul(w, SW_OP_MATMUL_ID, node, 3);
        take_operand(w, IDS, node->src[2], 2);
        p->layout[IDS].type = SW_I32;
        return true;
    default: return false;
    }
}

bool describe(const tensor *node, work *w) {
    if (ggml_is_empty(node)) return false;
    *w = (work){0};
    return take_node(node, w);
}

bool has_readable_operands(const tensor *node) {
    /* Of an im2col's first source, only the shape counts. */
    for (int i = node->op == GGML_OP_IM2COL || node->op == GGML_OP_IM2COL_3D;
         i < GGML_MAX_SRC && node->src[i]; i++)
        if (!is_readable(node->src[i])) return false;
    return is_readable(node);
}
