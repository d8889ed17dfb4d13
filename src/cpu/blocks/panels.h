/* The int8 micro-kernel for many columns. Its arithmetic is that of cpu/blocks/products.h, but the
 * weights are first unpacked into a panel that stays in L1, in which each lane is a row. Four bytes
 * of x are broadcast, a register tile gathers whole outputs, and nothing is added across lanes.
 * Kawrakow's ik_llama.cpp calls this converting to an interleaved type. It rounds the weights again
 * to lengthen the integer sums; here they stay exact.
 *
 * Scaling a group's sum takes two multiplications beside its eight dot products. Where x has one
 * scale for the whole panel, one of the two is left until the panel's end. */

/* One group of LANES rows. code[i] has each row's weights from 4 * i on. */
typedef struct {
    bytes code[SW_GROUP / 4];
    vec scale[2], minimum[2];
} panel_group;

enum { PANEL_ROWS = panel_vectors * LANES };
_Static_assert(sizeof(panel_group) == SW_PANEL_GROUP_FLOATS * sizeof(vec), "the solver sizes it");

TEMPLATE void transpose_passes(bytes v[PASSES], bytes first, bytes second, bytes third,
                               bytes fourth) {
    v[0] = first, v[1] = second, v[2] = third, v[3] = fourth;
    transpose_within_v128s(v);
}

/* In each pass's vectors a V128 is a row. Transposing the passes makes each lane one. */
TEMPLATE void store_unit(const unpacked u[PASSES], bool across, panel_group *to, sw_type type) {
    const int flags = sw_traits_of(type).flags, scales = flags & SW_SCALE_PER_16 ? 2 : 1;
    bytes lanes[PASSES];
    UNROLLED
    for (int64_t v = 0; v < UNIT_VECTORS; v++) {
        transpose_passes(lanes, u[0].code[v], u[1].code[v], u[2].code[v], u[3].code[v]);
        UNROLLED
        for (int64_t i = 0; i < PASSES; i++)
            to[(across ? i : v / 2) * panel_vectors].code[across ? v : v % 2 * 4 + i] = lanes[i];
    }
    UNROLLED
    for (int h = 0; h < scales; h++) {
        transpose_passes(lanes, (bytes)u[0].scale[h], (bytes)u[1].scale[h], (bytes)u[2].scale[h],
                         (bytes)u[3].scale[h]);
        UNROLLED
        for (int64_t g = 0; g < SW_UNIT_GROUPS; g++) to[g * panel_vectors].scale[h] = (vec)lanes[g];
        if (!(flags & SW_HAS_MINIMUM)) continue;
        transpose_passes(lanes, (bytes)u[0].minimum[h], (bytes)u[1].minimum[h],
                         (bytes)u[2].minimum[h], (bytes)u[3].minimum[h]);
        UNROLLED
        for (int64_t g = 0; g < SW_UNIT_GROUPS; g++)
            to[g * panel_vectors].minimum[h] = (vec)lanes[g];
    }
#ifdef MULTIPLIES_MATRICES
    UNROLLED
    for (int64_t g = 0; g < SW_UNIT_GROUPS; g++) arrange_panel_codes(to[g * panel_vectors].code);
#endif
}

/* Fills one vector of a panel, from the LANES rows at `w`. A row past the last repeats it. */
TEMPLATE void unpack_panel(const sw_int8_panels *job, const char *w, int64_t rows_left,
                           int64_t units, panel_group *to, sw_type type, unpacker *unpack) {
    const int64_t pitch = job->w_pitch, unit_step = (int64_t)SW_UNIT_GROUPS * panel_vectors;
    for (int64_t unit = 0; unit < units; unit += units_in_step(type), w += bytes_in_step(type)) {
        unpacked u[2][PASSES];
        bool across = false;
        for (int64_t pass = 0; pass < PASSES; pass++) {
            const char *rows[V128S];
            EACH_V128(q) rows[q] = w + sw_min(PASSES * q + pass, rows_left - 1) * pitch;
            UNROLLED
            for (int half = 0; half < units_in_step(type); half++) {
                u[half][pass].across_wanted = u[half][pass].across = false;
                unpack(&u[half][pass], rows, half);
                across = u[half][pass].across;
            }
        }
        for (int half = 0; half < units_in_step(type); half++, to += unit_step)
            store_unit(u[half], across, to, type);
    }
}

