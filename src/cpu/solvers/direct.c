/* GEMM with the lanes along pixels, which suits planar outputs and few output channels. The rows of
 * a block are treated as one long row, and the sums that fall in the halo between them are dropped.
 *
 * `direct` reads each tap as a shift of one window. `im2col-gemm` gives each tap its own copy, a
 * tile of the column matrix: more copying, but no halo. */
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/patch_gemm.h"

enum { BLOCK_PIXELS = 1536 };

static int64_t long_row(const sw_window *window, const int64_t count[SW_AXES]) {
    int64_t length = 1;
    for (int a = 0; a < SW_AXES; a++) length += (count[a] - 1) * window->axis[a].pitch;
    return length;
}

static bool lies_like_y(const sw_conv *conv, const sw_window *window, const int64_t *count) {
    for (int a = 0; a < SW_AXES; a++)
        if (count[a] > 1 && conv->y.stride[a] != window->axis[a].pitch * 4) return false;
    return long_row(window, count) == sw_positions(count);
}

static void multiply(const sw_job *job, sw_patch_step *step) {
    const sw_plan *plan = job->plan;
    const sw_patch_gemm *p = plan->state;
    const int64_t *count = step->count;
    bool flat = lies_like_y(&plan->conv, &p->window, count);
    bool folded = count[SW_N] * count[SW_D] == 1 && count[SW_W] >= plan->kernels->lanes;
    bool directly = p->chunks == 1 && sw_can_store_directly(&plan->conv, SW_W) && (flat || folded);
    sw_gemm *gemm = &step->gemm;
    gemm->period = directly && !flat ? p->window.axis[SW_H].pitch : 0;
    gemm->kept = count[SW_W];
    gemm->c_fold = plan->conv.y.stride[SW_H];
    gemm->a = step->weights;
    gemm->b = step->window;
    gemm->rows = step->count[SW_C];
    gemm->columns = long_row(&p->window, step->count);
    gemm->c = directly ? sw_output_address(job, step->first) : (char *)step->sums;
    gemm->c_pitch = directly ? plan->conv.y.stride[SW_C] : p->sums_pitch * 4;
    sw_patch_multiply(plan, step);
    if (directly || !step->last_chunk) return;
    sw_strides strides = {.type = SW_F32, .stride[SW_C] = gemm->c_pitch};
    for (int a = 0; a < SW_AXES; a++) strides.stride[a] = p->window.axis[a].pitch * 4;
    sw_emit(job, step->first, step->count, step->sums, &strides, step->spare);
}

static sw_status plan_along_pixels(sw_plan *plan, sw_strip_rule rule, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    sw_patch_style style = {.panel = SW_TILE_ROWS,
                            .granule = SW_TILE_ROWS,
                            .rule = rule,
                            .positions = BLOCK_PIXELS,
                            .multiply = multiply};
    sw_status status = sw_patch_gemm_plan(plan, &style, error);
    if (status) return status;
    const sw_patch_gemm *p = plan->state;
    double blocks = (double)conv->pixels / (double)sw_positions(p->whole_block);
    /* Shifted loads straddle cache lines. */
    double straddling = rule == SW_BY_PHASE && conv->axis[SW_W].taps > 1 ? 1.05 : 1;
    plan->cycles +=
        blocks * (double)conv->groups * (double)p->chunks * straddling *
            sw_gemm_cycles(plan->kernels, conv->out_channels, long_row(&p->window, p->whole_block),
                           (double)(conv->in_channels * conv->taps) / (double)p->chunks) +
        sw_emit_cycles(plan, false);
    return SW_OK;
}

static sw_status plan_direct(sw_plan *plan, sw_error *error) {
    return plan_along_pixels(plan, SW_BY_PHASE, error);
}

static sw_status plan_im2col_gemm(sw_plan *plan, sw_error *error) {
    return plan_along_pixels(plan, SW_BY_TAP, error);
}

const sw_solver sw_direct = {.name = "direct",
                             .op = SW_OP_CONV,
                             .plan = plan_direct,
                             .pack = sw_patch_gemm_pack,
                             .run = sw_patch_gemm_run};
const sw_solver sw_im2col_gemm = {.name = "im2col-gemm",
                                  .op = SW_OP_CONV,
                                  .plan = plan_im2col_gemm,
                                  .pack = sw_patch_gemm_pack,
                                  .run = sw_patch_gemm_run};
