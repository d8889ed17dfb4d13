/* oneDNN, by three routes. `plain` hands it x and y as they lie. `blocked` lets it choose their
 * layouts and `nhwc` asks for channels last; both reorder x and y inside the timed run. */
#include <omp.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"

enum { OPERANDS = SWB_RESIDUAL + 1, MAX_FACTORS = 5 };
typedef enum { PLAIN, BLOCKED, NHWC, ROUTES } route;
static const char *const route_names[ROUTES] = {"plain", "blocked", "nhwc"};

typedef struct {
    dnnl_memory_desc_t given, asked;
    dnnl_memory_t user, inner; /* `inner` only if oneDNN wants another layout */
    dnnl_primitive_t reorder_in, reorder_out;
} operand;

typedef struct {
    const swb_problem *problem;
    operand operands[OPERANDS];
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    dnnl_memory_t scratchpad;
    /* The scales and zero points, as further arguments. The first is w's scale, if there is one. */
    dnnl_exec_arg_t factors[MAX_FACTORS];
    int factor_count;
    float y_scale;
} prepared;

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static bool timing;

static swb_status open_engine(const swb_options *options, void **state, swb_report *report) {
    (void)state;
    timing = options->timing;
    if (dnnl_engine_create(&engine, dnnl_cpu, 0) ||
        dnnl_stream_create(&stream, engine, dnnl_stream_default_flags))
        return ANSWER(report, SWB_FAILED, "oneDNN has no CPU engine");
    const dnnl_version_t *version = dnnl_version();
    return ANSWER(report, SWB_OK, "oneDNN %d.%d.%d on the CPU", version->major, version->minor,
                  version->patch);
}

static const char *list_route(void *state, swb_op op, int index) {
    (void)state;
    int routes = op == SWB_MATMUL ? NHWC : is_convolution_op(op) ? ROUTES : 0;
    return index < routes ? route_names[index] : NULL;
}

/* What oneDNN calls each operand of an op. */
static int role_of(const swb_problem *p, int o) {
    if (o == SWB_RESIDUAL)
        return DNNL_ARG_ATTR_MULTIPLE_POST_OP(p->residual_last && p->activation) | DNNL_ARG_SRC_1;
    static const int roles[][OPERANDS] = {
        {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_BIAS},
        {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_SRC},
        {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS}};
    return roles[p->op == SWB_CONV_BACKWARD_DATA      ? 1
                 : p->op == SWB_CONV_BACKWARD_WEIGHTS ? 2
                                                      : 0][o];
}

static swb_operand filters_of(const swb_problem *p) {
    return p->op == SWB_CONV_BACKWARD_WEIGHTS ? SWB_Y : SWB_W;
}

/* Timed runs find the weights already in oneDNN's order. */
static bool is_prepared_early(const swb_problem *p, int o) {
    return timing && role_of(p, o) == DNNL_ARG_WEIGHTS;
}

typedef struct {
    int rank;
    dnnl_dims_t extent, stride;
} shape;

static void exchange_axes(shape *s, int a) {
    dnnl_dim_t extent = s->extent[a], stride = s->stride[a];
    s->extent[a] = s->extent[a + 1];
    s->stride[a] = s->stride[a + 1];
    s->extent[a + 1] = extent;
    s->stride[a + 1] = stride;
}

/* oneDNN gives groups an axis of their own, and always puts output channels before input ones. */
static shape shape_of(const swb_problem *p, swb_operand o) {
    const swb_tensor *t = &p->operand[o];
    int extra = o == filters_of(p) && p->groups > 1    ? 1
                : o == SWB_BIAS && p->op == SWB_MATMUL ? p->operand[SWB_Y].rank - 1
                                                       : 0;
    shape s = {.rank = t->rank + extra};
    for (int a = 0; a < s.rank; a++) {
        s.extent[a] = a < extra ? 1 : t->extent[a - extra];
        s.stride[a] = a < extra ? t->extent[0] * t->stride[0] : t->stride[a - extra];
        s.stride[a] /= t->block_bytes;
    }
    if (o != filters_of(p)) return s;
    s.extent[0] = extra ? p->groups : s.extent[0];
    s.extent[extra] /= p->groups;
    s.stride[0] /= p->groups;
    if (p->op == SWB_CONV_TRANSPOSE || p->op == SWB_MATMUL)
        exchange_axes(&s, p->op == SWB_MATMUL ? s.rank - 2 : extra);
    return s;
}

