/* Prints what each wrapped instruction gives each lane. A GPU and its twin must print the same. */
#include <stdio.h>

#include "launch.cuh"

TEST_KERNEL(shuffles) {
    for (uint i = 0; i < 4; i++) y[4 * thread + i] = shuffle_xor(x[thread], 16 >> i | i / 3);
}

/* NaNs differ in their bits, so the values are kept finite. */
TEST_KERNEL(conversions) {
    const uint near_f16 = (x[thread] & 0x807fffff) | (100 + thread * 3 / 2) << 23,
               tie = (x[thread + 32] & 0xbfffe000) | 0x1000;
    y[4 * thread] = round_pair<SW_GPU_F16>(uintBitsToFloat(near_f16), uintBitsToFloat(tie));
    y[4 * thread + 1] =
        round_pair<SW_GPU_BF16>(uintBitsToFloat(near_f16), uintBitsToFloat(tie << 3 & 0xbfffffff));
    y[4 * thread + 2] = round_to_tf32(thread % 2 ? near_f16 : tie | 0x20000000) >> 13;
    y[4 * thread + 3] =
        floatBitsToUint(widen_half(x[thread] & 0xbfff)) ^ multiply_high(x[thread], tie);
}

TEST_KERNEL(async_copies) {
    uint *room = dynamic_shared_memory();
    cp_async<16>(room + 4 * thread, (const char *)(x + 4 * (31 - thread)), thread % 3 != 0);
    cp_async_commit();
    cp_async<4>(room + 128 + thread, (const char *)(x + 5 * thread), thread % 5 != 0);
    cp_async_commit();
    cp_async_wait<1>();
    barrier();
    for (uint i = 0; i < 3; i++) y[4 * thread + i] = room[(5 * thread + 43 * i) % 128];
    cp_async_wait<0>();
    y[4 * thread + 3] = room[128 + thread];
}

TEST_KERNEL(matrix_loads) {
    uint *room = dynamic_shared_memory(), words[4];
    for (uint i = thread; i < WORDS; i += WARP) room[i] = load_constant<uint>(x + i);
    barrier();
    ldmatrix_x4(words, room + 4 * (thread * 37 % 256));
    for (uint i = 0; i < 4; i++) y[4 * thread + i] = words[i];
}

TEST_KERNEL(transposed_loads) {
    uint *room = dynamic_shared_memory(), words[4];
    for (uint i = 4 * thread; i < WORDS; i += 4 * WARP)
        store_shared(room + i, load_constant<chunk>(x + i));
    barrier();
    ldmatrix_x4<true>(words, room + 4 * (thread * 37 % 256));
    for (uint i = 0; i < 4; i++) y[4 * thread + i] = words[i];
}

TEST_KERNEL(bytes) {
    const uintptr_t at = step_pointer(uintptr_t(x + WORDS), -16 * int64_t(thread + 1));
    const uint *own = (const uint *)at; /* NOLINT(performance-no-int-to-ptr) */
    y[4 * thread] = pick_bytes(own[0], own[1], own[2] >> 16);
    y[4 * thread + 1] = funnel_shift(own[0], own[1], thread);
    y[4 * thread + 2] = uint(dot_product(own[0], own[1], int(own[2] >> 8)));
    y[4 * thread + 3] = load_constant<uint8_t>((const char *)own + 3) << 16 |
                        load_constant<uint16_t>((const char *)own + 6);
}

template <bool HALF> static FUNCTION void multiply_bytes(const uint *x, uint *y, uint thread) {
    const uint *own = x + 7 * thread, a[4] = {own[0], own[1], own[2], own[3]};
    uint d[4];
    if (HALF) mma_bytes_half(d, a[0], a[1], own[4], own[6] >> 2);
    else mma_bytes(d, a, own[4], own[5], own[6] >> 2);
    UNROLLED
    for (uint i = 0; i < 4; i++) y[4 * thread + i] = d[i];
}

TEST_KERNEL(mma_32_bytes) { multiply_bytes<false>(x, y, thread); }
TEST_KERNEL(mma_16_bytes) { multiply_bytes<true>(x, y, thread); }

/* Small integers, whose sums are exact however they are rounded. */
template <uint TYPE> static FUNCTION void multiply_integers(const uint *x, uint *y, uint thread) {
    uint words[6];
    float c[4];
    UNROLLED
    for (uint i = 0; i < 6; i++) {
        const float first = float(x[6 * thread + i] >> 28) - 8,
                    second = float(x[6 * thread + i] >> 24 & 15) - 8;
        words[i] = TYPE == SW_GPU_TF32 ? floatBitsToUint(first) : round_pair<TYPE>(first, second);
        c[i % 4] = second + 0.5F;
    }
    const uint a[4] = {words[0], words[1], words[2], words[3]};
    mma_sync<TYPE>(c, a, words[4], words[5]);
    UNROLLED
    for (uint i = 0; i < 4; i++) y[4 * thread + i] = floatBitsToUint(c[i]);
}

TEST_KERNEL(mma_f16) { multiply_integers<SW_GPU_F16>(x, y, thread); }
TEST_KERNEL(mma_bf16) { multiply_integers<SW_GPU_BF16>(x, y, thread); }
TEST_KERNEL(mma_tf32) { multiply_integers<SW_GPU_TF32>(x, y, thread); }

template <class Kernel> static bool show(const char *name, Kernel *kernel) {
    uint x[WORDS], y[WORDS], state = 1;
    for (uint &word : x) word = state = state * 1664525 + 1013904223;
    const cudaError_t result = launch(kernel, WARP, x, y);
    if (result) fprintf(stderr, "%s: %s\n", name, cudaGetErrorString(result));
    for (uint i = 0; i < 4 * WARP && !result; i += 4)
        printf("%s, lane %u: %08x %08x %08x %08x\n", name, i / 4, y[i], y[i + 1], y[i + 2],
               y[i + 3]);
    return !result;
}

#define SHOW(kernel) show(#kernel, kernel)

int main() {
    return !(SHOW(shuffles) && SHOW(conversions) && SHOW(async_copies) && SHOW(matrix_loads) &&
             SHOW(mma_f16) && SHOW(mma_bf16) && SHOW(mma_tf32) && SHOW(transposed_loads) &&
             SHOW(bytes) && SHOW(mma_32_bytes) && SHOW(mma_16_bytes));
}
