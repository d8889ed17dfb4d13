#include "ggml/graph.h"

#include <string.h>

#include "ggml/types.h"

enum { MAX_TENSORS = 72 };

/* In ggml's order, width first. */
typedef struct {
    int s[3], p[3], d[3];
} geometry;

typedef struct {
    int64_t ne[4];
    size_t nb[4];
} shape;

/* ggml has four axes, so a fifth must continue another: axes `merged` and `merged + 1` become one.
 */
static bool shape_of(const swb_tensor *given, int merged, shape *s) {
    swb_tensor t = *given;
    if (t.rank == 5) {
        int64_t *extent = t.extent + merged, *stride = t.stride + merged;
        if (extent[0] > 1 && extent[1] > 1 && stride[0] != stride[1] * extent[1]) return false;
        if (extent[1] == 1 && extent[0] > 1) stride[1] = stride[0];
        extent[1] *= extent[0];
    }
    for (int i = 0; i < 4; i++) {
        int a = t.rank - 1 - i;
        s->ne[i] = a >= 0 ? t.extent[a] : 1;
        s->nb[i] = (size_t)(a >= 0 ? t.stride[a] : t.stride[0] * t.extent[0]);
    }
    return true;
}

static tensor *add_view(ggml_graph *g, tensor *source, shape s, size_t offset) {
    tensor *view = ggml.view_1d(g->context, source, ggml_type_at(source->type)->length, offset);
    memcpy(view->ne, s.ne, sizeof s.ne);
    memcpy(view->nb, s.nb, sizeof s.nb);
    return view;
}

static bool add_input(ggml_graph *g, const swb_problem *p, swb_operand o) {
    const swb_tensor *t = &p->operand[o];
    shape s;
    if (!t->rank) return true;
    if (!shape_of(t, 0, &s)) return false;
    tensor *plain = ggml.new_tensor(g->context, ggml_type_number(t->type_name), 4, s.ne);
    g->base[o] = g->input[o] = plain;
    if (!t->offset && !memcmp(plain->nb, s.nb, sizeof s.nb)) return true;
    int64_t bytes = t->offset + t->block_bytes;
    for (int a = 0; a < t->rank; a++)
        bytes += (t->extent[a] / (a + 1 < t->rank ? 1 : t->block_length) - 1) * t->stride[a];
    g->base[o] = ggml.new_tensor(g->context, plain->type, 1,
                                 &(int64_t){bytes / t->block_bytes * t->block_length});
    g->input[o] = add_view(g, g->base[o], s, (size_t)t->offset);
    return true;
}

static swb_status read_geometry(const swb_problem *p, geometry *m, swb_report *report) {
    *m = (geometry){0};
    int rank = is_matmul_op(p->op) ? 0 : p->operand[SWB_X].rank - 2;
    for (int i = 0, a = rank - 1; a >= 0; i++, a--) {
        int64_t s = p->stride[a], pad = p->pad_before[a], d = p->dilation[a];
        if (pad < 0 || s > INT32_MAX || pad > INT32_MAX || d > INT32_MAX)
            return DECLINE(report, "ggml cannot express this geometry");
        /* Unequal padding is fine while it gives the same number of outputs. */
        bool forward = p->op == SWB_CONV || p->op == SWB_IM2COL;
        int64_t slack = p->operand[SWB_X].extent[2 + a] + 2 * pad - (p->kernel[a] - 1) * d - 1;
        if (forward ? slack / s + 1 != p->operand[SWB_Y].extent[a + (p->op == SWB_CONV ? 2 : 1)]
                    : p->pad_after[a] != pad)
            return DECLINE(report, "ggml pads both sides alike");
        m->s[i] = (int)s;
        m->p[i] = (int)pad;
        m->d[i] = (int)d;
    }
    return SWB_OK;
}

#define AXIS_0(m) (m).s[0], (m).p[0], (m).d[0]
#define TWO_AXES(m) (m).s[0], (m).s[1], (m).p[0], (m).p[1], (m).d[0], (m).d[1]
#define THREE_AXES(m)                                                                              \
    (m).s[0], (m).s[1], (m).s[2], (m).p[0], (m).p[1], (m).p[2], (m).d[0], (m).d[1], (m).d[2]
#define CALL(function, ...) (ggml.function ? ggml.function(g->context, __VA_ARGS__) : NULL)

