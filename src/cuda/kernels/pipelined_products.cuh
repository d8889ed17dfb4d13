/* Members of `pipelined` that multiply a stage. The sums are held as mma.sync holds them: in blocks
 * of 16 rows by 8 columns, of which a lane has two rows and two columns. */

struct warp_sums {
    float block[WARP_ROWS / 16][4][4];
};

FUNCTION uint warp_row() { return thread_index() / WARP / WARPS_ACROSS * WARP_ROWS; }
FUNCTION uint warp_column() { return thread_index() / WARP % WARPS_ACROSS * 32; }

/* Of this lane's sum i in a block. */
FUNCTION uint row_of(uint down, uint i) {
    return warp_row() + 16 * down + i / 2 * 8 + thread_index() % WARP / 4;
}
FUNCTION uint column_of(uint across, uint i) {
    return warp_column() + 8 * across + thread_index() % 4 * 2 + i % 2;
}

/* Sixteen lines, by two chunks. */
FUNCTION void load_fragment(uint (&words)[4], const uint *first_line, uint first_chunk) {
    const uint lane = thread_index() % WARP;
    load_matrices(words, first_line + lane % 16 * SW_LINE_PITCH + 4 * (first_chunk + lane / 16));
    if constexpr (ELEMENT == SW_GPU_TF32) {
        UNROLLED for (uint i = 0; i < 4; i++) words[i] = round_to_tf32(words[i]);
    }
}

FUNCTION void multiply_on_tensor_cores(warp_sums &sums, const uint *w_lines, const uint *x_lines) {
    UNROLLED for (uint c = 0; c < SW_LINE_CHUNKS; c += 2) {
        uint x[2][4], w[4];
        UNROLLED for (uint half = 0; half < 2; half++)
            load_fragment(x[half], x_lines + (warp_column() + 16 * half) * SW_LINE_PITCH, c);
        UNROLLED for (uint down = 0; down < WARP_ROWS / 16; down++) {
            load_fragment(w, w_lines + (warp_row() + 16 * down) * SW_LINE_PITCH, c);
            UNROLLED for (uint across = 0; across < 4; across++)
                multiply_matrices<ELEMENT>(sums.block[down][across], w, x[across / 2][across % 2],
                                           x[across / 2][across % 2 + 2]);
        }
    }
}

FUNCTION void multiply_in_f32(warp_sums &sums, const uint *w_lines, const uint *x_lines) {
    ROLLED for (uint c = 0; c < SW_LINE_CHUNKS; c++) {
        chunk x[8];
        UNROLLED for (uint j = 0; j < 8; j++) x[j] =
            load_as<chunk>(x_lines + column_of(j / 2, j) * SW_LINE_PITCH + 4 * c);
        UNROLLED for (uint i = 0; i < WARP_ROWS / 8; i++) {
            const chunk w =
                load_as<chunk>(w_lines + row_of(i / 2, i % 2 * 2) * SW_LINE_PITCH + 4 * c);
            UNROLLED for (uint term = 0; term < 4; term++) {
                UNROLLED for (uint j = 0; j < 8; j++) {
                    float &sum = sums.block[i / 2][j / 2][i % 2 * 2 + j % 2];
                    sum = fma(uintBitsToFloat(w.word[term]), uintBitsToFloat(x[j].word[term]), sum);
                }
            }
        }
    }
}

FUNCTION void multiply(warp_sums &sums, const uint *stage) {
    if constexpr (ELEMENT == SW_GPU_F32) multiply_in_f32(sums, stage, stage + ROWS * SW_LINE_PITCH);
    else multiply_on_tensor_cores(sums, stage, stage + ROWS * SW_LINE_PITCH);
}
