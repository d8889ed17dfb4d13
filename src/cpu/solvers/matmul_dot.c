/* A matmul as dot products with the lanes along k, for one to a few columns. Float weights whose
 * rows are contiguous are read where they lie; the rest are decoded a few rows at a time. */
#include <string.h>

#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rows.h"

/* x should stay in the L2 cache, and decoded weights in the L1. */
enum { WIDEST = 16, TASK_ROWS = 96, X_FLOATS = 64 << 10, DECODED_ROWS = 12, DECODED_DEPTH = 512 };

/* An odd number of lines, so that the columns fall in different sets of the cache. */
static int64_t column_pitch(const sw_conv *conv) {
    return (sw_ceil_div(conv->in_channels, SW_LINE_FLOATS) | 1) * SW_LINE_FLOATS;
}

static bool reads_in_place(const sw_conv *conv) {
    return !sw_is_quantized(conv->w.type) && sw_weights_are_contiguous(conv);
}

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    (void)columns;
    memcpy((float *)batch + column * column_pitch(&plan->conv) + first, values,
           (size_t)sw_round_up(count, SW_LINE_FLOATS) * sizeof *values);
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const sw_conv *conv = &plan->conv;
    const bool in_place = reads_in_place(conv);
    const int64_t chunk = in_place ? sw_round_up(X_FLOATS / p->columns, SW_UNIT) : DECODED_DEPTH;
    const int64_t step = in_place ? p->rows : DECODED_ROWS, pitch = DECODED_DEPTH + SW_LINE_FLOATS;
    sw_dots d = {.columns = p->columns, .x_pitch = column_pitch(conv), .sums_pitch = p->sums_pitch};
    d.w_pitch = in_place ? conv->w.stride[SW_W] : 4 * pitch;
    for (int64_t row = 0; row < p->rows; row += step)
        for (int64_t first = 0; first < conv->in_channels; first += chunk) {
            const char *w = p->w + row * conv->w.stride[SW_W];
            d.rows = sw_min(step, p->rows - row);
            d.depth = sw_min(chunk, conv->in_channels - first);
            d.w = in_place ? w + first * conv->w.stride[SW_C] : (const char *)p->room;
            d.x = (const float *)p->x + first;
            d.sums = p->sums + row;
            if (!in_place) sw_read_weights(plan, w, d.rows, first, d.depth, p->room, pitch);
            plan->kernels->dots[in_place ? conv->w.type : SW_F32](&d);
        }
}

static sw_status plan_dot(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    const sw_matmul_style style = {.widest = WIDEST,
                                   .granule = 1,
                                   .column_floats = column_pitch(conv),
                                   .rows = TASK_ROWS,
                                   .row_granule = DECODED_ROWS,
                                   .room_floats =
                                       (int64_t)DECODED_ROWS * (DECODED_DEPTH + SW_LINE_FLOATS),
                                   .store = store,
                                   .multiply = multiply};
    sw_status status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    const double lanes = plan->kernels->lanes, depth = (double)conv->in_channels;
    const double sums = (double)conv->pixels * (double)conv->out_channels;
    plan->cycles +=
        sums * (0.6 * depth / lanes + (reads_in_place(conv) ? 4 : 4 + 4 * depth / DECODED_DEPTH)) +
        sw_weights_read(plan) * (reads_in_place(conv) ? 0.5 : 2) / lanes;
    return SW_OK;
}

const sw_solver sw_matmul_dot = {.name = "dot",
                                 .op = SW_OP_MATMUL,
                                 .plan = plan_dot,
                                 .run = sw_matmul_run,
                                 .preparation = &sw_matmul_preparation};
