/* Quantized weights times activations that are rounded to 8 bits. The weights are unpacked in
 * registers from where they lie, once for a whole batch. With many columns, k is cut so that their
 * activations stay in cache.
 *
 * A prepared batch is [unit][column]. */
#include <string.h>

#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rounding.h"
#include "cpu/matmul/rows.h"

enum { WIDEST = 64, TASK_ROWS = 256, X_BYTES = 160 << 10 };

typedef struct {
    const sw_plan *plan;
    const sw_product *product;
} step;

/* A row that ends inside a unit need not be copied: its last unit can begin early, and meet zeros
 * in the weights that it repeats. */
static int64_t repeated_weights(const sw_conv *conv) {
    const bool can = conv->in_channels > SW_UNIT && sw_weights_are_contiguous(conv);
    return can ? sw_round_up(conv->in_channels, SW_UNIT) - conv->in_channels : 0;
}

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    float last[SW_UNIT];
    for (int64_t i = 0; i < count; i += SW_UNIT) {
        const size_t zeros = count - i < SW_UNIT ? (size_t)repeated_weights(&plan->conv) : 0;
        if (zeros) {
            memset(last, 0, zeros * sizeof *last);
            memcpy(last + zeros, values + i, (SW_UNIT - zeros) * sizeof *last);
        }
        sw_round_unit(plan->block_kernels, plan->conv.w.type, zeros ? last : values + i,
                      (sw_rounded_unit *)batch + (first + i) / SW_UNIT * columns + column);
    }
}

static sw_int8_dots dots_from(const sw_product *p, int64_t first) {
    return (sw_int8_dots){.columns = p->columns,
                          .x = (const sw_rounded_unit *)p->x + first / SW_UNIT * p->columns,
                          .sums = p->sums,
                          .sums_pitch = p->sums_pitch,
                          .partials = p->room};
}

static void multiply_piece(const sw_stage *s, int64_t row, const void *argument) {
    const sw_plan *plan = ((const step *)argument)->plan;
    sw_int8_dots d = dots_from(((const step *)argument)->product, s->first);
    d.rows = s->rows;
    d.units = s->count / SW_UNIT;
    d.w = s->w;
    d.w_pitch = s->pitch;
    d.sums += row;
    plan->block_kernels->int8_dots[plan->conv.w.type](&d);
}

static void multiply_in_place(const sw_plan *plan, const sw_product *p, int64_t first,
                              int64_t count) {
    const sw_block_format f = sw_format_of(plan->conv.w.type);
    sw_int8_dots d = dots_from(p, first);
    d.rows = p->rows;
    d.units = sw_ceil_div(count, SW_UNIT);
    d.w = p->w + first / f.length * f.bytes;
    d.w_pitch = plan->conv.w.stride[SW_W];
    d.overlap = (d.units * SW_UNIT - count) / f.length * f.bytes;
    plan->block_kernels->int8_dots[plan->conv.w.type](&d);
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const int64_t depth = plan->conv.in_channels;
    const int64_t most = X_BYTES / (int64_t)sizeof(sw_rounded_unit) / p->columns * SW_UNIT;
    const int64_t chunk =
        sw_round_up(sw_ceil_div(depth, sw_ceil_div(depth, most)), SW_LONGEST_BLOCK);
    for (int64_t first = 0; first < depth; first += chunk) {
        const int64_t count = sw_min(chunk, depth - first);
        if (repeated_weights(&plan->conv)) multiply_in_place(plan, p, first, count);
        else
            sw_stage_weights(&plan->conv, p->w, p->rows, first, count, multiply_piece,
                             &(step){plan, p});
    }
}

static sw_status plan_int8(sw_plan *plan, sw_error *error) {
    const sw_conv *conv = &plan->conv;
    if (!(conv->policy & SW_POLICY_INT8))
        return SW_FAIL(error, SW_UNSUPPORTED, "the policy does not allow activations in 8 bits");
    if (!sw_is_quantized(conv->w.type) || sw_format_of(conv->w.type).traits & SW_ROTATED)
        return SW_FAIL(error, SW_UNSUPPORTED, "%s weights are not whole numbers with a scale",
                       sw_type_name(conv->w.type));
    const sw_matmul_style style = {.widest = WIDEST,
                                   .granule = 1,
                                   .column_floats =
                                       sw_ceil_div(conv->in_channels, SW_UNIT) *
                                       (int64_t)(sizeof(sw_rounded_unit) / sizeof(float)),
                                   .rows = TASK_ROWS,
                                   .row_granule = SW_MAX_LANES,
                                   .room_floats = (int64_t)4 * WIDEST * SW_MAX_LANES,
                                   .store = store,
                                   .multiply = multiply};
    sw_status status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    plan->roundings = SW_POLICY_INT8;
    const double products = (double)conv->pixels * (double)conv->out_channels *
                            (double)sw_round_up(conv->in_channels, SW_UNIT);
    plan->cycles += (0.25 * products + 0.8 * sw_weights_read(plan)) / plan->kernels->lanes;
    return SW_OK;
}

const sw_solver sw_matmul_int8 = {.name = "int8",
                                  .op = SW_OP_MATMUL,
                                  .plan = plan_int8,
                                  .run = sw_matmul_run,
                                  .preparation = &sw_matmul_preparation};
