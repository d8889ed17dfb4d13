/* The GEMM micro-kernel behind every dense solver. It keeps a tile of tile_rows by tile_vectors
 * accumulators in registers. Each step of K loads a row of b, and multiplies it by each of a's
 * values in turn, broadcast. sw_gemm says how the three kernels find a and b. */

enum { GATHER_A, GATHER_B, SLABS };

/* Prefetches in each step of K. A step reads tile_vectors vectors of weights, so a wide panel needs
 * two for a dozen rows to have fetched all of the next call's. */
enum { SLAB_PREFETCHES = (tile_vectors + 1) / 2 };

typedef struct {
    const char *next;
    int64_t step;
} prefetcher;

/* Stores the columns that sw_gemm's `period` keeps. A vector may span the end of one row of y and
 * the start of the next. */
TEMPLATE void store_folded(const sw_gemm *g, vec acc[tile_rows][tile_vectors], int64_t column,
                           int rows, int vectors) {
    const int64_t pitch = g->c_pitch, period = g->period, kept = g->kept, fold = g->c_fold,
                  end = g->n;
    char *c = g->c + column / period * fold;
    int64_t at = column % period;
    UNROLLED
    for (int v = 0; v < vectors; v++, column += LANES, at += LANES) {
        int here = (int)sw_min(kept - at, LANES), next = (int)sw_min(period - at, LANES);
        if (here > 0) {
            UNROLLED
            for (int r = 0; r < rows; r++) vec_store_first(c + r * pitch + at * 4, acc[r][v], here);
        }
        if (at + LANES < period || column + next >= end) continue;
        c += fold;
        at -= period;
        if (next < LANES) {
            UNROLLED
            for (int r = 0; r < rows; r++)
                vec_store_first(c + r * pitch, vec_from_lane(acc[r][v], next), LANES - next);
        }
    }
}

TEMPLATE void gemm_store(const sw_gemm *g, vec acc[tile_rows][tile_vectors], int64_t row,
                         int64_t column, int mode, int rows, int vectors) {
    int64_t pitch = g->c_pitch;
    char *c = g->c + row * pitch + column * 4;
    const float *bias = g->bias;
    int last = (int)sw_min(g->n - column - (int64_t)(vectors - 1) * LANES, LANES);
    if (g->accumulate) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                const char *at = c + r * pitch + v * VECTOR_BYTES;
                acc[r][v] +=
                    v < vectors - 1 || last == LANES ? vec_load(at) : vec_load_first(at, last);
            }
        }
    } else if (bias) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int64_t v = 0; v < vectors; v++) {
                acc[r][v] += mode == GATHER_B ? vec_set(bias[r]) : vec_load(bias + v * LANES);
            }
        }
    }
    if (g->store.residual) {
        const char *residual = g->store.residual + row * pitch + column * 4;
        const vec scale = vec_set(g->store.residual_scale);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                const char *at = residual + r * pitch + v * VECTOR_BYTES;
                acc[r][v] = vec_fma(load_first_as(SW_F32, at, v < vectors - 1 ? LANES : last),
                                    scale, acc[r][v]);
            }
        }
    }
    const sw_activation_desc activation = g->store.activation;
    UNROLLED
    for (int r = 0; r < rows; r++) clamp_vectors(acc[r], vectors, &activation);
    if (mode == GATHER_B && g->period) {
        store_folded(g, acc, column, rows, vectors);
        return;
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            char *at = c + r * pitch + v * VECTOR_BYTES;
            if (v < vectors - 1 || last == LANES) vec_store(at, acc[r][v]);
            else vec_store_first(at, acc[r][v], last);
        }
    }
}

TEMPLATE void slab_tile(const sw_gemm *g, int64_t row, prefetcher *ahead, int rows, int vectors) {
    vec acc[tile_rows][tile_vectors];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) acc[r][v] = vec_set(0);
    }
    const int64_t width = (int64_t)vectors * LANES, slab_depth = g->slab_depth, step = ahead->step;
    const float *slab = g->a + row * SW_LINE_FLOATS, *b = g->b, *end = b + g->k * width;
    const char *upcoming = ahead->next;
    for (; b < end; slab += g->a_pitch) {
        UNROLLED
        for (int64_t r = 0; r < rows; r++) {
            __builtin_prefetch(slab + (r + tile_rows) * SW_LINE_FLOATS);
        }
        for (const float *a = slab; a < slab + slab_depth; a++, b += width) {
            vec b_vector[tile_vectors];
            UNROLLED
            for (int64_t v = 0; v < vectors; v++) b_vector[v] = vec_load_once(b + v * LANES);
            UNROLLED
            for (int i = 0; i < SLAB_PREFETCHES; i++, upcoming += step)
                __builtin_prefetch(upcoming, 0, 2);
            UNROLLED
            for (int64_t r = 0; r < rows; r++) {
                vec a_value = vec_set(a[r * SW_LINE_FLOATS]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    acc[r][v] = vec_fma(a_value, b_vector[v], acc[r][v]);
            }
        }
    }
    ahead->next = upcoming;
    char *c = g->c + row * SW_LINE_BYTES;
    const int64_t pitch = g->c_pitch;
    const bool accumulate = g->accumulate;
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        UNROLLED
        for (int64_t r = 0; r < rows; r++) {
            char *at = c + v * LANES / SW_LINE_FLOATS * pitch + r * SW_LINE_BYTES +
                       v * VECTOR_BYTES % SW_LINE_BYTES;
            vec_store(at, accumulate ? acc[r][v] + vec_load(at) : acc[r][v]);
        }
    }
}

