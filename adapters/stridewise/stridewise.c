/* Our own library, driven through its public header like anyone else's. */
#include <stdbool.h>
#include <stdlib.h>
#include <stridewise/stridewise.h>
#include <string.h>

#include "adapter.h"
#include "stridewise/mirror.h"

typedef struct {
    const swb_problem *problem;
    sw_context *context;
    sw_plan *plan;
    void *packed;
    void *copies; /* of w's allocation, `step` apart */
    size_t step;
    int64_t turn;
    mirror gpu; /* its context is NULL on the CPU */
} prepared;

static int timing;
static bool on_gpu, packs_on_gpu, by_host_clock;

static swb_status pass_on(sw_status status, const sw_error *error, swb_report *report) {
    if (status == SW_OK) return SWB_OK;
    return ANSWER(report, status == SW_UNSUPPORTED ? SWB_UNSUPPORTED : SWB_FAILED, "%s",
                  error->message);
}

static swb_status open_library(const swb_options *options, void **state, swb_report *report) {
    sw_error error = {.size = sizeof error};
    sw_context_options wanted = {.size = sizeof wanted,
                                 .isa = options->argument[0] ? options->argument : NULL};
    sw_context *context;
    if (sw_context_create(&wanted, &context, &error))
        return ANSWER(report, SWB_FAILED, "%s", error.message);
    *state = context;
    timing = options->timing;
    return ANSWER(report, SWB_OK, "Stridewise %s on the CPU, %s kernels", sw_version(),
                  sw_context_isa(context));
}

static swb_status open_gpu(const swb_options *options, void **state, swb_report *report) {
    sw_error error = {.size = sizeof error};
    const sw_context_options wanted = {.size = sizeof wanted, .device = options->argument};
    const sw_status status = sw_context_create(&wanted, (sw_context **)state, &error);
    if (status) return pass_on(status, &error, report);
    on_gpu = true;
    return ANSWER(report, SWB_OK, "Stridewise %s on %.200s", sw_version(),
                  sw_context_device(*state));
}

static const sw_op ops[] = {[SWB_CONV] = SW_OP_CONV,
                            [SWB_CONV_TRANSPOSE] = SW_OP_CONV_TRANSPOSE,
                            [SWB_CONV_BACKWARD_DATA] = SW_OP_CONV_BACKWARD_DATA,
                            [SWB_CONV_BACKWARD_WEIGHTS] = SW_OP_CONV_BACKWARD_WEIGHTS,
                            [SWB_IM2COL] = SW_OP_IM2COL,
                            [SWB_COL2IM] = SW_OP_COL2IM,
                            [SWB_MATMUL] = SW_OP_MATMUL,
                            [SWB_MATMUL_ID] = SW_OP_MATMUL_ID};

static bool packs_weights(const swb_problem *p) {
    return (on_gpu ? packs_on_gpu : timing) &&
           (ops[p->op] == SW_OP_CONV || ops[p->op] == SW_OP_CONV_TRANSPOSE);
}

static const char *list_solver(void *state, swb_op op, int index) {
    return (size_t)op < sizeof ops / sizeof *ops ? sw_solver_name(state, ops[op], index) : NULL;
}

/* One past the last type if the library lacks it. */
static sw_type type_of(const swb_tensor *t) {
    sw_type type = 0;
    while (sw_type_name(type) && strcmp(sw_type_name(type), t->type_name) != 0) type++;
    return type;
}

static const sw_layout *translate_layout(const swb_tensor *t, sw_layout *layout) {
    *layout = (sw_layout){.size = sizeof *layout, .type = type_of(t), .rank = t->rank};
    for (int a = 0; a < t->rank; a++) {
        layout->extent[a] = t->extent[a];
        layout->stride[a] = t->stride[a];
    }
    return t->rank ? layout : NULL;
}

