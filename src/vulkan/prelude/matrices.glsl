/* A tile of TILE_M rows by TILE_N columns on cooperative matrices, in f16 with f32 sums. The
 * workgroup is four subgroups, and each has 32 rows. x's columns are the rows of the matrix A, and
 * w's rows are the columns of B, so both lie along K in memory. The sizes are the device's, and
 * each is 8 or 16. */

layout(constant_id = 22) const uint MATRIX_M = 16;
layout(constant_id = 23) const uint MATRIX_N = 16;
layout(constant_id = 24) const uint MATRIX_K = 16;

#define OWN_COLUMNS 1
#include "gpu/prelude/eights.glsl"

#include "gpu/prelude/columns.glsl"

#define A_MATRIX coopmat<float16_t, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define B_MATRIX coopmat<float16_t, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define SUM_MATRIX coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>

const uint SUBGROUPS_ALONG_M = TILE_M / SW_BLOCK_ROWS;
const uint SUBGROUP_COLUMNS = TILE_N * SUBGROUPS_ALONG_M / SW_MATRIX_SUBGROUPS;
const uint A_MATRICES = SUBGROUP_COLUMNS / MATRIX_M, B_MATRICES = SW_BLOCK_ROWS / MATRIX_N;

SUM_MATRIX sums[A_MATRICES * B_MATRICES];
B_MATRIX weights[B_MATRICES];

uint subgroup_row() { return gl_SubgroupID % SUBGROUPS_ALONG_M * SW_BLOCK_ROWS; }
uint subgroup_column() { return gl_SubgroupID / SUBGROUPS_ALONG_M * SUBGROUP_COLUMNS; }

void clear_matrices() {
    UNROLLED
    for (uint i = 0; i < A_MATRICES * B_MATRICES; i++) sums[i] = SUM_MATRIX(0.0F);
}

/* These two take the word of shared memory at which the subgroup's first row or column has its next
 * MATRIX_K terms, and the words from one row or column to the next. */
void load_shared_weights(uint first, uint pitch) {
    UNROLLED
    for (uint j = 0; j < B_MATRICES; j++)
        coopMatLoad(weights[j], shared_memory, first + j * MATRIX_N * pitch, pitch,
                    gl_CooperativeMatrixLayoutColumnMajor);
}

void multiply_columns(uint first, uint pitch) {
    UNROLLED
    for (uint i = 0; i < A_MATRICES; i++) {
        A_MATRIX x;
        coopMatLoad(x, shared_memory, first + i * MATRIX_M * pitch, pitch,
                    gl_CooperativeMatrixLayoutRowMajor);
        UNROLLED
        for (uint j = 0; j < B_MATRICES; j++)
            sums[i * B_MATRICES + j] = coopMatMulAdd(x, weights[j], sums[i * B_MATRICES + j]);
    }
}

/* The kernel's own. It finishes a column of the tile, unless that is no output. */
void finish_column_of_tile(eight_rows rows, uint column, eight values);

/* Which thread has which sum is not known, so they pass through the start of shared memory, one row
 * of matrices at a time. The rest then move up, since they cannot be indexed at run time. */
void finish_matrices(coordinates batch, uint first_m) {
    uint own_eight = gl_SubgroupInvocationID % 4, first_chunk = gl_SubgroupID * 16 * SW_SUM_PITCH;
    eight_rows rows = locate_rows(batch, first_m + subgroup_row() + 8 * own_eight);
    ROLLED
    for (uint first = 0; first < SUBGROUP_COLUMNS; first += MATRIX_M) {
        barrier();
        UNROLLED
        for (uint j = 0; j < B_MATRICES; j++)
            coopMatStore(sums[j], shared_memory, 4 * first_chunk + j * MATRIX_N, 4 * SW_SUM_PITCH,
                         gl_CooperativeMatrixLayoutRowMajor);
        UNROLLED
        for (uint i = B_MATRICES; i < A_MATRICES * B_MATRICES; i++) sums[i - B_MATRICES] = sums[i];
        barrier();
        ROLLED
        for (uint n = gl_SubgroupInvocationID / 4; n < MATRIX_M;
             n += THREADS / SW_MATRIX_SUBGROUPS / 4) {
            eight values;
            UNROLLED
            for (uint i = 0; i < 8; i++)
                values.bits[i] =
                    shared_memory[4 * (first_chunk + n * SW_SUM_PITCH) + 8 * own_eight + i];
            finish_column_of_tile(rows, subgroup_column() + first + n, values);
        }
    }
}