static dnnl_data_type_t type_of(const swb_tensor *t) {
    switch (t->type) {
    case SWB_F32: return dnnl_f32;
    case SWB_F16: return dnnl_f16;
    case SWB_BF16: return dnnl_bf16;
    case SWB_I8: return dnnl_s8;
    case SWB_U8: return dnnl_u8;
    case SWB_I32: return dnnl_s32;
    default: return dnnl_data_type_undef;
    }
}

static bool describe(operand *op, const swb_problem *p, swb_operand o, route r) {
    static const dnnl_format_tag_t channels_last[] = {[3] = dnnl_nwc, dnnl_nhwc, dnnl_ndhwc};
    const shape s = shape_of(p, o);
    const dnnl_data_type_t type = type_of(&p->operand[o]);
    for (int a = 0; a < s.rank; a++)
        if (!s.stride[a] && s.extent[a] > 1) return false;
    if (dnnl_memory_desc_create_with_strides(&op->given, s.rank, s.extent, type, s.stride))
        return false;
    bool image = o <= SWB_Y && o != filters_of(p),
         free_weights = o == filters_of(p) && (timing || r != PLAIN);
    if (!free_weights && (!image || r == PLAIN))
        return !dnnl_memory_desc_clone(&op->asked, op->given);
    return !dnnl_memory_desc_create_with_tag(&op->asked, s.rank, s.extent, type,
                                             image && r == NHWC ? channels_last[s.rank]
                                                                : dnnl_format_tag_any);
}

typedef struct {
    dnnl_alg_kind_t kind;
    float alpha, beta;
} eltwise;

/* The kind is dnnl_alg_kind_undef for no activation, and for one that this adapter does not know.
 */
static eltwise eltwise_of(const swb_problem *p) {
    switch (p->activation) {
    case SWB_RELU: return (eltwise){dnnl_eltwise_relu, 0, 0};
    case SWB_CLAMP: return (eltwise){dnnl_eltwise_clip, p->clamp_min, p->clamp_max};
    case SWB_SILU: return (eltwise){dnnl_eltwise_swish, 1, 0};
    case SWB_LEAKY_RELU: return (eltwise){dnnl_eltwise_relu, (float)p->activation_alpha, 0};
    case SWB_GELU: return (eltwise){dnnl_eltwise_gelu_erf, 0, 0};
    case SWB_GELU_TANH: return (eltwise){dnnl_eltwise_gelu_tanh, 0, 0};
    case SWB_SIGMOID: return (eltwise){dnnl_eltwise_logistic, 0, 0};
    case SWB_TANH: return (eltwise){dnnl_eltwise_tanh, 0, 0};
    case SWB_HARDSIGMOID: return (eltwise){dnnl_eltwise_hardsigmoid, 1.0F / 6, 0.5F};
    case SWB_HARDSWISH: return (eltwise){dnnl_eltwise_hardswish, 1.0F / 6, 0.5F};
    default: return (eltwise){dnnl_alg_kind_undef, 0, 0};
    }
}

/* oneDNN reads these when it runs, so `values` must last as long as the plan. */
static void add_factor(prepared *ready, int role, dnnl_data_type_t type, dnnl_dim_t count,
                       const void *values) {
    dnnl_memory_desc_t description;
    dnnl_exec_arg_t *argument = &ready->factors[ready->factor_count++];
    dnnl_memory_desc_create_with_tag(&description, 1, (dnnl_dims_t){count}, type, dnnl_a);
    argument->arg = role;
    dnnl_memory_create(&argument->memory, description, engine, (void *)values);
    dnnl_memory_desc_destroy(description);
}

static void set_factors(prepared *ready, dnnl_primitive_attr_t attributes) {
    const swb_problem *p = ready->problem;
    const swb_tensor *scale = &p->operand[SWB_SCALE];
    if (scale->rank) {
        const int mask = !scale->stride[0] ? 0 : p->groups > 1 ? 3 : 1;
        dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_WEIGHTS, mask);
        add_factor(ready, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, dnnl_f32,
                   mask ? scale->extent[0] : 1, DNNL_MEMORY_NONE);
    }
    if (p->y_scale != 0) {
        ready->y_scale = (float)p->y_scale;
        dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_DST, 0);
        add_factor(ready, DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, dnnl_f32, 1, &ready->y_scale);
    }
    const int *const zero_points[] = {&p->x_zero_point, &p->w_zero_point, &p->y_zero_point};
    for (int o = SWB_X; o <= SWB_Y; o++) {
        if (!*zero_points[o]) continue;
        dnnl_primitive_attr_set_zero_points_mask(attributes, role_of(p, o), 0);
        add_factor(ready, DNNL_ARG_ATTR_ZERO_POINTS | role_of(p, o), dnnl_s32, 1, zero_points[o]);
    }
}

