/* The two uses of an unpacker: decoding to f32, and integer dot products straight from its
 * registers. For those the codes are transposed so that a lane is a group of a row. Eight dot
 * products then go into one sum before it is scaled. */

enum { PASSES = LANES / QUADS };
enum { FEW_UNITS = 16 }; /* a shorter row is done before a prefetch of the next can arrive */

/* GCC 12 may pass the pragma of a loop that runs once to the loop around it, and unroll that. */
#if LANES > 4
#define EACH_QUAD(q) UNROLLED for (int64_t q = 0; (q) < QUADS; (q)++)
#else
#define EACH_QUAD(q) for (int64_t q = 0; (q) < QUADS; (q)++)
#endif

TEMPLATE int units_in_step(sw_type type) { return sw_format_of(type).length > SW_UNIT ? 2 : 1; }

TEMPLATE int bytes_in_step(sw_type type) {
    return units_in_step(type) * SW_UNIT / sw_format_of(type).length * sw_format_of(type).bytes;
}

TEMPLATE void decode_unit(unpacked *u, sw_type type, char *to, int64_t pitch, int64_t rows) {
    const sw_block_format f = sw_format_of(type);
    const uint8_t zero = (uint8_t)(f.traits & SW_SIGNED_BYTES ? SIGNED_BYTES_ZERO : f.zero);
    UNROLLED for (int v = 0; v < UNIT_VECTORS; v++) u->code[v] -= zero;
    for (int64_t q = 0; q < rows; q++) UNROLLED for (int64_t i = 0; i < SW_UNIT; i += LANES) {
            const int64_t h = f.traits & SW_FINE ? i / 16 % 2 : 0, lane = 4 * q + i / SW_GROUP;
            const vec scale = vec_set(((const float *)&u->scale[h])[lane]);
            vec code = load_as(SW_I8, (const char *)&u->code[i / 16] + 16 * q + i % 16);
            if (f.traits & SW_ROTATED)
                code = pick_floats(centroids_of(type), __builtin_convertvector(code, ivec));
            vec_store(to + q * pitch + 4 * i,
                      f.traits & SW_MINIMUM
                          ? vec_fma(code, scale, vec_set(((const float *)&u->minimum[h])[lane]))
                          : code * scale);
        }
}

TEMPLATE void decode_rows(const sw_rows *block, sw_type type, unpacker *unpack) {
    const sw_rows b = *block;
    for (int64_t row = 0; row < b.rows; row += QUADS) {
        const char *rows[QUADS];
        EACH_QUAD(q) rows[q] = b.from + sw_min(row + q, b.rows - 1) * b.from_pitch;
        for (int64_t done = 0; done < b.columns;) {
            UNROLLED for (int half = 0; half < units_in_step(type); half++, done += SW_UNIT) {
                unpacked u;
                u.across_wanted = false;
                unpack(&u, rows, half);
                decode_unit(&u, type, b.to + row * b.to_pitch + 4 * done, b.to_pitch,
                            sw_min(QUADS, b.rows - row));
            }
            EACH_QUAD(q) rows[q] += bytes_in_step(type);
        }
    }
}

TEMPLATE void unpack_across(unpacked *u, row_set rows, int half, unpacker *unpack) {
    *u = (unpacked){.across_wanted = true};
    unpack(u, rows, half);
    if (u->across) return;
    const unpacked given = *u;
    UNROLLED for (int v = 0; v < UNIT_VECTORS; v++) u->code[v] = given.code[v % 4 * 2 + v / 4];
    transpose_quads(u->code);
    transpose_quads(u->code + 4);
}

/* Partial sums are [column][set]. A lone column is summed in several chains, to hide their latency.
 */
TEMPLATE void add_columns(const unpacked *u, const sw_rounded_unit *x, float *partials,
                          sw_type type, int columns) {
    const sw_block_format f = sw_format_of(type);
    const int parts = f.traits & SW_FINE ? 2 : 1,
              chains = columns > 1 || TILE_COLUMNS == 1 ? 1 : 2 / parts;
    const int count = UNIT_VECTORS / parts / chains;
    UNROLLED for (int h = 0; h < parts; h++) {
        dot_sum dots[TILE_COLUMNS][ROW_SETS];
        UNROLLED for (int c = 0; c < columns * chains; c++)
            UNROLLED for (int s = 0; s < ROW_SETS; s++) dots[c][s] =
                (dot_sum){.total = f.traits & SW_MINIMUM || c >= columns
                                       ? (ivec){0}
                                       : (ivec)repeat_quad(x[c].zeros[h])};
        UNROLLED for (int i = 0; i < count; i++)
            UNROLLED for (int c = 0; c < columns * chains; c++) {
            const int v = (h * chains + c / columns) * count + i;
            const bytes values = repeat_quad(x[c % columns].codes[v]);
            UNROLLED for (int s = 0; s < ROW_SETS; s++)
                add_dot(&dots[c][s], u[s].code[v], values, i, count, f.largest_code);
        }
        UNROLLED for (int64_t c = 0; c < columns; c++)
            UNROLLED for (int64_t s = 0; s < ROW_SETS; s++) {
            float *partial = partials + (c * ROW_SETS + s) * LANES;
            vec sum = vec_load(partial);
            UNROLLED for (int chain = 1; chain < chains; chain++) dots[c][s].total +=
                dots[chain][s].total;
            if (f.traits & SW_MINIMUM)
                sum = vec_fma(u[s].minimum[h], (vec)repeat_quad(x[c].totals[h]), sum);
            vec_store(partial, vec_fma(as_floats((uvec)dots[c][s].total),
                                       u[s].scale[h] * (vec)repeat_quad(x[c].scale), sum));
        }
    }
}

