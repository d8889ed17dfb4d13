/* What gpu/prelude needs from CUDA. Each kernel is a struct template over a Config and a Spec, and
 * begins with this file. */

using compiled_config = Config;
static constexpr uint THREADS = Config::at(0);

const sw_cuda_arguments &arguments;
const sw_contraction_parameters &parameters;
const sw_halo_parameters &halo;
uint *const shared_memory;

static CONSTANT uint compiled_spec(uint which) { return Spec::at(which); }
FUNCTION uint operand_start(uint operand) { return arguments.start[operand]; }

static CONSTANT bool is_compiled_wide(uint operand) {
    return Spec::at(SW_SPEC_ALIGNED) != SW_ANY &&
           (Spec::at(SW_SPEC_ALIGNED) & SW_WIDE(operand)) != 0;
}
FUNCTION bool is_wide(uint operand) {
    return is_compiled_wide(operand) || (parameters.spec[SW_SPEC_ALIGNED] & SW_WIDE(operand)) != 0;
}

template <uint TYPE, class Statement> FUNCTION void with_type(Statement statement) {
    mark_loop<TYPE % 256>();
    statement(TYPE, true);
}

#define SW_BLOCK_CASE(id, name, number, weights, bytes, zero, largest_code, flags)                 \
    case number:                                                                                   \
        if constexpr (((flags)&SW_ROTATED) == 0) with_type<SW_GPU_##id>(statement);                \
        break;

template <bool WITH_FLOATS, class Statement> FUNCTION void by_type_of_w(Statement statement) {
    const uint type = type_of(SW_AT_W);
    if constexpr (!is_compiled_wide(SW_AT_W)) statement(type, false);
    else if (WITH_FLOATS && type == SW_GPU_F32) with_type<SW_GPU_F32>(statement);
    else if (WITH_FLOATS && type == SW_GPU_F16) with_type<SW_GPU_F16>(statement);
    else if (WITH_FLOATS && type == SW_GPU_BF16) with_type<SW_GPU_BF16>(statement);
    else switch (type & 255) {
            SW_QUANTIZED_TYPES(SW_BLOCK_CASE)
        }
}

FUNCTION uint min(uint a, uint b) { return a < b ? a : b; }
FUNCTION uint max(uint a, uint b) { return a < b ? b : a; }
FUNCTION int min(int a, int b) { return a < b ? a : b; }
FUNCTION int max(int a, int b) { return a < b ? b : a; }
FUNCTION float min(float a, float b) { return fminf(a, b); }
FUNCTION float max(float a, float b) { return fmaxf(a, b); }
FUNCTION float abs(float x) { return fabsf(x); }
FUNCTION float exp(float x) { return expf(x); }
FUNCTION float fma(float a, float b, float c) { return fmaf(a, b, c); }
FUNCTION float roundEven(float x) { return rintf(x); }

/* `offset` is added in 64 bits, so that a constant one becomes part of the instruction. */
FUNCTION char *locate(uint operand, uint address, uint size, uint offset = 0) {
    require(uint64_t(address) + offset + size <= arguments.bytes[operand],
            "an access outside an operand");
    return arguments.base[operand] + address + offset;
}

/* The residual may be y itself, so neither goes through the read-only cache. The loops that are
 * compiled for w's blocks read the same bytes for several weights, and guard no load of x or w. */
template <class T> FUNCTION T load_from(uint operand, const char *at) {
    count_load(operand, at, sizeof(T));
    if (is_compiled_wide(SW_AT_W) && (operand == SW_AT_X || operand == SW_AT_W))
        return load_constant<T, true>(at);
    return operand == SW_AT_Y || operand == SW_AT_RESIDUAL ? load_as<T>(at) : load_constant<T>(at);
}

FUNCTION uint load_aligned(uint operand, uint address, uint offset, uint size) {
    const char *at = locate(operand, address, size, offset);
    return size == 4   ? load_from<uint32_t>(operand, at)
           : size == 2 ? load_from<uint16_t>(operand, at)
                       : load_from<uint8_t>(operand, at);
}

/* The first `count` of eight aligned elements, `gap` bytes apart, and zeros for the rest. */
FUNCTION void gather(uint (&bits)[8], uint operand, uint size, uint address, uint gap, uint count) {
    uintptr_t walked = uintptr_t(arguments.base[operand]) + address;
    UNROLLED
    for (uint i = 0; i < 8; i++) {
        const char *at =
            reinterpret_cast<const char *>(walked); /* NOLINT(performance-no-int-to-ptr) */
        require(i >= count || at == locate(operand, address + i * gap, size),
                "a step that wraps round");
        bits[i] = i >= count  ? 0
                  : size == 4 ? load_from<uint32_t>(operand, at)
                              : load_from<uint16_t>(operand, at);
        if (i < 7) walked = step_pointer(walked, int(gap));
    }
}

FUNCTION chunk load_chunk(uint operand, uint address, uint offset) {
    return load_from<chunk>(operand, locate(operand, address, sizeof(chunk), offset));
}

