/* Packing one panel of weights. */
#include <string.h>

#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/indirect/indirect.h"

enum { STAGED_OUTPUTS = 16, STAGED_WORDS = 128 };

/* `extent` is of output channels, taps and input channels, and `strides` are those of the words. A
 * few filters at a time are encoded with their channels contiguous, and then moved word by word. */
static void pack_words(const sw_plan *plan, const int64_t *extent, char *to,
                       const sw_strides *strides, const char *from) {
    const sw_indirect_plan *p = plan->state;
    const sw_strides *w = &plan->problem.w;
    const int64_t per_word = sw_channels_in_word(p->w.format);
    const sw_strides staged = {SW_F32, {(int64_t)4 * STAGED_WORDS, [SW_C] = 4}};
    const int64_t pieces[] = {sw_ceil_div(extent[SW_N], STAGED_OUTPUTS), extent[SW_D], extent[SW_H],
                              extent[SW_W], sw_ceil_div(p->words, STAGED_WORDS)};
    uint32_t words[STAGED_OUTPUTS][STAGED_WORDS];
    int64_t piece[SW_BOX_AXES] = {0};
    do {
        int64_t at[] = {piece[SW_N] * STAGED_OUTPUTS, piece[SW_D], piece[SW_H], piece[SW_W],
                        piece[SW_C] * STAGED_WORDS * per_word};
        int64_t count[] = {sw_min(extent[SW_N] - at[SW_N], STAGED_OUTPUTS), 1, 1, 1,
                           sw_min(extent[SW_C] - at[SW_C], STAGED_WORDS * per_word)};
        for (int i = 0; i < STAGED_OUTPUTS; i++) words[i][(count[SW_C] - 1) / per_word] = 0;
        sw_encode_box(sw_kernels_of(plan), &p->w, count, (char *)words, &staged,
                      from + sw_box_offset(w, at), w);
        at[SW_C] /= per_word;
        count[SW_C] = sw_ceil_div(count[SW_C], per_word);
        sw_copy_box(sw_kernels_of(plan), count, to + sw_box_offset(strides, at), strides, words,
                    &staged);
    } while (sw_next_index(piece, pieces, SW_BOX_AXES));
}

static void sum_columns(const sw_indirect_plan *p, const int8_t *panel, int64_t width,
                        float *starts) {
    const int zero = p->kernels->unsigned_x ? (uint8_t)p->x.padding : (int8_t)p->x.padding;
    uint32_t sums[5 * SW_MAX_LANES] = {0};
    for (int64_t k = 0; k < p->depth; k++)
        for (int64_t i = 0; i < width; i++, panel += 4)
            sums[i] -= (uint32_t)(zero * (panel[0] + panel[1] + panel[2] + panel[3]));
    memcpy(starts, sums, (size_t)width * sizeof *sums);
}

void sw_indirect_pack(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_indirect_plan *p = plan->state;
    const int64_t group = task / p->panels, output = sw_panel_start(plan, task % p->panels);
    const int64_t outputs = sw_panel_start(plan, task % p->panels + 1) - output;
    const int64_t width = sw_round_up(outputs, p->kernels->lanes), tap = 4 * width * p->words;
    float *starts = packed + group * p->group_words, *to = starts + p->starts + output * p->depth;
    int64_t extent[] = {0, problem->axis[SW_D].taps, problem->axis[SW_H].taps,
                        problem->axis[SW_W].taps, problem->in_channels};
    sw_strides strides = {
        SW_F32, {0, tap * extent[SW_H] * extent[SW_W], tap * extent[SW_W], tap, 4 * width}};
    if (width > outputs) memset(to, 0, (size_t)(tap * problem->taps));

    const int64_t first = group * problem->out_channels + output;
    for (sw_piece piece = {0}; sw_next_piece(problem, first, first + outputs, &piece);) {
        extent[SW_N] = piece.outputs;
        strides.stride[SW_N] = 4 * piece.gap;
        for (int64_t channel = piece.first; channel < piece.first + piece.run; channel++) {
            const char *from = w + sw_filter_offset(problem, channel);
            char *column = (char *)(to + (channel - first));
            if (p->w.format == SW_WORDS_F32)
                sw_copy_box(sw_kernels_of(plan), extent, column, &strides, from, &problem->w);
            else pack_words(plan, extent, column, &strides, from);
        }
    }
    if (p->starts) sum_columns(p, (const void *)to, width, starts + output);
}
