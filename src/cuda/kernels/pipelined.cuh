/* An implicit GEMM whose loads run two stages ahead of its products. In shared memory each row and
 * column of a tile is a line of terms, already in the type that is multiplied, so strides and types
 * end at the loads. Each warp keeps the sums of 32 columns in registers. */
#ifndef SW_CUDA_PIPELINED_CUH
#define SW_CUDA_PIPELINED_CUH

#include "cuda/kernels/variant.cuh"

template <class Shape, class Choices> struct pipelined {
#include "cuda/kernels/members.cuh"

    static constexpr uint ROWS = SHAPE_1, COLUMNS = SHAPE_2, ELEMENT = SHAPE_3;
    static constexpr uint STORED = ELEMENT == SW_GPU_TF32 ? SW_GPU_F32 : ELEMENT,
                          SIZE = STORED == SW_GPU_F32 ? 4 : 2;
    static constexpr uint CHUNK_TERMS = 16 / SIZE, DEPTH = SW_LINE_CHUNKS * CHUNK_TERMS;
    static constexpr uint STAGE = SW_STAGE_WORDS(ROWS, COLUMNS);
    static constexpr uint WARPS_ACROSS = COLUMNS / 32,
                          WARP_ROWS = ROWS / (THREADS / WARP / WARPS_ACROSS);

#include "cuda/kernels/pipelined_loads.cuh"
#include "cuda/kernels/pipelined_products.cuh"
#include "cuda/kernels/pipelined_stores.cuh"

    FUNCTION void run() {
        const spread s = spread_out(workgroup_index());
        const uint first_row = s.part[0] * ROWS, first_column = s.part[1] * COLUMNS;
        const place group = moved(origin(), SW_GROUPS, s.part[2]);
        const loader w = loader_for<SW_AT_W, ROWS>(group, first_row),
                     x = loader_for<SW_AT_X, COLUMNS>(group, first_column);
        const uint end = end_of_terms(group);
        uint first = group.track[SW_AT_FIRST_TERM];
        warp_sums sums = {};
        note_terms(term_notes(0), first);
        /* The stage that is loaded was multiplied a turn ago, and the barrier lies between. */
        ROLLED for (uint turn = 0; first < end + (SW_STAGES - 1) * DEPTH; turn++, first += DEPTH) {
            wait_for_copies<SW_STAGES - 2>();
            barrier();
            if (first < end) {
                const terms now = {term_notes(turn), first, end - first};
                uint *stage = room + turn % SW_STAGES * STAGE;
                load_lines<SW_AT_W, ROWS>(stage, w, now);
                load_lines<SW_AT_X, COLUMNS>(stage + ROWS * SW_LINE_PITCH, x, now);
                note_terms(term_notes(turn + 1), first + DEPTH);
            }
            commit_copies();
            if (turn >= SW_STAGES - 1) multiply(sums, room + (turn + 1) % SW_STAGES * STAGE);
        }
        barrier();
        store_tile(sums, group, first_row, first_column);
    }
};

template <uint THREADS, uint ROWS, uint COLUMNS, uint ELEMENT, uint W, uint BLOCKS>
static sw_variant pipelined_variant() {
    using choices = in_floats<SW_AT_W, W, SW_AT_IDS, SW_GPU_ABSENT>;
    return variant<pipelined<sized<THREADS, ROWS, COLUMNS, ELEMENT>, choices>, BLOCKS>(
        SW_PIPELINED);
}

/* Decoding blocks takes registers, so only the middle size does it. */
#define PIPELINED_VARIANTS(element)                                                                \
    pipelined_variant<128, 32, 128, element, SW_ANY_ELEMENT, 3>(),                                 \
        pipelined_variant<128, 64, 64, element, SW_ANY, 3>(),                                      \
        pipelined_variant<256, 128, 128, element, SW_ANY_ELEMENT, 2>()

#endif
