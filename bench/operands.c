#include "operands.h"

#include <stdlib.h>
#include <string.h>

#include "cases/own_form.h"

enum { PATTERN_BYTES = 4096 };

/* Modest numbers, whether they are read as f32, f16 or bf16. */
static char *make_operand(size_t bytes) {
    uint16_t pattern[PATTERN_BYTES / 2];
    for (uint32_t i = 0; i < PATTERN_BYTES / 2; i++)
        pattern[i] = (uint16_t)(0x3800 | (i * 2654435761U >> 12 & 0x83ff));
    const size_t whole = (bytes / PATTERN_BYTES + 1) * PATTERN_BYTES;
    char *data = aligned_alloc(PATTERN_BYTES, whole);
    for (size_t at = 0; data && at < whole; at += PATTERN_BYTES)
        memcpy(data + at, pattern, PATTERN_BYTES);
    return data;
}

bool make_operands(swb_problem *problem, swb_buffers *buffers) {
    for (int o = 0; o < OPERAND_COUNT; o++) {
        buffers->bytes[o] =
            problem->operand[o].rank ? (size_t)tensor_bytes(&problem->operand[o]) : 0;
        prepare_for_backend(&problem->operand[o]);
        buffers->data[o] = make_operand(buffers->bytes[o]);
        if (!buffers->data[o]) return false;
    }
    return true;
}

void free_operands(swb_buffers *buffers) {
    for (int o = 0; o < OPERAND_COUNT; o++) free(buffers->data[o]);
}
