#include "gpu/passes.h"

#include <string.h>

#include "gpu/cut.h"
#include "gpu/ops.h"

/* Room for a box of f32 without gaps, with its channels where `like` has them. */
static sw_view reserve_box(sw_plan *plan, const int64_t *extent, const sw_strides *like,
                           sw_strides *strides) {
    static const int planar[] = {SW_W, SW_H, SW_D, SW_C, SW_N},
                     channels_last[] = {SW_C, SW_W, SW_H, SW_D, SW_N};
    const int *fastest_first = sw_is_channels_last(like) ? channels_last : planar;
    int64_t bytes = sizeof(float);
    *strides = (sw_strides){.type = SW_F32};
    for (int i = 0; i < SW_BOX_AXES; i++) {
        strides->stride[fastest_first[i]] = extent[fastest_first[i]] > 1 ? bytes : 0;
        bytes = sw_times(bytes, extent[fastest_first[i]]);
    }
    return sw_reserve_temporary(plan, bytes);
}

sw_status sw_apply_gate(sw_plan *plan, sw_problem_desc *problem, sw_views *views, sw_error *error) {
    sw_problem_desc gating = {.op = SW_OP_CONV, .x = problem->x, .w = problem->gate, .has_w = true};
    sw_views own = *views;
    memcpy(gating.y_extent, problem->x_extent, sizeof gating.y_extent);
    own.of[SW_BUFFER_W] = views->of[SW_BUFFER_GATE];
    own.of[SW_BUFFER_Y] = views->of[SW_BUFFER_X] =
        reserve_box(plan, problem->x_extent, &problem->x, &gating.y);
    if (plan->temporary_bytes >= SW_TOO_LARGE)
        return SW_FAIL(error, SW_UNSUPPORTED, "the workspace would not fit in memory");
    problem->x = gating.y;
    const sw_contraction c = sw_elementwise_contraction(&gating);
    return sw_add_contraction(plan, &c, &own, &sw_plain_method, error);
}

static void take_factor_as_residual(sw_problem_desc *problem, sw_views *views) {
    problem->residual = problem->factor;
    problem->has_residual = true;
    views->of[SW_BUFFER_RESIDUAL] = views->of[SW_BUFFER_FACTOR];
}

void sw_split_epilogue(sw_plan *plan, sw_problem_desc *problem, sw_views *views,
                       sw_later_pass *later) {
    *later =
        (sw_later_pass){.needed = problem->has_factor && problem->has_residual, .views = *views};
    if (!later->needed) {
        if (problem->has_factor) take_factor_as_residual(problem, views);
        return;
    }
    sw_problem_desc rest = *problem;
    later->views.of[SW_BUFFER_X] = views->of[SW_BUFFER_Y] =
        reserve_box(plan, problem->y_extent, &rest.y, &problem->y);
    rest.x = problem->y;
    rest.has_w = rest.has_bias = false;
    rest.x_zero_point = rest.w_zero_point = 0;
    problem->rescaling.y_factor = 1;
    problem->rescaling.y_zero_point = 0;

    /* A scale comes before the residual. So does a slope, if the residual comes last. */
    const bool factor_first = problem->integer || problem->rescaling.residual_last;
    (factor_first ? &rest : problem)->has_factor = false;
    (factor_first && !problem->integer ? &rest : problem)->activation.kind = SW_ACTIVATION_NONE;
    if (factor_first) take_factor_as_residual(problem, views);
    else take_factor_as_residual(&rest, &later->views);
    later->contraction = sw_elementwise_contraction(&rest);
    later->contraction.requantizes = problem->integer;
}
