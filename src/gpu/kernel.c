#include "gpu/kernel.h"

#include <assert.h>
#include <math.h>

#include "gpu/encode.h"

/* Below the first, a problem is too small for idle rows to matter. However small a group is, each
 * row of its tile goes through one whole step of the main loop, which the second stands for. */
enum { MAX_IDLE_PRODUCTS = 1 << 22, MIN_ROW_PRODUCTS = 1024 };

void sw_set_grid(sw_launch *launch, uint32_t first, uint32_t second, uint32_t third,
                 uint32_t last) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    assert((double)first * second * third * last <= INT32_MAX);
    p->grid[0] = sw_divisor_of(first);
    p->grid[1] = sw_divisor_of(second);
    p->grid[2] = sw_divisor_of(third);
    p->workgroups = p->work_items = first * second * third * last;
}

/* index_along in prelude/coordinates.glsl reads this order. */
void sw_set_grid_of_threads(sw_launch *launch, uint32_t columns) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t batch = sw_size_of(launch, SW_BATCH), rows = sw_size_of(launch, SW_GEMM_M);
    switch (p->spec[SW_SPEC_Y_ALONG]) {
    case SW_BATCH: sw_set_grid(launch, batch, columns, rows, 1); break;
    case SW_GEMM_M: sw_set_grid(launch, rows, columns, batch, 1); break;
    default: sw_set_grid(launch, columns, rows, batch, 1); break;
    }
    p->workgroups = sw_tiles_of(p->work_items, launch->config[0]);
}

double sw_threads_per_tile_output(const uint32_t *config) {
    return (double)config[0] / (config[1] * config[2]);
}

/* Only the device sees the ids. So a workgroup starts for each tile that an expert could need, or,
 * if those are fewer, for each column that could be the first of a tile. */
double sw_set_grid_of_tiles(sw_launch *launch, uint32_t tile_m, uint32_t tile_n) {
    sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t n = sw_size_of(launch, SW_GEMM_N), experts = p->experts.count;
    const uint32_t tiles_m = sw_tiles_of(sw_size_of(launch, SW_GEMM_M), tile_m),
                   tiles_n = sw_tiles_of(n, tile_n);
    p->grid_by_column = n < experts * tiles_n;
    if (p->grid_by_column) sw_set_grid(launch, tiles_m, 1, n, sw_size_of(launch, SW_BATCH));
    else sw_set_grid(launch, tiles_m, tiles_n, experts, sw_size_of(launch, SW_BATCH));
    const double full_tiles = floor((double)n / tile_n), partial_tiles = fmin(experts, n);
    return fmin(1, (full_tiles + partial_tiles) / (p->grid_by_column ? n : experts * tiles_n));
}

/* The axes of a run must move no bounded coordinate, so that a chunk is all inside the image or all
 * padding. Every other step must keep chunks aligned. */
bool sw_allow_chunks(sw_launch *launch, int operand, int dimension, uint32_t elements) {
    sw_binding *binding = &launch->operand[operand];
    const sw_contraction_parameters *p = &launch->parameters.contraction;
    const uint32_t size = binding->alignment;
    uint32_t run = size, other_steps = (uint32_t)(binding->start - (uint64_t)binding->low);
    if (operand == SW_AT_W) other_steps |= p->experts.w_step;
    for (int d = 0; d < SW_DIMENSIONS; d++) {
        bool contiguous = d == dimension;
        for (uint32_t a = 0; a < p->dimension[d].rank; a++) {
            const sw_axis_parameters *axis = &p->dimension[d].axis[a];
            contiguous = contiguous && axis->step[operand] == run;
            for (int i = 0; i < SW_BOUNDED_AXES && operand != SW_AT_W; i++)
                contiguous = contiguous && !axis->step[sw_first_coordinate(operand) + i];
            if (contiguous) run *= axis->extent.value;
            else other_steps |= axis->step[operand];
        }
    }
    const bool allowed = binding->bytes && size && (other_steps | run) % SW_CHUNK_BYTES == 0 &&
                         run / size % elements == 0;
    binding->wide = allowed ? SW_CHUNK_BYTES : 0;
    return allowed;
}

