/* The two uses of an unpacker: decoding to f32, and integer dot products straight from its
 * registers. For those the codes are transposed so that a lane is a group of a row. Eight dot
 * products then go into one sum before it is scaled. */

enum { COLUMNS_AT_ONCE = 4, PASSES = LANES / QUADS };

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
        UNROLLED for (int q = 0; q < QUADS; q++) rows[q] =
            b.from + sw_min(row + q, b.rows - 1) * b.from_pitch;
        for (int64_t done = 0; done < b.columns;) {
            UNROLLED for (int half = 0; half < units_in_step(type); half++, done += SW_UNIT) {
                unpacked u;
                unpack(&u, rows, half);
                decode_unit(&u, type, b.to + row * b.to_pitch + 4 * done, b.to_pitch,
                            sw_min(QUADS, b.rows - row));
            }
            UNROLLED for (int q = 0; q < QUADS; q++) rows[q] += bytes_in_step(type);
        }
    }
}

/* w[4 * h + i] gets bytes 4 * i on of half h of each group. */
TEMPLATE void lay_groups_along_lanes(const unpacked *u, bytes w[UNIT_VECTORS]) {
    UNROLLED for (int v = 0; v < UNIT_VECTORS; v++) w[v] = u->code[v % 4 * 2 + v / 4];
    transpose_quads(w);
    transpose_quads(w + 4);
}

TEMPLATE void add_column(const unpacked *u, const bytes *w, const sw_rounded_unit *x,
                         float *partial, sw_type type) {
    const sw_block_format f = sw_format_of(type);
    const int parts = f.traits & SW_FINE ? 2 : 1, count = UNIT_VECTORS / parts;
    vec scaled = vec_set(0), sum = vec_load(partial);
    UNROLLED for (int64_t h = 0; h < parts; h++) {
        ivec dots = f.traits & SW_MINIMUM ? (ivec){0} : (ivec)repeat_quad(x->zeros[h]);
        vec whole = as_floats((uvec)add_dots(
            dots, w + h * count, (const char *)x->codes + h * count * 16, count, f.largest_code));
        scaled = h ? vec_fma(whole, u->scale[h], scaled) : whole * u->scale[h];
        if (f.traits & SW_MINIMUM)
            sum = vec_fma(u->minimum[h], (vec)repeat_quad(x->totals[h]), sum);
    }
    vec_store(partial, vec_fma(scaled, (vec)repeat_quad(x->scale), sum));
}

/* Quad q takes row PASSES * q + pass, so that each walks on through memory from pass to pass. */
TEMPLATE void int8_pass(const sw_int8_dots *job, int64_t row, int64_t pass, sw_type type,
                        unpacker *unpack) {
    const sw_int8_dots d = *job;
    const int64_t ahead = (pass + 1 < PASSES ? 1 : LANES - pass) * d.w_pitch;
    const sw_rounded_unit *x = d.x;
    float *partials = d.partials + pass * d.columns * LANES;
    const char *rows[QUADS];
    UNROLLED for (int64_t q = 0; q < QUADS; q++) rows[q] =
        d.w + sw_min(row + PASSES * q + pass, d.rows - 1) * d.w_pitch;
    for (int64_t c = 0; c < d.columns; c++) vec_store(partials + c * LANES, vec_set(0));
    for (int64_t unit = 0; unit < d.units; unit += units_in_step(type)) {
        UNROLLED for (int q = 0; q < QUADS; q++)
            UNROLLED for (int i = 0; i < bytes_in_step(type); i += SW_LINE_BYTES)
                __builtin_prefetch(rows[q] + ahead + i, 0, 2);
        UNROLLED for (int half = 0; half < units_in_step(type); half++, x += d.columns) {
            unpacked u;
            bytes w[UNIT_VECTORS];
            unpack(&u, rows, half);
            lay_groups_along_lanes(&u, w);
            for (int64_t c = 0; c < d.columns; c++)
                add_column(&u, w, x + c, partials + c * LANES, type);
        }
        UNROLLED for (int q = 0; q < QUADS; q++) rows[q] += bytes_in_step(type);
    }
}

static void add_partials(const sw_int8_dots *d, int64_t row) {
    for (int64_t c = 0; c < d->columns; c++) {
        bytes v[PASSES];
        UNROLLED for (int64_t pass = 0; pass < PASSES; pass++) v[pass] =
            (bytes)vec_load(d->partials + (pass * d->columns + c) * LANES);
        transpose_quads(v);
        float *sums = d->sums + c * d->sums_pitch + row;
        vec_store(sums, vec_load(sums) + (((vec)v[0] + (vec)v[1]) + ((vec)v[2] + (vec)v[3])));
    }
}

TEMPLATE void int8_dots(const sw_int8_dots *job, sw_type type, unpacker *unpack) {
    if (sw_format_of(type).traits & SW_ROTATED) return;
    for (int64_t row = 0; row < job->rows; row += LANES) {
        for (int64_t pass = 0; pass < PASSES; pass++) int8_pass(job, row, pass, type, unpack);
        add_partials(job, row);
    }
}
