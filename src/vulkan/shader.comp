/* What gpu/prelude needs from Vulkan. It is compiled for each file of kernels, once for any device and
 * once with FULL: a fifth storage buffer, and 16-bit stores. */
#version 450
#extension GL_EXT_control_flow_attributes : require
#if FULL
#extension GL_EXT_shader_16bit_storage : require
#endif

#include "gpu/prelude/parameters.h"

#define FUNCTION
#define PRECISE precise
#define UNROLLED [[unroll]]
#define ROLLED [[dont_unroll]]

layout(local_size_x_id = 0) in;
#define THREADS gl_WorkGroupSize.x

#define SW_SECTION SW_DEVICE_CODE
#define CONFIG(id, name) layout(constant_id = id) const uint name = 4;
#define VALUE(name) name

/* A kernel's config has the ids up to 5. These follow. */
CONFIG(6, S0) CONFIG(7, S1) CONFIG(8, S2) CONFIG(9, S3) CONFIG(10, S4)
CONFIG(11, S5) CONFIG(12, S6) CONFIG(13, S7) CONFIG(14, S8) CONFIG(15, S9)
CONFIG(16, S10) CONFIG(17, S11) CONFIG(18, S12) CONFIG(19, S13) CONFIG(20, S14)

uint compiled_spec(uint which) {
    return uint[SW_SPECS](S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14)[which];
}

layout(push_constant) uniform Starts { uint starts[SW_GPU_OPERANDS]; };
layout(binding = 0, std140) uniform Parameters {
    sw_contraction_parameters parameters;
    layout(offset = SW_CODEBOOKS_AT) SW_WORDS(codebook_words, SW_CODEBOOK_WORDS);
};
layout(binding = 1) buffer Y { uint y_words[]; };
layout(binding = 2) readonly buffer X { uint x_words[]; };
layout(binding = 3) readonly buffer W { uint w_words[]; };
layout(binding = 4) readonly buffer Extra { uint extra_words[]; };
#if FULL
layout(binding = 1) buffer YHalves { uint16_t y_halves[]; };
layout(binding = 5) readonly buffer Residual { uint residual_words[]; };
#endif

uint operand_start(uint operand) { return starts[operand]; }
uint thread_index() { return gl_LocalInvocationID.x; }
uint workgroup_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

/* Vulkan lets its own conversion flush subnormals. */
float widen_half(uint bits) {
    float small = uintBitsToFloat(floatBitsToUint(float(bits & 0x3ff) * (1.0 / 16777216)) | bits >> 15 << 31);
    return (bits & 0x7c00) == 0 ? small : unpackHalf2x16(bits).x;
}

uint multiply_high(uint a, uint b) {
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

uint codebook_word(uint index) { return SW_WORD(codebook_words, index); }

bool has(uint operand);

/* binding_of in commands.c must agree. */
uint load_word(uint operand, uint index) {
    if (operand == SW_AT_X) return x_words[index];
    if (operand == SW_AT_Y) return y_words[index];
#if FULL
    if (operand == SW_AT_RESIDUAL) return residual_words[index];
#else
    if (operand == SW_AT_RESIDUAL && !has(SW_AT_W)) return w_words[index];
#endif
    return operand == SW_AT_W ? w_words[index] : extra_words[index];
}

uint mask_of(uint size) { return 0xffffffffU >> (32 - 8 * size); }

uint load_bytes(uint operand, uint address, uint size, bool aligned) {
    uint skipped = aligned && size == 4 ? 0 : address % 4;
    uint bits = load_word(operand, address / 4) >> 8 * skipped;
    if (!aligned && skipped + size > 4) bits |= load_word(operand, address / 4 + 1) << (32 - 8 * skipped);
    return bits & mask_of(size);
}

/* Atomic, since other threads may be writing the word's other bytes. */
void store_part(uint index, uint bits, uint mask) {
    atomicAnd(y_words[index], ~mask);
    atomicOr(y_words[index], bits & mask);
}

void store_bytes(uint address, uint bits, uint size, bool aligned) {
    uint skipped = address % 4;
    if (size == 4 && (aligned || skipped == 0)) {
        y_words[address / 4] = bits;
#if FULL
    } else if (size == 2 && (aligned || skipped % 2 == 0)) {
        y_halves[address / 2] = uint16_t(bits);
#endif
    } else {
        store_part(address / 4, bits << 8 * skipped, mask_of(size) << 8 * skipped);
        uint rest = 32 - 8 * skipped;
        if (!aligned && skipped + size > 4) store_part(address / 4 + 1, bits >> rest, mask_of(size) >> rest);
    }
}

uint shift_to_even(uint value, uint shift) {
    return (value + (1U << shift >> 1) - 1 + (value >> shift & 1)) >> shift;
}

/* By hand, because Vulkan lets its own conversion round either way. */
uint narrow(uint type, uint bits) {
    uint size = bits & 0x7fffffff, exponent = size >> 23;
    uint as_f16 = size > 0x7f800000    ? 0x7e00
                  : size >= 0x477ff000 ? 0x7c00
                  : exponent > 112
                      ? shift_to_even(size - (112U << 23), 13)
                      : shift_to_even((size & 0x7fffff) | 0x800000, min(126 - exponent, 25U));
    uint as_bf16 = size > 0x7f800000 ? bits >> 16 | 0x40 : shift_to_even(bits, 16);
    return type == SW_GPU_F16    ? (bits >> 16 & 0x8000) | as_f16
           : type == SW_GPU_BF16 ? as_bf16
                                 : bits;
}

/* No subgroup size is assumed, so each thread counts as one. */
#define SUBGROUP 1
uint subgroup_sum(uint sum) { return sum; }

CONFIG(21, SHARED_WORDS)
shared uint shared_memory[SHARED_WORDS];

#include "gpu/prelude/common.glsl"

#include "kernel_to_compile.glsl"

void main() {
    if (workgroup_index() < parameters.workgroups) run();
}
