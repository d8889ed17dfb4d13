#include "gpu/split_k.h"

#include "gpu/cut.h"
#include "solver/children.h"

enum { MAX_SPLITS = 256, FEW_OUTPUTS = 1 << 16, USUAL_WORKSPACE = 128 << 20, SUM_BYTES = 4 };

typedef struct {
    const sw_contraction *whole;
    const sw_gpu_method *method;
} request;

int64_t sw_max_partial_sums(const sw_plan *plan) {
    int64_t bytes = sw_min(sw_limits_of(plan)->span, USUAL_WORKSPACE);
    /* A cache line of the workspace goes to aligning it. */
    if (plan->workspace_limit && plan->workspace_limit < SW_TOO_LARGE)
        bytes = sw_clamp((int64_t)plan->workspace_limit - SW_LINE_BYTES, 0, bytes);
    return bytes / SUM_BYTES;
}

int64_t sw_choose_splits(const sw_plan *plan, const sw_contraction *c,
                         const sw_gpu_method *method) {
    const sw_gpu_kernel *kernel = method->kernel;
    const int64_t k = sw_size_along(c, SW_GEMM_K), outputs = sw_outputs_of(c);
    const int64_t threads =
        1 + (int64_t)((double)outputs * kernel->threads_per_output(method->config));
    int64_t splits =
        sw_min((int64_t)sw_fewest_threads(sw_limits_of(plan), method) / threads, k / kernel->min_k);
    /* With many outputs, too long a K is cut into launches that add to one set of partial sums. */
    if (outputs <= FEW_OUTPUTS || c->whole[SW_GEMM_K])
        splits = sw_max(splits, sw_ceil_div(k, kernel->max_k));
    return sw_clamp(sw_min(splits, sw_max_partial_sums(plan) / outputs), 1, MAX_SPLITS);
}

/* Lays the partial sums out as [split][batch][M][N], as the y of one contraction and the x of the
 * other. Returns the bytes of one split. */
static int64_t lay_out_sums(sw_contraction *partial, sw_contraction *reduction) {
    int64_t bytes = SUM_BYTES;
    for (int d = SW_GEMM_N; d >= SW_BATCH; d--)
        for (int a = (d == SW_BATCH ? SW_EXPERT_AXIS : SW_DIMENSION_AXES) - 1; a >= 0; a--) {
            partial->axis[d][a].step[SW_AT_Y] = reduction->axis[d][a].step[SW_AT_X] = bytes;
            bytes *= partial->axis[d][a].extent;
        }
    return bytes;
}

static sw_status plan_split_k(sw_plan *plan, sw_error *error) {
    const request *wanted = plan->argument;
    const int64_t splits = sw_choose_splits(plan, wanted->whole, wanted->method);
    const sw_type sum_type = wanted->whole->integer ? SW_I32 : SW_F32;

    sw_contraction partial = *wanted->whole, reduction = *wanted->whole;
    sw_drop_output(&partial);
    sw_add_operand(&partial, SW_AT_Y, sum_type);
    /* The reduction is a contraction with no w, whose K runs over the splits. */
    sw_clear_k(&reduction);
    sw_add_operand(&reduction, SW_AT_X, sum_type);

    const int64_t split_bytes = lay_out_sums(&partial, &reduction);
    partial.axis[SW_BATCH][SW_SPLIT_AXIS] = (sw_gpu_axis){splits, {[SW_AT_Y] = split_bytes}};
    reduction.axis[SW_GEMM_K][0] = (sw_gpu_axis){splits, {[SW_AT_X] = split_bytes}};

    sw_views writing = sw_own_views(), reading = sw_own_views();
    writing.of[SW_BUFFER_Y] = reading.of[SW_BUFFER_X] =
        sw_reserve_temporary(plan, splits * split_bytes);
    const sw_status status = sw_add_launches(plan, &partial, &writing, wanted->method, error);
    return status ? status : sw_add_launches(plan, &reduction, &reading, &sw_plain_method, error);
}

sw_status sw_add_split_k(sw_plan *parent, const sw_contraction *c, const sw_views *views,
                         const sw_gpu_method *method, sw_error *error) {
    static const sw_solver split_k = {.name = "split-k", .plan = plan_split_k};
    const sw_child_request child = {.problem = &parent->problem,
                                    .solver = &split_k,
                                    .argument = &(request){c, method},
                                    .views = *views};
    return sw_add_child(parent, &child, error);
}
