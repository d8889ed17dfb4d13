/* The halo convolution of gpu/halo.h in strict f32. A thread has 8 rows by 8 positions. For each
 * tap it multiplies four channels at a time: a chunk of each position from the patch, and a chunk
 * of each row from the packed filters, which it fetches one such turn ahead. */
#include "gpu/kernel_file.h"

CONFIG(1, TILE_M)
CONFIG(2, TILE_N)
CONFIG(3, ELEMENT)
CONFIG(4, STAGES)

#if SW_SECTION == SW_HOST_CODE
#include "gpu/halo_filters.h"

static const char *check(sw_plan *plan, uint32_t *config) {
    config[STAGES] = sw_limits_of(plan)->features & SW_HAS_ASYNC_COPIES ? 2 : 1;
    return sw_check_halo_tile(plan, config);
}

extern const sw_gpu_code sw_halo_fma_code;

static const sw_gpu_kernel kernel = SW_HALO_KERNEL(&sw_halo_fma_code, check, sw_lay_out_halo);

#define METHOD(m, n)                                                                               \
    (const sw_gpu_method) {                                                                        \
        &kernel, { 128, m, n, SW_GPU_F32, 1, SW_BY_EIGHTS }                                        \
    }
#define SOLVER(m, n) SW_GPU_SOLVER_TO_PROVE("halo-fma-" #m "x" #n, SW_CONVOLUTIONS, METHOD(m, n))

const sw_solver sw_halo_fma_solvers[] = {SOLVER(32, 256), SOLVER(64, 128), SOLVER(128, 64), {0}};

#elif SW_SECTION == SW_DEVICE_CODE

#define OWN_COLUMNS 8
#define SLAB_CHUNKS 2
#define CHANNEL_DIMENSION SW_GEMM_K
#include "gpu/prelude/eights.glsl"

#include "gpu/prelude/columns.glsl"
#include "gpu/prelude/halo_patch.glsl"
#include "gpu/prelude/warps.glsl"

PRIVATE(chunk, next_weights, 8)
PRIVATE(uint, next_address, 1)

FUNCTION void fetch_weights(bool wide) {
    UNROLLED
    for (uint i = 0; i < 8; i++)
        next_weights[i] = load_packed(wide, next_address[0], i * 4 * SW_CHUNK_BYTES);
    next_address[0] += SW_STEP_BYTES / SLAB_CHUNKS;
}

FUNCTION void begin_weights(uint address, bool wide) {
    next_address[0] = address + thread_index() % 4 * SW_CHUNK_BYTES;
    fetch_weights(wide);
}

FUNCTION void multiply(uint first_chunk, bool wide) {
    ROLLED
    for (uint tap = 0; tap < halo.taps; tap++) {
        uint at = own_column() * SLOT_CHUNKS + first_chunk + shared_memory[table_of_shifts() + tap];
        UNROLLED
        for (uint c = 0; c < SLAB_CHUNKS; c++) {
            chunk w[8];
            UNROLLED
            for (uint i = 0; i < 8; i++) w[i] = next_weights[i];
            fetch_weights(wide);
            UNROLLED
            for (uint j = 0; j < OWN_COLUMNS; j++)
                add_products(j, w, shared_chunk(at + 8 * j * SLOT_CHUNKS + c));
        }
    }
}

#include "gpu/prelude/halo_loop.glsl"

#else

template <uint M, uint N> sw_cuda_instance for_tile() {
    return instance<kernel<sized<128, M, N, SW_GPU_F32, 2, SW_BY_EIGHTS>, float_weights<>>, 2>();
}

const sw_cuda_instance instances[] = {
    for_tile<32, 256>(), for_tile<64, 128>(), for_tile<128, 64>(), {}};

#endif