void sw_allow_wide_epilogue(sw_launch *launch) {
    sw_allow_chunks(launch, SW_AT_Y, SW_GEMM_M, 8);
    sw_allow_chunks(launch, SW_AT_RESIDUAL, SW_GEMM_M, 8);
}

const char *sw_choose_element(sw_plan *plan, uint32_t allowed, uint32_t *element) {
    static const struct {
        uint32_t element, permission;
    } elements[] = {
        {SW_GPU_F16, SW_POLICY_F16}, {SW_GPU_BF16, SW_POLICY_BF16}, {SW_GPU_TF32, SW_POLICY_TF32}};
    const sw_problem_desc *p = &plan->problem;
    if (p->integer) return "its sums are not integers";
    const uint32_t shared = p->x.type != p->w.type || p->has_gate ? 0
                            : p->x.type == SW_F16                 ? SW_POLICY_F16
                            : p->x.type == SW_BF16                ? SW_POLICY_BF16
                                                                  : 0;
    const uint32_t choices = allowed & (shared & allowed ? shared : p->policy);
    for (size_t i = 0; i < sizeof elements / sizeof *elements; i++) {
        if (!(choices & elements[i].permission)) continue;
        *element = elements[i].element;
        plan->roundings = elements[i].permission & ~shared;
        return NULL;
    }
    return allowed & SW_POLICY_TF32
               ? "x and w must both be f16 or bf16, or the policy must allow f16, bf16 or tf32"
           : allowed & SW_POLICY_BF16
               ? "x and w must both be f16 or bf16, or the policy must allow f16 or bf16"
               : "x and w must both be f16, or the policy must allow f16";
}

/* An f32 kernel spends a tenth of its instructions on loads from shared memory. */
double sw_rate_of(const sw_gpu_limits *limits, uint32_t element) {
    return element == SW_GPU_F32      ? 0.9
           : element == SW_GPU_TF32   ? limits->matrix_rate / 2
           : element == SW_GPU_BF16X3 ? limits->matrix_rate / 6
                                      : limits->matrix_rate;
}

int64_t sw_columns_per_matrix(const sw_problem_desc *problem) {
    if (sw_is_matmul(problem->op))
        return problem->matmul.n / problem->w_extent[SW_D] / problem->w_extent[SW_H];
    return problem->op == SW_OP_CONV_BACKWARD_WEIGHTS ? problem->in_channels * problem->taps
                                                      : problem->pixels;
}

static bool wastes_tile(const sw_problem_desc *p, double tile_m, bool smallest) {
    const bool matmul = sw_is_matmul(p->op);
    const double batch = matmul ? 1 : (double)p->groups;
    const double row_products = matmul
                                    ? (double)p->matmul.n * (double)p->matmul.k
                                    : (double)p->pixels * (double)p->taps * (double)p->in_channels;
    if (tile_m * batch * fmax(row_products, MIN_ROW_PRODUCTS) <= MAX_IDLE_PRODUCTS) return false;
    if (!smallest) {
        /* Each phase of a transposed convolution adds rows, and there is at most one for a tap. */
        const double phases = p->op == SW_OP_CONV_TRANSPOSE ? (double)p->taps : 1;
        return 2 * (double)(matmul ? p->matmul.m : p->out_channels) * phases <= tile_m;
    }
    /* With one channel in and one out, the depthwise kernel takes a convolution, and the GEMV takes
     * a gradient of few taps. */
    if (matmul || p->in_channels > 1 || p->out_channels > 1) return false;
    return p->op != SW_OP_CONV_BACKWARD_WEIGHTS || sw_columns_per_matrix(p) <= SW_MAX_GEMV_COLUMNS;
}

const char *sw_check_tile_is_filled(const sw_problem_desc *problem, uint32_t tile_m,
                                    bool smallest) {
    return wastes_tile(problem, tile_m, smallest)
               ? "a group has too few output channels for this tile"
               : NULL;
}

double sw_fewest_threads(const sw_gpu_limits *limits, const sw_gpu_method *method) {
    const double share = 16 * method->kernel->threads_per_output(method->config);
    return limits->busy_threads * fmin(fmax(share, 1.0 / 3), 1);
}