static swb_status add_convolution(ggml_graph *g, const swb_problem *p, geometry m, bool composite,
                                  swb_report *report) {
    tensor *x = g->input[SWB_X], *w = g->input[SWB_W];
    const int64_t *extent = p->operand[SWB_X].extent, outputs = p->operand[SWB_Y].extent[1];
    int rank = p->operand[SWB_X].rank - 2;
    bool depthwise = p->groups > 1;
    if (depthwise && (p->groups != extent[1] || p->groups != outputs || rank == 3))
        return DECLINE(report, "ggml has no groups, apart from depthwise in 1-D and 2-D");
    if (composite && (!ggml.is_contiguous(w) || (depthwise && !ggml.is_contiguous(x))))
        return DECLINE(report, "the composite reshapes an operand that is not contiguous");
    if (rank == 1 && !composite)
        return DECLINE(report, "ggml has no single op for 1-D convolution");
    if (rank == 1 && depthwise && extent[0] > 1)
        return DECLINE(report, "ggml_conv_1d_dw takes no batch");
    if (rank == 1)
        g->result = depthwise ? CALL(conv_1d_dw, w, x, AXIS_0(m)) : CALL(conv_1d, w, x, AXIS_0(m));
    else if (depthwise)
        g->result = composite ? CALL(conv_2d_dw, w, x, TWO_AXES(m))
                              : CALL(conv_2d_dw_direct, w, x, TWO_AXES(m));
    else if (rank == 2)
        g->result =
            composite ? CALL(conv_2d, w, x, TWO_AXES(m)) : CALL(conv_2d_direct, w, x, TWO_AXES(m));
    else if (composite) g->result = CALL(conv_3d, w, x, extent[1], THREE_AXES(m));
    else
        g->result =
            CALL(conv_3d_direct, w, x, THREE_AXES(m), (int)extent[1], (int)extent[0], (int)outputs);
    return SWB_OK;
}

/* A matrix with its rows along the channels, which are `channel_step` bytes apart. */
static tensor *add_channel_rows(ggml_graph *g, tensor *t, int64_t channels, size_t channel_step,
                                int64_t rows) {
    const size_t all = channel_step * (size_t)channels,
                 element = (size_t)ggml_type_at(t->type)->bytes;
    return CALL(
        cont,
        add_view(g, t, (shape){{channels, rows, 1, 1}, {channel_step, element, all, all}}, 0));
}

/* ggml's transposed convolutions have no padding, so its programs crop the result. */
static tensor *add_crop(ggml_graph *g, tensor *whole, geometry m) {
    if (!whole || (!m.p[0] && !m.p[1])) return whole;
    shape s;
    memcpy(s.ne, whole->ne, sizeof s.ne);
    memcpy(s.nb, whole->nb, sizeof s.nb);
    for (int i = 0; i < 2; i++) s.ne[i] -= (int64_t)2 * m.p[i];
    return CALL(cont, add_view(g, whole, s, (size_t)m.p[0] * s.nb[0] + (size_t)m.p[1] * s.nb[1]));
}

static swb_status add_transposed(ggml_graph *g, const swb_problem *p, geometry m, bool composite,
                                 swb_report *report) {
    tensor *x = g->input[SWB_X], *w = g->input[SWB_W];
    int rank = p->operand[SWB_X].rank - 2;
    if (rank == 3 || p->groups > 1 || m.d[0] > 1 || m.d[1] > 1 || (rank == 2 && m.s[0] != m.s[1]))
        return DECLINE(report, "ggml's transposed convolution is 1-D or 2-D, with one stride and "
                               "no dilation or groups");
    if (rank == 1 && p->operand[SWB_X].extent[0] > 1)
        return DECLINE(report, "ggml_conv_transpose_1d takes no batch");
    if (!composite) {
        g->result = add_crop(g,
                             rank == 1 ? CALL(conv_transpose_1d, w, x, m.s[0], 0, 1)
                                       : CALL(conv_transpose_2d_p0, w, x, m.s[0]),
                             m);
        return SWB_OK;
    }
    if (rank > 1 || !ggml.is_contiguous(w) || !ggml.is_contiguous(x))
        return DECLINE(report, "the composite is 1-D, on contiguous operands");
    if (!ggml.cont || !ggml.mul_mat) return SWB_OK;
    const size_t element = (size_t)p->operand[SWB_W].block_bytes,
                 filters = (size_t)(w->ne[0] * w->ne[1]);
    tensor *patches =
        CALL(mul_mat, add_channel_rows(g, w, w->ne[2], filters * element, (int64_t)filters),
             add_channel_rows(g, x, x->ne[1], x->nb[1], x->ne[0]));
    g->result = CALL(col2im_1d, patches, m.s[0], (int)w->ne[1], m.p[0]);
    return SWB_OK;
}

/* The kernel tensor gives only its shape, so it can be a view of anything. */
static void add_im2col(ggml_graph *g, const swb_problem *p, geometry m) {
    tensor *x = g->input[SWB_X];
    int rank = p->operand[SWB_X].rank - 2, type = ggml_type_number(p->operand[SWB_Y].type_name);
    int64_t ne[] = {1, 1, 1, 1}, channels = p->operand[SWB_X].extent[1];
    for (int i = 0; i < rank; i++) ne[i] = p->kernel[rank - 1 - i];
    ne[rank] = channels;
    tensor *w = ggml.new_tensor(
        g->context, p->operand[SWB_Y].type == SWB_F16 ? type : ggml_type_number("f32"), 4, ne);
    g->base[SWB_W] = w;
    g->result = rank == 3 ? CALL(im2col_3d, w, x, channels, THREE_AXES(m), type)
                          : CALL(im2col, w, x, TWO_AXES(m), rank == 2, type);
}

