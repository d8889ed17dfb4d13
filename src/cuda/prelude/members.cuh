/* What gpu/prelude needs from CUDA. Each kernel is a struct template over a Config and a Spec, and
 * begins with this file. */

using compiled_config = Config;
static constexpr uint THREADS = Config::at(0), SUBGROUP = WARP;

const sw_cuda_arguments &arguments;
const sw_contraction_parameters &parameters;
uint *const shared_memory;

/* The struct that the kernel's host code put into its launch. */
template <class T> FUNCTION const T &own() {
    return *reinterpret_cast<const T *>(arguments.parameters.own);
}

static CONSTANT uint compiled_spec(uint which) { return Spec::at(which); }
FUNCTION uint operand_start(uint operand) { return arguments.start[operand]; }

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

FUNCTION char *locate(uint operand, uint address, uint size) {
    require(uint64_t(address) + size <= arguments.bytes[operand], "an access outside an operand");
    return arguments.base[operand] + address;
}

/* The residual may be y itself, so neither goes through the read-only cache. */
template <class T> FUNCTION uint load_from(uint operand, const char *at) {
    return operand == SW_AT_Y || operand == SW_AT_RESIDUAL ? load_as<T>(at) : load_constant<T>(at);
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
               (size == 4 ? load_from<uint16_t>(operand, at + 2) << 16 : 0);
    ROLLED
    for (uint i = 0; i < size; i++) bits |= load_from<uint8_t>(operand, at + i) << 8 * i;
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

FUNCTION uint narrow(uint type, uint bits) {
    return type == SW_GPU_F16    ? round_pair<SW_GPU_F16>(uintBitsToFloat(bits), 0)
           : type == SW_GPU_BF16 ? round_pair<SW_GPU_BF16>(uintBitsToFloat(bits), 0)
                                 : bits;
}

FUNCTION uint subgroup_sum(uint sum) {
    UNROLLED
    for (uint lanes = WARP / 2; lanes; lanes /= 2) sum = add_sums(sum, shuffle_xor(sum, lanes));
    return sum;
}

#include "gpu/prelude/common.glsl"
