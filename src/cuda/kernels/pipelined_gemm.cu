/* An implicit GEMM with a multistage software pipeline, on tensor cores (the mma solvers) or in
 * strict f32 (the fma solvers). NVIDIA's CUTLASS documentation, "CUTLASS Convolution", describes
 * the structure, and gpu/contraction.h says how each op becomes a GEMM.
 *
 * A thread block computes TILE_M by TILE_N outputs, and walks through K in steps of TILE_K. A stage
 * of shared memory holds one step: a "line" of 64 bytes for each row of w and each column of x, in
 * the type that is multiplied. Strides, padding and element types therefore end at the loads.
 *
 * Loads run two steps ahead of products. They are asynchronous (cp.async) where whole words can be
 * copied as they are, and pass through registers otherwise; load_lines lists the cases. With three
 * stages, turn t of the main loop
 *     waits until this thread's copies of step t - 2 have landed, and then for the other threads,
 *     starts the copies of step t into the stage that held step t - 3,
 *     writes the table of step t + 1's offsets, and
 *     multiplies step t - 2.
 * One barrier a turn is enough: it shows each thread the others' copies and the table, and it comes
 * after everyone's products of step t - 3.
 *
 * Each warp keeps the accumulators of WARP_M rows by 32 columns in registers. At the end they pass
 * through shared memory, so that neighbouring threads store along M or along N, whichever has the
 * shorter stride in y.
 *
 * A block sums K from its batch's first k to end_of_k. With split-K (gpu/split_k.h) that is one
 * share of K, which may be empty, and the block then stores zeros.
 *
 * The functions that this file does not define come with members.cuh: coordinates and
 * specialization from gpu/prelude, which Vulkan shares, and PTX from prelude/instructions.cuh. */
#include "cuda/prelude/instance.cuh"

extern "C" {
#include "core/types.h"
#include "gpu/kernel.h"
}

namespace {

/* The words of a config. ELEMENT is SW_GPU_F32, SW_GPU_F16, SW_GPU_BF16 or SW_GPU_TF32. */
enum { CONFIG_THREADS, CONFIG_TILE_M, CONFIG_TILE_N, CONFIG_ELEMENT };

/* Shared memory, in words. A line has four chunks of 16 bytes. A fifth, unused, puts the chunks of
 * any eight neighbouring lines on different banks, which is what one ldmatrix matrix reads. */
constexpr uint STAGES = 3, LINE_CHUNKS = 4, LINE_PITCH = 4 * (LINE_CHUNKS + 1);
constexpr uint MAX_TILE_K = 32, K_TABLE_WORDS = 5 * MAX_TILE_K, OUTPUT_FIELDS = 6;

/* The main loop has the stages and two tables of K. The epilogue then reuses the memory for the
 * tile of sums and a table of its rows and columns. */
uint32_t shared_words(const uint32_t *config) {
    const uint m = config[CONFIG_TILE_M], n = config[CONFIG_TILE_N];
    const uint main_loop = STAGES * (m + n) * LINE_PITCH + 2 * K_TABLE_WORDS;
    const uint epilogue = m * (n + 1) + OUTPUT_FIELDS * (m + n);
    return main_loop > epilogue ? main_loop : epilogue;
}

} // namespace

/* ---- The device's side ---- */

