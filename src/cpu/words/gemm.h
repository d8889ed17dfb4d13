/* The micro-kernel of indirect convolution. A file of cpu/isa includes this after its vector
 * header, and after it has defined
 *
 *     dot_words(format, sums, a, b)   sums + the dot product in each lane, all as `vec`
 *     WIDE_ROWS(format)               the rows of a tile whose panel has one vector more
 *
 * and the constants tile_rows and tile_vectors. It then names its tables with WORD_KERNELS.
 *
 * A strip of rows goes through all the panels before the next strip starts. Its part of a then
 * stays in L1, b streams from L2, and y is written in order. */
#include <math.h>

#include "cpu/kernels/simple_epilogue.h"
#include "cpu/words/interface.h"
#include "cpu/words/requantize.h"

_Static_assert(tile_rows <= 8 && tile_vectors <= 4, "the micro-kernel has cases up to 8 by 5");

enum {
    STRIP_ROWS = 8 * tile_rows,
    /* Sums that wait for `finish`, which should not push a out of L1. */
    WAITING_ROWS = 2 * tile_rows,
    WAITING_COLUMNS = 192,
    WORDS_IN_A_STEP = 4
};

/* Tiles of one shape: `down` of them from `row` on, by `across` from `column` on. Their sums go to
 * `waiting`, or if that is NULL through a simple epilogue to y. */
typedef struct {
    int64_t row, down, column, across;
    float *waiting;
    const char *upcoming; /* moves on by upcoming_step with each step of a sum */
    int64_t upcoming_step;
    float limits[2]; /* of a y in 8 bits */
} word_tiles;

TEMPLATE bool sums_integers(sw_word_format format) {
    return format == SW_WORDS_INT16 || format == SW_WORDS_INT8;
}

TEMPLATE void add_products(vec *acc, const char *const *a, int64_t offset, const float *b,
                           sw_word_format format, int rows, int vectors) {
    vec b_vector[tile_vectors + 1];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) b_vector[v] = vec_load_once(b + v * LANES);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const vec word = vec_set(sw_load(SW_F32, a[r] + offset));
        UNROLLED
        for (int v = 0; v < vectors; v++)
            acc[r * vectors + v] = dot_words(format, acc[r * vectors + v], word, b_vector[v]);
    }
}

/* The residual and y are needed only when the sums are done, by when they should be in cache. */
TEMPLATE void fetch_tile(const char *from, int64_t pitch, int rows, int64_t bytes) {
    UNROLLED
    for (int r = 0; r < rows; r++, from += pitch) {
        UNROLLED
        for (int64_t i = 0; i < bytes; i += SW_LINE_BYTES) __builtin_prefetch(from + i);
    }
}

TEMPLATE void add_panel(vec *acc, const sw_indirect *g, const char *const *a, const float *panel,
                        word_tiles *t, sw_word_format format, int rows, int vectors) {
    const int64_t width = (int64_t)vectors * LANES, step = t->upcoming_step;
    const sw_word_run *run = g->runs, *const runs_end = run + g->run_count;
    const char *upcoming = t->upcoming;
    do {
        const float *b = panel + run->word * width;
        int64_t offset = run->offset;
        const int64_t steps_end = offset + 4 * (g->run_words & -WORDS_IN_A_STEP);
        for (; offset != steps_end; offset += (int64_t)4 * WORDS_IN_A_STEP, upcoming += step) {
            __builtin_prefetch(upcoming, 0, 2);
            UNROLLED
            for (int64_t i = 0; i < WORDS_IN_A_STEP; i++, b += width)
                add_products(acc, a, offset + 4 * i, b, format, rows, vectors);
            OPAQUE(b);
            OPAQUE(upcoming);
            OPAQUE(offset);
        }
        for (int64_t left = g->run_words & (WORDS_IN_A_STEP - 1); left; left--, offset += 4) {
            add_products(acc, a, offset, b, format, rows, vectors);
            b += width;
            OPAQUE(b);
        }
    } while (++run < runs_end);
    t->upcoming = upcoming;
}

TEMPLATE void multiply_tiles(const sw_indirect *g, word_tiles *t, sw_word_format format, int rows,
                             int vectors) {
    const int64_t width = (int64_t)vectors * LANES, end = t->column + t->across * width;
    const float *const panels = g->b + t->column * g->depth;
    for (int64_t row = t->row; row < t->row + t->down * rows; row += rows) {
        const char *a[tile_rows];
        UNROLLED
        for (int r = 0; r < rows; r++) a[r] = g->a + g->row_offset[row + r];
        const float *b = panels;
        for (int64_t column = t->column; column < end; column += width, b += width * g->depth) {
            vec acc[tile_rows * (tile_vectors + 1)];
            const sw_finish *out = &g->out;
            const int64_t size = sums_integers(format) ? 1 : 4; /* as most problems have it */
            if (out->residual)
                fetch_tile(out->residual + (row * out->residual_pitch +
                                            column * sw_type_size(out->epilogue.residual_type)),
                           out->residual_pitch, rows, width * size);
            if (!t->waiting)
                fetch_tile(out->y + (row * out->y_pitch + column * size), out->y_pitch, rows,
                           width * size);
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                acc[v] = g->start ? vec_load(g->start + column + v * LANES) : vec_set(0);
            UNROLLED
            for (int i = vectors; i < rows * vectors; i++) acc[i] = acc[i % vectors];
            add_panel(acc, g, a, b, t, format, rows, vectors);
            if (!t->waiting) {
                if (sums_integers(format))
                    store_requantized(out, t->limits, acc, row, column, rows, vectors);
                else store_simple(out, acc, row, column, rows, vectors);
                continue;
            }
            float *to = t->waiting + (row - t->row) * WAITING_COLUMNS + (column - t->column);
            UNROLLED
            for (int64_t i = 0; i < (int64_t)rows * vectors; i++)
                vec_store(to + i / vectors * WAITING_COLUMNS + i % vectors * LANES, acc[i]);
        }
    }
}