TEMPLATE void gemm_tile(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead, int mode,
                        int rows, int vectors) {
    if (mode == SLABS) {
        slab_tile(g, row, ahead, rows, vectors);
        return;
    }
    vec acc[tile_rows][tile_vectors];
    const float *a[tile_rows];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        a[r] = g->a + (mode == GATHER_A ? g->row_offset[row + r] : r);
        UNROLLED
        for (int v = 0; v < vectors; v++) acc[r][v] = vec_set(0);
    }
    const float *b = g->b + column;
    const int32_t *offset = g->offset;
    const char *upcoming = ahead->next;
    const int64_t depth = g->k, upcoming_step = ahead->step;
    for (int64_t k = 0; k < depth; k++) {
        const float *b_row = b + (mode == GATHER_B ? offset[k] : k * vectors * LANES);
        int64_t a_index = mode == GATHER_A ? offset[k] : k * tile_rows;
        vec b_vector[tile_vectors];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) b_vector[v] = vec_load_once(b_row + v * LANES);
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += upcoming_step;
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vec a_value = vec_set(a[r][a_index]);
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                acc[r][v] = vec_fma(a_value, b_vector[v], acc[r][v]);
            }
        }
    }
    ahead->next = upcoming;
    gemm_store(g, acc, row, column, mode, rows, vectors);
}

TEMPLATE void gemm_any_rows(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead,
                            int mode, int64_t rows, int vectors) {
#define WITH_ROWS(n) PARTIAL_TILE(n, tile_rows, gemm_tile(g, row, column, ahead, mode, n, vectors))
    switch (rows) {
        WITH_ROWS(1);
        WITH_ROWS(2);
        WITH_ROWS(3);
        WITH_ROWS(4);
        WITH_ROWS(5);
        WITH_ROWS(6);
        WITH_ROWS(7);
    }
    gemm_tile(g, row, column, ahead, mode, tile_rows, vectors);
}

TEMPLATE void gemm_any_tile(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead,
                            int mode, int64_t rows, int64_t vectors) {
#define WITH_VECTORS(n)                                                                            \
    PARTIAL_TILE(n, tile_vectors, gemm_any_rows(g, row, column, ahead, mode, rows, n))
    switch (vectors) {
        WITH_VECTORS(1);
        WITH_VECTORS(2);
        WITH_VECTORS(3);
    }
    gemm_any_rows(g, row, column, ahead, mode, rows, tile_vectors);
}

static inline prefetcher spread_prefetch(const sw_gemm *g, int64_t tiles) {
    if (!g->upcoming) return (prefetcher){(const char *)g->a, 0};
    return (prefetcher){g->upcoming, sw_min(g->upcoming_bytes / (tiles * g->k), SW_LINE_BYTES)};
}

TEMPLATE void gemm_down_rows(const sw_gemm *g, int mode) {
    int64_t vectors = sw_ceil_div(g->n, LANES);
    assert(vectors <= tile_vectors);
    prefetcher ahead =
        spread_prefetch(g, sw_ceil_div(g->m, tile_rows) * (mode == SLABS ? SLAB_PREFETCHES : 1));
    for (int64_t row = 0, rows; row < g->m; row += rows) {
        rows = next_tile(g->m - row, tile_rows);
        gemm_any_tile(g, row, 0, &ahead, mode, rows, vectors);
    }
}

static void gemm_gather_a(const sw_gemm *g) { gemm_down_rows(g, GATHER_A); }
static void gemm_slabs(const sw_gemm *g) { gemm_down_rows(g, SLABS); }

static void gemm_gather_b(const sw_gemm *g) {
    assert(g->m <= tile_rows && !(g->period && (g->accumulate || g->store.residual)));
    int64_t total = sw_ceil_div(g->n, LANES);
    prefetcher ahead = spread_prefetch(g, sw_ceil_div(total, tile_vectors));
    for (int64_t done = 0, vectors; done < total; done += vectors) {
        vectors = next_tile(total - done, tile_vectors);
        gemm_any_tile(g, 0, done * LANES, &ahead, GATHER_B, g->m, vectors);
    }
}