#ifdef MULTIPLIES_MATRICES
TEMPLATE void add_panel_dots(dot_sum dots[SW_TILE_COLUMNS][panel_vectors], const panel_group *w,
                             const sw_quantized_group *x, int first, int count, int largest_code) {
    (void)largest_code;
    UNROLLED
    for (int i = 0; i < SW_TILE_COLUMNS / 2 * panel_vectors; i++) {
        const int c = i / panel_vectors * 2, v = i % panel_vectors;
        add_column_pair(&dots[c][v], &dots[c + 1][v], w[v].code, x, c, first, count);
    }
}
#else
#ifndef OWN_NARROW_SUMS
#define narrow_steps(largest_code) 1
#endif

/* Adds `count` steps of four weights, from step `first` on. Where an instruction set widens its
 * sums after every two steps, the two go together, so that the narrow sums need no registers. */
TEMPLATE void add_panel_dots(dot_sum dots[SW_TILE_COLUMNS][panel_vectors], const panel_group *w,
                             const sw_quantized_group *x, int first, int count, int largest_code) {
    const int together = narrow_steps(largest_code) == 2 ? 2 : 1;
    UNROLLED
    for (int i = 0; i < count; i += together) {
        bytes codes[2][panel_vectors];
        UNROLLED
        for (int j = 0; j < together * panel_vectors; j++)
            codes[j % together][j / together] =
                (bytes)vec_load_once(&w[j / together].code[first + i + j % together]);
        UNROLLED
        for (int c = 0; c < SW_TILE_COLUMNS; c++) {
            UNROLLED
            for (int j = 0; j < together * panel_vectors; j++) {
                const int step = first + i + j % together;
                uint32_t four;
                memcpy(&four, x->codes[step / 2][c] + (ptrdiff_t)4 * (step % 2), sizeof four);
                add_dot(&dots[c][j / together], codes[j % together][j / together],
                        (bytes)((uvec){0} + four), i + j % together, count, largest_code);
            }
        }
    }
}
#endif

TEMPLATE void add_group(vec sums[SW_TILE_COLUMNS][panel_vectors], const panel_group *w,
                        const sw_quantized_group *x, sw_type type, bool shared) {
    const sw_type_traits f = sw_traits_of(type);
    const int scales = f.flags & SW_SCALE_PER_16 ? 2 : 1, count = SW_GROUP / 4 / scales;
    vec scaled[SW_TILE_COLUMNS][panel_vectors];
    UNROLLED
    for (int h = 0; h < scales; h++) {
        dot_sum dots[SW_TILE_COLUMNS][panel_vectors];
        UNROLLED
        for (int i = 0; i < SW_TILE_COLUMNS * panel_vectors; i++)
            dots[i / panel_vectors][i % panel_vectors] =
                (dot_sum){.total = (ivec){0} +
                                   (f.flags & SW_HAS_MINIMUM ? 0 : x->zeros[h][i / panel_vectors])};
        add_panel_dots(dots, w, x, h * count, count, f.largest_code);
        UNROLLED
        for (int i = 0; i < SW_TILE_COLUMNS * panel_vectors; i++) {
            const int c = i / panel_vectors, v = i % panel_vectors;
            const vec dot = as_floats((uvec)dots[c][v].total);
            vec *to = shared ? &sums[c][v] : &scaled[c][v];
            *to = shared || h ? vec_fma(dot, w[v].scale[h], *to) : dot * w[v].scale[h];
            if (f.flags & SW_HAS_MINIMUM)
                *to = vec_fma(w[v].minimum[h], vec_set(x->totals[h][c]), *to);
            if (!shared && h + 1 == scales)
                sums[c][v] = vec_fma(*to, vec_set(x->scale[c]), sums[c][v]);
        }
    }
}

