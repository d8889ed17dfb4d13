/* GEMM with the lanes along pixels, which suits planar outputs and few output channels. The rows of
 * a block are treated as one long row, and the sums that fall in the halo between them are dropped.
 *
 * `direct` reads each tap as a shift of one window. `im2col-gemm` gives each tap its own copy, a
 * tile of the column matrix: more copying, but no halo. */
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/patch_gemm.h"
#include "cpu/solvers/solver.h"

static int64_t long_row(const sw_window *window, const int64_t count[SW_AXES]) {
    int64_t length = 1;
    for (int a = 0; a < SW_AXES; a++) length += (count[a] - 1) * window->axis[a].pitch;
    return length;
}

static bool lies_like_y(const sw_problem_desc *problem, const sw_window *window,
                        const int64_t *count) {
    for (int a = 0; a < SW_AXES; a++)
        if (count[a] > 1 && problem->y.stride[a] != window->axis[a].pitch * 4) return false;
    return long_row(window, count) == sw_positions(count);
}

static void multiply(const sw_job *job, sw_patch_step *step) {
    const sw_plan *plan = job->plan;
    const sw_patch_gemm *p = plan->state;
    const int64_t *count = step->count;
    bool flat = lies_like_y(&plan->problem, &p->window, count);
    bool folded = count[SW_N] * count[SW_D] == 1 && count[SW_W] >= sw_kernels_of(plan)->lanes &&
                  !plan->problem.has_residual;
    bool directly =
        p->chunks == 1 && sw_can_store_directly(&plan->problem, SW_W) && (flat || folded);
    sw_gemm *gemm = &step->gemm;
    gemm->period = directly && !flat ? p->window.axis[SW_H].pitch : 0;
    gemm->kept = count[SW_W];
    gemm->c_fold = plan->problem.y.stride[SW_H];
    gemm->a = step->weights;
    gemm->b = step->window;
    gemm->m = step->count[SW_C];
    gemm->n = long_row(&p->window, step->count);
    gemm->c = directly ? sw_output_address(job, step->first) : (char *)step->sums;
    gemm->c_pitch = directly ? plan->problem.y.stride[SW_C] : p->sums_pitch * 4;
    gemm->store = directly ? sw_direct_store_at(job, step->first) : (sw_direct_store){0};
    sw_patch_multiply(plan, step);
    if (directly || !step->last_chunk) return;
    sw_strides strides = {.type = SW_F32, .stride[SW_C] = gemm->c_pitch};
    for (int a = 0; a < SW_AXES; a++) strides.stride[a] = p->window.axis[a].pitch * 4;
    sw_emit(job, step->first, step->count, step->sums, &strides, step->spare);
}

static sw_status plan_along_pixels(sw_plan *plan, sw_strip_rule rule, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_patch_style style = {.panel = sw_kernels_of(plan)->tile_rows,
                            .granule = sw_kernels_of(plan)->tile_rows,
                            .rule = rule,
                            .positions = sw_tuning_of(plan)->direct_pixels,
                            .multiply = multiply};
    sw_status status = sw_patch_gemm_plan(plan, &style, error);
    if (status) return status;
    const sw_patch_gemm *p = plan->state;
    double blocks = (double)problem->pixels / (double)sw_positions(p->whole_block);
    /* Shifted loads straddle cache lines. */
    double straddling = rule == SW_BY_PHASE && problem->axis[SW_W].taps > 1
                            ? sw_tuning_of(plan)->direct_straddling
                            : 1;
    plan->cost +=
        blocks * (double)problem->groups * (double)p->chunks * straddling *
            sw_gemm_cycles(sw_kernels_of(plan), problem->out_channels,
                           long_row(&p->window, p->whole_block),
                           (double)(problem->in_channels * problem->taps) / (double)p->chunks) +
        sw_emit_cycles(plan, false, p->chunks == 1 && sw_can_store_directly(problem, SW_W));
    return SW_OK;
}

static sw_status plan_direct(sw_plan *plan, sw_error *error) {
    return plan_along_pixels(plan, SW_BY_PHASE, error);
}

static sw_status plan_im2col_gemm(sw_plan *plan, sw_error *error) {
    return plan_along_pixels(plan, SW_BY_TAP, error);
}

static const sw_cpu_algorithm direct = {plan_direct, sw_patch_gemm_pack, sw_patch_gemm_run},
                              im2col_gemm = {plan_im2col_gemm, sw_patch_gemm_pack,
                                             sw_patch_gemm_run};

const sw_solver sw_direct_solvers[] = {{SW_CPU_SOLVER("direct", SW_CONVOLUTIONS, direct)}, {0}};
const sw_solver sw_im2col_gemm_solvers[] = {
    {SW_CPU_SOLVER("im2col-gemm", SW_CONVOLUTIONS, im2col_gemm)}, {0}};