static void add_residual(const prepared *ready, dnnl_post_ops_t steps) {
    const swb_problem *p = ready->problem;
    if (p->residual_is_y)
        dnnl_post_ops_append_sum(steps, p->residual_scale != 0 ? (float)p->residual_scale : 1,
                                 p->residual_zero_point, dnnl_data_type_undef);
    else if (p->operand[SWB_RESIDUAL].rank)
        dnnl_post_ops_append_binary(steps, dnnl_binary_add, ready->operands[SWB_RESIDUAL].given);
}

static dnnl_primitive_attr_t epilogue_of(prepared *ready) {
    const swb_problem *p = ready->problem;
    dnnl_post_ops_t steps;
    dnnl_primitive_attr_t attributes;
    dnnl_post_ops_create(&steps);
    if (!p->residual_last) add_residual(ready, steps);
    const eltwise activation = eltwise_of(p);
    if (p->activation)
        dnnl_post_ops_append_eltwise(steps, activation.kind, activation.alpha, activation.beta);
    if (p->residual_last) add_residual(ready, steps);
    dnnl_primitive_attr_create(&attributes);
    set_factors(ready, attributes);
    dnnl_primitive_attr_set_post_ops(attributes, steps);
    /* In the verifier's workspace, an overrun shows as such and not as a damaged heap. */
    dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user);
    dnnl_post_ops_destroy(steps);
    return attributes;
}

static dnnl_status_t describe_op(prepared *ready) {
    const swb_problem *p = ready->problem;
    const_dnnl_memory_desc_t x = ready->operands[SWB_X].asked, w = ready->operands[SWB_W].asked;
    const_dnnl_memory_desc_t y = ready->operands[SWB_Y].asked,
                             bias = ready->operands[SWB_BIAS].asked;
    dnnl_dims_t stride = {0}, gaps = {0}, before = {0}, after = {0};
    for (int a = 0; a < SWB_MAX_SPATIAL; a++) {
        stride[a] = p->stride[a];
        gaps[a] = p->dilation[a] - 1;
        before[a] = p->pad_before[a];
        after[a] = p->pad_after[a];
    }
    dnnl_primitive_attr_t epilogue = epilogue_of(ready);
    dnnl_status_t status;
    const bool of_data = p->op == SWB_CONV_BACKWARD_DATA;
    if (of_data || p->op == SWB_CONV_BACKWARD_WEIGHTS) {
        dnnl_primitive_desc_t hint = NULL;
        status = dnnl_convolution_forward_primitive_desc_create(
            &hint, engine, dnnl_forward_training, dnnl_convolution_direct, of_data ? y : x,
            of_data ? w : y, bias, of_data ? x : w, stride, gaps, before, after, NULL);
        if (!status && of_data)
            status = dnnl_convolution_backward_data_primitive_desc_create(
                &ready->description, engine, dnnl_convolution_direct, y, w, x, stride, gaps, before,
                after, hint, epilogue);
        else if (!status)
            status = dnnl_convolution_backward_weights_primitive_desc_create(
                &ready->description, engine, dnnl_convolution_direct, x, y, bias, w, stride, gaps,
                before, after, hint, epilogue);
        dnnl_primitive_desc_destroy(hint);
    } else if (p->op == SWB_MATMUL)
        status =
            dnnl_matmul_primitive_desc_create(&ready->description, engine, x, w, bias, y, epilogue);
    else if (p->op == SWB_CONV)
        status = dnnl_convolution_forward_primitive_desc_create(
            &ready->description, engine, dnnl_forward_inference, dnnl_convolution_direct, x, w,
            bias, y, stride, gaps, before, after, epilogue);
    else
        status = dnnl_deconvolution_forward_primitive_desc_create(
            &ready->description, engine, dnnl_forward_inference, dnnl_deconvolution_direct, x, w,
            bias, y, stride, gaps, before, after, epilogue);
    dnnl_primitive_attr_destroy(epilogue);
    return status;
}

