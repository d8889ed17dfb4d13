/* One row of a depthwise convolution, read where it lies, with the lanes across channels. A tile is
 * a few neighbouring outputs. Each input is loaded once for all of them, and padding is skipped.
 *
 * A group of several channels lies within a vector. Swapping the lanes brings each of its inputs to
 * each of its outputs in turn, so it runs as a depthwise filter with that many more rows. */

enum { ROW_TILE = 8 };

/* The channels whose sums wait together for `finish`. Each output has room before them for a last
 * vector that begins early. */
enum { ROW_STRIP_CHANNELS = 128, ROW_STRIP = LANES + ROW_STRIP_CHANNELS };

/* The tile reads `inputs` columns from `x` on. Those from `low` to `high` lie inside the image. */
TEMPLATE void add_filter_row(vec *acc, const char *x, int64_t pitch, const float *w, int64_t low,
                             int64_t high, int swap, bool grouped, int outputs, int taps,
                             int stride) {
    const int inputs = (outputs - 1) * stride + taps;
    vec weight[SW_MAX_RUN_TAPS];
    UNROLLED
    for (int64_t t = 0; t < taps; t++) weight[t] = vec_load_once(w + t * LANES);
    UNROLLED
    for (int i = 0; i < inputs; i++) {
        if ((i < taps / 2 && i < low) || (i >= inputs - taps / 2 && i >= high)) continue;
        const vec value =
            grouped ? vec_swap_lanes(vec_load(x + i * pitch), swap) : vec_load_once(x + i * pitch);
        UNROLLED
        for (int o = 0; o < outputs; o++) {
            const int t = i - o * stride;
            if (t >= 0 && t < taps) acc[o] = vec_fma(weight[t], value, acc[o]);
        }
    }
}

/* Channels from `channel` to `end`, for the tile that begins at output `first`. The sums go through
 * the epilogue to y, or else as they are to `strip`. A last vector that would pass the last channel
 * begins earlier instead. */
TEMPLATE void row_tile(const sw_depthwise_row *d, int64_t first, int64_t channel, int64_t end,
                       float *strip, bool grouped, int outputs, int taps, int stride) {
    const sw_finish *out = &d->out;
    const int64_t column = first * stride - d->pad, pitch = d->x_pitch, high = d->inputs - column;
    const int64_t last = out->columns - LANES, filter = d->filter_floats;
    const int64_t swaps = grouped ? d->group_channels : 1;
    const sw_filter_row *const rows = d->rows, *const rows_end = rows + d->row_count;
    const float *w = d->w + channel / LANES * filter, *bias = d->bias;
    const char *x = d->x + column * pitch;
    for (; channel < end; channel += LANES, w += filter) {
        const int64_t at = sw_min(channel, last);
        vec acc[ROW_TILE];
        acc[0] = bias ? vec_load(bias + at) : vec_set(0);
        UNROLLED
        for (int o = 1; o < outputs; o++) acc[o] = acc[0];
        for (const sw_filter_row *row = rows; row < rows_end; row++)
            for (int64_t swap = 0; swap < swaps; swap++)
                add_filter_row(acc, x + (row->x + at * 4), pitch,
                               w + (row->w + swap * taps * LANES), -column, high, (int)swap,
                               grouped, outputs, taps, stride);
        if (strip) {
            UNROLLED
            for (int64_t o = 0; o < outputs; o++)
                vec_store(strip + o * ROW_STRIP + (at - channel), acc[o]);
            strip += LANES;
        } else {
            store_simple(out, acc, first, at, outputs, 1);
        }
    }
}

typedef void row_tile_kernel(const sw_depthwise_row *, int64_t, int64_t, int64_t, float *);

#define ROW_TILE_KERNEL(grouped, taps, stride, outputs)                                            \
    static void row_tile_##grouped##_##taps##_##stride##_##outputs(                                \
        const sw_depthwise_row *d, int64_t first, int64_t channel, int64_t end, float *strip) {    \
        row_tile(d, first, channel, end, strip, grouped, outputs, taps, stride);                   \
    }
#define ROW_TILE_ENTRY(grouped, taps, stride, outputs)                                             \
    [grouped][(taps) / 2][(stride)-1][(outputs)-1] =                                               \
        row_tile_##grouped##_##taps##_##stride##_##outputs,
/* clang-format off */
#define ROW_TILES_OF(X, ...) \
    X(__VA_ARGS__, 1) X(__VA_ARGS__, 2) X(__VA_ARGS__, 4) X(__VA_ARGS__, 5) X(__VA_ARGS__, 6) \
    X(__VA_ARGS__, 7) X(__VA_ARGS__, 8)
#define ROW_TILES(X) \
    ROW_TILES_OF(X, 0, 1, 1) ROW_TILES_OF(X, 0, 3, 1) ROW_TILES_OF(X, 0, 3, 2) \
    ROW_TILES_OF(X, 0, 5, 1) ROW_TILES_OF(X, 0, 5, 2) ROW_TILES_OF(X, 0, 7, 1) \
    ROW_TILES_OF(X, 0, 7, 2) ROW_TILES_OF(X, 1, 3, 1) ROW_TILES_OF(X, 1, 3, 2)
/* clang-format on */

ROW_TILES(ROW_TILE_KERNEL)

static void depthwise_row(const sw_depthwise_row *d) {
    static row_tile_kernel *const kernels[2][SW_MAX_RUN_TAPS / 2 + 1][2][ROW_TILE] = {
        ROW_TILES(ROW_TILE_ENTRY)};
    _Alignas(SW_LINE_BYTES) float memory[ROW_TILE * ROW_STRIP];
    float *strip = memory + LANES;
    const int64_t channels = d->out.columns;
    const int64_t direct = sw_is_simple(&d->out.epilogue) ? channels - channels % LANES : 0;
    for (int64_t first = 0, outputs; first < d->out.rows; first += outputs) {
        outputs = d->out.rows - first == 3 ? 2 : next_tile(d->out.rows - first, ROW_TILE);
        row_tile_kernel *kernel =
            kernels[d->group_channels > 1][d->taps / 2][d->stride - 1][outputs - 1];
        if (direct) kernel(d, first, 0, direct, NULL);
        for (int64_t channel = direct; channel < channels; channel += ROW_STRIP_CHANNELS) {
            const int64_t count = sw_min(channels - channel, ROW_STRIP_CHANNELS);
            kernel(d, first, channel, channel + count, strip);
            const sw_finish part =
                sw_finish_part(&d->out, first, outputs, channel, count, strip, ROW_STRIP);
            finish(&part);
        }
    }
}
