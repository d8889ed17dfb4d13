/* An emulation of each instruction in prelude/instructions.cuh, after the PTX manual. Where the
 * manual leaves a choice, it takes the less kind one. */
#ifndef SW_CUDA_HOST_INSTRUCTIONS_CUH
#define SW_CUDA_HOST_INSTRUCTIONS_CUH

#include <math.h>
#include <string.h>

#include "core/floats.h"
#include "cuda/host/block.h"

#define FUNCTION inline
#define CONSTANT constexpr
#define TABLE static const
#define UNROLLED
#define ROLLED
#define KERNEL(threads, blocks)
#define KERNEL_ARGUMENTS const sw_cuda_arguments &
#define CALLER int line = __builtin_LINE()

inline void require(bool holds, const char *rule) {
    if (!holds) sw_host_fail(rule);
}

inline void require_aligned(const void *at, size_t bytes) {
    require(uintptr_t(at) % bytes == 0, "a misaligned access");
}

inline void require_shared(const void *at, size_t bytes) {
    const size_t offset = uintptr_t(at) - uintptr_t(sw_host_now.shared);
    require(offset < sw_host_now.shared_bytes && bytes <= sw_host_now.shared_bytes - offset,
            "an access outside shared memory");
    require_aligned(at, bytes);
}

template <class T> inline T load_as(const void *at) {
    require_aligned(at, sizeof(T));
    T value;
    memcpy(&value, at, sizeof value);
    return value;
}

template <class T> inline void store_as(void *at, T value) {
    require_aligned(at, sizeof value);
    memcpy(at, &value, sizeof value);
}

template <class T> inline T load_constant(const void *at) { return load_as<T>(at); }

inline uint thread_index() { return sw_host_now.thread; }
inline uint workgroup_index() { return sw_host_now.block; }
inline uint *dynamic_shared_memory() { return sw_host_now.shared; }
inline uint multiply_high(uint a, uint b) { return uint(uint64_t(a) * b >> 32); }
inline uint floatBitsToUint(float value) { return sw_bits_of(value); }
inline float uintBitsToFloat(uint bits) { return sw_float_of(bits); }
inline float widen_half(uint bits) { return sw_widen_f16(uint16_t(bits)); }
inline void barrier(CALLER) { sw_host_barrier(line); }

template <uint TYPE> inline uint round_pair(float first, float second) {
    const auto round = TYPE == SW_GPU_F16 ? sw_narrow_f16 : sw_narrow_bf16;
    return round(first) | uint(round(second)) << 16;
}

/* Ties go away from zero. */
inline uint round_to_tf32(uint bits) {
    return (isfinite(uintBitsToFloat(bits)) ? bits + 0x1000 : bits) & ~0x1fffU;
}

template <uint BYTES> inline void cp_async(uint *to, const char *from, bool wanted) {
    require_shared(to, BYTES);
    require_aligned(from, BYTES);
    sw_host_copy_async(to, wanted ? from : nullptr, BYTES);
}

inline void cp_async_commit() { sw_host_commit(); }
template <uint PENDING> inline void cp_async_wait() { sw_host_wait(PENDING); }

/* Calls Operands::in_warp once, with those of every lane. */
template <class Operands> inline void join_warp(Operands &own, int line) {
    sw_host_in_warp(
        [](void *const *all) {
            Operands *lanes[WARP];
            for (uint lane = 0; lane < WARP; lane++)
                lanes[lane] = static_cast<Operands *>(all[lane]);
            Operands::in_warp(lanes);
        },
        &own, line);
}

struct shuffling {
    uint value, mask, result;
    static void in_warp(shuffling *const *lanes) {
        for (uint lane = 0; lane < WARP; lane++)
            lanes[lane]->result = lanes[(lane ^ lanes[lane]->mask) % WARP]->value;
    }
};

inline uint shuffle_xor(uint value, uint lanes, CALLER) {
    shuffling own = {value, lanes, 0};
    join_warp(own, line);
    return own.result;
}

/* Lane 8 m + r names row r of matrix m. Lane 4 r + i gets word i of that row. */
struct loading {
    const uint *row;
    uint *words;
    static void in_warp(loading *const *lanes) {
        for (uint lane = 0; lane < WARP; lane++)
            for (uint m = 0; m < 4; m++)
                lanes[lane]->words[m] = lanes[8 * m + lane / 4]->row[lane % 4];
    }
};

inline void ldmatrix_x4(uint (&words)[4], const uint *own_chunk, CALLER) {
    require_shared(own_chunk, sizeof(chunk));
    loading own = {own_chunk, words};
    join_warp(own, line);
}

/* The manual leaves the rounding of the sum open, and cards are known to cut it towards zero. */
template <uint TYPE> struct multiplying {
    static constexpr uint PER_WORD = TYPE == SW_GPU_TF32 ? 1 : 2, TERMS = 8 * PER_WORD;
    float *c;
    const uint *a;
    uint b[2];

    static double element(uint word, uint i) {
        if (TYPE == SW_GPU_TF32) return uintBitsToFloat(word & ~0x1fffU);
        return TYPE == SW_GPU_F16 ? widen_half(word >> 16 * i)
                                  : uintBitsToFloat(word >> 16 * i << 16);
    }

    static float towards_zero(double sum) {
        const float near = float(sum);
        return uintBitsToFloat(floatBitsToUint(near) - (isfinite(near) && fabs(near) > fabs(sum)));
    }

    static void in_warp(multiplying *const *lanes) {
        double a[16][TERMS], b[TERMS][8], products[16][8] = {};
        for (uint lane = 0; lane < WARP; lane++)
            for (uint i = 0; i < PER_WORD; i++) {
                const uint group = lane / 4, term = lane % 4 * PER_WORD + i;
                for (uint r = 0; r < 4; r++)
                    a[group + r % 2 * 8][term + r / 2 * TERMS / 2] = element(lanes[lane]->a[r], i);
                for (uint r = 0; r < 2; r++)
                    b[term + r * TERMS / 2][group] = element(lanes[lane]->b[r], i);
            }
        for (uint row = 0; row < 16; row++)
            for (uint term = 0; term < TERMS; term++)
                for (uint column = 0; column < 8; column++)
                    products[row][column] += a[row][term] * b[term][column];
        for (uint lane = 0; lane < WARP; lane++)
            for (uint i = 0; i < 4; i++) {
                float &sum = lanes[lane]->c[i];
                sum = towards_zero(sum + products[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2]);
            }
    }
};

template <uint TYPE>
inline void mma_sync(float (&c)[4], const uint (&a)[4], uint b0, uint b1, CALLER) {
    multiplying<TYPE> own = {c, a, {b0, b1}};
    join_warp(own, line);
}

#endif
