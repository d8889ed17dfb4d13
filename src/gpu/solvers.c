/* The solvers of a GPU. Each is one kernel, for any layout. */
#include "gpu/solvers.h"

#include <stdlib.h>

#include "gpu/ops.h"

enum { MOST_DOT_COLUMNS = 64, MOST_IDLE_PRODUCTS = 1 << 22 };

static int64_t columns_of(const sw_conv *conv) {
    if (conv->op == SW_OP_CONV_BACKWARD_WEIGHTS) return conv->in_channels * conv->taps;
    if (conv->op == SW_OP_MATMUL) return conv->pixels / conv->w_extent[SW_D] / conv->w_extent[SW_H];
    return conv->op == SW_OP_MATMUL_ID ? conv->pixels / conv->w_extent[SW_H] : conv->pixels;
}

/* Whether a tile's rows would be mostly empty, in a problem large enough for that to matter. */
static bool wastes_tile(const sw_conv *conv, const sw_method *method) {
    if (method->kernel != SW_TILES) return false;
    const double rows = method->shape[1];
    if (rows * (double)conv->groups * (double)conv->pixels * (double)conv->taps *
            (double)conv->in_channels <=
        MOST_IDLE_PRODUCTS)
        return false;
    if (method != sw_tile_methods)
        return 2.0 * (double)conv->out_channels *
                   (conv->op == SW_OP_CONV_TRANSPOSE ? (double)conv->taps : 1) <=
               rows;
    return !sw_is_matmul(conv->op) && conv->op != SW_OP_CONV_BACKWARD_WEIGHTS &&
           conv->in_channels == 1 && conv->out_channels == 1;
}

static sw_status plan_on_gpu(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    const sw_method *method = plan->runner->variant;
    if (!sw_method_fits(method, &plan->device->limits))
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "the device's workgroups are too small for this tile");
    if (method == &sw_strips_method && conv->op != SW_OP_COL2IM && conv->in_channels > 1)
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has more than one input channel");
    if (method == &sw_dots_method && columns_of(conv) > MOST_DOT_COLUMNS)
        return SW_FAIL(error, SW_UNSUPPORTED, "over %d outputs share each weight",
                       MOST_DOT_COLUMNS);
    if (wastes_tile(conv, method))
        return SW_FAIL(error, SW_UNSUPPORTED, "a group has too few output channels for this tile");
    const int64_t limit = plan->workspace_limit && plan->workspace_limit < SW_TOO_LARGE
                              ? (int64_t)plan->workspace_limit
                              : SW_TOO_LARGE;
    sw_builder b = {.limits = &plan->device->limits,
                    .most_workspace = sw_max(limit - SW_LINE_BYTES, 0),
                    .error = error};
    sw_add_problem(&b, conv, method);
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
#define SOLVER(ops, title, method)                                                                 \
    {                                                                                              \
        ops, { .name = (title), .variant = &(method), .plan = plan_on_gpu }                        \
    }
#define TILED(size, i)                                                                             \
    SOLVER(WITH_GRADIENT, "implicit-gemm-" size, sw_tile_methods[i]),                              \
        SOLVER(MATMULS, "gemm-" size, sw_tile_methods[i])

static const struct {
    unsigned ops;
    sw_solver solver;
} solvers[] = {
    SOLVER(~0U, "naive", sw_plain_method),
    SOLVER(OP(SW_OP_IM2COL), "direct", sw_copy_method),
    SOLVER(OP(SW_OP_COL2IM), "direct", sw_strips_method),
    SOLVER(CONVOLUTIONS, "depthwise", sw_strips_method),
    SOLVER(WITH_GRADIENT | MATMULS, "dot", sw_dots_method),
    TILED("16x64", 0),
    TILED("32x64", 1),
    TILED("64x128", 2),
    TILED("128x128", 3),
};

const sw_solver *sw_gpu_solver_at(sw_op op, int index) {
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++)
        if (solvers[i].ops & OP(op) && index-- == 0) return &solvers[i].solver;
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
