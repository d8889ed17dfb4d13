/* The halo convolution of gpu/halo.h on tensor cores. For each tap, a warp reads its 64 positions
 * from the patch with ldmatrix, which can start at any slot. Its weights never pass through shared
 * memory: they are packed as each lane's own fragments, and the next tap's are fetched as soon as
 * the registers are free.
 *
 * The element SW_GPU_BF16X3 keeps f32's accuracy. An f32 has 24 significant bits and a bf16 has 8,
 * so v = v0 + v1 / 2^8 + v2 / 2^16 holds exactly, where each part is the rounded rest of those
 * before. The scaling keeps the later parts from underflowing. Of the nine products of two such
 * sums, the six with i + j <= 2 leave out less than 2^-23 of the whole. Tensor cores cut their sums
 * off, which would drift over a long K, so each tap's are started from zero and then added in f32
 * (Ootomo and Yokota, "Recovering single precision accuracy from Tensor Cores", 2022).
 *
 * A value that is not finite goes in v2, with its sign in v0, so that it meets no part but the
 * other's first. A subnormal value has too few bits in v0 for six products to be enough. So such
 * inputs count as zero, and a tile that has met any takes a second pass for them alone, scaled up.
 */
#include "cuda/prelude/instance.cuh"

extern "C" {
#include "gpu/halo_filters.h"
}

template <class Config, class Spec> struct halo_mma {
#include "cuda/prelude/members.cuh"

    static constexpr uint TILE_M = Config::at(SW_HALO_TILE_M), TILE_N = Config::at(SW_HALO_TILE_N),
                          ELEMENT = Config::at(SW_HALO_ELEMENT),
                          STAGES = Config::at(SW_HALO_STAGES), PARTS = SW_PARTS(ELEMENT);
    static constexpr uint OWN_COLUMNS = 8, SLAB_CHUNKS = 2, CHANNEL_DIMENSION = SW_GEMM_K;
    static_assert(THREADS * 8 * OWN_COLUMNS == TILE_M * TILE_N);

#include "cuda/prelude/fragments.cuh"

    static constexpr float SUBNORMAL_SCALE = 0x1p24F;
    bool met_subnormals = false, is_second_pass = false;

    FUNCTION eight values_for_pass(eight values) {
        UNROLLED
        for (uint i = 0; i < 8; i++) {
            const float value = uintBitsToFloat(values.bits[i]);
            const bool subnormal = value != 0 && abs(value) < 0x1p-126F;
            met_subnormals |= subnormal;
            values.bits[i] = floatBitsToUint(subnormal != is_second_pass ? 0
                                             : subnormal                 ? value * SUBNORMAL_SCALE
                                                                         : value);
        }
        return values;
    }

    /* The threads agree through the first word of the patch, which is no longer needed. */
    FUNCTION bool begins_another_pass() {
        if (is_second_pass) return false;
        barrier();
        if (thread_index() == 0) shared_memory[0] = 0;
        barrier();
        if (met_subnormals) shared_memory[0] = 1;
        barrier();
        return is_second_pass = shared_memory[0] != 0;
    }

#define TAKES_PASSES (PARTS > 1)
#include "gpu/prelude/halo_patch.glsl"

    /* A chunk is two of the four fragments. */
    chunk weights[2][PARTS] = {};
    uint next_address = 0;

    FUNCTION void fetch_weights(uint pair, bool wide) {
        UNROLLED
        for (uint part = 0; part < PARTS; part++)
            weights[pair][part] =
                load_packed(wide, next_address, (2 * part + pair) * WARP * SW_CHUNK_BYTES);
        if (pair == 1) next_address += PARTS * SW_STEP_BYTES;
    }

    FUNCTION void begin_weights(uint address, bool wide) {
        next_address = address + lane() * SW_CHUNK_BYTES;
        fetch_weights(0, wide);
        fetch_weights(1, wide);
    }

    /* The smallest products come first, by Horner's rule. */
    FUNCTION void multiply_parts(uint f, uint j, const uint (&x)[PARTS][4]) {
        float c[4] = {};
        UNROLLED
        for (uint order = PARTS; order-- > 0;) {
            UNROLLED
            for (uint i = 0; i <= order; i++) {
                const uint *w = weights[j / 2][order - i].word + j % 2 * 2;
                mma_sync<SW_GPU_BF16>(c, x[i], w[0], w[1]);
            }
            UNROLLED
            for (uint i = 0; i < 4; i++) {
                if (order > 0) c[i] *= 1.0F / 256;
                else
                    sum_of(f, j, i) =
                        fma(c[i], is_second_pass ? 1 / SUBNORMAL_SCALE : 1, sum_of(f, j, i));
            }
        }
    }

    FUNCTION void multiply(uint first_chunk, bool wide) {
        const uint *own = shared_memory + 4 * ((warp_column() + lane() % 16) * SLOT_CHUNKS +
                                               lane() / 16 + first_chunk);
        const uint *shift = shared_memory + table_of_shifts(), *end = shift + halo.taps;
        ROLLED
        do {
            const uint *slots = own + 4 * *shift;
            uint x[OWN_COLUMNS / 2][PARTS][4];
            UNROLLED
            for (uint i = 0; i < OWN_COLUMNS / 2 * PARTS; i++)
                ldmatrix_x4(x[i / PARTS][i % PARTS],
                            slots + 4 * (i / PARTS * 16 * SLOT_CHUNKS + i % PARTS * SLAB_CHUNKS));
            UNROLLED
            for (uint j = 0; j < 4; j++) {
                UNROLLED
                for (uint f = 0; f < OWN_COLUMNS / 2; f++) {
                    if constexpr (PARTS == 1)
                        multiply_fragments<ELEMENT>(f, j, x[f][0], weights[j / 2][0].word);
                    else multiply_parts(f, j, x[f]);
                }
                if (j % 2 == 1) fetch_weights(j / 2, wide);
            }
        } while (++shift != end);
    }

#include "gpu/prelude/halo_loop.glsl"
};