static bool make_reorder(dnnl_primitive_t *reorder, const_dnnl_memory_desc_t from,
                         const_dnnl_memory_desc_t to) {
    dnnl_primitive_desc_t description;
    if (dnnl_reorder_primitive_desc_create(&description, from, engine, to, engine, NULL))
        return false;
    bool made = !dnnl_primitive_create(reorder, description);
    dnnl_primitive_desc_destroy(description);
    return made;
}

static bool connect(prepared *ready, swb_operand o) {
    operand *op = &ready->operands[o];
    if (dnnl_memory_create(&op->user, op->given, engine, DNNL_MEMORY_NONE)) return false;
    if (o > SWB_Y) return true;
    const_dnnl_memory_desc_t chosen = dnnl_primitive_desc_query_md(
        ready->description, dnnl_query_exec_arg_md, role_of(ready->problem, (int)o));
    if (dnnl_memory_desc_equal(chosen, op->given)) return true;
    if (dnnl_memory_create(&op->inner, chosen, engine, DNNL_MEMORY_ALLOCATE)) return false;
    if ((o != SWB_Y || ready->problem->residual_is_y) &&
        !make_reorder(&op->reorder_in, op->given, chosen))
        return false;
    return o != SWB_Y || make_reorder(&op->reorder_out, chosen, op->given);
}

static void release(void *plan) {
    prepared *ready = plan;
    for (operand *op = ready->operands; op < ready->operands + OPERANDS; op++) {
        dnnl_primitive_destroy(op->reorder_in);
        dnnl_primitive_destroy(op->reorder_out);
        dnnl_memory_destroy(op->user);
        dnnl_memory_destroy(op->inner);
        dnnl_memory_desc_destroy(op->given);
        dnnl_memory_desc_destroy(op->asked);
    }
    for (int i = 0; i < ready->factor_count; i++) dnnl_memory_destroy(ready->factors[i].memory);
    dnnl_memory_destroy(ready->scratchpad);
    dnnl_primitive_destroy(ready->primitive);
    dnnl_primitive_desc_destroy(ready->description);
    free(ready);
}

static swb_status prepare(prepared *ready, route r, swb_report *report) {
    const swb_problem *p = ready->problem;
    for (swb_operand o = 0; (int)o < OPERANDS; o++)
        if (p->operand[o].rank && !describe(&ready->operands[o], p, o, r))
            return DECLINE(report, "oneDNN takes no overlapping strides");
    if (describe_op(ready) || dnnl_primitive_create(&ready->primitive, ready->description))
        return DECLINE(report, "oneDNN has no implementation for it");
    for (swb_operand o = 0; (int)o < OPERANDS; o++)
        if (p->operand[o].rank && !connect(ready, o))
            return DECLINE(report, "oneDNN cannot reorder an operand");
    const_dnnl_memory_desc_t scratchpad =
        dnnl_primitive_desc_query_md(ready->description, dnnl_query_scratchpad_md, 0);
    report->workspace_bytes = dnnl_memory_desc_get_size(scratchpad);
    if (dnnl_memory_create(&ready->scratchpad, scratchpad, engine, DNNL_MEMORY_NONE))
        return DECLINE(report, "oneDNN cannot describe its scratchpad");
    const char *name = "";
    dnnl_primitive_desc_query(ready->description, dnnl_query_impl_info_str, 0, &name);
    report->slow = timing && !strncmp(name, "ref", 3);
    return SWB_OK;
}

