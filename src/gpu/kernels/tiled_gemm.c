/* An implicit GEMM on plain multiply-adds. A workgroup computes TILE_M by TILE_N outputs. Each step
 * of its main loop brings TILE_K values of each row and column into shared memory, and each thread
 * multiplies them into THREAD_M by THREAD_N accumulators in registers. The offsets of each row,
 * column and k are decomposed once, into tables in shared memory. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)
CONFIG(3, TILE_K)
CONFIG(4, THREAD_M)
CONFIG(5, THREAD_N)

/* Shared memory, in words: w as [k][m], x as [k][n], and the tables. The padding keeps stores along
 * K on different banks, and each four words aligned. */
#define W_PITCH (VALUE(TILE_M) + 4)
#define X_PITCH (VALUE(TILE_N) + 4)
#define X_TILE (VALUE(TILE_K) * W_PITCH)
#define M_TABLE (X_TILE + VALUE(TILE_K) * X_PITCH)
#include "gpu/prelude/offset_tables.h"

#if SW_SECTION == SW_HOST_CODE

enum { SMALLEST_TILE_M = 16 };

static const char *check(sw_plan *plan, uint32_t *config) {
    return sw_check_tile_is_filled(&plan->problem, config[TILE_M],
                                   config[TILE_M] == SMALLEST_TILE_M);
}

static const char *check_as_fallback(sw_plan *plan, uint32_t *config) {
    const bool needed = plan->problem.integer || sw_op_has(plan->problem.op, SW_TAKES_IDS);
    return needed ? check(plan, config) : "the fma solvers take floats";
}

static uint32_t shared_words(const uint32_t *config) { return END_OF_TABLES; }

static sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    const uint32_t *config = launch->config;
    const double k =
        sw_tiles_of(launch->parameters.contraction.k_per_split, config[TILE_K]) * config[TILE_K];
    const double products = config[THREAD_M] * config[THREAD_N];
    const double reading = limits->shared_load_cost * (config[THREAD_M] + config[THREAD_N]);
    const double filling = (limits->load_cost + 3 * limits->shared_load_cost) *
                           (config[TILE_M] + config[TILE_N]) / config[THREADS];
    return (sw_gpu_schedule){products * SW_EPILOGUE_COST + k * (products + reading + filling),
                             sw_set_grid_of_tiles(launch, config[TILE_M], config[TILE_N]),
                             SW_USUAL_K_UNIT};
}

extern const sw_gpu_code sw_tiled_gemm_code;

#define KERNEL(check)                                                                              \
    {                                                                                              \
        &sw_tiled_gemm_code, check, shared_words, sw_threads_per_tile_output, schedule,            \
            .min_k = 256, .max_k = 8192                                                            \
    }
static const sw_gpu_kernel kernel = KERNEL(check), fallback = KERNEL(check_as_fallback);

/* A tile of m by n, of which each thread has a square of `side`. */
#define METHOD(kernel, m, n, side)                                                                 \
    (const sw_gpu_method) {                                                                        \
        &(kernel), {                                                                               \
            [THREADS] = (m) / (side) * ((n) / (side)), [TILE_M] = (m), [TILE_N] = (n),             \
            [TILE_K] = 16, [THREAD_M] = (side), [THREAD_N] = (side)                                \
        }                                                                                          \
    }
