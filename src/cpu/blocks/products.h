/* The two uses of an unpacker: dequantizing to f32, and the int8 micro-kernel, which takes integer
 * dot products straight from its registers.
 *
 * In a group of 32, a weight is s (c - z) + min for a code c, and a quantized activation is t q. So
 *
 *     sum of w x = s t (sum of c q - z sum of q) + min t sum of q
 *
 * The sums of q are taken once, when x is quantized. Only the sum of c q is left, which is what
 * instructions for unsigned bytes times signed ones compute: VPMADDUBSW, VPDPBUSD, or SDOT with the
 * codes as they are. VPMADDUBSW adds pairs of products into 16 bits and saturates (oneDNN's
 * developer guide, "Nuances of int8 Computations"), so cpu/isa/avx2_blocks.c widens before a sum
 * could.
 *
 * Each instruction adds four neighbouring products into a 32-bit lane. The codes are transposed
 * first, so that each lane works on one group of one row from start to end. Eight instructions then
 * leave a group's whole sum in its lane, and one FMA scales four groups of each row. Lanes are only
 * added across at the end of the row.
 *
 * A vector holds V128S rows, so LANES rows take four passes. Those LANES sums make one vector of y.
 */

enum { PASSES = LANES / V128S };
_Static_assert(PASSES == 4 && PASSES % tile_row_sets == 0, "a tile is a whole number of passes");
enum { FEW_UNITS = 16 }; /* a shorter row is done before a prefetch of the next can arrive */

/* GCC 12 may pass the pragma of a loop that runs once to the loop around it, and unroll that. */
#if LANES > 4
#define EACH_V128(q)                                                                               \
    UNROLLED                                                                                       \
    for (int64_t q = 0; (q) < V128S; (q)++)
#else
#define EACH_V128(q) for (int64_t q = 0; (q) < V128S; (q)++)
#endif

TEMPLATE int units_in_step(sw_type type) { return sw_traits_of(type).length > SW_UNIT ? 2 : 1; }

TEMPLATE int bytes_in_step(sw_type type) {
    return units_in_step(type) * SW_UNIT / sw_traits_of(type).length * sw_traits_of(type).bytes;
}

TEMPLATE void dequantize_unit(unpacked *u, sw_type type, char *to, int64_t pitch, int64_t rows) {
    const sw_type_traits f = sw_traits_of(type);
    const uint8_t zero = (uint8_t)(f.flags & SW_SIGNED_BYTES ? SIGNED_BYTES_ZERO : f.zero);
    if (u->across) {
        transpose_within_v128s(u->code);
        transpose_within_v128s(u->code + 4);
    }
    const unpacked given = *u;
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++)
        u->code[v] = given.code[u->across ? v % 2 * 4 + v / 2 : v] - zero;
    for (int64_t q = 0; q < rows; q++) {
        UNROLLED
        for (int64_t i = 0; i < SW_UNIT; i += LANES) {
            const int64_t h = f.flags & SW_SCALE_PER_16 ? i / 16 % 2 : 0,
                          lane = 4 * q + i / SW_GROUP;
            const vec scale = vec_set(((const float *)&u->scale[h])[lane]);
            vec code = load_as(SW_I8, (const char *)&u->code[i / 16] + 16 * q + i % 16);
            if (f.flags & SW_ROTATED)
                code = permute_floats(centroids_of(type), __builtin_convertvector(code, ivec));
            vec_store(to + q * pitch + 4 * i,
                      f.flags & SW_HAS_MINIMUM
                          ? vec_fma(code, scale, vec_set(((const float *)&u->minimum[h])[lane]))
                          : code * scale);
        }
    }
}

TEMPLATE void dequantize_rows(const sw_rows *block, sw_type type, unpacker *unpack) {
    const sw_rows b = *block;
    for (int64_t row = 0; row < b.rows; row += V128S) {
        const char *rows[V128S];
        EACH_V128(q) rows[q] = b.from + sw_min(row + q, b.rows - 1) * b.from_pitch;
        for (int64_t done = 0; done < b.columns;) {
            UNROLLED
            for (int half = 0; half < units_in_step(type); half++, done += SW_UNIT) {
                unpacked u;
                u.across_wanted = u.across = false;
                unpack(&u, rows, half);
                dequantize_unit(&u, type, b.to + row * b.to_pitch + 4 * done, b.to_pitch,
                                sw_min(V128S, b.rows - row));
            }
            EACH_V128(q) rows[q] += bytes_in_step(type);
        }
    }
}

/* Unpacks, and transposes the codes unless the unpacker has. */
TEMPLATE void unpack_across(unpacked *u, row_set rows, int half, unpacker *unpack) {
    *u = (unpacked){.across_wanted = true};
    unpack(u, rows, half);
    if (u->across) return;
    const unpacked given = *u;
    UNROLLED
    for (int v = 0; v < UNIT_VECTORS; v++) u->code[v] = given.code[v % 4 * 2 + v / 4];
    transpose_within_v128s(u->code);
    transpose_within_v128s(u->code + 4);
}

/* Adds one unit of tile_row_sets vectors of rows, times `columns` columns, to the partial sums,
 * which are [column][set]. A type with a scale for each 16 weights does that in two halves.
 *
 * A single column has too few accumulators to hide the latency of the dot products. Where there are
 * registers to spare it is therefore summed in two chains, which borrow the next column's. */
