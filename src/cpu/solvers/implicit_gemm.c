/* GEMM with the lanes along output channels. Inputs are broadcast one by one from wherever the
 * window holds them, so no patch is ever built and no lane is lost to a narrow image. */
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/patch_gemm.h"
#include "cpu/solvers/solver.h"

/* The bytes from each pixel of a block to the next in y, or 0 if that varies. */
static int64_t pixel_pitch(const sw_problem_desc *problem, const int64_t count[SW_AXES]) {
    int64_t pitch = 0, pixels = 1;
    for (int a = SW_W; a >= SW_N; a--) {
        if (count[a] == 1) continue;
        if (pixels == 1) pitch = problem->y.stride[a];
        if (problem->y.stride[a] != pitch * pixels) return 0;
        pixels *= count[a];
    }
    return pitch;
}

static void multiply(const sw_job *job, sw_patch_step *step) {
    const sw_plan *plan = job->plan;
    const sw_patch_gemm *p = plan->state;
    const int64_t *count = step->count;
    int64_t direct_pitch = p->chunks == 1 && sw_can_store_directly(&plan->problem, SW_C)
                               ? pixel_pitch(&plan->problem, count)
                               : 0;
    int64_t pitch = sw_round_up(count[SW_C], sw_kernels_of(plan)->lanes) * 4;
    sw_gemm *gemm = &step->gemm;
    gemm->a = step->window;
    gemm->b = step->weights;
    gemm->m = sw_positions(count);
    gemm->n = direct_pitch ? count[SW_C] : pitch / 4;
    gemm->c = direct_pitch ? sw_output_address(job, step->first) : (char *)step->sums;
    gemm->c_pitch = direct_pitch ? direct_pitch : pitch;
    gemm->store = direct_pitch ? sw_direct_store_at(job, step->first) : (sw_direct_store){0};
    sw_patch_multiply(plan, step);
    if (direct_pitch || !step->last_chunk) return;
    int64_t row = pitch * count[SW_W], plane = row * count[SW_H];
    sw_strides strides = {SW_F32, {plane * count[SW_D], plane, row, pitch, 4}};
    sw_emit(job, step->first, count, step->sums, &strides, step->spare);
}

static sw_status plan_implicit_gemm(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_kernels *kernels = sw_kernels_of(plan);
    sw_patch_style style = {.panel = kernels->panel,
                            .granule = kernels->lanes,
                            .rule = SW_AS_IT_LIES,
                            .channels_last = sw_is_channels_last(&problem->x),
                            .positions = sw_tuning_of(plan)->implicit_pixels,
                            .multiply = multiply};
    sw_status status = sw_patch_gemm_plan(plan, &style, error);
    if (status) return status;
    const sw_patch_gemm *p = plan->state;
    plan->cost +=
        (double)problem->groups * (double)p->chunks *
            sw_gemm_cycles(kernels, problem->pixels, problem->out_channels,
                           (double)(problem->in_channels * problem->taps) / (double)p->chunks) +
        sw_emit_cycles(plan, true, false);
    return SW_OK;
}

static const sw_cpu_algorithm algorithm = {
    .plan = plan_implicit_gemm, .pack = sw_patch_gemm_pack, .run = sw_patch_gemm_run};

const sw_solver sw_implicit_gemm_solvers[] = {
    {SW_CPU_SOLVER("implicit-gemm", SW_CONVOLUTIONS, algorithm)}, {0}};
