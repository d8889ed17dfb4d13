/* Indirect convolution: a GEMM whose rows of A are found through a table, and are never gathered.
 * Dukhan describes it in "The Indirect Convolution Algorithm" (2019).
 *
 * With the channels last, what one tap of one output reads is a run of neighbouring words. Its
 * address is the sum of an offset for the output and one for the tap, so two short tables replace
 * Dukhan's pointer for each pair. Where the taps of a filter's row lie side by side, they are one
 * run. x is read where it lies if it needs no padding, gate or conversion. Otherwise each task
 * copies its part into a window of words.
 *
 * Where that is estimated to be faster, the outputs at the edges leave out the taps that fall in
 * the padding. x then needs none, and a widely dilated filter has far fewer products.
 *
 * A sum is never cut. A task goes through its output channels in blocks whose weights stay in L2,
 * so the blocks can follow the real cache's size without changing any result.
 *
 * Integers. With 16 bits, both zero points are subtracted as the operands are widened. With 8 bits,
 * x keeps its zero point z, and padding holds z. Since sum (x - z) w = sum x w - z sum w, each sum
 * then starts at -z sum w, which is packed with the weights.
 *
 * Packed weights are [group], and in that any such starts, then [panel][tap][word][column]. */
#ifndef SW_CPU_INDIRECT_INDIRECT_H
#define SW_CPU_INDIRECT_INDIRECT_H

#include "cpu/grid.h"
#include "cpu/window.h"

typedef struct {
    const sw_word_kernels *kernels;
    sw_encoding x, w;
    int64_t words, depth; /* in a tap, and in a whole sum */
    int64_t panels, padded_outputs;
    int64_t starts, group_words; /* of packed weights: the starts of a group, and all of it */

    bool in_place, skips_padding;
    bool finishes_rows; /* the kernel writes y, and not scratch */
    sw_grid grid;       /* its SW_C counts panels */
    int64_t block_panels;
    sw_window window;
    int64_t step[SW_AXES]; /* in bytes, from one output's row of A to the next */
    int64_t window_at, offsets_at, runs_at, bias_at, channels_at, sums_at, spare_at;

    bool joins_taps;      /* a row of the filter is one run */
    int64_t tap_offset[]; /* in bytes, from an output's row of A */
} sw_indirect_plan;

sw_status sw_indirect_plan_with(sw_plan *plan, sw_word_format format, sw_error *error);
void sw_indirect_pack(const sw_plan *plan, const char *w, float *packed, int64_t task);
void sw_indirect_run(const sw_job *job, float *scratch, int64_t task);

/* The output channel of a group at which a panel begins. */
static inline int64_t sw_panel_start(const sw_plan *plan, int64_t panel) {
    const sw_indirect_plan *p = plan->state;
    return panel == p->panels ? plan->problem.out_channels : panel * p->kernels->panel;
}

#endif
