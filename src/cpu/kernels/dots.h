/* Dot products with the lanes along k, on rows of weights that are read where they lie. */

enum { DOT_SUMS = SW_TILE_ROWS * TILE_VECTORS, DOT_AHEAD = 512, SHORT_ROW_BYTES = 4096 };

/* Lane i of the result is the sum of all lanes of v[i]. */
TEMPLATE vec sum_lanes(vec v[LANES]) {
    vec_transpose(v);
    UNROLLED for (int width = LANES / 2; width; width /= 2) {
        UNROLLED for (int i = 0; i < width; i++) v[i] += v[i + width];
    }
    return v[0];
}

TEMPLATE void dot_step(vec *sum, const char *const *w, int64_t offset, const float *x,
                       int64_t x_pitch, sw_type type, int columns) {
    vec x_vector[TILE_VECTORS];
    UNROLLED for (int c = 0; c < columns; c++) x_vector[c] = vec_load_once(x + c * x_pitch);
    UNROLLED for (int r = 0; r < SW_TILE_ROWS; r++) {
        vec weights = type == SW_F32 ? vec_load_once(w[r] + offset) : load_as(type, w[r] + offset);
        UNROLLED for (int c = 0; c < columns; c++) sum[c * SW_TILE_ROWS + r] =
            vec_fma(weights, x_vector[c], sum[c * SW_TILE_ROWS + r]);
    }
}

/* A tile that lacks rows repeats its last. */
TEMPLATE void dot_tile(const sw_dots *job, int64_t row, int64_t column, sw_type type, int columns) {
    const sw_dots d = *job;
    const int64_t size = sw_type_size(type), rows = sw_min(d.rows - row, SW_TILE_ROWS);
    const float *x = d.x + column * d.x_pitch;
    const char *w[SW_TILE_ROWS];
    vec sum[DOT_SUMS + LANES];
    UNROLLED for (int r = 0; r < SW_TILE_ROWS; r++) w[r] =
        d.w + (row + sw_min(r, rows - 1)) * d.w_pitch;
    UNROLLED for (int i = 0; i < DOT_SUMS + LANES; i++) sum[i] = vec_set(0);
    const int64_t line = SW_LINE_BYTES / size;
    const int64_t ahead = d.depth * size <= SHORT_ROW_BYTES ? SW_TILE_ROWS * d.w_pitch : DOT_AHEAD;
    int64_t k = 0;
    for (; k + line <= d.depth; k += line) {
        UNROLLED for (int r = 0; r < SW_TILE_ROWS; r++) __builtin_prefetch(w[r] + k * size + ahead);
        UNROLLED for (int64_t i = 0; i < line; i += LANES)
            dot_step(sum, w, (k + i) * size, x + k + i, d.x_pitch, type, columns);
    }
    if (k < d.depth) {
        char ends[SW_TILE_ROWS][SW_LINE_BYTES] = {{0}};
        UNROLLED for (int r = 0; r < SW_TILE_ROWS; r++) {
            memcpy(ends[r], w[r] + k * size, (size_t)((d.depth - k) * size));
            w[r] = ends[r];
        }
        for (int64_t i = 0; k + i < d.depth; i += LANES)
            dot_step(sum, w, i * size, x + k + i, d.x_pitch, type, columns);
    }
    float totals[DOT_SUMS + LANES];
    UNROLLED for (int i = 0; i < columns * SW_TILE_ROWS; i += LANES)
        vec_store(totals + i, sum_lanes(sum + i));
    for (int64_t c = 0; c < columns; c++)
        for (int64_t r = 0; r < rows; r++)
            d.sums[(column + c) * d.sums_pitch + row + r] += totals[c * SW_TILE_ROWS + r];
}

TEMPLATE void dots_as(const sw_dots *job, sw_type type) {
    for (int64_t row = 0; row < job->rows; row += SW_TILE_ROWS)
        for (int64_t column = 0; column < job->columns; column += TILE_VECTORS)
            switch (job->columns - column) {
            case 1: dot_tile(job, row, column, type, 1); break;
#if TILE_VECTORS == 4
            case 2: dot_tile(job, row, column, type, 2); break;
            case 3: dot_tile(job, row, column, type, 3); break;
#endif
            default: dot_tile(job, row, column, type, TILE_VECTORS); break;
            }
}

static void dots_f32(const sw_dots *job) { dots_as(job, SW_F32); }
static void dots_f16(const sw_dots *job) { dots_as(job, SW_F16); }
static void dots_bf16(const sw_dots *job) { dots_as(job, SW_BF16); }