static swb_status add_op(ggml_graph *g, const swb_problem *p, bool composite, swb_report *report) {
    geometry m;
    swb_status status = read_geometry(p, &m, report);
    if (status) return status;
    tensor *x = g->input[SWB_X], *w = g->input[SWB_W];
    switch (p->op) {
    case SWB_CONV: return add_convolution(g, p, m, composite, report);
    case SWB_CONV_TRANSPOSE: return add_transposed(g, p, m, composite, report);
    case SWB_MATMUL_ID:
        if (w->nb[0] > w->nb[1])
            return DECLINE(report, "ggml_mul_mat_id takes no transposed weights");
        g->result = CALL(mul_mat_id, w, x, g->input[SWB_IDS]);
        break;
    case SWB_IM2COL: add_im2col(g, p, m); break;
    case SWB_COL2IM:
        if (p->operand[SWB_X].rank > 3 || x->ne[2] > 1 || m.d[0] > 1 || !ggml.is_contiguous(x))
            return DECLINE(report, "ggml_col2im_1d takes one contiguous matrix, and no dilation");
        g->result = CALL(col2im_1d, x, m.s[0], (int)p->operand[SWB_Y].extent[1], m.p[0]);
        break;
    case SWB_MATMUL:
        if (w->nb[0] > w->nb[1]) return DECLINE(report, "ggml_mul_mat takes no transposed weights");
        g->result = CALL(mul_mat, w, x);
        break;
    default: return DECLINE(report, "ggml does not have this op");
    }
    return SWB_OK;
}

/* Backends fuse an ADD into the MUL_MAT before it, so that pair is worth checking as one. */
static swb_status add_terms(ggml_graph *g, const swb_problem *p, swb_report *report) {
    g->product = g->result;
    for (swb_operand o = SWB_BIAS; o <= SWB_RESIDUAL && g->result; o++) {
        if (!p->operand[o].rank) continue;
        if (p->op != SWB_MATMUL || p->operand[o].type != SWB_F32 || !add_input(g, p, o) ||
            g->input[o] != g->base[o])
            return DECLINE(report, "only a matmul takes a bias or a residual, as packed f32");
        g->result = o == SWB_RESIDUAL && p->residual_is_y
                        ? CALL(add_inplace, g->input[o], g->result)
                        : CALL(add, g->result, g->input[o]);
    }
    return SWB_OK;
}

static bool lies_like_y(const tensor *result, const swb_problem *p) {
    shape s;
    if (!shape_of(&p->operand[SWB_Y], 0, &s) ||
        result->type != ggml_type_number(p->operand[SWB_Y].type_name))
        return false;
    for (int i = 0; i < 4; i++)
        if (result->ne[i] != s.ne[i] || (s.ne[i] > 1 && result->nb[i] != s.nb[i])) return false;
    return true;
}

swb_status build_graph(ggml_graph *g, const swb_problem *p, bool composite, swb_report *report) {
    size_t bytes =
        MAX_TENSORS * ggml.tensor_overhead() + ggml.graph_overhead_custom(MAX_TENSORS, false);
    *g = (ggml_graph){.context = ggml.init((context_parameters){bytes, NULL, true})};
    if (swb_has_factors(p)) return DECLINE(report, "ggml's ops have no scales or zero points");
    if (p->activation) return DECLINE(report, "ggml's ops have no activation");
    if (p->op == SWB_CONV_BACKWARD_DATA || p->op == SWB_CONV_BACKWARD_WEIGHTS)
        return DECLINE(report, "ggml does not have this op");
    swb_status status = decline_odd_bytes(p, "ggml", report);
    if (status) return status;
    for (const swb_tensor *t = p->operand; t <= p->operand + SWB_Y; t++) {
        int number = ggml_type_number(t->type_name);
        if (number < 0 || is_integer(t->type) ||
            ggml_type_at(number)->bytes != (size_t)t->block_bytes)
            return DECLINE(report, "this ggml lacks the type %s", t->type_name);
    }
    if (!add_input(g, p, SWB_X) || !add_input(g, p, SWB_W) || !add_input(g, p, SWB_IDS))
        return DECLINE(report, "in 3-D, ggml keeps batch and channels on one axis");
    status = add_op(g, p, composite, report);
    if (!status) status = add_terms(g, p, report);
    if (status) return status;
    if (!g->result) return DECLINE(report, "this ggml lacks the function");
    if (!lies_like_y(g->result, p))
        return DECLINE(report, "ggml gives its output another type or layout");
    g->graph = ggml.new_graph_custom(g->context, MAX_TENSORS, false);
    ggml.build_forward_expand(g->graph, g->result);
    return SWB_OK;
}
