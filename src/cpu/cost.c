#include "cpu/cost.h"

#include <math.h>

#include "cpu/box.h"

#define FMA_LATENCY 4.0
#define TILE_CYCLES 12.0 /* entering and leaving a register tile, besides its stores */

static double tile_cycles(double rows, double vectors, double depth) {
    double step = fmax(fmax(rows * vectors, rows + vectors + 1) / 2, FMA_LATENCY);
    return depth * step + rows * vectors + TILE_CYCLES;
}

double sw_gemm_cycles(const sw_kernels *kernels, int64_t rows, int64_t columns, double depth) {
    double down = (double)sw_ceil_div(rows, SW_TILE_ROWS);
    double across = (double)sw_ceil_div(columns, kernels->panel);
    double vectors = (double)sw_ceil_div(columns, kernels->lanes);
    return down * across * tile_cycles((double)rows / down, vectors / across, depth);
}

double sw_fetch_cycles(double bytes) { return bytes / (bytes < 5e5 ? 64 : bytes < 30e6 ? 18 : 12); }

/* For one float, moved in runs of `run` between scratch and an operand whose own runs lie along
 * channels or along pixels. */
static double move_cycles(const sw_plan *plan, const sw_strides *operand, bool channels_last,
                          int64_t run, int64_t step) {
    double lanes = plan->kernels->lanes, filled = fmin((double)run, lanes);
    bool same_order = sw_is_channels_last(operand) == channels_last;
    int64_t nearest = operand->stride[sw_is_channels_last(operand) ? SW_C : SW_W];
    if (operand->type != SW_F32 || (nearest != 4 && nearest != 0) || step > 2) return 1.5;
    if (same_order) return (step == 2 ? 4 : 2) / filled;
    return step == 2 ? 1.5 : fmin(5 / filled, 1.5);
}

double sw_window_cycles(const sw_plan *plan, const sw_window *window) {
    const sw_conv *conv = &plan->conv;
    double strips = 1;
    for (int a = 0; a < SW_AXES; a++) strips *= (double)window->axis[a].strips;
    int64_t run = window->channels_last ? conv->in_channels : window->axis[SW_H].pitch;
    int64_t step = sw_is_channels_last(&conv->x) ? 1 : window->axis[SW_W].step;
    return strips * 3 * SW_CALL_CYCLES +
           (double)window->floats * move_cycles(plan, &conv->x, window->channels_last, run, step);
}

double sw_read_cycles(const sw_plan *plan, bool channels_last) {
    const sw_conv *conv = &plan->conv;
    int64_t channels = conv->groups * conv->in_channels;
    double floats = (double)channels;
    for (int a = 0; a < SW_AXES; a++) floats *= (double)conv->axis[a].in;
    return floats * move_cycles(plan, &conv->x, channels_last,
                                channels_last ? channels : conv->axis[SW_W].in,
                                channels_last ? 1 : conv->axis[SW_W].stride);
}

double sw_emit_cycles(const sw_plan *plan, bool channels_last) {
    const sw_conv *conv = &plan->conv;
    int64_t channels = conv->out_channels * (conv->in_channels == 1 ? conv->groups : 1);
    int64_t run = channels_last ? channels : conv->axis[SW_W].out;
    if (!channels_last && sw_is_channels_last(&conv->y)) run = sw_min(run, SW_TILE_ROWS);
    return (double)conv->pixels * (double)(conv->groups * conv->out_channels) *
           move_cycles(plan, &conv->y, channels_last, run, 1);
}
