/* A launch's buffers and shared memory, and the loads and stores that gpu/prelude asks for. */

/* SPIR-V lets a driver assume that two bindings never name the same memory, unless they have this
 * decoration. y has several views, and the residual may be y. */
#define ALIASED spirv_decorate(20)
#if FULL
#define MAY_BE_RESIDUAL
#else
#define MAY_BE_RESIDUAL ALIASED
#endif

layout(push_constant) uniform Starts { uint starts[SW_GPU_OPERANDS]; };
layout(binding = 0, std140) uniform Parameters {
    sw_contraction_parameters parameters;
    sw_halo_parameters halo;
    layout(offset = SW_CODEBOOKS_AT) SW_WORDS(codebook_words, SW_CODEBOOK_WORDS);
};
layout(binding = 1) ALIASED buffer Y { uint y_words[]; };
layout(binding = 1) ALIASED buffer YChunks { uvec4 y_chunks[]; };
layout(binding = 2) readonly buffer X { uint x_words[]; };
layout(binding = 2) readonly buffer XChunks { uvec4 x_chunks[]; };
layout(binding = 3) MAY_BE_RESIDUAL readonly buffer W { uint w_words[]; };
layout(binding = 3) readonly buffer WChunks { uvec4 w_chunks[]; };
layout(binding = 4) MAY_BE_RESIDUAL readonly buffer Extra { uint extra_words[]; };
#if FULL
layout(binding = 1) ALIASED buffer YHalves { uint16_t y_halves[]; };
layout(binding = 5) ALIASED readonly buffer Residual { uint residual_words[]; };
#endif

uint operand_start(uint operand) { return starts[operand]; }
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
    if (!aligned && skipped + size > 4)
        bits |= load_word(operand, address / 4 + 1) << (32 - 8 * skipped);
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
        if (!aligned && skipped + size > 4)
            store_part(address / 4 + 1, bits >> rest, mask_of(size) >> rest);
    }
}

uint load_aligned(uint operand, uint address, uint offset, uint size) {
    return load_bytes(operand, address + offset, size, true);
}

/* The first `count` of eight aligned elements, `gap` bytes apart, and zeros for the rest. */
void gather(out uint bits[8], uint operand, uint size, uint address, uint gap, uint count) {
    UNROLLED
    for (uint i = 0; i < 8; i++)
        bits[i] = i < count ? load_bytes(operand, address + i * gap, size, true) : 0;
}

struct chunk {
    uint word[4];
};

chunk load_chunk(uint operand, uint address, uint offset) {
    uint index = (address + offset) / SW_CHUNK_BYTES;
    uvec4 words;
    if (operand == SW_AT_X) words = x_chunks[index];
    else if (operand == SW_AT_W) words = w_chunks[index];
    else {
        UNROLLED
        for (uint i = 0; i < 4; i++) words[i] = load_word(operand, 4 * index + i);
    }
    return chunk(uint[4](words.x, words.y, words.z, words.w));
}

void store_chunk(uint address, chunk c) {
    y_chunks[address / SW_CHUNK_BYTES] = uvec4(c.word[0], c.word[1], c.word[2], c.word[3]);
}

shared uint shared_memory[SHARED_WORDS];

chunk shared_chunk(uint index) {
    chunk c;
    UNROLLED
    for (uint i = 0; i < 4; i++) c.word[i] = shared_memory[4 * index + i];
    return c;
}

void store_shared_chunk(uint index, chunk c) {
    UNROLLED
    for (uint i = 0; i < 4; i++) shared_memory[4 * index + i] = c.word[i];
}

/* Zeros, unless it is `wanted`. Vulkan has no asynchronous copy to wait for. */
void copy_chunk(uint index, uint operand, uint address, bool wanted) {
    chunk c = chunk(uint[4](0, 0, 0, 0));
    if (wanted) c = load_chunk(operand, address, 0);
    store_shared_chunk(index, c);
}

void wait_for_copies() {}
