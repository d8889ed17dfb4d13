/* Writes a problem as a test-backend-ops string. A candidate counts only if it parses back to the
 * same problem, so nothing here needs to know what the strings cannot say. */
#include "forms/ggml_print.h"

#include <stdlib.h>
#include <string.h>

#include "forms/ggml_ops.h"

const char *ggml_op_name(const swb_problem *p) {
    static const char *const names[OP_COUNT][SWB_MAX_SPATIAL] = {
        [SWB_CONV] = {"CONV_1D", "CONV_2D", "CONV_3D"},
        [SWB_CONV_TRANSPOSE] = {"CONV_TRANSPOSE_1D", "CONV_TRANSPOSE_2D", "CONV_TRANSPOSE_3D"},
        [SWB_IM2COL] = {"IM2COL", "IM2COL", "IM2COL_3D"},
        [SWB_COL2IM] = {"COL2IM_1D", "COL2IM_2D", "COL2IM_3D"},
        [SWB_MATMUL] = {"MUL_MAT"},
        [SWB_MATMUL_ID] = {"MUL_MAT_ID"}};
    int rank = spatial_rank(p);
    if (p->op == SWB_CONV && rank < 3 && p->groups > 1 && p->operand[SWB_W].extent[1] == 1)
        return rank == 2 ? "CONV_2D_DW" : "CONV_1D_DW";
    const char *name = names[p->op][larger(rank - 1, 0)];
    return name ? name : op_name(p->op);
}

const char *ggml_op_of_case(const test_case *c) {
    return c->given && starts_with(c->given, "MUL_MAT_ADD(") ? "MUL_MAT_ADD"
                                                             : ggml_op_name(&c->now.problem);
}

static void add_extents(text *t, const char *key, const int64_t *extent, int rank) {
    int64_t ne[] = {1, 1, 1, 1};
    for (int a = 0; a < rank && a < 4; a++) ne[a] = extent[rank - 1 - a];
    text_add(t, "%s=", key);
    text_add_list(t, ne, 4);
    text_add(t, ",");
}

static void add_value(text *t, const char *key, int64_t value) {
    text_add(t, "%s=%" PRId64 ",", key, value);
}

static void add_geometry(text *t, const swb_problem *p, int listed, bool long_keys) {
    static const char *const keys[2][3] = {{"s", "p", "d"}, {"stride", "padding", "dilation"}};
    const int64_t *values[] = {p->stride, p->pad_before, p->dilation};
    for (int kind = 0; kind < 3; kind++)
        for (int i = 0, a = spatial_rank(p) - 1; i < listed; i++, a--)
            text_add(t, "%s%d=%" PRId64 ",", keys[long_keys][kind], i, a < 0 ? 0 : values[kind][a]);
}

static void add_convolution(text *t, const swb_problem *p, int variant) {
    static const char *const keys[] = {"N", "IC", "ID", "IH", "IW", "OC", NULL, "KD", "KH", "KW"};
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    if (x->rank == 5) {
        for (int i = 0; i < COUNT_OF(keys); i++)
            if (keys[i]) add_value(t, keys[i], i < 5 ? x->extent[i] : w->extent[i - 5]);
        add_geometry(t, p, 3, false);
        text_add(t, "type_kernel=%s,", type_name(w->type));
        return;
    }
    bool transposed = p->op == SWB_CONV_TRANSPOSE;
    if (transposed && x->rank == 4) text_add(t, "kernel_type=%s,", type_name(w->type));
    add_extents(t, "ne_input", x->extent, x->rank);
    add_extents(t, "ne_kernel", w->extent, w->rank);
    if (transposed) {
        if (x->rank == 4) add_value(t, "stride", p->stride[0]);
        else add_geometry(t, p, 1, false);
        return;
    }
    text_add(t, "type_kernel=%s,", type_name(w->type));
    if (p->groups > 1) {
        add_value(t, "stride", p->stride[0]);
        add_value(t, "padding", p->pad_before[0]);
        add_value(t, "dilation", p->dilation[0]);
    } else {
        add_geometry(t, p, 2, true);
    }
    if (x->rank == 4) add_value(t, "cwhn", variant);
}

static void add_im2col(text *t, const swb_problem *p, int variant) {
    const swb_tensor *x = &p->operand[SWB_X];
    const char *y_type = type_name(p->operand[SWB_Y].type);
    int rank = spatial_rank(p);
    text_add(t, "type_input=%s,type_kernel=%s,dst_type=%s,", type_name(x->type), y_type, y_type);
    int64_t kernel[4] = {x->extent[1]}, input[SWB_MAX_RANK];
    memcpy(kernel + 1, p->kernel, sizeof p->kernel);
    memcpy(input, x->extent, sizeof input);
    input[1] *= rank == 3 ? input[0] : 1;
    for (int a = 1; a < 5 && rank == 3; a++) input[a] += variant ? 2 : 0;
    add_extents(t, "ne_input", input, x->rank);
    add_extents(t, "ne_kernel", kernel, rank + 1);
    if (rank == 3) add_value(t, "IC", x->extent[1]);
    add_geometry(t, p, rank == 3 ? 3 : 2, false);
    add_value(t, rank == 3 ? "v" : "is_2D", rank == 3 ? variant : rank == 2);
}