TEMPLATE void add_columns(const unpacked *u, const sw_quantized_unit *x, float *partials,
                          sw_type type, int columns) {
    const sw_type_traits f = sw_traits_of(type);
    const int scales = f.flags & SW_SCALE_PER_16 ? 2 : 1,
              chains = columns > 1 || tile_columns == 1 ? 1 : 2 / scales;
    const int count = UNIT_VECTORS / scales / chains; /* instructions into each accumulator */
    UNROLLED
    for (int h = 0; h < scales; h++) {
        /* Each starts at minus z times the sum of q. A type with a minimum has no z. */
        dot_sum dots[tile_columns][tile_row_sets];
        UNROLLED
        for (int c = 0; c < columns * chains; c++) {
            UNROLLED
            for (int s = 0; s < tile_row_sets; s++)
                dots[c][s] = (dot_sum){.total = f.flags & SW_HAS_MINIMUM || c >= columns
                                                    ? (ivec){0}
                                                    : (ivec)broadcast_v128(x[c].zeros[h])};
        }
        UNROLLED
        for (int i = 0; i < count; i++) {
            UNROLLED
            for (int c = 0; c < columns * chains; c++) {
                const int v = (h * chains + c / columns) * count + i;
                const bytes values = broadcast_v128(x[c % columns].codes[v]);
                UNROLLED
                for (int s = 0; s < tile_row_sets; s++)
                    add_dot(&dots[c][s], u[s].code[v], values, i, count, f.largest_code);
            }
        }
        UNROLLED
        for (int64_t c = 0; c < columns; c++) {
            UNROLLED
            for (int64_t s = 0; s < tile_row_sets; s++) {
                float *partial = partials + (c * tile_row_sets + s) * LANES;
                vec sum = vec_load(partial);
                UNROLLED
                for (int chain = 1; chain < chains; chain++)
                    dots[c][s].total += dots[chain][s].total;
                if (f.flags & SW_HAS_MINIMUM)
                    sum = vec_fma(u[s].minimum[h], (vec)broadcast_v128(x[c].totals[h]), sum);
                vec_store(partial, vec_fma(as_floats((uvec)dots[c][s].total),
                                           u[s].scale[h] * (vec)broadcast_v128(x[c].scale), sum));
            }
        }
    }
}

/* V128 q of a pass takes row PASSES * q + pass, so that it walks on through memory. */
TEMPLATE void int8_passes(const sw_int8_dots *job, int64_t row, int64_t pass, int64_t columns,
                          sw_type type, unpacker *unpack) {
    sw_int8_dots d = *job;
    d.n = columns;
    const int64_t next_row = pass + tile_row_sets < PASSES ? tile_row_sets : LANES - pass;
    const int64_t ahead = (d.units < FEW_UNITS ? LANES : next_row) * d.w_pitch;
    const sw_quantized_unit *x = d.x;
    float *partials = d.partials + pass * d.n * LANES;
    const char *rows[tile_row_sets][V128S];
    UNROLLED
    for (int s = 0; s < tile_row_sets; s++)
        EACH_V128(q) rows[s][q] = d.w + sw_min(row + PASSES * q + pass + s, d.m - 1) * d.w_pitch;
    for (int64_t unit = 0; unit < d.units; unit += units_in_step(type)) {
        if (sw_traits_of(type).length < SW_UNIT && unit + 1 == d.units) {
            UNROLLED
            for (int s = 0; s < tile_row_sets; s++)
                EACH_V128(q) rows[s][q] -= d.overlap;
        }
        UNROLLED
        for (int half = 0; half < units_in_step(type); half++, x += d.n) {
            unpacked u[tile_row_sets];
            UNROLLED
            for (int s = 0; s < tile_row_sets; s++) {
                UNROLLED
                for (int q = 0; q < V128S && !half; q++) {
                    UNROLLED
                    for (int i = 0; i < bytes_in_step(type); i += SW_LINE_BYTES)
                        __builtin_prefetch(rows[s][q] + ahead + i, 0, 2);
                }
                unpack_across(&u[s], rows[s], half, unpack);
            }
            int64_t c = 0;
            for (; c + tile_columns <= d.n; c += tile_columns)
                add_columns(u, x + c, partials + c * tile_row_sets * LANES, type, tile_columns);
            for (; c < d.n; c++)
                add_columns(u, x + c, partials + c * tile_row_sets * LANES, type, 1);
        }
        UNROLLED
        for (int s = 0; s < tile_row_sets; s++)
            EACH_V128(q) rows[s][q] += bytes_in_step(type);
    }
}

/* Each lane of a pass holds one of a row's four sums of groups. A transposition lines them up. */
static void add_partials(const sw_int8_dots *d, int64_t row) {
    for (int64_t c = 0; c < d->n; c++) {
        bytes v[PASSES];
        UNROLLED
        for (int64_t pass = 0; pass < PASSES; pass++)
            v[pass] = (bytes)vec_load(d->partials + ((pass - pass % tile_row_sets) * d->n +
                                                     c * tile_row_sets + pass % tile_row_sets) *
                                                        LANES);
        transpose_within_v128s(v);
        float *sums = d->sums + c * d->sums_pitch + row;
        vec_store(sums, vec_load(sums) + (((vec)v[0] + (vec)v[1]) + ((vec)v[2] + (vec)v[3])));
    }
}

TEMPLATE void int8_dots(const sw_int8_dots *job, sw_type type, unpacker *unpack) {
    if (sw_traits_of(type).flags & SW_ROTATED) return;
    assert(job->units % units_in_step(type) == 0);
    /* With few registers, a loop over columns spills the codes. One column needs no loop. */
    const bool lone = tile_columns == 1 && job->n == 1;
    for (int64_t row = 0; row < job->m; row += LANES) {
        memset(job->partials, 0, (size_t)job->n * PASSES * sizeof(vec));
        for (int64_t pass = 0; pass < PASSES; pass += tile_row_sets)
            if (lone) int8_passes(job, row, pass, 1, type, unpack);
            else int8_passes(job, row, pass, job->n, type, unpack);
        add_partials(job, row);
    }
}
