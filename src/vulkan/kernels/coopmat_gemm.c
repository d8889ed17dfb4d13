/* An implicit GEMM on cooperative matrices, for matmuls and for whatever has no halo. Each step of
 * its main loop brings 32 terms of each row and column into shared memory as f16, so strides,
 * padding, types and quantization all end at the loads. */
#include "gpu/kernel_file.h"

#include "vulkan/prelude/matrices.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)
CONFIG(3, TILE_K)

/* Shared memory has a line for each row and then each column, and the tables. A line's fifth chunk
 * puts eight neighbouring lines on different banks. */
#define LINE_CHUNKS 5
#define M_TABLE (4 * LINE_CHUNKS * (VALUE(TILE_M) + VALUE(TILE_N)))
#include "gpu/prelude/offset_tables.h"

#if SW_SECTION == SW_HOST_CODE

enum { SMALLEST_SIDE = 64 };
_Static_assert(4 * LINE_CHUNKS * 2 * SMALLEST_SIDE >= SW_SUM_WORDS,
               "the epilogue's sums must not overwrite the tables");

static const char *check(sw_plan *plan, uint32_t *config) {
    const char *reason = sw_check_matrices(plan, config);
    return reason ? reason : sw_check_tile_is_filled(&plan->problem, config[TILE_M], false);
}

static uint32_t shared_words(const uint32_t *config) { return END_OF_TABLES; }

static double loading_cost(sw_launch *launch, const sw_gpu_limits *limits, int operand) {
    const bool quantized = SW_CODE_HAS(launch->parameters.contraction.spec[operand], SW_QUANTIZED);
    const bool is_float =
        SW_CODE_BYTES(launch->parameters.contraction.spec[operand]) > 1 && !quantized;
    const bool wide = is_float && sw_allow_chunks(launch, operand, SW_GEMM_K, 8);
    return (limits->load_cost + 3 * limits->shared_load_cost) / (wide ? 3 : 1);
}

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    const uint32_t *config = launch->config;
    sw_allow_wide_epilogue(launch);
    const double k =
        sw_tiles_of(launch->parameters.contraction.k_per_split, config[TILE_K]) * config[TILE_K];
    const double outputs = 1 / sw_threads_per_tile_output(config);
    const double loading = (loading_cost(launch, limits, SW_AT_W) * config[TILE_M] +
                            loading_cost(launch, limits, SW_AT_X) * config[TILE_N]) /
                           config[THREADS];
    return (sw_gpu_schedule){
        outputs * SW_EPILOGUE_COST / 4 + k * (outputs / limits->matrix_rate + loading),
        sw_set_grid_of_tiles(launch, config[TILE_M], config[TILE_N]), SW_USUAL_K_UNIT};
}

extern const sw_gpu_code sw_coopmat_gemm_code;

static const sw_gpu_kernel kernel = {.code = &sw_coopmat_gemm_code,
                                     .check = check,
                                     .shared_words = shared_words,
                                     .threads_per_output = sw_threads_per_tile_output,
                                     .schedule = schedule,
                                     .min_k = 256,
                                     .max_k = 8192};

#define METHOD(m, n)                                                                               \
    (const sw_gpu_method) {                                                                        \
        &kernel, { 0, m, n, 32 }                                                                   \
    }
#define SOLVER(m, n)                                                                               \
    SW_GPU_SOLVER_TO_PROVE("coopmat-gemm-" #m "x" #n, SW_CONVOLUTIONS_AND_GRADIENT | SW_MATMULS,   \
                           METHOD(m, n))

const sw_solver sw_coopmat_gemm_solvers[] = {SOLVER(64, 64), SOLVER(64, 128), {0}};

#else

#include "gpu/prelude/tiles.glsl"
#include "vulkan/prelude/matrices.glsl"

#include "gpu/prelude/offset_tables.glsl"

struct source {
    uint address;
    bool wanted; /* false in the padding and past the end of K, which read as zeros */
};