/* Both headers number the activations and the policy's bits alike, so those need no table. */
static sw_problem translate(const swb_problem *p, sw_layout layouts[SWB_MAX_OPERANDS]) {
    sw_problem problem = {.size = sizeof problem,
                          .op = ops[p->op],
                          .policy = p->policy,
                          .groups = p->groups,
                          .activation = (sw_activation)p->activation,
                          .clamp_min = p->clamp_min,
                          .clamp_max = p->clamp_max,
                          .activation_alpha = p->activation_alpha,
                          .residual_scale = p->residual_scale,
                          .residual_last = p->residual_last,
                          .y_scale = p->y_scale,
                          .x_zero_point = p->x_zero_point,
                          .w_zero_point = p->w_zero_point,
                          .residual_zero_point = p->residual_zero_point,
                          .y_zero_point = p->y_zero_point};
    const sw_layout **operands[] = {&problem.x,
                                    &problem.w,
                                    &problem.y,
                                    p->op == SWB_CONV_BACKWARD_WEIGHTS ? &problem.bias_gradient
                                                                       : &problem.bias,
                                    &problem.residual,
                                    &problem.ids,
                                    p->activation == SWB_PRELU ? &problem.slope : &problem.scale,
                                    &problem.gate};
    for (int o = SWB_X; o <= SWB_GATE; o++)
        *operands[o] = translate_layout(&p->operand[o], &layouts[o]);
    for (int a = 0; a < p->operand[SWB_X].rank - 2; a++) {
        problem.stride[a] = p->stride[a];
        problem.dilation[a] = p->dilation[a];
        problem.pad_before[a] = p->pad_before[a];
        problem.pad_after[a] = p->pad_after[a];
        if (!problem.w) problem.kernel[a] = p->kernel[a];
    }
    return problem;
}

static void release(void *plan) {
    prepared *ready = plan;
    sw_plan_destroy(ready->plan);
    free_mirror(&ready->gpu);
    sw_free(ready->context, ready->packed);
    sw_free(ready->context, ready->copies);
    if (!on_gpu) sw_context_destroy(ready->context);
    free(ready);
}

static swb_status make_plan(void *state, const swb_problem *p, const char *solver, void **plan,
                            swb_report *report) {
    if (!list_solver(state, p->op, 0)) return DECLINE(report, "the library does not have this op");
    if (!sw_type_name(type_of(&p->operand[SWB_W])))
        return DECLINE(report, "the library does not have the type %s",
                       p->operand[SWB_W].type_name);
    sw_layout layouts[SWB_MAX_OPERANDS];
    sw_problem problem = translate(p, layouts);
    sw_error error = {.size = sizeof error};
    sw_context_options threads = {
        .size = sizeof threads, .isa = sw_context_isa(state), .threads = p->threads};
    sw_plan_options options = {.size = sizeof options,
                               .solver = solver,
                               .prepacked_on_any_device = packs_weights(p),
                               .workspace_limit = p->workspace_limit};
    prepared *ready = calloc(1, sizeof *ready);
    if (!ready) return ANSWER(report, SWB_FAILED, "out of memory");
    ready->problem = p;
    if (on_gpu) ready->context = ready->gpu.context = state;
    sw_status status = on_gpu ? SW_OK : sw_context_create(&threads, &ready->context, &error);
    if (!status) status = sw_plan_create(ready->context, &problem, &options, &ready->plan, &error);
    if (status) {
        release(ready);
        return pass_on(status, &error, report);
    }
    snprintf(report->solver, sizeof report->solver, "%s", sw_plan_solver(ready->plan));
    report->transform = sw_plan_is_transform(ready->plan);
    const uint32_t roundings = sw_plan_roundings(ready->plan);
    report->x_in_8_bits = (roundings & SW_POLICY_INT8) != 0;
    report->operands = roundings & SW_POLICY_F16    ? SWB_AS_F16
                       : roundings & SW_POLICY_BF16 ? SWB_AS_BF16
                       : roundings & SW_POLICY_TF32 ? SWB_AS_TF32
                                                    : SWB_AS_F32;
    report->sums_truncate = !report->x_in_8_bits &&
                            (strstr(report->solver, "-mma-") || strstr(report->solver, "coopmat"));
    report->slow = sw_plan_solver(ready->plan) == list_solver(state, p->op, 0);
    report->workspace_bytes = sw_plan_workspace_size(ready->plan);
    report->own_bytes = packs_weights(p) ? sw_plan_packed_size(ready->plan) : 0;
    *plan = ready;
    return SWB_OK;
}