#define SOLVERS(kernel, convolutions, matmuls, m, n, side)                                         \
    SW_GPU_SOLVER("implicit-gemm-" #m "x" #n, convolutions, METHOD(kernel, m, n, side)),           \
        SW_GPU_SOLVER("gemm-" #m "x" #n, matmuls, METHOD(kernel, m, n, side))
#define FOR_ALL(...) SOLVERS(kernel, SW_CONVOLUTIONS_AND_GRADIENT, SW_MATMULS, __VA_ARGS__)
#define FALLBACK(...)                                                                              \
    SOLVERS(fallback, SW_OP_BIT(SW_OP_CONV), SW_OP_BIT(SW_OP_MATMUL_ID), __VA_ARGS__)

const sw_solver sw_tiled_gemm_solvers[] = {
    FOR_ALL(16, 64, 4), FOR_ALL(32, 64, 4), FOR_ALL(64, 128, 8), FOR_ALL(128, 128, 8), {0}};

/* For a module whose own GEMM lacks only integer sums and experts. */
const sw_solver sw_tiled_gemm_fallbacks[] = {FALLBACK(16, 64, 4), FALLBACK(64, 128, 8), {0}};

#elif SW_SECTION == SW_DEVICE_CODE

/* Loops run in batches of this many turns. Unrolling a batch overlaps its loads, but is slow to
 * compile while their types are unknown. */
FUNCTION uint turns_in_a_batch() { return compiled_spec(SW_AT_X) == SW_ANY ? 1 : 4; }

#include "gpu/prelude/tiles.glsl"

#include "gpu/prelude/offset_tables.glsl"

FUNCTION void dequantize_weights(uint first_k, uint k_left) {
    for (uint i = thread_index(); i < TILE_M * TILE_K / 4; i += THREADS) {
        uint m = i / (TILE_K / 4), k = i % (TILE_K / 4) * 4;
        four_weights w = zero_weights();
        if (k < k_left) w = dequantize(shared_memory[M_TABLE + m], first_k + k);
        UNROLLED
        for (uint j = 0; j < 4; j++)
            shared_memory[(k + j) * W_PITCH + m] = floatBitsToUint(w.value[j]);
    }
}

/* In these two, neighbouring threads go the way that lies closer in memory. So each thread keeps
 * one k and walks through the rows or columns, or else keeps one of those and walks through K. */
FUNCTION void load_weights(uint k_left) {
    bool along_k = spec(SW_SPEC_W_ALONG_K) != 0;
    uint kept = thread_index() % (along_k ? TILE_K : TILE_M);
    uint base = shared_memory[(along_k ? K_OFFSETS_IN_W : M_TABLE) + kept];
    ROLLED
    for (uint first = 0; first < TILE_M * TILE_K / THREADS; first += turns_in_a_batch()) {
        UNROLLED
        for (uint turn = 0; turn < turns_in_a_batch(); turn++) {
            uint done = (first + turn) * THREADS;
            uint walked = along_k ? thread_index() / TILE_K + done / TILE_K
                                  : thread_index() / TILE_M + done / TILE_M;
            uint m = along_k ? walked : kept, k = along_k ? kept : walked;
            uint address = base + shared_memory[(along_k ? M_TABLE : K_OFFSETS_IN_W) + walked];
            shared_memory[k * W_PITCH + m] = load_factor(SW_AT_W, address, k < k_left);
        }
    }
}

FUNCTION void load_inputs(uint k_left, uint columns) {
    bool along_k = spec(SW_SPEC_X_ALONG_K) != 0;
    uint kept = thread_index() % (along_k ? TILE_K : TILE_N);
    coordinates base = read_entry((along_k ? K_TABLE : N_TABLE) + kept, along_k ? TILE_K : TILE_N);
    ROLLED
    for (uint first = 0; first < TILE_N * TILE_K / THREADS; first += turns_in_a_batch()) {
        UNROLLED
        for (uint turn = 0; turn < turns_in_a_batch(); turn++) {
            uint done = (first + turn) * THREADS;
            uint walked = along_k ? thread_index() / TILE_K + done / TILE_K
                                  : thread_index() / TILE_N + done / TILE_N;
            uint n = along_k ? walked : kept, k = along_k ? kept : walked;
            coordinates c = add_coordinates(base, read_entry((along_k ? N_TABLE : K_TABLE) + walked,
                                                             along_k ? TILE_N : TILE_K));
            shared_memory[X_TILE + k * X_PITCH + n] = load_factor(
                SW_AT_X, c.offset[SW_AT_X], k < k_left && n < columns && in_bounds(c, SW_AT_INPUT));
        }
    }
}

/* The row or column of the tile that is a thread's i-th. A thread has four neighbours at a time, so
 * that it reads them in one load, and the next thread has the next four. */
FUNCTION uint line_of(uint thread, uint threads, uint i) {
    return (i / 4 * threads + thread) * 4 + i % 4;
}

FUNCTION void run() {
    tile own = locate_tile(COLUMN_NUMBERS);
    if (own.columns == 0) return;
    coordinates batch = own.batch;
    uint thread = thread_index(), first_m = own.first_m, rows = size_along(SW_GEMM_M),
         columns = own.columns, first_k = batch.offset[SW_AT_FIRST_K], end = end_of_k(batch);
    fill_tables(own);

    /* Neighbouring threads go along y, so that their stores coalesce. */
    const uint threads_m = TILE_M / THREAD_M, threads_n = TILE_N / THREAD_N;
    bool along_m = spec(SW_SPEC_Y_ALONG) == SW_GEMM_M;
    uint thread_m = along_m ? thread % threads_m : thread / threads_n,
         thread_n = along_m ? thread / threads_m : thread % threads_n;
    uint acc[THREAD_M * THREAD_N];
    UNROLLED
    for (uint i = 0; i < THREAD_M * THREAD_N; i++) acc[i] = 0;
    for (; first_k < end; first_k += TILE_K) {
        if (is_quantized()) dequantize_weights(first_k, end - first_k);
        else load_weights(end - first_k);
        load_inputs(end - first_k, columns);
        barrier();
        fill_k_table(first_k + TILE_K);
        ROLLED
        for (uint first = 0; first < TILE_K; first += turns_in_a_batch()) {
            UNROLLED
            for (uint turn = 0; turn < turns_in_a_batch(); turn++) {
                uint k = first + turn, x[THREAD_N];
                UNROLLED
                for (uint j = 0; j < THREAD_N; j++)
                    x[j] = shared_memory[X_TILE + k * X_PITCH + line_of(thread_n, threads_n, j)];
                UNROLLED
                for (uint i = 0; i < THREAD_M; i++) {
                    uint w = shared_memory[k * W_PITCH + line_of(thread_m, threads_m, i)];
                    UNROLLED
                    for (uint j = 0; j < THREAD_N; j++)
                        acc[i * THREAD_N + j] = add_product(acc[i * THREAD_N + j], w, x[j]);
                }
            }
        }
        barrier();
    }

    /* Registers cannot be indexed at run time, and unrolling would copy the epilogue for each. So
     * these loops always take the first accumulator, and shift the rest up. */
    ROLLED
    for (uint j = 0; j < THREAD_N; j++) {
        uint n = line_of(thread_n, threads_n, j), column[THREAD_M];
        UNROLLED
        for (uint i = 0; i < THREAD_M; i++) column[i] = acc[i * THREAD_N];
        UNROLLED
        for (uint i = 1; i < THREAD_M * THREAD_N; i++) acc[i - 1] = acc[i];
        if (n >= columns) continue;
        coordinates at = advance(batch, SW_GEMM_N, shared_memory[COLUMN_NUMBERS + n]);
        uint id = id_at(at);
        ROLLED
        for (uint i = 0; i < THREAD_M; i++) {
            uint m = first_m + line_of(thread_m, threads_m, i);
            if (m < rows) finish(advance(at, SW_GEMM_M, m), unless_id_is_bad(id, column[0]));
            UNROLLED
            for (uint next = 1; next < THREAD_M; next++) column[next - 1] = column[next];
        }
    }
}

#else

/* Only the fallbacks. */
using small = sized<64, 16, 64, 16, 4, 4>;
using large = sized<128, 64, 128, 16, 8, 8>;
using in_integers = unquantized<SW_SPEC_INTEGER_SUMS, 1>;

const sw_cuda_instance instances[] = {instance<kernel<small, in_integers>>(),
                                      instance<kernel<large, in_integers>>(),
                                      instance<kernel<small, in_floats<>>>(),
                                      instance<kernel<large, in_floats<>>>(),
                                      {}};

#endif
