/* An emulation of each instruction in prelude/instructions.cuh, after the PTX manual. Where the
 * manual leaves a choice, it takes the less kind one. */
#ifndef SW_CUDA_HOST_INSTRUCTIONS_CUH
#define SW_CUDA_HOST_INSTRUCTIONS_CUH

#include <math.h>
#include <string.h>

#include "core/floats.h"
#include "cuda/host/block.h"
#include "cuda/host/counts.h"

#define FUNCTION inline
#define INLINED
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

template <class T, bool MERGEABLE = false> inline T load_constant(const void *at) {
    return load_as<T>(at);
}

inline void count_load(uint operand, const void *at, size_t bytes) {
    if (sw_host_now.counts) sw_count_load(operand, at, bytes);
}

inline void access_shared(const void *at, size_t bytes, int kind) {
    require_shared(at, bytes);
    if (sw_host_now.counts) sw_count_shared(at, bytes, kind);
}

template <class T> inline T load_shared(const uint *at) {
    access_shared(at, sizeof(T), sizeof(T) == sizeof(chunk) ? SW_CHUNK_READS : SW_WORD_READS);
    return load_as<T>(at);
}

template <class T> inline void store_shared(uint *at, T value) {
    access_shared(at, sizeof value,
                  sizeof value == sizeof(chunk) ? SW_CHUNK_WRITES : SW_WORD_WRITES);
    store_as(at, value);
}

template <uint NUMBER> inline void mark_loop() {}

inline uintptr_t step_pointer(uintptr_t at, int64_t gap) { return at + uintptr_t(gap); }

inline uint funnel_shift(uint low, uint high, uint bits) {
    return uint((uint64_t(high) << 32 | low) >> bits % 32);
}

/* A selector's top bit fills the byte with the sign of the one that it picks. */
inline uint pick_bytes(uint low, uint high, uint selectors) {
    uint picked = 0;
    for (uint i = 0; i < 4; i++, selectors >>= 4) {
        const uint byte = uint((uint64_t(high) << 32 | low) >> selectors % 8 * 8) & 255;
        picked |= (selectors & 8 ? (byte >> 7) * 255 : byte) << 8 * i;
    }
    return picked;
}

inline int dot_product(uint a, uint b, int sum) {
    for (uint i = 0; i < 32; i += 8) sum = int(uint(sum) + uint(int8_t(a >> i) * int8_t(b >> i)));
    return sum;
}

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
    access_shared(to, BYTES, BYTES == sizeof(chunk) ? SW_CHUNK_WRITES : SW_WORD_WRITES);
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

/* Lane 8 m + r names row r of matrix m. Lane 4 r + i gets word i of that row, or if it is
 * transposed the 16-bit entries r of rows 2 i and 2 i + 1. */
template <bool TRANSPOSED> struct loading {
    const uint *row;
    uint *words;
    static void in_warp(loading *const *lanes) {
        for (uint lane = 0; lane < WARP; lane++)
            for (uint m = 0; m < 4; m++) {
                const uint r = lane / 4, i = lane % 4;
                const auto entry = [&](uint from) {
                    return lanes[8 * m + from]->row[r / 2] >> r % 2 * 16 & 0xffff;
                };
                lanes[lane]->words[m] =
                    TRANSPOSED ? entry(2 * i) | entry(2 * i + 1) << 16 : lanes[8 * m + r]->row[i];
            }
    }
};

template <bool TRANSPOSED = false>
inline void ldmatrix_x4(uint (&words)[4], const uint *own_chunk, CALLER) {
    access_shared(own_chunk, sizeof(chunk), SW_MATRIX_READS);
    loading<TRANSPOSED> own = {own_chunk, words};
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

/* Lane 4 g + t has word t of each chunk of A's rows g and g + 8, and of B's column g. Its results
 * are those rows' columns 2 t and 2 t + 1. */
template <uint CHUNKS> struct multiplying_bytes {
    uint *d;
    uint a[2 * CHUNKS], b[CHUNKS], start;

    static void in_warp(multiplying_bytes *const *lanes) {
        int16_t a[16][16 * CHUNKS], b[8][16 * CHUNKS];
        for (uint lane = 0; lane < WARP; lane++)
            for (uint i = 0; i < 4 * CHUNKS; i++) {
                const uint c = i / 4, k = 16 * c + lane % 4 * 4 + i % 4, bit = i % 4 * 8;
                const auto widened = [&](uint word) {
                    return int16_t(((word >> bit & 255) ^ 128) - 128);
                };
                a[lane / 4][k] = widened(lanes[lane]->a[2 * c]);
                a[lane / 4 + 8][k] = widened(lanes[lane]->a[2 * c + 1]);
                b[lane / 4][k] = widened(lanes[lane]->b[c]);
            }
        for (uint lane = 0; lane < WARP; lane++)
            for (uint i = 0; i < 4; i++) {
                int sum = 0;
                for (uint k = 0; k < 16 * CHUNKS; k++)
                    sum += a[lane / 4 + i / 2 * 8][k] * b[lane % 4 * 2 + i % 2][k];
                lanes[lane]->d[i] = lanes[lane]->start + uint(sum);
            }
    }
};

inline void mma_bytes(uint (&d)[4], const uint (&a)[4], uint b0, uint b1, uint start, CALLER) {
    multiplying_bytes<2> own = {d, {a[0], a[1], a[2], a[3]}, {b0, b1}, start};
    join_warp(own, line);
}

inline void mma_bytes_half(uint (&d)[4], uint a0, uint a1, uint b, uint start, CALLER) {
    multiplying_bytes<1> own = {d, {a0, a1}, {b}, start};
    join_warp(own, line);
}

#endif
