/* The solvers of a GPU. Each is one kernel, for any layout. */
#include "gpu/solvers.h"

#include <math.h>

#include "core/blocks.h"
#include "gpu/kernels/pipeline.h"
#include "gpu/ops.h"

/* However small a group is, each row of its tile is multiplied through one whole step. */
enum { MOST_DOT_COLUMNS = 64, MOST_IDLE_PRODUCTS = 1 << 22, FEWEST_ROW_PRODUCTS = 1024 };

static int64_t columns_of(const sw_conv *conv) {
    if (conv->op == SW_OP_CONV_BACKWARD_WEIGHTS) return conv->in_channels * conv->taps;
    if (conv->op == SW_OP_MATMUL) return conv->pixels / conv->w_extent[SW_D] / conv->w_extent[SW_H];
    return conv->op == SW_OP_MATMUL_ID ? conv->pixels / conv->w_extent[SW_H] : conv->pixels;
}

/* What a solver runs. One on tensor cores picks its element for each problem. */
typedef struct {
    const sw_method *method;
    bool tensor_cores;
} variant;

/* Whether a tile's rows would be mostly empty, in a problem large enough for that to matter. */
static bool wastes_tile(const sw_conv *conv, const sw_method *method) {
    if (method->kernel != SW_TILES && method->kernel != SW_PIPELINED) return false;
    const double rows = method->shape[SW_SHAPE_ROWS];
    const double for_row = (double)conv->pixels * (double)conv->taps * (double)conv->in_channels;
    if (rows * (double)conv->groups * fmax(for_row, FEWEST_ROW_PRODUCTS) <= MOST_IDLE_PRODUCTS)
        return false;
    const bool lowest = method == sw_tile_methods || method == sw_pipelined_methods ||
                        (method->kernel == SW_PIPELINED && sw_is_quantized(conv->w.type));
    if (!lowest)
        return 2.0 * (double)conv->out_channels *
                   (conv->op == SW_OP_CONV_TRANSPOSE ? (double)conv->taps : 1) <=
               rows;
    /* The lowest tile gives way only to depthwise or dot. */
    if (sw_is_matmul(conv->op) || conv->in_channels > 1 || conv->out_channels > 1) return false;
    return conv->op != SW_OP_CONV_BACKWARD_WEIGHTS || columns_of(conv) <= MOST_DOT_COLUMNS;
}

/* NULL if there is none. */
static const char *reason_to_decline(const sw_conv *conv, const sw_method *method,
                                     const sw_gpu_limits *limits) {
    if (!sw_method_fits(method, limits))
        return "the device's workgroups are too small for this tile";
    if (method == &sw_strips_method && conv->op != SW_OP_COL2IM && conv->in_channels > 1)
        return "a group has more than one input channel";
    if (method == &sw_dots_method && columns_of(conv) > MOST_DOT_COLUMNS)
        return "too many outputs share each weight";
    if (method->kernel == SW_PIPELINED && conv->integer) return "its sums are not integers";
    if (method->kernel == SW_PIPELINED && sw_is_quantized(conv->w.type) &&
        method != &sw_pipelined_methods[1])
        return "of its family, only the 64x64 tile decodes blocks";
    if (method->kernel == SW_TILES && limits->pipelined && !conv->integer &&
        conv->op != SW_OP_MATMUL_ID)
        return "the fma solvers take floats";
    return wastes_tile(conv, method) ? "a group has too few output channels for this tile" : NULL;
}

/* The operands' own type if they share one, or else the first that the policy allows. */
static bool choose_element(sw_plan *plan, uint32_t *element) {
    static const struct {
        uint32_t element, permission;
    } elements[] = {
        {SW_GPU_F16, SW_POLICY_F16}, {SW_GPU_BF16, SW_POLICY_BF16}, {SW_GPU_TF32, SW_POLICY_TF32}};
    const sw_conv *conv = &plan->conv;
    *element = conv->x.type;
    if (conv->x.type == conv->w.type && conv->x.type != SW_F32) return true;
    for (size_t i = 0; i < sizeof elements / sizeof *elements && !plan->roundings; i++) {
        *element = elements[i].element;
        plan->roundings = conv->policy & elements[i].permission;
    }
    return plan->roundings;
}