static swb_status copy_weights(prepared *ready, const swb_buffers *buffers, swb_report *report) {
    const size_t page = 4096, count = (size_t)ready->problem->weight_copies;
    ready->step = (buffers->bytes[SWB_W] / page + 1) * page;
    if (!ready->copies) sw_allocate(ready->context, count * ready->step, &ready->copies, NULL);
    if (!ready->copies) return DECLINE(report, "no memory for copies of w");
    for (size_t i = 0; i < count; i++)
        memcpy((char *)ready->copies + i * ready->step, buffers->data[SWB_W],
               buffers->bytes[SWB_W]);
    return SWB_OK;
}

static swb_status upload(void *plan, const swb_buffers *buffers, swb_report *report) {
    prepared *ready = plan;
    sw_error error = {.size = sizeof error};
    if (on_gpu) {
        const sw_status status = send_buffers(&ready->gpu, ready->problem, buffers,
                                              sw_plan_workspace_size(ready->plan), &error);
        if (status)
            return pass_on(status == SW_OUT_OF_MEMORY ? SW_UNSUPPORTED : status, &error, report);
        buffers = &ready->gpu.buffers;
    } else if (ready->problem->weight_copies > 1) {
        return copy_weights(ready, buffers, report);
    }
    if (!packs_weights(ready->problem)) return SWB_OK;
    const char *w = origin_of(ready->problem, buffers, SWB_W);
    size_t size = sw_plan_packed_size(ready->plan);
    if (!ready->packed) sw_allocate(ready->context, size, &ready->packed, NULL);
    return pass_on(sw_plan_pack(ready->plan, w, ready->packed, size, &error), &error, report);
}

static swb_status run(void *plan, const swb_buffers *b, swb_report *report) {
    prepared *ready = plan;
    const swb_problem *p = ready->problem;
    if (on_gpu) b = &ready->gpu.buffers;
    sw_buffers buffers = {.size = sizeof buffers,
                          .seconds = on_gpu && !by_host_clock ? &report->seconds : NULL,
                          .ids = origin_of(p, b, SWB_IDS),
                          .gate = origin_of(p, b, SWB_GATE),
                          .x = origin_of(p, b, SWB_X),
                          .w = origin_of(p, b, SWB_W),
                          .residual = origin_of(p, b, SWB_RESIDUAL),
                          .y = origin_of(p, b, SWB_Y),
                          .packed_weights = ready->packed,
                          .workspace = b->workspace,
                          .workspace_size = sw_plan_workspace_size(ready->plan)};
    if (ready->copies)
        buffers.w = (char *)ready->copies +
                    (size_t)(ready->turn++ % p->weight_copies) * ready->step +
                    p->operand[SWB_W].offset;
    if (p->op == SWB_CONV_BACKWARD_WEIGHTS) buffers.bias_gradient = origin_of(p, b, SWB_BIAS);
    else buffers.bias = origin_of(p, b, SWB_BIAS);
    *(p->activation == SWB_PRELU ? &buffers.slope : &buffers.scale) = origin_of(p, b, SWB_SCALE);

    sw_error error = {.size = sizeof error};
    return pass_on(sw_plan_run(ready->plan, &buffers, &error), &error, report);
}

static swb_status download(void *plan, const swb_buffers *buffers, swb_report *report) {
    sw_error error = {.size = sizeof error};
    return pass_on(fetch_buffers(&((const prepared *)plan)->gpu, buffers, &error), &error, report);
}

static swb_status remember(void *plan, swb_report *report) {
    const prepared *ready = plan;
    sw_error error = {.size = sizeof error};
    if (sw_plan_remember(ready->context, ready->plan, &error))
        return ANSWER(report, *sw_context_find_db(ready->context) ? SWB_FAILED : SWB_UNSUPPORTED,
                      "%s", error.message);
    return ANSWER(report, SWB_OK, "%s", sw_context_find_db(ready->context));
}

void stridewise_adapter_pack_on_gpu(void) { packs_on_gpu = true; }
void stridewise_adapter_use_host_clock(void) { by_host_clock = true; }

const sw_plan *stridewise_adapter_plan(const void *plan) { return ((const prepared *)plan)->plan; }

const swb_backend *stridewise_adapter(bool gpu) {
    static swb_backend backend = {.size = sizeof backend,
                                  .version = SWB_VERSION,
                                  .download = download,
                                  .solver = list_solver,
                                  .plan = make_plan,
                                  .upload = upload,
                                  .run = run,
                                  .release = release,
                                  .remember = remember};
    backend.open = gpu ? open_gpu : open_library;
    return &backend;
}