template <class Config, class Spec> struct pipelined_gemm {
#include "cuda/prelude/members.cuh"

    static constexpr uint TILE_M = Config::at(CONFIG_TILE_M), TILE_N = Config::at(CONFIG_TILE_N);
    static constexpr uint ELEMENT = Config::at(CONFIG_ELEMENT);
    /* TF32 is stored as f32, and rounded on its way to the tensor cores. */
    static constexpr uint STORED = ELEMENT == SW_GPU_TF32 ? SW_GPU_F32 : ELEMENT;
    static constexpr uint SIZE = SW_CODE_BYTES(STORED);
    static constexpr uint CHUNK_K = 16 / SIZE, TILE_K = LINE_CHUNKS * CHUNK_K;
    static constexpr uint STAGE_WORDS = (TILE_M + TILE_N) * LINE_PITCH;
    static constexpr uint WARPS_N = TILE_N / 32, WARP_M = TILE_M / (THREADS / WARP / WARPS_N);
    static_assert(TILE_K <= MAX_TILE_K && SW_USUAL_K_UNIT % TILE_K == 0);
    static_assert(THREADS % TILE_M == 0 && THREADS % TILE_N == 0 && WARP_M % 16 == 0);

    /* Stands for a type that has no fast path. It equals no type's code. */
    static constexpr uint NO_FAST_TYPE = SW_ANY;

    /* -- Loads. A thread stays on one line of w and one of x, and takes some of their chunks. -- */

    struct loader {
        coordinates at; /* of the line, at k = 0 */
        uint line, first_chunk;
    };

    /* One step of the main loop. Its table has a chunk for each k, with x's offset and three
     * input coordinates that can fall into the padding (see SW_AT_INPUT), and after those each k's
     * offset in w. */
    struct k_step {
        const uint *table;
        uint first_k, k_left;
    };

    struct source {
        uint address;
        bool wanted; /* false in the padding and past the end of K, which read as zeros */
    };

    /* Neighbouring threads go the way that lies closer in memory: along K, or from line to line. A
     * tile that overhangs repeats the last line. */
    template <uint OPERAND, uint LINES>
    FUNCTION loader loader_for(coordinates batch, uint first_line) {
        constexpr uint DIMENSION = OPERAND == SW_AT_W ? SW_GEMM_M : SW_GEMM_N;
        constexpr uint THREADS_PER_LINE = THREADS / LINES;
        const bool along_k = spec(OPERAND == SW_AT_W ? SW_SPEC_W_ALONG_K : SW_SPEC_X_ALONG_K) != 0;
        const uint thread = thread_index(),
                   line = along_k ? thread / THREADS_PER_LINE : thread % LINES;
        return {advance(batch, DIMENSION, min(first_line + line, size_along(DIMENSION) - 1)), line,
                along_k ? thread % THREADS_PER_LINE : thread / LINES};
    }

    /* Two tables take turns, since one is written while the other is read. */
    FUNCTION uint *k_table(uint turn) {
        return shared_memory + STAGES * STAGE_WORDS + turn % 2 * K_TABLE_WORDS;
    }

    FUNCTION void fill_k_table(uint *table, uint first_k) {
        const uint k = thread_index();
        if (k >= TILE_K) return;
        const coordinates c = decompose(SW_GEMM_K, first_k + k);
        const uint *input = c.offset + SW_AT_INPUT;
        store_as(table + 4 * k, chunk{{c.offset[SW_AT_X], input[0], input[1], input[2]}});
        table[4 * TILE_K + k] = c.offset[SW_AT_W];
    }

    template <uint OPERAND> FUNCTION source source_of(const loader &l, const k_step &step, uint k) {
        bool wanted = k < step.k_left;
        if (OPERAND == SW_AT_W) return {l.at.offset[SW_AT_W] + step.table[4 * TILE_K + k], wanted};
        const chunk entry = load_as<chunk>(step.table + 4 * k);
        UNROLLED
        for (uint a = 0; a < SW_BOUNDED_AXES; a++)
            wanted &= l.at.offset[SW_AT_INPUT + a] + entry.word[1 + a] <
                      parameters.limit[SW_AT_INPUT + a];
        return {l.at.offset[SW_AT_X] + entry.word[0], wanted};
    }

    template <uint OPERAND, uint BYTES> FUNCTION void copy_from(uint *to, source from) {
        copy_async<BYTES>(to, OPERAND, from.address, from.wanted);
    }

    /* Eight elements of BYTES each, as 16-bit ones. cp.async moves no less than a word and converts
     * nothing, so these pass through registers. */
    template <uint OPERAND, uint BYTES>
    FUNCTION chunk gather_halves(const loader &l, const k_step &step, uint first) {
        uint values[8];
        UNROLLED
        for (uint i = 0; i < 8; i++) {
            const source from = source_of<OPERAND>(l, step, first + i);
            values[i] = from.wanted ? load_bytes(OPERAND, from.address, BYTES, true) : 0;
        }
        chunk halves;
        UNROLLED
        for (uint i = 0; i < 4; i++)
            halves.word[i] = BYTES == 2 ? values[2 * i] | values[2 * i + 1] << 16
                                        : round_pair<STORED>(uintBitsToFloat(values[2 * i]),
                                                             uintBitsToFloat(values[2 * i + 1]));
        return halves;
    }

    /* Four elements of any type and alignment. */
    template <uint OPERAND>
    FUNCTION void convert_four(uint *line, const loader &l, const k_step &step, uint first) {
        four_weights four = {};
        if (OPERAND == SW_AT_W && is_quantized()) {
            if (first < step.k_left) four = dequantize(l.at.offset[SW_AT_W], step.first_k + first);
        } else {
            UNROLLED
            for (uint i = 0; i < 4; i++) {
                const source from = source_of<OPERAND>(l, step, first + i);
                if (from.wanted)
                    four.value[i] = uintBitsToFloat(load_element(OPERAND, from.address));
            }
        }
        if constexpr (SIZE == 4) {
            UNROLLED
            for (uint i = 0; i < 4; i++) line[first + i] = floatBitsToUint(four.value[i]);
        } else {
            UNROLLED
            for (uint i = 0; i < 2; i++)
                line[first / 2 + i] = round_pair<STORED>(four.value[2 * i], four.value[2 * i + 1]);
        }
    }

    /* Takes the first of five ways that the operand allows:
     *     1. the stored type in whole chunks: cp.async of 16 bytes
     *     2. the stored type, 32 bits wide: cp.async of each element
     *     3. the stored type, 16 bits wide: gathered through registers
     *     4. f32 for a 16-bit stage: gathered and rounded in pairs
     *     5. anything else, quantized or misaligned: converted four at a time
     * SW_SPEC_ALIGNED holds for the launch, so one misaligned operand sends both the last way. */
    template <uint OPERAND, uint LINES>
    FUNCTION void load_lines(uint *lines, const loader &l, const k_step &step) {
        constexpr uint THREADS_PER_LINE = THREADS / LINES,
                       OWN_CHUNKS = LINE_CHUNKS / THREADS_PER_LINE;
        const uint type = spec(SW_SPEC_ALIGNED) != 0 ? type_of(OPERAND) : NO_FAST_TYPE;
        uint *line = lines + l.line * LINE_PITCH;
        if (type == STORED && is_wide(OPERAND)) {
            UNROLLED
            for (uint i = 0, c = l.first_chunk; i < OWN_CHUNKS; i++, c += THREADS_PER_LINE)
                copy_from<OPERAND, 16>(line + 4 * c, source_of<OPERAND>(l, step, c * CHUNK_K));
        } else if (type == STORED) {
            UNROLLED
            for (uint i = 0, c = l.first_chunk; i < OWN_CHUNKS; i++, c += THREADS_PER_LINE) {
                if constexpr (SIZE == 2) {
                    store_as(line + 4 * c, gather_halves<OPERAND, 2>(l, step, c * CHUNK_K));
                } else {
                    UNROLLED
                    for (uint j = 0; j < 4; j++)
                        copy_from<OPERAND, 4>(line + 4 * c + j,
                                              source_of<OPERAND>(l, step, 4 * c + j));
                }
            }
        } else {
            ROLLED
            for (uint c = l.first_chunk; c < LINE_CHUNKS; c += THREADS_PER_LINE) {
                if (SIZE == 2 && type == SW_GPU_F32) {
                    store_as(line + 4 * c, gather_halves<OPERAND, 4>(l, step, c * CHUNK_K));
                } else {
                    ROLLED
                    for (uint i = 0; i < CHUNK_K; i += 4)
                        convert_four<OPERAND>(line, l, step, c * CHUNK_K + i);
                }
            }
        }
    }

    /* -- Products. -- */

    /* The fragments of mma.sync, in the f32 kernel too. One covers 16 rows by 8 columns. Of those,
     * lane l has rows l / 4 and l / 4 + 8, and columns 2 * (l % 4) and the next. */
    struct accumulators {
        float fragment[WARP_M / 16][4][4]; /* [along M][along N][2 * which row + which column] */
    };

    FUNCTION uint warp_m() { return thread_index() / WARP / WARPS_N * WARP_M; }
    FUNCTION uint warp_n() { return thread_index() / WARP % WARPS_N * 32; }

    /* In the tile, of this lane's accumulator i in a fragment. */
    FUNCTION uint row_of(uint fragment_m, uint i) {
        return warp_m() + 16 * fragment_m + i / 2 * 8 + thread_index() % WARP / 4;
    }
    FUNCTION uint column_of(uint fragment_n, uint i) {
        return warp_n() + 8 * fragment_n + thread_index() % 4 * 2 + i % 2;
    }

    /* Sixteen lines by two chunks. The words are lines 0 to 7 and then 8 to 15 of the first chunk,
     * and then the same of the second. That is one A fragment, or in words 0 and 2 and in words 1
     * and 3, two B fragments. */
    FUNCTION void load_fragment(uint (&words)[4], const uint *first_line, uint first_chunk) {
        const uint lane = thread_index() % WARP;
        ldmatrix_x4(words, first_line + lane % 16 * LINE_PITCH + 4 * (first_chunk + lane / 16));
        if constexpr (ELEMENT == SW_GPU_TF32) {
            UNROLLED
            for (uint i = 0; i < 4; i++) words[i] = round_to_tf32(words[i]);
        }
    }

    FUNCTION void multiply_on_tensor_cores(accumulators &acc, const uint *w_lines,
                                           const uint *x_lines) {
        UNROLLED
        for (uint c = 0; c < LINE_CHUNKS; c += 2) {
            uint x[2][4], w[4];
            UNROLLED
            for (uint half = 0; half < 2; half++)
                load_fragment(x[half], x_lines + (warp_n() + 16 * half) * LINE_PITCH, c);
            UNROLLED
            for (uint i = 0; i < WARP_M / 16; i++) {
                load_fragment(w, w_lines + (warp_m() + 16 * i) * LINE_PITCH, c);
                UNROLLED
                for (uint j = 0; j < 4; j++)
                    mma_sync<ELEMENT>(acc.fragment[i][j], w, x[j / 2][j % 2], x[j / 2][j % 2 + 2]);
            }
        }
    }

    /* A lane has WARP_M / 8 rows and 8 columns, and reads four values of K from each at a time. */
    FUNCTION void multiply_in_f32(accumulators &acc, const uint *w_lines, const uint *x_lines) {
        ROLLED
        for (uint c = 0; c < LINE_CHUNKS; c++) {
            chunk x[8];
            UNROLLED
            for (uint j = 0; j < 8; j++)
                x[j] = load_as<chunk>(x_lines + column_of(j / 2, j) * LINE_PITCH + 4 * c);
            UNROLLED
            for (uint i = 0; i < WARP_M / 8; i++) {
                const chunk w =
                    load_as<chunk>(w_lines + row_of(i / 2, i % 2 * 2) * LINE_PITCH + 4 * c);
                UNROLLED
                for (uint k = 0; k < 4; k++) {
                    UNROLLED
                    for (uint j = 0; j < 8; j++) {
                        float &sum = acc.fragment[i / 2][j / 2][i % 2 * 2 + j % 2];
                        sum = fma(uintBitsToFloat(w.word[k]), uintBitsToFloat(x[j].word[k]), sum);
                    }
                }
            }
        }
    }

    FUNCTION void multiply(accumulators &acc, const uint *stage) {
        if constexpr (ELEMENT == SW_GPU_F32)
            multiply_in_f32(acc, stage, stage + TILE_M * LINE_PITCH);
        else multiply_on_tensor_cores(acc, stage, stage + TILE_M * LINE_PITCH);
    }

    /* -- The epilogue. -- */

    /* The odd pitch lets threads read along a row or a column without bank conflicts. */
    static constexpr uint SUM_PITCH = TILE_N + 1, OUTPUT_TABLE = TILE_M * SUM_PITCH;

    /* The table has an entry for each row and then each column. Its fields are the offsets in y,
     * the bias and the residual, and the output's three coordinates. */
    FUNCTION uint &output_field(uint entry, uint field) {
        return shared_memory[OUTPUT_TABLE + field * (TILE_M + TILE_N) + entry];
    }
    static_assert(SW_AT_BIAS == SW_AT_Y + 1 && SW_AT_RESIDUAL == SW_AT_Y + 2);
    FUNCTION uint offset_in_field(uint field) {
        return field < 3 ? SW_AT_Y + field : SW_AT_OUTPUT + field - 3;
    }

    FUNCTION coordinates output_entry(uint entry) {
        coordinates c = zero_coordinates();
        UNROLLED
        for (uint i = 0; i < OUTPUT_FIELDS; i++)
            c.offset[offset_in_field(i)] = output_field(entry, i);
        return c;
    }

    FUNCTION bool stores_sums_as_they_are() {
        return !has(SW_AT_BIAS) && !has(SW_AT_RESIDUAL) &&
               spec(SW_SPEC_ACTIVATION) == SW_GPU_NONE && spec(SW_SPEC_OUTPUT_BOUNDS) == 0 &&
               spec(SW_SPEC_ADDS_TO_Y) == 0 && spec(SW_SPEC_ALIGNED) != 0;
    }

    /* A thread's outputs. It keeps one row and walks through the columns, or the reverse. */
    struct walk {
        coordinates kept;
        uint entry, end, step; /* in the table */
        uint sum, sum_step;    /* in the tile of sums */
    };

    template <uint TYPE> FUNCTION void store_plainly(walk w) {
        for (; w.entry < w.end; w.entry += w.step, w.sum += w.sum_step)
            store_bytes(w.kept.offset[SW_AT_Y] + output_field(w.entry, 0),
                        narrow(TYPE, shared_memory[w.sum]), SW_CODE_BYTES(TYPE), true);
    }

    FUNCTION void store_tile(const accumulators &acc, coordinates batch, uint first_m,
                             uint first_n) {
        UNROLLED
        for (uint i = 0; i < WARP_M / 16; i++) {
            UNROLLED
            for (uint j = 0; j < 4; j++) {
                UNROLLED
                for (uint e = 0; e < 4; e++)
                    shared_memory[row_of(i, e) * SUM_PITCH + column_of(j, e)] =
                        floatBitsToUint(acc.fragment[i][j][e]);
            }
        }
        const uint thread = thread_index();
        ROLLED
        for (uint entry = thread; entry < TILE_M + TILE_N; entry += THREADS) {
            const coordinates c = entry < TILE_M ? advance(batch, SW_GEMM_M, first_m + entry)
                                                 : decompose(SW_GEMM_N, first_n + entry - TILE_M);
            UNROLLED
            for (uint i = 0; i < OUTPUT_FIELDS; i++)
                output_field(entry, i) = c.offset[offset_in_field(i)];
        }
        barrier();

        const bool along_m = spec(SW_SPEC_Y_ALONG) == SW_GEMM_M;
        const uint rows = min(size_along(SW_GEMM_M) - first_m, TILE_M),
                   columns = min(size_along(SW_GEMM_N) - first_n, TILE_N);
        const uint m = along_m ? thread % TILE_M : thread / TILE_N,
                   n = along_m ? thread / TILE_M : thread % TILE_N, sum = m * SUM_PITCH + n;
        if (m >= rows || n >= columns) return;
        constexpr uint N_STEP = THREADS / TILE_M, M_STEP = THREADS / TILE_N;
        walk w = along_m ? walk{output_entry(m), TILE_M + n, TILE_M + columns, N_STEP, sum, N_STEP}
                         : walk{output_entry(TILE_M + n), m, rows, M_STEP, sum, M_STEP * SUM_PITCH};
        const uint type = stores_sums_as_they_are() ? type_of(SW_AT_Y) : NO_FAST_TYPE;
        if (type == SW_GPU_F32) {
            store_plainly<SW_GPU_F32>(w);
        } else if (type == STORED) {
            store_plainly<STORED>(w);
        } else {
            ROLLED
            for (; w.entry < w.end; w.entry += w.step, w.sum += w.sum_step)
                finish(add_coordinates(w.kept, output_entry(w.entry)), shared_memory[w.sum]);
        }
    }

    FUNCTION void run() {
        const grid_position position = locate_in_grid(workgroup_index());
        const uint first_m = position.index[0] * TILE_M, first_n = position.index[1] * TILE_N;
        const coordinates batch = advance(origin(), SW_BATCH, position.index[2]);
        const loader w = loader_for<SW_AT_W, TILE_M>(batch, first_m),
                     x = loader_for<SW_AT_X, TILE_N>(batch, first_n);
        const uint end = end_of_k(batch);
        uint first_k = batch.offset[SW_AT_FIRST_K];
        accumulators acc = {};
        fill_k_table(k_table(0), first_k);
        /* The last two turns load nothing, but still commit, so that each wait counts alike. */
        ROLLED
        for (uint turn = 0; first_k < end + (STAGES - 1) * TILE_K; turn++, first_k += TILE_K) {
            cp_async_wait<STAGES - 2>();
            barrier();
            if (first_k < end) {
                const k_step step = {k_table(turn), first_k, end - first_k};
                uint *stage = shared_memory + turn % STAGES * STAGE_WORDS;
                load_lines<SW_AT_W, TILE_M>(stage, w, step);
                load_lines<SW_AT_X, TILE_N>(stage + TILE_M * LINE_PITCH, x, step);
                fill_k_table(k_table(turn + 1), first_k + TILE_K);
            }
            cp_async_commit();
            /* Stage turn + 1 is stage turn - 2. */
            if (turn >= STAGES - 1)
                multiply(acc, shared_memory + (turn + 1) % STAGES * STAGE_WORDS);
        }
        barrier();
        store_tile(acc, batch, first_m, first_n);
    }
};