static void add_col2im(text *t, const swb_problem *p) {
    text_add(t, "type=%s,", type_name(p->operand[SWB_X].type));
    add_value(t, "K", p->kernel[0]);
    add_value(t, "OC", p->operand[SWB_Y].extent[1]);
    add_value(t, "T_in", p->operand[SWB_X].extent[1]);
    add_value(t, "s0", p->stride[0]);
    add_value(t, "p0", p->pad_before[0]);
}

static void add_matmul(text *t, const swb_problem *p, int variant) {
    static const char *const orders[] = {"0,1,2,3", "0,1,2,3", "0,2,1,3", "0,1,3,2", "0,3,2,1"};
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    text_add(t, "type_a=%s,type_b=%s,", type_name(w->type), type_name(x->type));
    add_value(t, "m", w->extent[2]);
    add_value(t, "n", x->extent[2]);
    add_value(t, "k", x->extent[3]);
    text_add(t, "bs=[%" PRId64 ",%" PRId64 "],nr=[%" PRId64 ",%" PRId64 "],per=[%s],", w->extent[1],
             w->extent[0], x->extent[1] / larger(w->extent[1], 1),
             x->extent[0] / larger(w->extent[0], 1), orders[variant]);
    add_value(t, "k_v",
              variant == 1 ? w->stride[2] / type_bytes(w->type) * type_length(w->type) : 0);
    text_add(t, "o=1,src_overlap=0,");
}

static void add_matmul_id(text *t, const swb_problem *p) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    text_add(t, "type_a=%s,type_b=%s,", type_name(w->type), type_name(x->type));
    add_value(t, "n_mats", w->extent[0]);
    add_value(t, "n_used", p->operand[SWB_IDS].extent[1]);
    add_value(t, "b", x->extent[1] == 1);
    add_value(t, "m", w->extent[1]);
    add_value(t, "n", x->extent[0]);
    add_value(t, "k", x->extent[2]);
}

/* The strides of unit axes count too: kernels assert on them. */
static bool same_computation(const swb_problem *a, const swb_problem *b) {
    for (int o = 0; o < OPERAND_COUNT; o++) {
        const swb_tensor *s = &a->operand[o], *t = &b->operand[o];
        if (s->rank != t->rank || s->type != t->type || s->offset != t->offset ||
            memcmp(s->extent, t->extent, (size_t)s->rank * sizeof *s->extent) != 0 ||
            memcmp(s->stride, t->stride, (size_t)s->rank * sizeof *s->stride) != 0)
            return false;
    }
    for (int i = 0; i < spatial_rank(a); i++)
        if (a->stride[i] != b->stride[i] || a->dilation[i] != b->dilation[i] ||
            a->pad_before[i] != b->pad_before[i] || a->kernel[i] != b->kernel[i])
            return false;
    return a->groups == b->groups && a->activation == b->activation &&
           swb_has_factors(a) == swb_has_factors(b);
}

/* test-backend-ops has several ways to write some ops, and `variant` picks one. */
static void add_parameters(text *t, const swb_problem *p, int variant) {
    switch (p->op) {
    case SWB_IM2COL: add_im2col(t, p, variant); break;
    case SWB_COL2IM: add_col2im(t, p); break;
    case SWB_MATMUL: add_matmul(t, p, variant); break;
    case SWB_MATMUL_ID: add_matmul_id(t, p); break;
    default: add_convolution(t, p, variant);
    }
}

char *ggml_case_string(const swb_problem *p) {
    char *found = NULL;
    if (!is_ggml_op(ggml_op_name(p))) return NULL;
    for (int variant = 0; variant < (has_window(p) ? 2 : 5) && !found; variant++) {
        text parameters = {0}, error = {0};
        parsed_case_list parsed = {0};
        add_parameters(&parameters, p, variant);
        parameters.data[parameters.length - 1] = 0;
        if (parse_ggml_case(ggml_op_name(p), parameters.data, &parsed, &error) &&
            parsed.cases.count && same_computation(p, &parsed.cases.items[0].now.problem))
            found = copy_string(parsed.cases.items[0].given);
        free_parsed_cases(&parsed);
        text_free(&error);
        text_free(&parameters);
    }
    return found;
}
