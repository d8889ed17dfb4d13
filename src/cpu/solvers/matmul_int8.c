/* Quantized weights times activations that are quantized to 8 bits, on the kernel that
 * cpu/blocks/products.h explains. The weights are unpacked in
 * registers from where they lie, once for a whole batch. With many columns, k is cut so that their
 * activations stay in cache.
 *
 * A prepared batch is [unit][column]. */
#include <string.h>

#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rows.h"
#include "cpu/solvers/solver.h"

typedef struct {
    const sw_plan *plan;
    const sw_product *product;
} step;

/* A row that ends inside a unit need not be copied: its last unit can begin early, and meet zeros
 * in the weights that it repeats. */
static int64_t repeated_weights(const sw_problem_desc *problem) {
    const bool can = problem->matmul.k > SW_UNIT && sw_weights_are_contiguous(problem);
    return can ? sw_round_up(problem->matmul.k, SW_UNIT) - problem->matmul.k : 0;
}

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    const sw_block_kernels *kernels = sw_block_kernels_of(plan);
    sw_quantization q = {.weights = plan->problem.w.type,
                         .x = values,
                         .to = (sw_quantized_unit *)batch + first / SW_UNIT * columns + column,
                         .units = count / SW_UNIT,
                         .pitch = columns};
    kernels->quantize(&q);
    if (count % SW_UNIT == 0) return;
    float last[SW_UNIT] = {0};
    memcpy(last + repeated_weights(&plan->problem), values + q.units * SW_UNIT,
           (size_t)(count % SW_UNIT) * sizeof *last);
    q.x = last;
    q.to += q.units * columns;
    q.units = 1;
    kernels->quantize(&q);
}

static sw_int8_dots dots_from(const sw_product *p, int64_t first) {
    return (sw_int8_dots){.n = p->columns,
                          .x = (const sw_quantized_unit *)p->x + first / SW_UNIT * p->columns,
                          .sums = p->sums,
                          .sums_pitch = p->sums_pitch,
                          .partials = p->scratch};
}

static void multiply_piece(const sw_stage *s, int64_t row, const void *argument) {
    const sw_plan *plan = ((const step *)argument)->plan;
    sw_int8_dots d = dots_from(((const step *)argument)->product, s->first);
    d.m = s->rows;
    d.units = s->count / SW_UNIT;
    d.w = s->w;
    d.w_pitch = s->pitch;
    d.sums += row;
    sw_block_kernels_of(plan)->int8_dots[plan->problem.w.type](&d);
}

static void multiply_in_place(const sw_plan *plan, const sw_product *p, int64_t first,
                              int64_t count) {
    const sw_type_traits f = sw_traits_of(plan->problem.w.type);
    sw_int8_dots d = dots_from(p, first);
    d.m = p->rows;
    d.units = sw_ceil_div(count, SW_UNIT);
    d.w = p->w + first / f.length * f.bytes;
    d.w_pitch = plan->problem.w.stride[SW_W];
    d.overlap = (d.units * SW_UNIT - count) / f.length * f.bytes;
    sw_block_kernels_of(plan)->int8_dots[plan->problem.w.type](&d);
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const sw_int8_tuning *tuning = sw_block_kernels_of(plan)->tuning;
    const int64_t depth = plan->problem.matmul.k;
    const int64_t max_k =
        sw_max(tuning->int8_x_bytes / (int64_t)sizeof(sw_quantized_unit) / p->columns, 1) * SW_UNIT;
    const int64_t chunk =
        sw_round_up(sw_ceil_div(depth, sw_ceil_div(depth, max_k)), SW_LONGEST_BLOCK);
    for (int64_t first = 0; first < depth; first += chunk) {
        const int64_t count = sw_min(chunk, depth - first);
        if (repeated_weights(&plan->problem)) multiply_in_place(plan, p, first, count);
        else
            sw_stage_weights(&plan->problem, p->w, p->rows, first, count, multiply_piece,
                             &(step){plan, p});
    }
}

static sw_status plan_int8(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_status status = sw_check_int8_products(problem, error);
    if (status) return status;
    const sw_int8_tuning *tuning = sw_block_kernels_of(plan)->tuning;
    const sw_matmul_style style = {.max_columns = tuning->int8_n,
                                   .granule = 1,
                                   .column_floats =
                                       sw_ceil_div(problem->matmul.k, SW_UNIT) *
                                       (int64_t)(sizeof(sw_quantized_unit) / sizeof(float)),
                                   .max_rows = tuning->int8_m,
                                   .row_granule = SW_MAX_LANES,
                                   .scratch_floats = 4 * tuning->int8_n * SW_MAX_LANES,
                                   .store = store,
                                   .multiply = multiply};
    status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    plan->roundings = SW_POLICY_INT8;
    const double products = (double)problem->matmul.n * (double)problem->matmul.m *
                            (double)sw_round_up(problem->matmul.k, SW_UNIT);
    plan->cost += (tuning->int8_product * products + tuning->int8_unpack * sw_weights_read(plan)) /
                  sw_kernels_of(plan)->lanes;
    return SW_OK;
}

static const sw_cpu_algorithm algorithm = {.plan = plan_int8};

const sw_solver sw_matmul_int8_solvers[] = {{SW_CPU_SOLVER("int8", SW_MATMULS, algorithm)}, {0}};