/* ---- The host's side ---- */

namespace {

/* Dequantizing takes registers, so only the middle tile does it. */
constexpr uint SMALLEST_TILE_M = 32, DEQUANTIZING_TILE_M = 64;

template <uint THREADS, uint TILE_M, uint TILE_N, uint ELEMENT, uint BLOCKS_PER_SM>
sw_cuda_instance for_tile() {
    constexpr uint W = TILE_M == DEQUANTIZING_TILE_M ? SW_ANY : SW_ANY_ELEMENT;
    using spec = in_floats<SW_AT_W, W, SW_AT_IDS, SW_GPU_ABSENT>;
    return instance<pipelined_gemm<sized<THREADS, TILE_M, TILE_N, ELEMENT>, spec>, BLOCKS_PER_SM>();
}

#define FOR_EACH_TILE(element)                                                                     \
    for_tile<128, 32, 128, element, 3>(), for_tile<128, 64, 64, element, 3>(),                     \
        for_tile<256, 128, 128, element, 2>()

const sw_cuda_instance instances[] = {FOR_EACH_TILE(SW_GPU_F32),
                                      FOR_EACH_TILE(SW_GPU_F16),
                                      FOR_EACH_TILE(SW_GPU_BF16),
                                      FOR_EACH_TILE(SW_GPU_TF32),
                                      {}};
const sw_gpu_code code = {instances};

const char *check(sw_plan *plan, uint32_t *config) {
    const sw_problem_desc *problem = &plan->problem;
    const bool quantized = sw_is_quantized(problem->w.type);
    if (problem->integer) return "its sums are not integers";
    if (quantized && config[CONFIG_TILE_M] != DEQUANTIZING_TILE_M)
        return "of its family, only the 64x64 tile decodes quantized weights";
    const uint smallest_usable = quantized ? DEQUANTIZING_TILE_M : SMALLEST_TILE_M;
    return sw_check_tile_is_filled(problem, config[CONFIG_TILE_M],
                                   config[CONFIG_TILE_M] == smallest_usable);
}

const char *check_for_tensor_cores(sw_plan *plan, uint32_t *config) {
    if (const char *reason = check(plan, config)) return reason;
    return sw_choose_element(plan, SW_POLICY_F16 | SW_POLICY_BF16 | SW_POLICY_TF32,
                             &config[CONFIG_ELEMENT]);
}

sw_gpu_schedule schedule(sw_launch *launch, const sw_gpu_limits *limits) {
    const uint32_t *config = launch->config, element = config[CONFIG_ELEMENT];
    const uint32_t tile_m = config[CONFIG_TILE_M], tile_n = config[CONFIG_TILE_N];
    sw_set_grid(launch, sw_tiles_of(sw_size_of(launch, SW_GEMM_M), tile_m),
                sw_tiles_of(sw_size_of(launch, SW_GEMM_N), tile_n), sw_size_of(launch, SW_BATCH),
                1);

    /* A thread's instructions. The constants come from instruction counts, not from timings. */
    const auto loading_cost = [&](int operand) {
        const uint32_t type = launch->parameters.contraction.spec[operand];
        const bool wide = sw_allow_chunks(launch, operand, SW_GEMM_K, 1);
        return limits->load_cost * (SW_CODE_HAS(type, SW_QUANTIZED) ? 3
                                    : wide && type == element       ? 0.5
                                                                    : 1.5);
    };
    const double outputs = 1 / sw_threads_per_tile_output(config);
    /* Each step also fills the table of K, and chooses a way to load each operand. */
    const double loading =
        (loading_cost(SW_AT_W) * tile_m + loading_cost(SW_AT_X) * tile_n) / config[CONFIG_THREADS] +
        3 * SW_DECOMPOSE_COST / double(SW_USUAL_K_UNIT);
    const double k =
        sw_tiles_of(launch->parameters.contraction.k_per_split, SW_USUAL_K_UNIT) * SW_USUAL_K_UNIT;
    return {outputs * SW_EPILOGUE_COST / 4 + k * (outputs / sw_rate_of(limits, element) + loading),
            1, SW_USUAL_K_UNIT};
}

constexpr int64_t MIN_K = 256, MAX_K = 8192;
#define PIPELINED_KERNEL(check)                                                                    \
    {                                                                                              \
        &code, check, shared_words, sw_threads_per_tile_output, schedule, MIN_K, MAX_K, nullptr,   \
            nullptr, false                                                                         \
    }
const sw_gpu_kernel fma_kernel = PIPELINED_KERNEL(check),
                    mma_kernel = PIPELINED_KERNEL(check_for_tensor_cores);

/* The element starts as f32, and check_for_tensor_cores replaces it for each problem. */
template <const sw_gpu_kernel *KERNEL_OF, uint THREADS, uint TILE_M, uint TILE_N>
const sw_gpu_method method = {KERNEL_OF, {THREADS, TILE_M, TILE_N, SW_GPU_F32}};

} // namespace

#define SOLVERS(unit, threads, m, n)                                                               \
    SW_GPU_SOLVER("implicit-gemm-" #unit "-" #m "x" #n, SW_CONVOLUTIONS_AND_GRADIENT,              \
                  (method<&unit##_kernel, threads, m, n>)),                                        \
        SW_GPU_SOLVER("gemm-" #unit "-" #m "x" #n, SW_OP_BIT(SW_OP_MATMUL),                        \
                      (method<&unit##_kernel, threads, m, n>))

extern "C" const sw_solver sw_pipelined_gemm_solvers[] = {SOLVERS(fma, 128, 32, 128),
                                                          SOLVERS(fma, 128, 64, 64),
                                                          SOLVERS(fma, 256, 128, 128),
                                                          SOLVERS(mma, 128, 32, 128),
                                                          SOLVERS(mma, 128, 64, 64),
                                                          SOLVERS(mma, 256, 128, 128),
                                                          {}};
