/* The GEMV micro-kernel: dot products with the lanes along K, on rows of weights that are read
 * where they lie. */

enum { DOT_SUMS = tile_rows * tile_vectors, DOT_AHEAD = 512, SHORT_ROW_BYTES = 4096 };

/* Lane i of the result is the sum of all lanes of v[i]. */
TEMPLATE vec sum_lanes(vec v[LANES]) {
    vec_transpose(v);
    UNROLLED
    for (int width = LANES / 2; width; width /= 2) {
        UNROLLED
        for (int i = 0; i < width; i++) v[i] += v[i + width];
    }
    return v[0];
}

TEMPLATE void dot_step(vec *acc, const char *const *w, int64_t offset, const float *x,
                       int64_t x_pitch, sw_type type, int columns) {
    vec x_vector[tile_vectors];
    UNROLLED
    for (int c = 0; c < columns; c++) x_vector[c] = vec_load_once(x + c * x_pitch);
    UNROLLED
    for (int r = 0; r < tile_rows; r++) {
        vec weights = type == SW_F32 ? vec_load_once(w[r] + offset) : load_as(type, w[r] + offset);
        UNROLLED
        for (int c = 0; c < columns; c++)
            acc[c * tile_rows + r] = vec_fma(weights, x_vector[c], acc[c * tile_rows + r]);
    }
}

/* A tile that lacks rows repeats its last. */
TEMPLATE void dot_tile(const sw_dots *job, int64_t row, int64_t column, sw_type type, int columns) {
    const sw_dots d = *job;
    const int64_t size = sw_type_size(type), rows = sw_min(d.m - row, tile_rows);
    const float *x = d.x + column * d.x_pitch;
    const char *w[tile_rows];
    vec acc[DOT_SUMS + LANES];
    UNROLLED
    for (int r = 0; r < tile_rows; r++) w[r] = d.w + (row + sw_min(r, rows - 1)) * d.w_pitch;
    UNROLLED
    for (int i = 0; i < DOT_SUMS + LANES; i++) acc[i] = vec_set(0);
    const int64_t line = SW_LINE_BYTES / size;
    const int64_t ahead = d.k * size <= SHORT_ROW_BYTES ? tile_rows * d.w_pitch : DOT_AHEAD;
    int64_t k = 0;
    for (; k + line <= d.k; k += line) {
        UNROLLED
        for (int r = 0; r < tile_rows; r++) {
            __builtin_prefetch(w[r] + k * size + ahead);
            /* Later columns find these rows in cache, which leaves memory free for the next. */
            if (column) __builtin_prefetch(w[r] + k * size + tile_rows * d.w_pitch, 0, 2);
        }
        UNROLLED
        for (int64_t i = 0; i < line; i += LANES)
            dot_step(acc, w, (k + i) * size, x + k + i, d.x_pitch, type, columns);
    }
    if (k < d.k) {
        char ends[tile_rows][SW_LINE_BYTES] = {{0}};
        UNROLLED
        for (int r = 0; r < tile_rows; r++) {
            memcpy(ends[r], w[r] + k * size, (size_t)((d.k - k) * size));
            w[r] = ends[r];
        }
        for (int64_t i = 0; k + i < d.k; i += LANES)
            dot_step(acc, w, i * size, x + k + i, d.x_pitch, type, columns);
    }
    float totals[DOT_SUMS + LANES];
    UNROLLED
    for (int i = 0; i < columns * tile_rows; i += LANES) vec_store(totals + i, sum_lanes(acc + i));
    for (int64_t c = 0; c < columns; c++)
        for (int64_t r = 0; r < rows; r++)
            d.sums[(column + c) * d.sums_pitch + row + r] += totals[c * tile_rows + r];
}

TEMPLATE void dot_any_tile(const sw_dots *job, int64_t row, int64_t column, sw_type type) {
#define WITH_COLUMNS(n) PARTIAL_TILE(n, tile_vectors, dot_tile(job, row, column, type, n))
    switch (job->n - column) {
        WITH_COLUMNS(1);
        WITH_COLUMNS(2);
        WITH_COLUMNS(3);
    }
    dot_tile(job, row, column, type, tile_vectors);
}

TEMPLATE void dots_as(const sw_dots *job, sw_type type) {
    for (int64_t row = 0; row < job->m; row += tile_rows)
        for (int64_t column = 0; column < job->n; column += tile_vectors)
            dot_any_tile(job, row, column, type);
}

static void dots_f32(const sw_dots *job) { dots_as(job, SW_F32); }
static void dots_f16(const sw_dots *job) { dots_as(job, SW_F16); }
static void dots_bf16(const sw_dots *job) { dots_as(job, SW_BF16); }
static void dots_e4m3(const sw_dots *job) { dots_as(job, SW_F8_E4M3); }
