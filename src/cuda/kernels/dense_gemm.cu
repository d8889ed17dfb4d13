/* A plain GEMM, for 1x1 filters and float matmuls. With one axis of K and no padding, a load needs
 * no table and no bounds: every one is a cp.async of 16 bytes. w must be contiguous along K. x may
 * be contiguous along K, as NHWC is, or along N, as NCHW is.
 *
 * A stage of shared memory holds one step of K, which is four chunks of each row and column. Three
 * stages take turns, as pipelined_gemm.cu explains. They have no padding, so that two blocks fit on
 * a multiprocessor. Instead a chunk's place is XORed with bits of its line, which puts the eight
 * chunks that one matrix of ldmatrix reads on different banks. */
#include "cuda/prelude/instance.cuh"

extern "C" {
#include "gpu/columns.h"
}

namespace {
enum { CONFIG_THREADS, CONFIG_TILE_M, CONFIG_TILE_N, CONFIG_ELEMENT };
constexpr uint STAGES = 3, LINE_CHUNKS = 4;
} // namespace

template <class Config, class Spec> struct dense_gemm {
#include "cuda/prelude/members.cuh"

    static constexpr uint TILE_M = Config::at(CONFIG_TILE_M), TILE_N = Config::at(CONFIG_TILE_N);
    static constexpr uint ELEMENT = Config::at(CONFIG_ELEMENT), SIZE = SW_CODE_BYTES(ELEMENT);
    static constexpr uint CHUNK_K = SW_CHUNK_BYTES / SIZE, TILE_K = LINE_CHUNKS * CHUNK_K;
    static constexpr uint X_LINES = LINE_CHUNKS * TILE_M,
                          STAGE_CHUNKS = LINE_CHUNKS * (TILE_M + TILE_N);
    static constexpr uint OWN_COLUMNS = 8, OWN_CHUNKS = LINE_CHUNKS * TILE_M / THREADS;
    static constexpr uint ROW_CHUNKS = TILE_N / CHUNK_K; /* of one k, where x lies along N */
    static_assert(TILE_M == TILE_N && THREADS * 8 * OWN_COLUMNS == TILE_M * TILE_N);

#include "cuda/prelude/fragments.cuh"

    /* MISALIGNED is for pointers that turn out not to be aligned. It fills a stage as ALONG_K does.
     */
    enum layout { ALONG_K, ALONG_N, MISALIGNED };

    FUNCTION uint in_line(uint line, uint c) { return LINE_CHUNKS * line + (c ^ line / 2 % 4); }
    FUNCTION uint in_row(uint k, uint c) { return ROW_CHUNKS * k + (SIZE == 2 ? c ^ k % 8 : c); }

    FUNCTION void load_line(layout x_layout, uint to, uint operand, uint line, uint k, uint end) {
        if (x_layout != MISALIGNED) return copy_chunk(to, operand, line + k * SIZE, k < end);
        const uint gap = first_step(SW_GEMM_K, operand);
        const eight e = load_eight(operand, ELEMENT, BY_BYTES, line + k * gap, gap,
                                   k < end ? min(end - k, CHUNK_K) : 0);
        chunk c;
        UNROLLED
        for (uint i = 0; i < 4; i++)
            c.word[i] = SIZE == 4 ? e.bits[i] : e.bits[2 * i] | e.bits[2 * i + 1] << 16;
        store_shared_chunk(to, c);
    }

    template <layout X_LAYOUT> FUNCTION void multiply_on_tensor_cores(uint stage) {
        UNROLLED
        for (uint c = 0; c < LINE_CHUNKS; c += 2) {
            uint b[2][4], a[4];
            UNROLLED
            for (uint i = 0; i < 2; i++) {
                const uint line = warp_row() + 16 * i + lane() / 16 * 8 + lane() % 8;
                ldmatrix_x4(b[i], shared_memory + 4 * (stage + in_line(line, c + lane() / 8 % 2)));
            }
            UNROLLED
            for (uint f = 0; f < OWN_COLUMNS / 2; f++) {
                const uint first = warp_column() + 16 * f;
                const uint at = X_LAYOUT == ALONG_N ? in_row(8 * (c + lane() / 16) + lane() % 8,
                                                             first / 8 + lane() / 8 % 2)
                                                    : in_line(first + lane() % 16, c + lane() / 16);
                ldmatrix_x4<X_LAYOUT == ALONG_N>(a, shared_memory + 4 * (stage + X_LINES + at));
                UNROLLED
                for (uint j = 0; j < 4; j++) multiply_fragments<ELEMENT>(f, j, a, b[j / 2]);
            }
        }
    }

    template <layout X_LAYOUT> FUNCTION void multiply_in_f32(uint stage) {
        ROLLED
        for (uint c = 0; c < LINE_CHUNKS; c++) {
            chunk w[8], x;
            const uint first_row = stage + in_line(warp_row() + lane() % 4 * 2, c);
            UNROLLED
            for (uint i = 0; i < 8; i++)
                w[i] = shared_chunk(first_row + LINE_CHUNKS * row_of_line(i));
            UNROLLED
            for (uint j = 0; j < OWN_COLUMNS; j++) {
                if constexpr (X_LAYOUT == ALONG_N) {
                    const uint *row = shared_memory +
                                      4 * (stage + X_LINES + in_row(CHUNK_K * c, 0)) + own_column();
                    UNROLLED
                    for (uint k = 0; k < CHUNK_K; k++)
                        x.word[k] = load_shared<uint>(row + k * TILE_N + 8 * j);
                } else {
                    x = shared_chunk(stage + X_LINES + in_line(own_column(), c) +
                                     LINE_CHUNKS * 8 * j);
                }
                add_products(j, w, x);
            }
        }
    }

    /* A tile that overhangs repeats the last row, and the last column or chunk of columns. */
    template <layout X_LAYOUT>
    FUNCTION void main_loop(coordinates batch, uint first_m, uint first_n) {
        const uint thread = thread_index(), own_line = thread / LINE_CHUNKS,
                   own_chunk = thread % LINE_CHUNKS;
        constexpr uint LINE_STEP = THREADS / LINE_CHUNKS;
        uint rows[OWN_CHUNKS], columns[OWN_CHUNKS];
        UNROLLED
        for (uint i = 0; i < OWN_CHUNKS; i++) {
            const uint line = own_line + i * LINE_STEP;
            const uint m = min(first_m + row_of_line(line), size_along(SW_GEMM_M) - 1);
            const uint n = X_LAYOUT == ALONG_N ? min(first_n + thread % ROW_CHUNKS * CHUNK_K,
                                                     size_along(SW_GEMM_N) - CHUNK_K)
                                               : min(first_n + line, size_along(SW_GEMM_N) - 1);
            rows[i] = advance(batch, SW_GEMM_M, m).offset[SW_AT_W];
            columns[i] = advance(batch, SW_GEMM_N, n).offset[SW_AT_X];
        }
        const uint first = batch.offset[SW_AT_FIRST_K], end = end_of_k(batch);
        ROLLED
        for (uint k = first, stage = 0; k < end + (STAGES - 1) * TILE_K; k += TILE_K) {
            cp_async_wait<STAGES - 2>();
            barrier();
            UNROLLED
            for (uint i = 0; i < OWN_CHUNKS; i++) {
                const uint to = stage + in_line(own_line, own_chunk) + i * THREADS,
                           own_k = k + own_chunk * CHUNK_K;
                const uint row = thread / ROW_CHUNKS + i * (THREADS / ROW_CHUNKS);
                if (k >= end) continue;
                load_line(X_LAYOUT, to, SW_AT_W, rows[i], own_k, end);
                if (X_LAYOUT != ALONG_N)
                    load_line(X_LAYOUT, to + X_LINES, SW_AT_X, columns[i], own_k, end);
                else
                    copy_chunk(stage + X_LINES + in_row(row, thread % ROW_CHUNKS), SW_AT_X,
                               columns[i] + (k + row) * first_step(SW_GEMM_K, SW_AT_X),
                               k + row < end);
            }
            cp_async_commit();
            /* The next stage to be loaded is the one that was loaded two turns ago. */
            stage = stage == (STAGES - 1) * STAGE_CHUNKS ? 0 : stage + STAGE_CHUNKS;
            if (k < first + (STAGES - 1) * TILE_K) continue;
            if constexpr (SIZE == 4) multiply_in_f32<X_LAYOUT>(stage);
            else multiply_on_tensor_cores<X_LAYOUT>(stage);
        }
    }

    FUNCTION void run() {
        const grid_position position = locate_in_grid(workgroup_index());
        const uint first_m = position.index[0] * TILE_M, first_n = position.index[1] * TILE_N;
        const coordinates batch = advance(origin(), SW_BATCH, position.index[2]);
        if constexpr (!is_compiled_wide(SW_AT_X)) main_loop<MISALIGNED>(batch, first_m, first_n);
        else if (spec(SW_SPEC_X_ALONG_K) != 0) main_loop<ALONG_K>(batch, first_m, first_n);
        else main_loop<ALONG_N>(batch, first_m, first_n);

        const eight_rows rows = locate_rows(batch, first_m + own_row());
        const uint first = first_n + own_column(),
                   end = min(first + 8 * OWN_COLUMNS, size_along(SW_GEMM_N));
        ROLLED
        for (uint n = first; n < end; n += 8)
            finish_column(rows, advance(batch, SW_GEMM_N, n), take_column());
    }
};

