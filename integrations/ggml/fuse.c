#include "fuse.h"

/* `layout` and `view` lie over the same elements. Restates the layout for a tensor with the view's
 * extents and the strides `nb`. False if one of its axes is cut between two of the view's. */
static bool restride(sw_layout *layout, const tensor *view, const size_t *nb) {
    const sw_layout packed = sw_layout_packed(layout->type, layout->rank, layout->extent);
    for (int a = 0; a < layout->rank; a++) {
        const int64_t extent = layout->extent[a], stride = layout->stride[a];
        int64_t found = extent == 1 ? packed.stride[a] : -1;
        for (int d = 0; d < GGML_MAX_DIMS && found < 0; d++) {
            const int64_t unit = (int64_t)view->nb[d], steps = unit ? stride / unit : 0;
            if (steps && steps * unit == stride && view->ne[d] % (steps * extent) == 0)
                found = steps * (int64_t)nb[d];
        }
        if (found < 0) return false;
        layout->stride[a] = found;
    }
    return true;
}

/* In ggml's depthwise chain, each image of one channel meets a filter of its own. */
static bool regroup_as_depthwise(problem *p, const tensor *columns, const tensor *filters,
                                 const tensor *product) {
    sw_layout *x = &p->layout[X], *w = &p->layout[W], *y = &p->layout[Y];
    const int64_t groups = filters->ne[2];
    if (x->extent[1] != 1 || w->extent[0] != 1 || columns->ne[2] != groups ||
        x->extent[0] != groups * columns->ne[3])
        return false;
    p->groups = x->extent[1] = y->extent[1] = w->extent[0] = groups;
    x->extent[0] = y->extent[0] = columns->ne[3];
    x->stride[1] = x->stride[0];
    x->stride[0] *= groups;
    w->stride[0] = (int64_t)filters->nb[2];
    y->stride[0] = (int64_t)product->nb[3];
    y->stride[1] = (int64_t)product->nb[2];
    return true;
}

bool fuse_columns(const graph *g, int *last, work *w) {
    int index = *last;
    const tensor *patches = g->nodes[index], *product = next_node(g, &index);
    const int side = source_from(g, product, patches);
    if (w->problem.op != SW_OP_IM2COL || side < 0 || product->op != GGML_OP_MUL_MAT) return false;
    const tensor *columns = product->src[side], *filters = product->src[!side];
    if (!ggml_is_contiguous(patches) || !ggml_is_contiguous(columns) ||
        columns->ne[0] != patches->ne[0] || columns->ne[2] != product->ne[2] ||
        columns->ne[3] != product->ne[3] || filters->ne[3] != 1 || !is_readable(filters) ||
        !is_float((sw_type)host.type[filters->type]))
        return false;

    problem p = w->problem;
    const int rank = p.layout[X].rank;
    sw_layout pixels = p.layout[Y], *y = &p.layout[Y];
    pixels.rank--;
    const bool depthwise = filters->ne[2] != 1;
    if (depthwise) pixels.extent[0] = 1;
    if (!restride(&pixels, columns,
                  (size_t[]){0, product->nb[side], product->nb[2], product->nb[3]}))
        return false;
    *y = layout_of(product->type, rank, pixels.extent, pixels.stride);
    int64_t extent[SW_MAX_RANK] = {filters->ne[1], p.layout[X].extent[1]}, stride[SW_MAX_RANK];
    for (int a = 2; a < rank; a++) {
        extent[a] = p.kernel[a - 2];
        y->extent[a] = pixels.extent[a - 1];
        y->stride[a] = pixels.stride[a - 1];
    }
    y->extent[1] = filters->ne[1];
    y->stride[1] = (int64_t)product->nb[!side];
    stride[0] = (int64_t)filters->nb[1];
    for (int64_t a = rank - 1, step = (int64_t)filters->nb[0]; a > 0; step *= extent[a--])
        stride[a] = step;
    p.layout[W] = layout_of(filters->type, rank, extent, stride);
    p.op = SW_OP_CONV;
    if (depthwise && !regroup_as_depthwise(&p, columns, filters, product)) return false;

    const work fused = {p, {[X] = w->data[X], [W] = filters->data, [Y] = product->data}};
    if (overwrites(&fused, W)) return false;
    *w = fused;
    *last = index;
    return true;
}