source source_of(uint operand, uint line, uint k, uint k_left) {
    if (operand == SW_AT_W)
        return source(shared_memory[M_TABLE + line] + shared_memory[K_OFFSETS_IN_W + k],
                      k < k_left);
    coordinates c =
        add_coordinates(read_entry(N_TABLE + line, TILE_N), read_entry(K_TABLE + k, TILE_K));
    return source(c.offset[SW_AT_X], k < k_left && in_bounds(c, SW_AT_INPUT));
}

uint load_term(uint operand, uint line, uint k, uint k_left) {
    source from = source_of(operand, line, k, k_left);
    return load_factor(operand, from.address, from.wanted);
}

/* Terms k to k + 7 of a line, as f32. Unrolling overlaps their loads, but is slow to compile while
 * the types are unknown. */
eight load_terms(uint operand, uint line, uint first_k, uint k, uint k_left) {
    eight e = eight_zeros();
    if (operand == SW_AT_W && is_quantized()) {
        ROLLED
        for (uint i = k; i < k + 8; i += 4) {
            four_weights w = zero_weights();
            if (i < k_left) w = dequantize(shared_memory[M_TABLE + line], first_k + i);
            UNROLLED
            for (uint j = 0; j < 4; j++) e = shifted_in(e, floatBitsToUint(w.value[j]));
        }
    } else if (is_wide(operand)) {
        source from = source_of(operand, line, k, k_left);
        e = widen_eight(type_of(operand), load_eight(operand, type_of(operand), BY_CHUNKS,
                                                     from.address, 0, from.wanted ? 8 : 0));
    } else if (compiled_spec(SW_AT_X) == SW_ANY) {
        ROLLED
        for (uint i = 0; i < 8; i++) e = shifted_in(e, load_term(operand, line, k + i, k_left));
    } else {
        UNROLLED
        for (uint i = 0; i < 8; i++) e.bits[i] = load_term(operand, line, k + i, k_left);
    }
    return e;
}

/* Neighbouring threads go the way that lies closer in memory: along K, or from line to line. */
void load_lines(uint operand, uint first_line, uint lines, uint first_k, uint k_left) {
    bool along_k = spec(operand == SW_AT_W ? SW_SPEC_W_ALONG_K : SW_SPEC_X_ALONG_K) != 0 ||
                   (operand == SW_AT_W && is_quantized());
    ROLLED
    for (uint i = thread_index(); i < 4 * lines; i += THREADS) {
        uint line = along_k ? i / 4 : i % lines, c = along_k ? i % 4 : i / lines;
        uint to = (first_line + line) * LINE_CHUNKS + c;
        if (is_wide(operand) && type_of(operand) == SW_GPU_F16) {
            source from = source_of(operand, line, 8 * c, k_left);
            copy_chunk(to, operand, from.address, from.wanted);
        } else {
            store_shared_chunk(
                to, as_element(SW_GPU_F16, load_terms(operand, line, first_k, 8 * c, k_left), 0));
        }
    }
}

tile own_tile;

void finish_column_of_tile(eight_rows rows, uint column, eight values) {
    if (column < own_tile.columns)
        finish_column(rows, column_of_tile(own_tile, COLUMN_NUMBERS, column), values);
}

void run() {
    own_tile = locate_tile(COLUMN_NUMBERS);
    if (own_tile.columns == 0) return;
    fill_tables(own_tile);
    clear_matrices();
    uint end = end_of_k(own_tile.batch);
    ROLLED
    for (uint first_k = own_tile.batch.offset[SW_AT_FIRST_K]; first_k < end; first_k += TILE_K) {
        load_lines(SW_AT_W, 0, TILE_M, first_k, end - first_k);
        load_lines(SW_AT_X, TILE_M, TILE_N, first_k, end - first_k);
        barrier();
        fill_k_table(first_k + TILE_K);
        /* Unrolling is left to the driver. With small matrices it takes long to compile. */
        for (uint word = 0; word < TILE_K / 2; word += MATRIX_K / 2) {
            load_shared_weights(4 * LINE_CHUNKS * subgroup_row() + word, 4 * LINE_CHUNKS);
            multiply_columns(4 * LINE_CHUNKS * (TILE_M + subgroup_column()) + word,
                             4 * LINE_CHUNKS);
        }
        barrier();
    }
    finish_matrices(own_tile.batch, own_tile.first_m);
}

#endif