static sw_status plan_on_gpu(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    const variant *chosen = plan->runner->variant;
    const char *reason = reason_to_decline(conv, chosen->method, &plan->device->limits);
    if (reason) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason);
    sw_method method = *chosen->method;
    if (chosen->tensor_cores && !choose_element(plan, &method.shape[SW_SHAPE_ELEMENT]))
        return SW_FAIL(
            error, SW_UNSUPPORTED,
            "x and w must both be f16 or bf16, or the policy must allow f16, bf16 or tf32");
    const int64_t limit = plan->workspace_limit && plan->workspace_limit < SW_TOO_LARGE
                              ? (int64_t)plan->workspace_limit
                              : SW_TOO_LARGE;
    sw_builder b = {.limits = &plan->device->limits,
                    .most_workspace = sw_max(limit - SW_LINE_BYTES, 0),
                    .error = error};
    sw_add_problem(&b, conv, &method);
    plan->state = b.launches;
    plan->tasks = b.count;
    plan->shared_floats = b.workspace / 4;
    plan->cycles = b.cost;
    return b.status;
}

#define OP(op) (1U << (op))
#define CONVOLUTIONS (OP(SW_OP_CONV) | OP(SW_OP_CONV_TRANSPOSE))
#define WITH_GRADIENT (CONVOLUTIONS | OP(SW_OP_CONV_BACKWARD_WEIGHTS))
#define MATMULS (OP(SW_OP_MATMUL) | OP(SW_OP_MATMUL_ID))
#define SOLVER(devices, ops, title, ...)                                                           \
    {                                                                                              \
        devices, ops, {                                                                            \
            .name = (title), .variant = &(const variant){__VA_ARGS__}, .plan = plan_on_gpu         \
        }                                                                                          \
    }
#define TILED(size, i)                                                                             \
    SOLVER(VULKAN, WITH_GRADIENT, "implicit-gemm-" size, &sw_tile_methods[i], false),              \
        SOLVER(VULKAN, MATMULS, "gemm-" size, &sw_tile_methods[i], false)
#define TILED_ON_CUDA(size, i)                                                                     \
    SOLVER(CUDA, OP(SW_OP_CONV), "implicit-gemm-" size, &sw_tile_methods[i], false),               \
        SOLVER(CUDA, OP(SW_OP_MATMUL_ID), "gemm-" size, &sw_tile_methods[i], false)
#define PIPELINED(name, i, tensor_cores)                                                           \
    SOLVER(CUDA, WITH_GRADIENT, "implicit-gemm-" name, &sw_pipelined_methods[i], tensor_cores),    \
        SOLVER(CUDA, OP(SW_OP_MATMUL), "gemm-" name, &sw_pipelined_methods[i], tensor_cores)

enum { VULKAN = 1, CUDA, BOTH };

static const struct {
    unsigned devices, ops;
    sw_solver solver;
} solvers[] = {
    SOLVER(BOTH, ~0U, "naive", &sw_plain_method, false),
    SOLVER(BOTH, OP(SW_OP_IM2COL), "direct", &sw_copy_method, false),
    SOLVER(BOTH, OP(SW_OP_COL2IM), "direct", &sw_strips_method, false),
    SOLVER(BOTH, CONVOLUTIONS, "depthwise", &sw_strips_method, false),
    SOLVER(BOTH, WITH_GRADIENT | MATMULS, "dot", &sw_dots_method, false),
    TILED("16x64", 0),
    TILED("32x64", 1),
    TILED("64x128", 2),
    TILED("128x128", 3),
    TILED_ON_CUDA("16x64", 0),
    TILED_ON_CUDA("64x128", 2),
    PIPELINED("fma-32x128", 0, false),
    PIPELINED("fma-64x64", 1, false),
    PIPELINED("fma-128x128", 2, false),
    PIPELINED("mma-32x128", 0, true),
    PIPELINED("mma-64x64", 1, true),
    PIPELINED("mma-128x128", 2, true),
};

const sw_solver *sw_gpu_solver_at(const sw_device *device, sw_op op, int index) {
    const unsigned kind = device->limits.pipelined ? CUDA : VULKAN;
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++)
        if (solvers[i].devices & kind && solvers[i].ops & OP(op) && index-- == 0)
            return &solvers[i].solver;
    return NULL;
}

sw_status sw_load_plan(sw_plan *plan, sw_error *error) {
    if (!plan->device || !plan->tasks) return SW_OK;
    return plan->device->load(plan->device, plan->state, (int)plan->tasks, &plan->program, error);
}

sw_status sw_run_on_gpu(const sw_plan *plan, const sw_buffers *b, sw_error *error) {
    const char *workspace = b->workspace;
    if (workspace) workspace += -(uintptr_t)workspace % SW_LINE_BYTES;
    const sw_gpu_run run = {
        plan->state,
        (int)plan->tasks,
        {b->x, b->w, b->y, b->bias, b->residual, b->ids, b->bias_gradient, workspace},
        b->stream,
        b->seconds};
    return plan->device->run(plan->device, plan->program, &run, error);
}
