/* The one register tile behind every dense solver: broadcast a, load b, multiply and add. The
 * three kernels differ only in how they find a and b. */

enum { GATHER_A, GATHER_B, SLABS };

/* For each k. With two, even a dozen rows fetch all of a wide panel's next weights. */
enum { SLAB_PREFETCHES = TILE_VECTORS / 2 };

typedef struct {
    const char *next;
    int64_t step;
} prefetcher;

TEMPLATE void store_folded(const sw_gemm *g, vec sum[SW_TILE_ROWS][TILE_VECTORS], int64_t column,
                           int rows, int vectors) {
    const int64_t pitch = g->c_pitch, period = g->period, kept = g->kept, fold = g->c_fold,
                  end = g->columns;
    char *c = g->c + column / period * fold;
    int64_t at = column % period;
    UNROLLED for (int v = 0; v < vectors; v++, column += LANES, at += LANES) {
        int here = (int)sw_min(kept - at, LANES), next = (int)sw_min(period - at, LANES);
        if (here > 0)
            UNROLLED for (int r = 0; r < rows; r++)
                vec_store_first(c + r * pitch + at * 4, sum[r][v], here);
        if (at + LANES < period || column + next >= end) continue;
        c += fold;
        at -= period;
        if (next < LANES)
            UNROLLED for (int r = 0; r < rows; r++)
                vec_store_first(c + r * pitch, vec_from_lane(sum[r][v], next), LANES - next);
    }
}

TEMPLATE void gemm_store(const sw_gemm *g, vec sum[SW_TILE_ROWS][TILE_VECTORS], int64_t row,
                         int64_t column, int mode, int rows, int vectors) {
    int64_t pitch = g->c_pitch;
    char *c = g->c + row * pitch + column * 4;
    const float *bias = g->bias;
    int last = (int)sw_min(g->columns - column - (int64_t)(vectors - 1) * LANES, LANES);
    if (g->accumulate) {
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++) {
            const char *at = c + r * pitch + v * VECTOR_BYTES;
            sum[r][v] += v < vectors - 1 || last == LANES ? vec_load(at) : vec_load_first(at, last);
        }
    } else if (bias) {
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int64_t v = 0; v < vectors; v++) {
            sum[r][v] += mode == GATHER_B ? vec_set(bias[r]) : vec_load(bias + v * LANES);
        }
    }
    if (mode == GATHER_B && g->period) {
        store_folded(g, sum, column, rows, vectors);
        return;
    }
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++) {
        char *at = c + r * pitch + v * VECTOR_BYTES;
        if (v < vectors - 1 || last == LANES) vec_store(at, sum[r][v]);
        else vec_store_first(at, sum[r][v], last);
    }
}

TEMPLATE void slab_tile(const sw_gemm *g, int64_t row, prefetcher *ahead, int rows, int vectors) {
    vec sum[SW_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++) sum[r][v] =
        vec_set(0);
    const int64_t width = (int64_t)vectors * LANES, slab_depth = g->slab_depth, step = ahead->step;
    const float *slab = g->a + row * SW_LINE_FLOATS, *b = g->b, *end = b + g->depth * width;
    const char *upcoming = ahead->next;
    for (; b < end; slab += g->a_pitch) {
        UNROLLED for (int64_t r = 0; r < rows; r++) {
            __builtin_prefetch(slab + (r + SW_TILE_ROWS) * SW_LINE_FLOATS);
        }
        for (const float *a = slab; a < slab + slab_depth; a++, b += width) {
            vec b_vector[TILE_VECTORS];
            UNROLLED for (int64_t v = 0; v < vectors; v++) b_vector[v] =
                vec_load_once(b + v * LANES);
            UNROLLED for (int i = 0; i < SLAB_PREFETCHES; i++, upcoming += step)
                __builtin_prefetch(upcoming, 0, 2);
            UNROLLED for (int64_t r = 0; r < rows; r++) {
                vec a_value = vec_set(a[r * SW_LINE_FLOATS]);
                UNROLLED for (int v = 0; v < vectors; v++) sum[r][v] =
                    vec_fma(a_value, b_vector[v], sum[r][v]);
            }
        }
    }
    ahead->next = upcoming;
    char *c = g->c + row * SW_LINE_BYTES;
    const int64_t pitch = g->c_pitch;
    const bool accumulate = g->accumulate;
    UNROLLED for (int64_t v = 0; v < vectors; v++) UNROLLED for (int64_t r = 0; r < rows; r++) {
        char *at = c + v * LANES / SW_LINE_FLOATS * pitch + r * SW_LINE_BYTES +
                   v * VECTOR_BYTES % SW_LINE_BYTES;
        vec_store(at, accumulate ? sum[r][v] + vec_load(at) : sum[r][v]);
    }
}