/* A term that varies only along the channels is a bias, unless it follows the activation. */
static bool add_term(work *w, const tensor *view, const tensor *term) {
    sw_layout layout = w->problem.layout[Y];
    size_t nb[GGML_MAX_DIMS];
    for (int d = 0; d < GGML_MAX_DIMS; d++) {
        if (term->ne[d] != 1 && term->ne[d] != view->ne[d]) return false;
        nb[d] = term->ne[d] == 1 ? 0 : term->nb[d];
    }
    if (!is_float((sw_type)host.type[term->type]) || !is_readable(term) ||
        !restride(&layout, view, nb))
        return false;
    const int channels = w->problem.op == SW_OP_MATMUL ? layout.rank - 1 : 1;
    int operand = w->data[BIAS] || w->problem.activation ? RESIDUAL : BIAS;
    for (int a = 0; a < layout.rank; a++)
        if (a != channels && layout.extent[a] > 1 && layout.stride[a]) operand = RESIDUAL;
    if (w->data[operand]) return false;
    const int first = operand == BIAS ? channels : 0;
    w->problem.layout[operand] = layout_of(term->type, operand == BIAS ? 1 : layout.rank,
                                           layout.extent + first, layout.stride + first);
    w->problem.residual_last = w->problem.activation != SW_ACTIVATION_NONE;
    w->data[operand] = term->data;
    return true;
}

sw_activation activation_of(const tensor *node) {
    if (node->op == GGML_OP_LEAKY_RELU) return SW_ACTIVATION_LEAKY_RELU;
    if (node->op != GGML_OP_UNARY) return SW_ACTIVATION_NONE;
    switch (ggml_get_unary_op(node)) {
    case GGML_UNARY_OP_RELU: return SW_ACTIVATION_RELU;
    case GGML_UNARY_OP_SILU: return SW_ACTIVATION_SILU;
    case GGML_UNARY_OP_GELU_ERF: return SW_ACTIVATION_GELU;
    case GGML_UNARY_OP_GELU: return SW_ACTIVATION_GELU_TANH;
    case GGML_UNARY_OP_SIGMOID: return SW_ACTIVATION_SIGMOID;
    case GGML_UNARY_OP_TANH: return SW_ACTIVATION_TANH;
    case GGML_UNARY_OP_HARDSIGMOID: return SW_ACTIVATION_HARDSIGMOID;
    case GGML_UNARY_OP_HARDSWISH: return SW_ACTIVATION_HARDSWISH;
    default: return SW_ACTIVATION_NONE;
    }
}

static bool absorb(work *w, const tensor *node, int side) {
    const tensor *view = node->src[side];
    size_t nb[GGML_MAX_DIMS];
    memcpy(nb, node->nb, sizeof nb);
    if (node->type != GGML_TYPE_F32 || view->type != GGML_TYPE_F32 || !is_readable(node))
        return false;
    if (node->op == GGML_OP_CONT) {
        /* A CONT may have another shape than its source, so its strides are worked out as those of
         * a packed tensor with the view's extents. */
        for (int d = 1; d < GGML_MAX_DIMS; d++) nb[d] = nb[d - 1] * (size_t)view->ne[d - 1];
    } else {
        const sw_activation activation = activation_of(node);
        if (!ggml_are_same_shape(node, view) || (activation && w->problem.activation)) return false;
        if (!activation && !(node->op == GGML_OP_ADD && add_term(w, view, node->src[!side])))
            return false;
        if (activation) w->problem.activation = activation;
        if (activation == SW_ACTIVATION_LEAKY_RELU)
            w->problem.alpha_bits = (uint32_t)node->op_params[0];
    }
    w->data[Y] = node->data;
    return restride(&w->problem.layout[Y], view, nb);
}

bool overwrites(const work *w, int operand) {
    const sw_layout *input = &w->problem.layout[operand], *y = &w->problem.layout[Y];
    const uintptr_t from = (uintptr_t)w->data[operand], to = (uintptr_t)w->data[Y];
    if (!from || (operand == RESIDUAL && from == to && !memcmp(input, y, sizeof *y))) return false;
    return from < to + span_of(y) && to < from + span_of(input);
}

void fuse_epilogue(const graph *g, int *last, work *w, bool x_may_be_copied) {
    if (!is_convolution(w->problem.op) && w->problem.op != SW_OP_MATMUL) return;
    work longer = *w;
    const int first = *last;
    const tensor *result = g->nodes[first], *node;
    for (int index = first; !must_end_chain(g, first, index) && (node = next_node(g, &index));
         result = node) {
        const int side = source_from(g, node, result);
        if (side < 0 || !absorb(&longer, node, side)) return;
        if (overwrites(&longer, W) || overwrites(&longer, BIAS) || overwrites(&longer, RESIDUAL) ||
            (!x_may_be_copied && overwrites(&longer, X)))
            continue;
        *w = longer;
        *last = index;
    }
}
