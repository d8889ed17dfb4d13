/* The halo convolution, which brings each input of a tile into shared memory once. An implicit GEMM
 * fetches it again for every tap, and so pays nine times for the strides, types and padding of a
 * 3x3 filter's input. This file plans it for every kernel of the family.
 *
 * Phases. On one axis, output o and tap t read input o s + t d - p, for stride s, dilation d and
 * padding p. Let c = gcd(s, d), and write t = f + j s / c, with the phase f below the period s / c.
 * The input is then (o + j d / c) s + f d - p. So if position u of phase f holds input
 * u s + f d - p, tap t reads phase f at a constant shift of j d / c from the output's own position.
 * An axis needs as many positions as it has outputs, plus the largest shift, which is its halo.
 *
 * Sheets. The outputs' columns are cut into strips. A sheet is the positions of one strip of one
 * slice in depth of one image, and all sheets are numbered as one sequence, row by row. A tap is
 * then one constant shift along that sequence. Where a row ends in padding and the next begins with
 * it, the two share those zeros, and so do the last rows of a sheet and the first of the next.
 *
 * Tiles. A tile is TILE_N consecutive positions. Those in the halo are computed and dropped. Its
 * patch is what its taps read: for each phase a plane of TILE_N positions plus the largest shift.
 * Shared memory has a slot for each, which holds one slab of channels at a time. Taps in depth load
 * the patch again, as further slabs do. No weight is ever a zero that stands for a missing tap, so
 * a NaN reaches only the outputs that it should.
 *
 * The weights are packed in the order of use, and each warp streams its own from memory. */
#ifndef SW_GPU_HALO_H
#define SW_GPU_HALO_H

#include "gpu/kernel.h"

/* The words of a halo kernel's config. */
enum {
    SW_HALO_THREADS,
    SW_HALO_TILE_M,
    SW_HALO_TILE_N,
    SW_HALO_ELEMENT,
    SW_HALO_STAGES,
    SW_HALO_ORDER /* of its packed filters */
};

/* The reason that no halo kernel takes a problem, or NULL. */
const char *sw_check_halo(const sw_problem_desc *problem);

/* Has the contraction keep its axes, and K stay whole. */
void sw_keep_window(sw_contraction *c);

/* Chooses the strips, and sets the launch's halo parameters and shared memory. A slot has
 * `slot_chunks`, and the kernel needs `own_words` more. Returns the reason to decline, or NULL. */
const char *sw_lay_out_patch(const sw_contraction *c, sw_launch *launch,
                             const sw_gpu_limits *limits, uint32_t slot_chunks, uint32_t own_words);

/* Sets the grid, and allows the wide loads and stores. x's channels lie along `dimension`. Returns
 * a thread's instructions for listing the patch and for loading it once with so many channels. */
typedef struct {
    double listing, loading;
} sw_patch_cost;
sw_patch_cost sw_schedule_patch(sw_launch *launch, const sw_gpu_limits *limits, int dimension,
                                uint32_t channels);

#endif