static swb_status make_plan(void *state, const swb_problem *p, const char *solver, void **plan,
                            swb_report *report) {
    if (!list_route(state, p->op, 0)) return DECLINE(report, "oneDNN does not have this op");
    route r = 0;
    while (solver && r < ROUTES && strcmp(solver, route_names[r]) != 0) r++;
    if (!solver || r == ROUTES) return DECLINE(report, "a route must be named");
    for (int o = 0; o < OPERANDS; o++)
        if (p->operand[o].rank && type_of(&p->operand[o]) == dnnl_data_type_undef)
            return DECLINE(report, "oneDNN does not have this type");
    if (p->activation && eltwise_of(p).kind == dnnl_alg_kind_undef)
        return DECLINE(report, "this adapter does not know the activation");
    const swb_tensor *scale = &p->operand[SWB_SCALE];
    if (p->operand[SWB_GATE].rank) return DECLINE(report, "oneDNN has no gate");
    if (scale->rank && (scale->type != SWB_F32 || (scale->stride[0] && scale->stride[0] != 4)))
        return DECLINE(report, "oneDNN's scales are contiguous, in f32");
    if (!p->residual_is_y && (p->residual_scale != 0 || p->residual_zero_point))
        return DECLINE(report, "oneDNN scales only a residual that is y");
    bool backward = p->op == SWB_CONV_BACKWARD_DATA || p->op == SWB_CONV_BACKWARD_WEIGHTS;
    if (backward && (p->activation || p->operand[SWB_RESIDUAL].rank ||
                     (p->operand[SWB_BIAS].rank && p->op == SWB_CONV_BACKWARD_DATA)))
        return DECLINE(report, "oneDNN's gradients have no epilogue");
    swb_status status = decline_odd_bytes(p, "oneDNN", report);
    if (status) return status;
    omp_set_num_threads(p->threads);
    prepared *ready = calloc(1, sizeof *ready);
    if (!ready) return ANSWER(report, SWB_FAILED, "out of memory");
    ready->problem = p;
    status = prepare(ready, r, report);
    if (status) release(ready);
    else *plan = ready;
    return status;
}

static dnnl_status_t reorder(dnnl_primitive_t primitive, dnnl_memory_t from, dnnl_memory_t to) {
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    return primitive ? dnnl_primitive_execute(primitive, stream, 2, arguments) : dnnl_success;
}

static swb_status finish(dnnl_status_t status, swb_report *report) {
    if (!status) status = dnnl_stream_wait(stream);
    return status ? ANSWER(report, SWB_FAILED, "oneDNN returned status %d", (int)status) : SWB_OK;
}

static swb_status upload(void *plan, const swb_buffers *buffers, swb_report *report) {
    const prepared *ready = plan;
    for (swb_operand o = 0; (int)o < OPERANDS; o++)
        if (ready->operands[o].user)
            dnnl_memory_set_data_handle(ready->operands[o].user,
                                        origin_of(ready->problem, buffers, o));
    if (ready->problem->operand[SWB_SCALE].rank)
        dnnl_memory_set_data_handle(ready->factors[0].memory,
                                    origin_of(ready->problem, buffers, SWB_SCALE));
    dnnl_memory_set_data_handle(ready->scratchpad, buffers->workspace);
    const operand *w = &ready->operands[SWB_W];
    return finish(is_prepared_early(ready->problem, SWB_W)
                      ? reorder(w->reorder_in, w->user, w->inner)
                      : dnnl_success,
                  report);
}

static swb_status run(void *plan, const swb_buffers *buffers, swb_report *report) {
    (void)buffers;
    const prepared *ready = plan;
    dnnl_exec_arg_t arguments[OPERANDS + MAX_FACTORS + 1] = {
        {DNNL_ARG_SCRATCHPAD, ready->scratchpad}};
    dnnl_status_t status = dnnl_success;
    int count = 1;
    for (int i = 0; i < ready->factor_count; i++) arguments[count++] = ready->factors[i];
    for (int o = 0; o < OPERANDS && !status; o++) {
        const operand *op = &ready->operands[o];
        if (!op->user || (o == SWB_RESIDUAL && ready->problem->residual_is_y)) continue;
        if (!is_prepared_early(ready->problem, o))
            status = reorder(op->reorder_in, op->user, op->inner);
        arguments[count++] =
            (dnnl_exec_arg_t){role_of(ready->problem, o), op->inner ? op->inner : op->user};
    }
    const operand *y = &ready->operands[SWB_Y];
    if (!status) status = dnnl_primitive_execute(ready->primitive, stream, count, arguments);
    return finish(status ? status : reorder(y->reorder_out, y->inner, y->user), report);
}

const swb_backend *swb_backend_v1(void) {
    static const swb_backend backend = {.size = sizeof backend,
                                        .version = SWB_VERSION,
                                        .open = open_engine,
                                        .solver = list_route,
                                        .plan = make_plan,
                                        .upload = upload,
                                        .run = run,
                                        .release = release};
    return &backend;
}
