/* The members of a kernel whose warps multiply on tensor cores, into the accumulators of
 * gpu/prelude/columns.glsl. x's columns are the rows of mma.sync's A, and w's rows are the columns
 * of its B. A warp has OWN_COLUMNS / 2 fragments of A, and four of B. */
#include "gpu/prelude/eights.glsl"

#include "gpu/prelude/columns.glsl"
#include "gpu/prelude/warps.glsl"

FUNCTION uint lane() { return thread_index() % WARP; }

/* Where sum i of the product of A's fragment f and B's fragment j belongs. */
FUNCTION float &sum_of(uint f, uint j, uint i) { return acc[8 * (2 * f + i / 2) + 2 * j + i % 2]; }

/* `pair` has the two words of B's fragment j, and those of its even or odd neighbour. */
template <uint TYPE>
FUNCTION void multiply_fragments(uint f, uint j, const uint (&a)[4], const uint (&pair)[4]) {
    float c[4] = {sum_of(f, j, 0), sum_of(f, j, 1), sum_of(f, j, 2), sum_of(f, j, 3)};
    mma_sync<TYPE>(c, a, pair[j % 2 * 2], pair[j % 2 * 2 + 1]);
    UNROLLED
    for (uint i = 0; i < 4; i++) sum_of(f, j, i) = c[i];
}
