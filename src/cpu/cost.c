#include "cpu/cost.h"

#include <math.h>

#include "cpu/box.h"

/* A step of K issues two FMAs or two loads in a cycle, and cannot outrun the latency of its
 * accumulators. The stores of the tile follow. */
double sw_tile_cycles(const sw_f32_tuning *tuning, double rows, double vectors, double k) {
    const double fmas = rows * vectors, loads = rows + vectors + 1;
    return k * fmax(fmax(fmas, loads) / 2, tuning->fma_latency) + fmas + tuning->tile_overhead;
}

double sw_gemm_cycles(const sw_kernels *kernels, int64_t m, int64_t n, double k) {
    double down = (double)sw_ceil_div(m, kernels->tile_rows);
    double across = (double)sw_ceil_div(n, kernels->panel);
    double vectors = (double)sw_ceil_div(n, kernels->lanes);
    return down * across * sw_tile_cycles(kernels->tuning, (double)m / down, vectors / across, k);
}

double sw_fetch_cycles(const sw_plan *plan, double bytes) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    return bytes / (bytes < tuning->l2_bytes   ? tuning->l2_rate
                    : bytes < tuning->l3_bytes ? tuning->l3_rate
                                               : tuning->memory_rate);
}

/* For one float, moved in runs of `run` between scratch and an operand whose own runs lie along
 * channels or along pixels. */
static double move_cycles(const sw_plan *plan, const sw_strides *operand, bool channels_last,
                          int64_t run, int64_t step) {
    double lanes = sw_kernels_of(plan)->lanes, filled = fmin((double)run, lanes);
    bool same_order = sw_is_channels_last(operand) == channels_last;
    int64_t nearest = operand->stride[sw_is_channels_last(operand) ? SW_C : SW_W];
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    if ((nearest != sw_type_size(operand->type) && nearest != 0) || step > 2)
        return tuning->copy_scalar;
    if (same_order) return (step == 2 ? tuning->copy_evens : tuning->copy_vector) / filled;
    return step == 2 ? tuning->copy_scalar
                     : fmin(tuning->copy_transposed / filled, tuning->copy_scalar);
}

double sw_window_cycles(const sw_plan *plan, const sw_window *window) {
    const sw_problem_desc *problem = &plan->problem;
    double strips = 1;
    for (int a = 0; a < SW_AXES; a++) strips *= (double)window->axis[a].strips;
    int64_t run = window->channels_last ? problem->in_channels : window->axis[SW_H].pitch;
    int64_t step = sw_is_channels_last(&problem->x) ? 1 : window->axis[SW_W].step;
    return strips * 3 * sw_tuning_of(plan)->call +
           (double)window->floats *
               move_cycles(plan, &problem->x, window->channels_last, run, step);
}

double sw_regrouping_cycles(const sw_plan *plan, int64_t channels) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const double lanes = sw_kernels_of(plan)->lanes;
    if (channels <= 2) return (double)(channels - 1) * tuning->copy_evens / lanes;
    return tuning->copy_transposed / fmin((double)channels, lanes);
}

double sw_shared_line_cycles(const sw_plan *plan) {
    const sw_problem_desc *p = &plan->problem;
    const sw_strides *outputs = p->op == SW_OP_CONV_BACKWARD_WEIGHTS ? &p->w : &p->y;
    double read = 1, lines = 0;
    for (const sw_axis *a = p->axis; a < p->axis + SW_AXES; a++)
        read *= (double)sw_min(a->in, sw_times(a->out, sw_min(a->stride, a->taps)));
    if (sw_is_channels_last(&p->x) && p->in_channels < SW_LINE_FLOATS / 2) lines += read;
    if (sw_is_channels_last(outputs) && p->out_channels / p->phases.count < SW_LINE_FLOATS / 2)
        lines += (double)p->pixels * (double)p->phases.count;
    return (double)(p->groups - 1) * lines * sw_tuning_of(plan)->shared_line;
}

double sw_read_cycles(const sw_plan *plan, bool channels_last) {
    const sw_problem_desc *problem = &plan->problem;
    int64_t channels = problem->groups * problem->in_channels;
    double floats = (double)channels;
    for (int a = 0; a < SW_AXES; a++) floats *= (double)problem->axis[a].in;
    return floats * move_cycles(plan, &problem->x, channels_last,
                                channels_last ? channels : problem->axis[SW_W].in,
                                channels_last ? 1 : problem->axis[SW_W].stride);
}

double sw_emit_cycles(const sw_plan *plan, bool channels_last, bool by_kernel) {
    const sw_problem_desc *problem = &plan->problem;
    const double outputs =
        (double)problem->pixels * (double)(problem->groups * problem->out_channels);
    if (by_kernel) return outputs / sw_kernels_of(plan)->lanes;
    int64_t channels = problem->out_channels * (problem->in_channels == 1 ? problem->groups : 1);
    int64_t run = channels_last ? channels : problem->axis[SW_W].out;
    if (!channels_last && sw_is_channels_last(&problem->y))
        run = sw_min(run, sw_kernels_of(plan)->tile_rows);
    return outputs * move_cycles(plan, &problem->y, channels_last, run, 1);
}