/* One tile of columns. What lies `ahead` bytes on in x is fetched meanwhile. */
TEMPLATE void multiply_tile(const sw_int8_panels *p, const sw_quantized_group *x, int64_t groups,
                            int64_t ahead, float *tile_sums, int64_t rows, sw_type type,
                            bool shared) {
    const panel_group *w = p->panel;
    vec sums[SW_TILE_COLUMNS][panel_vectors] = {{{0}}};
    for (int64_t g = 0; g < groups; g++, w += panel_vectors, x++) {
        UNROLLED
        for (int64_t at = 0; at < (int64_t)sizeof *x; at += SW_LINE_BYTES)
            __builtin_prefetch((const char *)x + ahead + at);
        add_group(sums, w, x, type, shared);
    }
    UNROLLED
    for (int64_t i = 0; i < (int64_t)SW_TILE_COLUMNS * panel_vectors; i++) {
        const int64_t c = i / panel_vectors, v = i % panel_vectors;
        float *to = tile_sums + c * p->sums_pitch + v * LANES;
        if (v * LANES >= rows) continue;
        vec_store(to, shared ? vec_fma(sums[c][v], vec_set(x[-1].scale[c]), vec_load(to))
                             : vec_load(to) + sums[c][v]);
    }
}

/* Multiplies the panel by all the columns. `upcoming` is the first row of the next panel's weights,
 * which are fetched meanwhile: a few rows with each tile of columns. */
TEMPLATE void multiply_panel(const sw_int8_panels *job, int64_t row, int64_t first, int64_t groups,
                             const char *upcoming, int64_t upcoming_bytes, sw_type type) {
    const sw_int8_panels p = *job;
    const int64_t rows_to_fetch = sw_ceil_div(PANEL_ROWS, p.tiles);
    for (int64_t tile = 0, fetched = 0; tile < p.tiles; tile++) {
        for (int64_t i = 0; i < rows_to_fetch && fetched < PANEL_ROWS; i++, fetched++)
            for (int64_t at = 0; at < upcoming_bytes + SW_LINE_BYTES - 1; at += SW_LINE_BYTES)
                __builtin_prefetch(upcoming + fetched * p.w_pitch + at, 0, 2);
        const sw_quantized_group *x = p.x + tile * p.x_pitch + first;
        const int64_t ahead =
            (tile + 1 < p.tiles ? p.x_pitch : groups - tile * p.x_pitch) * (int64_t)sizeof *x;
        float *sums = p.sums + tile * SW_TILE_COLUMNS * p.sums_pitch + row;
        const int32_t *even = x[groups - 1].is_even;
        if (sw_panels_share_scales(type) && even[0] & even[1] & even[2] & even[3])
            multiply_tile(&p, x, groups, ahead, sums, p.m - row, type, true);
        else multiply_tile(&p, x, groups, ahead, sums, p.m - row, type, false);
    }
}

TEMPLATE void int8_panels(const sw_int8_panels *job, sw_type type, unpacker *unpack) {
    const sw_type_traits f = sw_traits_of(type);
    if (f.flags & SW_ROTATED) return;
    const int64_t most = SW_PANEL_GROUPS, chunk_bytes = most * SW_GROUP / f.length * f.bytes;
    for (int64_t row = 0; row < job->m; row += PANEL_ROWS) {
        const char *const start = job->w + row * job->w_pitch, *w = start;
        for (int64_t first = 0; first < job->groups; first += most, w += chunk_bytes) {
            const int64_t groups = sw_min(most, job->groups - first);
            for (int64_t v = 0; v < panel_vectors; v++) {
                const int64_t skipped = sw_min(v * LANES, job->m - row - 1);
                unpack_panel(job, w + skipped * job->w_pitch, job->m - row - skipped,
                             sw_ceil_div(groups, SW_UNIT_GROUPS), (panel_group *)job->panel + v,
                             type, unpack);
            }
            multiply_panel(job, row, first, groups,
                           first + most < job->groups ? w + chunk_bytes
                                                      : start + PANEL_ROWS * job->w_pitch,
                           chunk_bytes, type);
        }
    }
}
