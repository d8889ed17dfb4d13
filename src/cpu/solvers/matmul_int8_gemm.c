/* Quantized weights times many columns in 8 bits, on the kernel that cpu/blocks/panels.h explains.
 * k is cut so that the activations of a batch stay in L2 while a task's rows go by.
 *
 * A prepared batch is [tile of columns][group]. */
#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rows.h"
#include "cpu/solvers/solver.h"

typedef struct {
    const sw_plan *plan;
    const sw_product *product;
} step;

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    (void)columns;
    sw_quantized_unit units[SW_STRETCH / SW_UNIT];
    sw_block_kernels_of(plan)->quantize(&(sw_quantization){plan->problem.w.type, true, values,
                                                           units, sw_ceil_div(count, SW_UNIT), 1});
    const int64_t before = column / SW_TILE_COLUMNS * plan->problem.matmul.k + first;
    sw_place_in_tile(units, count / SW_GROUP, (sw_quantized_group *)batch + before / SW_GROUP,
                     column % SW_TILE_COLUMNS);
}

static void multiply_piece(const sw_stage *s, int64_t row, const void *argument) {
    const sw_plan *plan = ((const step *)argument)->plan;
    const sw_product *p = ((const step *)argument)->product;
    const sw_block_kernels *kernels = sw_block_kernels_of(plan);
    const int64_t depth = plan->problem.matmul.k;
    kernels->int8_panels[plan->problem.w.type](
        &(sw_int8_panels){.m = s->rows,
                          .tiles = sw_ceil_div(p->columns, SW_TILE_COLUMNS),
                          .groups = sw_min(s->count, depth - s->first) / SW_GROUP,
                          .w = s->w,
                          .x = (const sw_quantized_group *)p->x + s->first / SW_GROUP,
                          .sums = p->sums + row,
                          .w_pitch = s->pitch,
                          .x_pitch = depth / SW_GROUP,
                          .sums_pitch = p->sums_pitch,
                          .panel = p->scratch});
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const sw_int8_tuning *tuning = sw_block_kernels_of(plan)->tuning;
    const int64_t depth = plan->problem.matmul.k;
    const int64_t x_bytes = sw_ceil_div(p->columns, SW_TILE_COLUMNS) * (depth / SW_GROUP) *
                            (int64_t)sizeof(sw_quantized_group);
    const int64_t chunk = sw_round_up(
        sw_ceil_div(depth, sw_ceil_div(x_bytes, tuning->panels_x_bytes)), SW_LONGEST_BLOCK);
    for (int64_t first = 0; first < depth; first += chunk)
        sw_stage_weights(&plan->problem, p->w, p->rows, first, sw_min(chunk, depth - first),
                         multiply_piece, &(step){plan, p});
}

static sw_status plan_int8_gemm(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    sw_status status = sw_check_int8_products(problem, error);
    if (status) return status;
    const sw_int8_tuning *tuning = sw_block_kernels_of(plan)->tuning;
    const int64_t lanes = sw_kernels_of(plan)->lanes,
                  panel_rows = sw_block_kernels_of(plan)->panel_rows;
    const sw_matmul_style style = {
        .max_columns = tuning->panels_n,
        .granule = SW_TILE_COLUMNS,
        .column_floats = problem->matmul.k / SW_GROUP *
                         (int64_t)(sizeof(sw_quantized_group) / sizeof(float) / SW_TILE_COLUMNS),
        .max_rows = tuning->panels_m,
        .row_granule = sw_round_up(panel_rows, SW_MAX_LANES),
        .scratch_floats = panel_rows * SW_PANEL_GROUPS * SW_PANEL_GROUP_FLOATS,
        .store = store,
        .multiply = multiply};
    status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    plan->roundings = SW_POLICY_INT8;
    const int64_t usual = ((const sw_matmul *)plan->state)->batching.usual;
    const double filled =
        (double)sw_round_up(problem->matmul.m, panel_rows) / (double)problem->matmul.m;
    const double product = sw_panels_share_scales(problem->w.type)
                               ? tuning->panel_product_shared_scale
                               : tuning->panel_product;
    plan->cost += sw_weights_read(plan) * filled / (double)lanes *
                  (product * (double)sw_round_up(usual, SW_TILE_COLUMNS) + tuning->panel_unpack);
    return SW_OK;
}

static const sw_cpu_algorithm algorithm = {.plan = plan_int8_gemm};

const sw_solver sw_matmul_int8_gemm_solvers[] = {
    {SW_CPU_SOLVER("int8-gemm", SW_MATMULS, algorithm)}, {0}};