namespace {

/* Only what cp.async can copy gains from a second stage. */
constexpr uint stages_for(uint element) {
    return element == SW_GPU_F16 || element == SW_GPU_BF16 ? 2 : 1;
}

template <uint M, uint N, uint ELEMENT> sw_cuda_instance for_tile() {
    constexpr uint THREADS = M * N / 64, THREADS_PER_SM = ELEMENT == SW_GPU_BF16X3 ? 256 : 512;
    using config = sized<THREADS, M, N, ELEMENT, stages_for(ELEMENT), SW_BY_FRAGMENT>;
    return instance<halo_mma<config, float_weights<>>, THREADS_PER_SM / THREADS>();
}

#define FOR_EACH_TILE(element)                                                                     \
    for_tile<32, 256, element>(), for_tile<64, 128, element>(), for_tile<128, 64, element>(),      \
        for_tile<128, 128, element>()

const sw_cuda_instance instances[] = {
    FOR_EACH_TILE(SW_GPU_F16),          FOR_EACH_TILE(SW_GPU_BF16),
    FOR_EACH_TILE(SW_GPU_TF32),         for_tile<64, 128, SW_GPU_BF16X3>(),
    for_tile<128, 64, SW_GPU_BF16X3>(), {}};
const sw_gpu_code code = {instances};

const char *check(sw_plan *plan, uint32_t *config) {
    uint32_t *element = &config[SW_HALO_ELEMENT];
    if (*element != SW_GPU_BF16X3) {
        if (const char *reason =
                sw_choose_element(plan, SW_POLICY_F16 | SW_POLICY_BF16 | SW_POLICY_TF32, element))
            return reason;
    } else if (plan->problem.x.type != SW_F32) {
        return "x must be f32";
    }
    config[SW_HALO_STAGES] = stages_for(*element);
    return sw_check_halo_tile(plan, config);
}

const sw_gpu_kernel kernel = SW_HALO_KERNEL(&code, check, sw_lay_out_halo);

template <uint M, uint N, uint ELEMENT>
const sw_gpu_method method = {&kernel, {M * N / 64, M, N, ELEMENT, 1, SW_BY_FRAGMENT}};

} // namespace

#define SOLVER(unit, m, n, element)                                                                \
    SW_GPU_SOLVER_TO_PROVE("halo-" #unit "-" #m "x" #n, SW_CONVOLUTIONS, (method<m, n, element>))

extern "C" const sw_solver sw_halo_mma_solvers[] = {SOLVER(mma, 32, 256, SW_GPU_F16),
                                                    SOLVER(mma, 64, 128, SW_GPU_F16),
                                                    SOLVER(mma, 128, 64, SW_GPU_F16),
                                                    SOLVER(mma, 128, 128, SW_GPU_F16),
                                                    SOLVER(bf16x3, 64, 128, SW_GPU_BF16X3),
                                                    SOLVER(bf16x3, 128, 64, SW_GPU_BF16X3),
                                                    {}};
