/* A matmul on the convolutions' register tile, for many columns. The lanes run along the columns,
 * which are transposed once. Weights are decoded a few rows at a time and broadcast.
 *
 * A prepared batch is [panel][k][column of the panel]. */
#include "cpu/cost.h"
#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rows.h"

enum {
    WIDEST = 128,
    TASK_ROWS = 192,
    DECODED_ROWS = 12,
    DEPTH = 512,
    PITCH = DEPTH + SW_LINE_FLOATS
};

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    const int64_t panel = plan->kernels->panel, start = column / panel * panel,
                  width = sw_min(panel, columns - start);
    float *to = (float *)batch + start * plan->conv.in_channels + first * width + (column - start);
    for (int64_t i = 0; i < count; i++) to[i * width] = values[i];
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const int64_t depth = plan->conv.in_channels, panel = plan->kernels->panel;
    const int64_t columns = sw_round_up(p->columns, plan->kernels->lanes);
    int32_t *rows = (void *)(p->room + (ptrdiff_t)DECODED_ROWS * PITCH),
            *offsets = rows + DECODED_ROWS;
    for (int32_t i = 0; i < DECODED_ROWS; i++) rows[i] = i * PITCH;
    for (int32_t i = 0; i < sw_min(DEPTH, depth); i++) offsets[i] = i;
    sw_gemm g = {.a = p->room,
                 .row_offset = rows,
                 .offset = offsets,
                 .c_pitch = 4 * p->sums_pitch,
                 .accumulate = true};
    for (int64_t first = 0; first < depth; first += DEPTH)
        for (int64_t row = 0; row < p->rows; row += DECODED_ROWS) {
            g.depth = sw_min(DEPTH, depth - first);
            g.rows = sw_min(DECODED_ROWS, p->rows - row);
            sw_read_weights(plan, p->w + row * plan->conv.w.stride[SW_W], g.rows, first, g.depth,
                            p->room, PITCH);
            for (int64_t column = 0; column < columns; column += panel) {
                g.columns = sw_min(panel, columns - column);
                g.b = (const float *)p->x + column * depth + first * g.columns;
                g.c = (char *)(p->sums + row * p->sums_pitch + column);
                plan->kernels->gemm_gather_a(&g);
            }
        }
}

static sw_status plan_gemm(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    const sw_matmul_style style = {.widest = WIDEST,
                                   .granule = plan->kernels->lanes,
                                   .column_floats = conv->in_channels,
                                   .rows = TASK_ROWS,
                                   .row_granule = DECODED_ROWS,
                                   .sums_by_row = true,
                                   .room_floats = DECODED_ROWS * PITCH + DECODED_ROWS + DEPTH,
                                   .store = store,
                                   .multiply = multiply};
    sw_status status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    const int64_t usual = ((const sw_matmul *)plan->state)->batching.usual;
    plan->cycles +=
        (double)conv->pixels / (double)usual *
            sw_gemm_cycles(plan->kernels, conv->out_channels, usual, (double)conv->in_channels) +
        sw_weights_read(plan) * 2 / plan->kernels->lanes +
        (double)conv->pixels * (double)conv->in_channels;
    return SW_OK;
}

const sw_solver sw_matmul_gemm = {.name = "gemm",
                                  .op = SW_OP_MATMUL,
                                  .plan = plan_gemm,
                                  .run = sw_matmul_run,
                                  .preparation = &sw_matmul_preparation};