namespace {

template <uint SIDE, uint ELEMENT, bool WIDE> sw_cuda_instance for_tile() {
    using config = sized<SIDE * SIDE / 64, SIDE, SIDE, ELEMENT>;
    constexpr uint ALIGNMENT =
        WIDE ? SW_ELEMENTS_ALIGNED | SW_WIDE(SW_AT_X) | SW_WIDE(SW_AT_W) : SW_ANY;
    constexpr uint BLOCKS_PER_SM = !WIDE || ELEMENT == SW_GPU_F32 ? 1 : 2;
    return instance<dense_gemm<config, float_weights<SW_SPEC_ALIGNED, ALIGNMENT>>, BLOCKS_PER_SM>();
}

#define FOR_EACH_TILE(element)                                                                     \
    for_tile<64, element, true>(), for_tile<128, element, true>(), for_tile<64, element, false>(), \
        for_tile<128, element, false>()

const sw_cuda_instance instances[] = {
    FOR_EACH_TILE(SW_GPU_F32), FOR_EACH_TILE(SW_GPU_F16), FOR_EACH_TILE(SW_GPU_BF16), {}};
const sw_gpu_code code = {instances};

sw_type type_of_element(uint32_t element) {
    return element == SW_GPU_F32 ? SW_F32 : element == SW_GPU_F16 ? SW_F16 : SW_BF16;
}

const char *check(sw_plan *plan, uint32_t *config) {
    const sw_problem_desc *p = &plan->problem;
    uint32_t *element = &config[CONFIG_ELEMENT];
    if (!sw_is_matmul(p->op) && p->taps > 1) return "the filter has more than one tap";
    if (*element == SW_GPU_F32) {
        if (p->x.type != SW_F32 || p->w.type != SW_F32) return "x and w must both be f32";
    } else {
        if (p->w.type != SW_F16 && p->w.type != SW_BF16) return "w must be f16 or bf16";
        if (sw_choose_element(plan, p->w.type == SW_F16 ? SW_POLICY_F16 : SW_POLICY_BF16, element))
            return "x must have w's type, or the policy must allow that";
    }
    return sw_check_tile_is_filled(p, config[CONFIG_TILE_M], false);
}

/* An x of another type is rounded once, beforehand. */
sw_status prepare(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                  sw_error *error) {
    if (sw_has_padding(c)) return SW_FAIL(error, SW_UNSUPPORTED, "x must have no padding");
    const uint32_t element = config[CONFIG_ELEMENT];
    return c->type[SW_AT_X] == type_of_element(element)
               ? SW_OK
               : sw_prepare_columns(plan, c, views, element, error);
}

const char *lay_out(const sw_contraction *, sw_launch *launch, const sw_gpu_limits *) {
    if (!sw_allow_chunks(launch, SW_AT_W, SW_GEMM_K, 1))
        return "w must be contiguous along K, in aligned runs of 16 bytes";
    const bool along_k = sw_allow_chunks(launch, SW_AT_X, SW_GEMM_K, 1);
    launch->parameters.contraction.spec[SW_SPEC_X_ALONG_K] = along_k;
    return along_k || sw_allow_chunks(launch, SW_AT_X, SW_GEMM_N, 1)
               ? nullptr
               : "x must be contiguous along K or N, in aligned runs of 16 bytes";
}

uint32_t shared_words(const uint32_t *config) {
    return 4 * STAGES * LINE_CHUNKS * (config[CONFIG_TILE_M] + config[CONFIG_TILE_N]);
}

sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    const uint32_t *config = launch->config, side = config[CONFIG_TILE_M],
                   element = config[CONFIG_ELEMENT];
    sw_set_grid(launch, sw_tiles_of(sw_size_of(launch, SW_GEMM_M), side),
                sw_tiles_of(sw_size_of(launch, SW_GEMM_N), side), sw_size_of(launch, SW_BATCH), 1);
    sw_allow_wide_epilogue(launch);
    const double outputs = 1 / sw_threads_per_tile_output(config);
    const double loading = limits->load_cost * 2 * side * SW_CODE_BYTES(element) / SW_CHUNK_BYTES /
                           config[CONFIG_THREADS];
    const double k =
        sw_tiles_of(launch->parameters.contraction.k_per_split, SW_USUAL_K_UNIT) * SW_USUAL_K_UNIT;
    return {outputs * SW_EPILOGUE_COST / 4 + k * (outputs / sw_rate_of(limits, element) + loading),
            1, SW_USUAL_K_UNIT};
}

const sw_gpu_kernel kernel = {&code,    check, shared_words, sw_threads_per_tile_output,
                              schedule, 256,   16384,        prepare,
                              lay_out,  false};

/* For tensor cores, `check` replaces the element for each problem. */
template <uint SIDE, uint ELEMENT>
const sw_gpu_method method = {&kernel, {SIDE * SIDE / 64, SIDE, SIDE, ELEMENT}};

} // namespace

#define SOLVER(unit, side, element)                                                                \
    SW_GPU_SOLVER_TO_PROVE("dense-" #unit "-" #side "x" #side,                                     \
                           SW_CONVOLUTIONS | SW_OP_BIT(SW_OP_MATMUL), (method<side, element>))

extern "C" const sw_solver sw_dense_gemm_solvers[] = {SOLVER(fma, 64, SW_GPU_F32),
                                                      SOLVER(fma, 128, SW_GPU_F32),
                                                      SOLVER(mma, 64, SW_GPU_F16),
                                                      SOLVER(mma, 128, SW_GPU_F16),
                                                      {}};