FUNCTION void store_chunk(uint address, chunk c) {
    store_as(locate(SW_AT_Y, address, sizeof c), c);
}

FUNCTION chunk shared_chunk(uint index) { return load_shared<chunk>(shared_memory + 4 * index); }
FUNCTION void store_shared_chunk(uint index, chunk c) {
    store_shared(shared_memory + 4 * index, c);
}

/* Zeros, unless it is `wanted`. They have landed once the thread has waited. */
template <uint BYTES> FUNCTION void copy_async(uint *to, uint operand, uint address, bool wanted) {
    const char *from = locate(operand, wanted ? address : 0, BYTES);
    if (wanted) count_load(operand, from, BYTES);
    cp_async<BYTES>(to, from, wanted);
}

FUNCTION void copy_chunk(uint index, uint operand, uint address, bool wanted) {
    copy_async<sizeof(chunk)>(shared_memory + 4 * index, operand, address, wanted);
}

FUNCTION void wait_for_copies() {
    cp_async_commit();
    cp_async_wait<0>();
}

/* The byte becomes the low bits of the float 2^23, which is quicker than a conversion. */
FUNCTION float signed_byte(uint bytes, uint which) {
    return uintBitsToFloat(pick_bytes(bytes ^ 0x80808080U, 0x4b000000, 0x7440 + which)) -
           8388736.0F;
}

FUNCTION uint codebook_word(uint index) {
    require(index < SW_CODEBOOK_WORDS, "an entry outside the codebooks");
    return codebook_words[index];
}

FUNCTION uint load_bytes(uint operand, uint address, uint size, bool aligned) {
    const char *at = locate(operand, address, size);
    if (size == 4 && aligned) return load_from<uint32_t>(operand, at);
    uint bits = 0;
    if (size > 1 && (aligned || uintptr_t(at) % 2 == 0))
        return load_from<uint16_t>(operand, at) |
               (size == 4 ? uint(load_from<uint16_t>(operand, at + 2)) << 16 : 0);
    ROLLED
    for (uint i = 0; i < size; i++) bits |= uint(load_from<uint8_t>(operand, at + i)) << 8 * i;
    return bits;
}

FUNCTION void store_bytes(uint address, uint bits, uint size, bool aligned) {
    char *at = locate(SW_AT_Y, address, size);
    if (aligned && size == 4) store_as(at, bits);
    else if (aligned && size == 2) store_as(at, uint16_t(bits));
    else {
        ROLLED
        for (uint i = 0; i < size; i++) store_as(at + i, uint8_t(bits >> 8 * i));
    }
}

FUNCTION uint narrow_pair(uint type, uint first, uint second) {
    const float low = uintBitsToFloat(first), high = uintBitsToFloat(second);
    return type == SW_GPU_F16 ? round_pair<SW_GPU_F16>(low, high)
                              : round_pair<SW_GPU_BF16>(low, high);
}

FUNCTION uint narrow(uint type, uint bits) {
    return type == SW_GPU_F16 || type == SW_GPU_BF16 ? narrow_pair(type, bits, 0) : bits;
}

/* Cuts a value off where rounding would make it infinite. */
FUNCTION uint finite_bf16(uint bits) {
    return (bits & 0x7fffffff) >= 0x7f7f8000 ? bits & 0xffff0000U
                                             : narrow_pair(SW_GPU_BF16, 0, bits);
}

/* A part of an f32 in the element SW_GPU_BF16X3, as the bits of an f32. kernels/halo_mma.cu
 * explains the parts. */
FUNCTION uint bf16_part(uint bits, uint part) {
    if ((bits & 0x7fffffff) >= 0x7f800000)
        return part == 0 ? (bits & 0x80000000U) | 0x3f800000 : part == 1 ? 0 : bits;
    UNROLLED
    for (uint i = 0; i < part; i++)
        bits = floatBitsToUint((uintBitsToFloat(bits) - uintBitsToFloat(finite_bf16(bits))) * 256);
    return finite_bf16(bits);
}

/* One word of an element, from one f32 or two. */
FUNCTION uint element_word(uint element, uint first, uint second, uint part) {
    if (element == SW_GPU_BF16X3)
        return narrow_pair(SW_GPU_BF16, bf16_part(first, part), bf16_part(second, part));
    return element == SW_GPU_F32    ? first
           : element == SW_GPU_TF32 ? round_to_tf32(first)
                                    : narrow_pair(element, first, second);
}

FUNCTION uint subgroup_count() { return THREADS / WARP; }
FUNCTION uint subgroup_index() { return thread_index() / WARP; }
FUNCTION bool leads_subgroup() { return thread_index() % WARP == 0; }

FUNCTION uint subgroup_sum(uint sum) {
    UNROLLED
    for (uint lanes = WARP / 2; lanes; lanes /= 2) sum = add_sums(sum, shuffle_xor(sum, lanes));
    return sum;
}

#include "gpu/prelude/common.glsl"