TEMPLATE int most_rows(sw_word_format format, int64_t vectors) {
    (void)format;
    return vectors > tile_vectors ? WIDE_ROWS(format) : tile_rows;
}

TEMPLATE void multiply_any_rows(const sw_indirect *g, word_tiles *t, sw_word_format format,
                                int64_t rows, int vectors) {
#define WITH_ROWS(n)                                                                               \
    PARTIAL_TILE(n, most_rows(format, vectors), multiply_tiles(g, t, format, n, vectors))
    switch (rows) {
        WITH_ROWS(1);
        WITH_ROWS(2);
        WITH_ROWS(3);
        WITH_ROWS(4);
        WITH_ROWS(5);
        WITH_ROWS(6);
        WITH_ROWS(7);
    }
    multiply_tiles(g, t, format, most_rows(format, vectors), vectors);
}

TEMPLATE void multiply_any_tiles(const sw_indirect *g, word_tiles *t, sw_word_format format,
                                 int64_t rows, int64_t vectors) {
#define WITH_VECTORS(n) PARTIAL_TILE(n, tile_vectors + 1, multiply_any_rows(g, t, format, rows, n))
    switch (vectors) {
        WITH_VECTORS(1);
        WITH_VECTORS(2);
        WITH_VECTORS(3);
        WITH_VECTORS(4);
    }
    multiply_any_rows(g, t, format, rows, tile_vectors + 1);
}

typedef void tiles_kernel(const sw_indirect *, word_tiles *, int64_t rows, int64_t vectors);

/* Covers so many rows with tiles whose heights differ by one at most. */
static inline void multiply_rows(const sw_indirect *g, word_tiles *t, tiles_kernel *kernel,
                                 sw_word_format format, int64_t rows, int64_t vectors) {
    const int32_t tiles = (int32_t)sw_ceil_div(rows, most_rows(format, vectors));
    const int32_t height = (int32_t)rows / tiles, taller = (int32_t)rows % tiles;
    t->down = taller;
    if (taller) kernel(g, t, height + 1, vectors);
    t->row += t->down * (height + 1);
    if (t->waiting) t->waiting += t->down * (height + 1) * WAITING_COLUMNS;
    t->down = tiles - taller;
    kernel(g, t, height, vectors);
}

static inline void multiply_words(const sw_indirect *g, tiles_kernel *kernel,
                                  sw_word_format format) {
    _Alignas(SW_LINE_BYTES) float waiting[(WAITING_ROWS + 1) * WAITING_COLUMNS];
    const int64_t m = g->out.rows, n = g->out.columns, panel = (int64_t)tile_vectors * LANES;
    const sw_epilogue *e = &g->out.epilogue;
    const bool simple = sums_integers(format) ? requantizes_simply(&g->out) : sw_is_simple(e);
    const int64_t steps = m * sw_ceil_div(n, panel) * g->run_count * g->run_words /
                          ((int64_t)tile_rows * WORDS_IN_A_STEP);
    word_tiles t = {.upcoming = g->upcoming,
                    .upcoming_step = sw_min(g->upcoming_bytes / (steps + 1), SW_LINE_BYTES)};
    if (sums_integers(format) && simple) {
        t.limits[0] = limit_in_y(e, e->activation.kind ? e->activation.alpha : -INFINITY);
        t.limits[1] = limit_in_y(e, e->activation.kind ? e->activation.beta : INFINITY);
    }
    for (int64_t row = 0, rows; row < m; row += rows) {
        rows = next_tile(m - row, simple && n % LANES == 0 ? STRIP_ROWS : WAITING_ROWS);
        for (int64_t column = 0, columns; column < n; column += columns) {
            const int64_t left = n - column, width = sw_panel_width(left, LANES, (int)panel);
            const bool direct = simple && width <= left;
            /* All the whole panels go together, and then a last one of another kind. */
            t.across = sw_max((left % panel ? left - LANES - 1 : left) / panel, 1);
            if (!direct) t.across = sw_min(t.across, WAITING_COLUMNS / panel);
            columns = sw_min(t.across * width, left);
            t.row = row;
            t.column = column;
            t.waiting = direct ? NULL : waiting;
            multiply_rows(g, &t, kernel, format, rows, width / LANES);
            if (direct) continue;
            const sw_finish part =
                sw_finish_part(&g->out, row, rows, column, columns, waiting, WAITING_COLUMNS);
            g->finish(&part);
        }
    }
}

/* Any further arguments set further fields. */
#define WORD_KERNELS(table, label, format, ...)                                                    \
    static __attribute__((noinline)) void table##_tiles(const sw_indirect *g, word_tiles *t,       \
                                                        int64_t rows, int64_t vectors) {           \
        multiply_any_tiles(g, t, format, rows, vectors);                                           \
    }                                                                                              \
    static void table##_multiply(const sw_indirect *g) {                                           \
        multiply_words(g, table##_tiles, format);                                                  \
    }                                                                                              \
    const sw_word_kernels table = {.name = label,                                                  \
                                   .multiply = table##_multiply,                                   \
                                   .lanes = LANES,                                                 \
                                   .panel = tile_vectors * LANES,                                  \
                                   .tile_rows = tile_rows,                                         \
                                   __VA_ARGS__}
