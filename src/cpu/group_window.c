#include "cpu/group_window.h"

#include "cpu/box.h"
#include "cpu/cost.h"

sw_status sw_plan_group_window(sw_group_window *window, sw_plan *plan,
                               const sw_strip_rule rules[SW_AXES], const int64_t outputs[SW_AXES],
                               int64_t groups, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const int64_t inputs = problem->in_channels;
    window->plane = sw_window_shape(problem->axis, rules, outputs, groups, true);
    window->as_in_x = sw_window_shape(problem->axis, rules, outputs, groups * inputs, true);
    window->plane_pitch = (sw_ceil_div(window->plane.floats, SW_LINE_FLOATS) | 1) * SW_LINE_FLOATS;
    const int64_t floats = sw_times(window->plane_pitch, inputs);
    if (sw_max(floats, window->as_in_x.floats) > SW_MAX_WINDOW_FLOATS)
        return SW_FAIL(error, SW_UNSUPPORTED, "the kernel is too large for a window in scratch");
    window->planes_at = sw_reserve_floats(plan, floats);
    window->as_in_x_at =
        inputs > 1 ? sw_reserve_floats(plan, window->as_in_x.floats) : window->planes_at;
    return SW_OK;
}

void sw_fill_group_window(const sw_group_window *window, const sw_job *job, sw_block block,
                          float *scratch) {
    const int64_t inputs = job->plan->problem.in_channels, groups = block.count[SW_C];
    block.first[SW_C] *= inputs;
    block.count[SW_C] *= inputs;
    float *as_in_x = scratch + window->as_in_x_at;
    sw_window_fill(&window->as_in_x, job, block.first, block.count, false, as_in_x);
    if (inputs == 1) return;
    const int64_t to_pitch = window->plane.axis[SW_W].pitch,
                  from_pitch = window->as_in_x.axis[SW_W].pitch,
                  positions = (window->plane.floats - SW_MAX_LANES) / to_pitch;
    sw_copy_box(sw_kernels_of(job->plan), (int64_t[]){1, 1, inputs, positions, groups},
                scratch + window->planes_at,
                &(sw_strides){SW_F32, {0, 0, 4 * window->plane_pitch, 4 * to_pitch, 4}}, as_in_x,
                &(sw_strides){SW_F32, {0, 0, 4, 4 * from_pitch, 4 * inputs}});
}

double sw_group_window_cycles(const sw_plan *plan, const sw_group_window *window) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const double floats = (double)window->as_in_x.floats;
    const double filling =
        sw_is_channels_last(&plan->problem.x) ? tuning->copy_vector : tuning->copy_transposed;
    return 3 * tuning->call + floats * filling / sw_kernels_of(plan)->lanes +
           floats * sw_regrouping_cycles(plan, plan->problem.in_channels);
}