TEMPLATE void gemm_tile(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead, int mode,
                        int rows, int vectors) {
    if (mode == SLABS) {
        slab_tile(g, row, ahead, rows, vectors);
        return;
    }
    vec sum[SW_TILE_ROWS][TILE_VECTORS];
    const float *a[SW_TILE_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) {
        a[r] = g->a + (mode == GATHER_A ? g->row_offset[row + r] : r);
        UNROLLED for (int v = 0; v < vectors; v++) sum[r][v] = vec_set(0);
    }
    const float *b = g->b + column;
    const int32_t *offset = g->offset;
    const char *upcoming = ahead->next;
    const int64_t depth = g->depth, upcoming_step = ahead->step;
    for (int64_t k = 0; k < depth; k++) {
        const float *b_row = b + (mode == GATHER_B ? offset[k] : k * vectors * LANES);
        int64_t a_index = mode == GATHER_A ? offset[k] : k * SW_TILE_ROWS;
        vec b_vector[TILE_VECTORS];
        UNROLLED for (int64_t v = 0; v < vectors; v++) b_vector[v] =
            vec_load_once(b_row + v * LANES);
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += upcoming_step;
        UNROLLED for (int r = 0; r < rows; r++) {
            vec a_value = vec_set(a[r][a_index]);
            UNROLLED for (int v = 0; v < vectors; v++) {
                sum[r][v] = vec_fma(a_value, b_vector[v], sum[r][v]);
            }
        }
    }
    ahead->next = upcoming;
    gemm_store(g, sum, row, column, mode, rows, vectors);
}

TEMPLATE void gemm_any_rows(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead,
                            int mode, int64_t rows, int vectors) {
    switch (rows) {
    case 1: gemm_tile(g, row, column, ahead, mode, 1, vectors); break;
    case 2: gemm_tile(g, row, column, ahead, mode, 2, vectors); break;
    case 3: gemm_tile(g, row, column, ahead, mode, 3, vectors); break;
    case 4: gemm_tile(g, row, column, ahead, mode, 4, vectors); break;
    case 5: gemm_tile(g, row, column, ahead, mode, 5, vectors); break;
    default: gemm_tile(g, row, column, ahead, mode, 6, vectors); break;
    }
}

TEMPLATE void gemm_any_tile(const sw_gemm *g, int64_t row, int64_t column, prefetcher *ahead,
                            int mode, int64_t rows, int64_t vectors) {
    switch (vectors) {
    case 1: gemm_any_rows(g, row, column, ahead, mode, rows, 1); break;
#if TILE_VECTORS == 4
    case 2: gemm_any_rows(g, row, column, ahead, mode, rows, 2); break;
    case 3: gemm_any_rows(g, row, column, ahead, mode, rows, 3); break;
#endif
    default: gemm_any_rows(g, row, column, ahead, mode, rows, TILE_VECTORS); break;
    }
}

static inline prefetcher spread_prefetch(const sw_gemm *g, int64_t tiles) {
    if (!g->upcoming) return (prefetcher){(const char *)g->a, 0};
    return (prefetcher){g->upcoming, sw_min(g->upcoming_bytes / (tiles * g->depth), SW_LINE_BYTES)};
}

/* The size of the next tile. The last two share what is left, since a thin tile cannot hide the
 * latency of its own sums. */
static inline int64_t next_tile(int64_t left, int64_t full) {
    return left <= full ? left : left < 2 * full ? (left + 1) / 2 : full;
}

TEMPLATE void gemm_down_rows(const sw_gemm *g, int mode) {
    int64_t vectors = sw_ceil_div(g->columns, LANES);
    prefetcher ahead = spread_prefetch(g, sw_ceil_div(g->rows, SW_TILE_ROWS) *
                                              (mode == SLABS ? SLAB_PREFETCHES : 1));
    for (int64_t row = 0, rows; row < g->rows; row += rows) {
        rows = next_tile(g->rows - row, SW_TILE_ROWS);
        gemm_any_tile(g, row, 0, &ahead, mode, rows, vectors);
    }
}

static void gemm_gather_a(const sw_gemm *g) { gemm_down_rows(g, GATHER_A); }
static void gemm_slabs(const sw_gemm *g) { gemm_down_rows(g, SLABS); }

static void gemm_gather_b(const sw_gemm *g) {
    int64_t total = sw_ceil_div(g->columns, LANES);
    prefetcher ahead = spread_prefetch(g, sw_ceil_div(total, TILE_VECTORS));
    for (int64_t done = 0, vectors; done < total; done += vectors) {
        vectors = next_tile(total - done, TILE_VECTORS);
        gemm_any_tile(g, 0, done * LANES, &ahead, GATHER_B, g->rows, vectors);
    }
}