/* Quad q of a pass takes row PASSES * q + pass, so that it walks on through memory. */
TEMPLATE void int8_passes(const sw_int8_dots *job, int64_t row, int64_t pass, int64_t columns,
                          sw_type type, unpacker *unpack) {
    sw_int8_dots d = *job;
    d.columns = columns;
    const int64_t next_row = pass + ROW_SETS < PASSES ? ROW_SETS : LANES - pass;
    const int64_t ahead = (d.units < FEW_UNITS ? LANES : next_row) * d.w_pitch;
    const sw_rounded_unit *x = d.x;
    float *partials = d.partials + pass * d.columns * LANES;
    const char *rows[ROW_SETS][QUADS];
    UNROLLED for (int s = 0; s < ROW_SETS; s++) EACH_QUAD(q) rows[s][q] =
        d.w + sw_min(row + PASSES * q + pass + s, d.rows - 1) * d.w_pitch;
    for (int64_t unit = 0; unit < d.units; unit += units_in_step(type)) {
        if (sw_format_of(type).length < SW_UNIT && unit + 1 == d.units)
            UNROLLED for (int s = 0; s < ROW_SETS; s++) EACH_QUAD(q) rows[s][q] -= d.overlap;
        UNROLLED for (int half = 0; half < units_in_step(type); half++, x += d.columns) {
            unpacked u[ROW_SETS];
            UNROLLED for (int s = 0; s < ROW_SETS; s++) {
                UNROLLED for (int q = 0; q < QUADS && !half; q++)
                    UNROLLED for (int i = 0; i < bytes_in_step(type); i += SW_LINE_BYTES)
                        __builtin_prefetch(rows[s][q] + ahead + i, 0, 2);
                unpack_across(&u[s], rows[s], half, unpack);
            }
            int64_t c = 0;
            for (; c + TILE_COLUMNS <= d.columns; c += TILE_COLUMNS)
                add_columns(u, x + c, partials + c * ROW_SETS * LANES, type, TILE_COLUMNS);
            for (; c < d.columns; c++)
                add_columns(u, x + c, partials + c * ROW_SETS * LANES, type, 1);
        }
        UNROLLED for (int s = 0; s < ROW_SETS; s++) EACH_QUAD(q) rows[s][q] += bytes_in_step(type);
    }
}

static void add_partials(const sw_int8_dots *d, int64_t row) {
    for (int64_t c = 0; c < d->columns; c++) {
        bytes v[PASSES];
        UNROLLED for (int64_t pass = 0; pass < PASSES; pass++) v[pass] = (bytes)vec_load(
            d->partials +
            ((pass - pass % ROW_SETS) * d->columns + c * ROW_SETS + pass % ROW_SETS) * LANES);
        transpose_quads(v);
        float *sums = d->sums + c * d->sums_pitch + row;
        vec_store(sums, vec_load(sums) + (((vec)v[0] + (vec)v[1]) + ((vec)v[2] + (vec)v[3])));
    }
}

TEMPLATE void int8_dots(const sw_int8_dots *job, sw_type type, unpacker *unpack) {
    if (sw_format_of(type).traits & SW_ROTATED) return;
    /* With few registers, a loop over columns spills the codes. One column needs no loop. */
    const bool lone = TILE_COLUMNS == 1 && job->columns == 1;
    for (int64_t row = 0; row < job->rows; row += LANES) {
        memset(job->partials, 0, (size_t)job->columns * PASSES * sizeof(vec));
        for (int64_t pass = 0; pass < PASSES; pass += ROW_SETS)
            if (lone) int8_passes(job, row, pass, 1, type, unpack);
            else int8_passes(job, row, pass, job->columns, type, unpack);
        add_partials(job, row);
    }
}
