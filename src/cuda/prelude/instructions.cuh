/* Everything that kernels ask of a GPU. Without nvcc, host/instructions.cuh stands in. */
#ifndef SW_CUDA_PRELUDE_INSTRUCTIONS_CUH
#define SW_CUDA_PRELUDE_INSTRUCTIONS_CUH

#include <stdint.h>

#include "cuda/arguments.h"

typedef unsigned uint;
constexpr uint WARP = 32;

struct alignas(SW_CHUNK_BYTES) chunk {
    uint word[4];
};

#ifndef __CUDACC__
#include "cuda/host/instructions.cuh"
#else

#define FUNCTION __device__ __forceinline__
#define INLINED __attribute__((always_inline))
#define CONSTANT __host__ __device__ constexpr
#define TABLE static __device__ const
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define KERNEL(threads, blocks) __global__ __launch_bounds__(threads, blocks)
#define KERNEL_ARGUMENTS const __grid_constant__ sw_cuda_arguments

FUNCTION uint thread_index() { return threadIdx.x; }
FUNCTION uint workgroup_index() { return blockIdx.x; }
FUNCTION uint multiply_high(uint a, uint b) { return __umulhi(a, b); }
FUNCTION uint floatBitsToUint(float value) { return __float_as_uint(value); }
FUNCTION float uintBitsToFloat(uint bits) { return __uint_as_float(bits); }
FUNCTION void require(bool, const char *) {}
FUNCTION void count_load(uint, const void *, size_t) {}

/* Does nothing unless a profiler listens. It names the main loop that follows in the disassembly,
 * for bench/instruction_counts.py. */
template <uint NUMBER> FUNCTION void mark_loop() {
    asm volatile("pmevent.mask %0;" ::"n"(NUMBER + 1));
}

/* The addition is hidden from the compiler, which would otherwise work out each pointer of a series
 * from its base, at twice the cost. */
FUNCTION uintptr_t step_pointer(uintptr_t at, int64_t gap) {
    asm volatile("add.s64 %0, %0, %1;" : "+l"(at) : "l"(gap));
    return at;
}

/* The low word of high:low, shifted right by less than 32 bits. */
FUNCTION uint funnel_shift(uint low, uint high, uint bits) {
    return __funnelshift_r(low, high, bits);
}

/* Each of four nibbles picks one of the eight bytes, and must be below 8. */
FUNCTION uint pick_bytes(uint low, uint high, uint selectors) {
    uint picked;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(selectors));
    return picked;
}

/* Of four signed bytes each. */
FUNCTION int dot_product(uint a, uint b, int sum) { return __dp4a(int(a), int(b), sum); }

FUNCTION uint *dynamic_shared_memory() {
    extern __shared__ chunk chunks[];
    return chunks->word;
}

FUNCTION uint shared_address(const uint *at) { return (uint)__cvta_generic_to_shared(at); }

template <class T> FUNCTION T load_as(const void *at) { return *(const T *)at; }
template <class T> FUNCTION void store_as(void *at, T value) { *(T *)at = value; }

template <class T> FUNCTION T load_shared(const uint *at) { return *(const T *)at; }
template <class T> FUNCTION void store_shared(uint *at, T value) { *(T *)at = value; }

#define LOAD_CONSTANT(...)                                                                         \
    if constexpr (MERGEABLE) asm(__VA_ARGS__);                                                     \
    else asm volatile(__VA_ARGS__)

/* For memory that the launch does not write. The compiler merges loads of the same bytes if they
 * are MERGEABLE. It may then also move one out of its `if`, so the address must be good even where
 * the value is not wanted. */
template <class T, bool MERGEABLE = false> FUNCTION T load_constant(const void *at) {
    const size_t from = __cvta_generic_to_global(at);
    if constexpr (sizeof(T) == sizeof(chunk)) {
        chunk c;
        LOAD_CONSTANT("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                      : "=r"(c.word[0]), "=r"(c.word[1]), "=r"(c.word[2]), "=r"(c.word[3])
                      : "l"(from));
        return c;
    } else {
        uint word;
        LOAD_CONSTANT("ld.global.nc.u%2 %0, [%1];" : "=r"(word) : "l"(from), "n"(8 * sizeof(T)));
        __builtin_assume(word == T(word));
        return T(word);
    }
}

FUNCTION void barrier() { __syncthreads(); }
FUNCTION uint shuffle_xor(uint value, uint lanes) { return __shfl_xor_sync(~0U, value, lanes); }

FUNCTION float widen_half(uint bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)bits));
    return value;
}

/* Two values in one word, the first in its low half. */
template <uint TYPE> FUNCTION uint round_pair(float first, float second) {
    uint pair;
    if (TYPE == SW_GPU_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

FUNCTION uint round_to_tf32(uint bits) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(uintBitsToFloat(bits)));
    return bits;
}

#define CP_ASYNC(caching)                                                                          \
    asm volatile("cp.async." caching                                                               \
                 ".shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),                   \
                 "l"(__cvta_generic_to_global(from)), "n"(BYTES), "r"(wanted ? BYTES : 0)          \
                 : "memory")

/* Gives zeros, and reads nothing, unless it is `wanted`. A whole chunk passes L1 by. */
template <uint BYTES> FUNCTION void cp_async(uint *to, const char *from, bool wanted) {
    if constexpr (BYTES == sizeof(chunk)) CP_ASYNC("cg");
    else CP_ASYNC("ca");
}

FUNCTION void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/* Until all but the last few commits of this thread have landed. */
template <uint PENDING> FUNCTION void cp_async_wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

#define LDMATRIX(form)                                                                             \
    asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                  \
                 : "r"(shared_address(own_chunk))                                                  \
                 : "memory")

/* Four matrices of eight chunks. Each lane names a chunk, and gets one word of each matrix. */
template <bool TRANSPOSED = false>
FUNCTION void ldmatrix_x4(uint (&words)[4], const uint *own_chunk) {
    if (TRANSPOSED) LDMATRIX("x4.trans");
    else LDMATRIX("x4");
}

#define MMA(form)                                                                                  \
    asm volatile("mma.sync.aligned." form ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "    \
                 "{%0, %1, %2, %3};"                                                               \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

/* c += a b, for 16 rows and 8 columns, over two chunks of K. */
template <uint TYPE> FUNCTION void mma_sync(float (&c)[4], const uint (&a)[4], uint b0, uint b1) {
    if (TYPE == SW_GPU_F16) MMA("m16n8k16.row.col.f32.f16.f16");
    else if (TYPE == SW_GPU_BF16) MMA("m16n8k16.row.col.f32.bf16.bf16");
    else MMA("m16n8k8.row.col.f32.tf32.tf32");
}

/* d = a b + start in signed bytes, for 16 rows and 8 columns, over two chunks of K or over one. */
FUNCTION void mma_bytes(uint (&d)[4], const uint (&a)[4], uint b0, uint b1, uint start) {
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, "
                 "{%4, %5, %6, %7}, {%8, %9}, {%10, %10, %10, %10};"
                 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "r"(start));
}

FUNCTION void mma_bytes_half(uint (&d)[4], uint a0, uint a1, uint b, uint start) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%7, %7, %7, %7};"
        : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
        : "r"(a0), "r"(a1), "r"(b), "r"(start));
}

#endif
#endif
