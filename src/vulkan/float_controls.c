/* Asking a driver to keep to IEEE 754 in f32. By default it may flush subnormals to zero, and
 * assume that no value is infinite or NaN. A shader may ask only for what the device offers, and no
 * specialization constant can say that, so the requests are spliced into its SPIR-V. The numbers
 * are those of the SPIR-V specification and of SPV_KHR_float_controls. */
#include <stdlib.h>
#include <string.h>

#include "vulkan/state.h"

enum {
    HEADER_WORDS = 5,
    OP_EXTENSION = 10,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17
};
enum { CONTROLS = 2, NAME_WORDS = 6, ADDED_WORDS = CONTROLS * (2 + 4) + 1 + NAME_WORDS };

static const struct {
    uint32_t bit, capability, mode;
} controls[CONTROLS] = {{SW_KEEPS_SUBNORMALS, 4464, 4459},
                        {SW_KEEPS_INFINITIES_AND_NANS, 4466, 4461}};

static uint32_t first_word(uint32_t opcode, uint32_t words) { return words << 16 | opcode; }

static uint32_t *append(uint32_t *to, const void *words, size_t count) {
    memcpy(to, words, count * sizeof *to);
    return to + count;
}

/* A module begins with its capabilities, then its extensions. Its modes follow its entry point. */
uint32_t *sw_add_float_controls(const sw_spirv *spirv, uint32_t wanted, size_t *bytes) {
    static const char name[4 * NAME_WORDS] = "SPV_KHR_float_controls";
    uint32_t *copy = malloc(spirv->bytes + sizeof(uint32_t[ADDED_WORDS]));
    if (!copy) return NULL;
    const uint32_t *from = spirv->words + HEADER_WORDS, *end = spirv->words + spirv->bytes / 4;
    uint32_t *to = append(copy, spirv->words, HEADER_WORDS);
    for (int i = 0; i < CONTROLS; i++)
        if (wanted & controls[i].bit)
            to = append(to, (uint32_t[]){first_word(OP_CAPABILITY, 2), controls[i].capability}, 2);
    for (; (*from & 0xffff) == OP_CAPABILITY; from += *from >> 16)
        to = append(to, from, *from >> 16);
    if (wanted) {
        *to++ = first_word(OP_EXTENSION, 1 + NAME_WORDS);
        to = append(to, name, NAME_WORDS);
    }
    uint32_t entry_point = 0;
    for (; !entry_point; from += *from >> 16) {
        if ((*from & 0xffff) == OP_ENTRY_POINT) entry_point = from[2];
        to = append(to, from, *from >> 16);
    }
    for (int i = 0; i < CONTROLS; i++)
        if (wanted & controls[i].bit)
            to = append(
                to,
                (uint32_t[]){first_word(OP_EXECUTION_MODE, 4), entry_point, controls[i].mode, 32},
                4);
    to = append(to, from, (size_t)(end - from));
    *bytes = (size_t)(to - copy) * sizeof *to;
    return copy;
}
