/* The usual epilogue of 8-bit sums, applied to a tile's own accumulators: a scale, a bias, perhaps
 * a residual in 8 bits and a clamp, and then a y in 8 bits. finish.h gives the same bits. */

static inline bool has_8_bits(sw_type type) { return type == SW_I8 || type == SW_U8; }

static inline bool requantizes_simply(const sw_finish *out) {
    const sw_epilogue *e = &out->epilogue;
    return e->scale && has_8_bits(e->y_type) && (!out->residual || has_8_bits(e->residual_type)) &&
           !e->rescaling.residual_last && e->rescaling.y_factor > 0 && sw_only_clamps(e);
}

/* The rescaling to y's units keeps the order of values, so the activation's limits can go through
 * it instead, and merge with those of y's type. */
static inline float limit_in_y(const sw_epilogue *e, float limit) {
    const sw_rescaling *r = &e->rescaling;
    const bool is_signed = e->y_type == SW_I8;
    return vec_clamp(vec_fma(vec_set(limit), vec_set(r->y_factor), vec_set(r->y_zero_point)),
                     vec_set(is_signed ? INT8_MIN : 0),
                     vec_set(is_signed ? INT8_MAX : UINT8_MAX))[0];
}

TEMPLATE void add_residual_bytes(const sw_finish *out, vec *tile, const char *from, bool is_signed,
                                 int rows, int vectors) {
    const int64_t pitch = out->residual_pitch;
    const vec scale = vec_set(out->epilogue.rescaling.residual_scale),
              zero = vec_set(out->epilogue.rescaling.residual_zero_point);
    UNROLLED
    for (int r = 0; r < rows; r++, from += pitch) {
        OPAQUE(from);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++, tile++)
            *tile = vec_fma(vec_load_bytes(from + v * LANES, is_signed) - zero, scale, *tile);
    }
}

/* As store_simple. `limits` are the two from limit_in_y. */
TEMPLATE void store_requantized(const sw_finish *out, const float *limits, vec *tile, int64_t row,
                                int64_t column, int rows, int vectors) {
    const sw_epilogue *e = &out->epilogue;
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        const vec scale = vec_load(e->scale + column + v * LANES),
                  bias = vec_load(e->bias + column + v * LANES);
        UNROLLED
        for (int64_t i = v; i < (int64_t)rows * vectors; i += vectors)
            tile[i] = vec_fma(__builtin_convertvector((ivec)tile[i], vec), scale, bias);
    }
    if (out->residual) {
        const char *from = out->residual + (row * out->residual_pitch + column);
        if (e->residual_type == SW_I8) add_residual_bytes(out, tile, from, true, rows, vectors);
        else add_residual_bytes(out, tile, from, false, rows, vectors);
    }
    const vec factor = vec_set(e->rescaling.y_factor), zero = vec_set(e->rescaling.y_zero_point),
              low = vec_set(limits[0]), high = vec_set(limits[1]);
    const int64_t pitch = out->y_pitch;
    char *to = out->y + (row * pitch + column);
    UNROLLED
    for (int r = 0; r < rows; r++, to += pitch) {
        OPAQUE(to);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++, tile++)
            store_rounded_bytes(to + v * LANES, vec_clamp(vec_fma(*tile, factor, zero), low, high));
    }
}
