/* Planning any problem with one general kernel. */
#include "gpu/cut.h"
#include "gpu/ops.h"
#include "gpu/passes.h"
#include "reductions/by_phase.h"
#include "reductions/convert.h"

static const char *reason_to_decline(sw_plan *plan, sw_gpu_method *method) {
    const sw_gpu_kernel *kernel = method->kernel;
    const sw_gpu_limits *limits = sw_limits_of(plan);
    const char *reason = kernel->check ? kernel->check(plan, method->config) : NULL;
    if (reason) return reason;
    if (method->config[0] > limits->threads ||
        (kernel->shared_words && 4 * kernel->shared_words(method->config) > limits->shared_bytes))
        return "the device's workgroups are too small for this tile";
    return NULL;
}

static sw_status add_bias_gradient(sw_plan *plan, const sw_gpu_method *method, sw_error *error) {
    const sw_contraction c = sw_bias_gradient_contraction(&plan->problem);
    sw_views views = sw_own_views();
    views.of[SW_BUFFER_Y] = views.of[SW_BUFFER_BIAS_GRADIENT];
    /* The naive solver stays with its own kernel, so that it can check the others. */
    const bool naive = method->kernel == sw_plain_method.kernel;
    return sw_add_contraction(plan, &c, &views, naive ? method : &sw_gemv_method, error);
}

static sw_status add_problem(sw_plan *plan, const sw_problem_desc *problem, sw_views views,
                             const sw_gpu_method *method, sw_error *error) {
    sw_contraction c = sw_contraction_of(problem);
    const sw_status status = method->kernel->prepare && sw_size_along(&c, SW_GEMM_K)
                                 ? method->kernel->prepare(plan, &c, &views, method->config, error)
                                 : SW_OK;
    return status ? status : sw_add_contraction(plan, &c, &views, method, error);
}

static sw_status add_part(sw_plan *plan, sw_child_request *part, bool first, sw_error *error) {
    (void)first;
    return add_problem(plan, part->problem, part->views, part->argument, error);
}

static sw_status add_sums(sw_plan *plan, const sw_problem_desc *problem, const sw_views *views,
                          const sw_gpu_method *method, sw_error *error) {
    if (sw_scatters(problem->op) && !sw_has_empty_operand(problem)) {
        const sw_phase_options options = {.add_part = add_part, .argument = method};
        return sw_plan_by_phase(plan, problem, views, &options, error);
    }
    return add_problem(plan, problem, *views, method, error);
}

sw_status sw_plan_contractions(sw_plan *plan, sw_error *error) {
    sw_gpu_method method = *(const sw_gpu_method *)plan->solver->variant;
    const char *reason = reason_to_decline(plan, &method);
    if (reason) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason);

    sw_problem_desc problem =
        plan->problem.op == SW_OP_COL2IM ? sw_col2im_as_transposed(&plan->problem) : plan->problem;
    sw_views views = sw_own_views();
    sw_status status = SW_OK;
    if (plan->prepacked && !method.kernel->packs_weights)
        status = sw_repack_weights(plan, &problem, &views, error);
    if (!status && problem.has_bias_gradient) status = add_bias_gradient(plan, &method, error);
    if (status || !problem.has_y) return status;

    if (problem.has_gate) status = sw_apply_gate(plan, &problem, &views, error);
    sw_later_pass later;
    sw_split_epilogue(plan, &problem, &views, &later);
    if (!status) status = add_sums(plan, &problem, &views, &method, error);
    if (!status && later.needed)
        status =
            sw_add_contraction(plan, &later.contraction, &later.views, &sw_plain_method, error);
    plan->cost *= sw_cost_factor_of(plan);
    return status;
}
