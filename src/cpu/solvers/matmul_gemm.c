/* A matmul on the convolutions' register tile, for many columns. The lanes run along the columns,
 * which are transposed once. Weights are dequantized a few rows at a time and broadcast.
 *
 * A prepared batch is [panel][k][column of the panel]. */
#include "cpu/cost.h"
#include "cpu/matmul/matmul.h"
#include "cpu/matmul/rows.h"
#include "cpu/solvers/solver.h"

/* The solver's scratch holds dequantized rows at this pitch, and then the kernel's two tables of
 * offsets. */
static int64_t row_pitch(const sw_f32_tuning *tuning) {
    return tuning->dequantized_k + SW_LINE_FLOATS;
}

static void store(const sw_plan *plan, const float *values, int64_t first, int64_t count,
                  void *batch, int64_t column, int64_t columns) {
    const int64_t panel = sw_kernels_of(plan)->panel, start = column / panel * panel,
                  width = sw_min(panel, columns - start);
    float *to = (float *)batch + start * plan->problem.matmul.k + first * width + (column - start);
    for (int64_t i = 0; i < count; i++) to[i * width] = values[i];
}

/* Each row's piece is too short for the hardware to see the next coming. */
static void fetch_weights(const sw_problem_desc *problem, const char *w, int64_t rows,
                          int64_t first, int64_t count) {
    const sw_type_traits f = sw_traits_of(problem->w.type);
    if (!sw_weights_are_contiguous(problem)) return;
    w += first / f.length * f.bytes;
    for (int64_t row = 0; row < rows; row++)
        sw_fetch_bytes(w + row * problem->w.stride[SW_W], count / f.length * f.bytes);
}

static void multiply(const sw_plan *plan, const sw_product *p) {
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const int64_t pitch = row_pitch(tuning);
    const int64_t depth = plan->problem.matmul.k, panel = sw_kernels_of(plan)->panel;
    const int64_t columns = sw_round_up(p->columns, sw_kernels_of(plan)->lanes);
    int32_t *rows = (void *)(p->scratch + tuning->dequantized_m * pitch),
            *offsets = rows + tuning->dequantized_m;
    for (int32_t i = 0; i < tuning->dequantized_m; i++) rows[i] = i * (int32_t)pitch;
    for (int32_t i = 0; i < sw_min(tuning->dequantized_k, depth); i++) offsets[i] = i;
    sw_gemm g = {.a = p->scratch,
                 .row_offset = rows,
                 .offset = offsets,
                 .c_pitch = 4 * p->sums_pitch,
                 .accumulate = true};
    for (int64_t first = 0; first < depth; first += tuning->dequantized_k)
        for (int64_t row = 0; row < p->rows; row += tuning->dequantized_m) {
            g.k = sw_min(tuning->dequantized_k, depth - first);
            g.m = sw_min(tuning->dequantized_m, p->rows - row);
            sw_read_weights(plan, p->w + row * plan->problem.w.stride[SW_W], g.m, first, g.k,
                            p->scratch, pitch);
            const int64_t next = row + g.m < p->rows ? row + g.m : 0;
            fetch_weights(&plan->problem, p->w + next * plan->problem.w.stride[SW_W], g.m,
                          next ? first : first + g.k, g.k);
            for (int64_t column = 0; column < columns; column += panel) {
                g.n = sw_min(panel, columns - column);
                g.b = (const float *)p->x + column * depth + first * g.n;
                g.c = (char *)(p->sums + row * p->sums_pitch + column);
                sw_kernels_of(plan)->gemm_gather_a(&g);
            }
        }
}

static sw_status plan_gemm(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const sw_matmul_style style = {
        .max_columns = tuning->gemm_n,
        .granule = sw_kernels_of(plan)->lanes,
        .column_floats = problem->matmul.k,
        .max_rows = tuning->gemm_m,
        .row_granule = tuning->dequantized_m,
        .sums_by_row = true,
        .scratch_floats = tuning->dequantized_m * (row_pitch(tuning) + 1) + tuning->dequantized_k,
        .store = store,
        .multiply = multiply};
    sw_status status = sw_matmul_plan(plan, &style, error);
    if (status) return status;
    const int64_t usual = ((const sw_matmul *)plan->state)->batching.usual;
    const double reading =
        sw_is_quantized(problem->w.type) ? tuning->dequantize_vector : tuning->gemm_float_weights;
    plan->cost += (double)problem->matmul.n / (double)usual *
                      sw_gemm_cycles(sw_kernels_of(plan), problem->matmul.m, usual,
                                     (double)problem->matmul.k) +
                  sw_weights_read(plan) * reading / sw_kernels_of(plan)->lanes +
                  (double)problem->matmul.n * (double)problem->matmul.k;
    return SW_OK;
}

static const sw_cpu_algorithm algorithm = {.plan = plan_gemm};

const sw_solver sw_matmul_gemm_solvers[] = {{SW_CPU_SOLVER("gemm", SW_MATMULS, algorithm)}, {0}};
