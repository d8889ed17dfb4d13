/* Rows between f32 and the narrower types. Nothing outside a row is touched. */

TEMPLATE void store_as(sw_type type, char *to, vec v) {
    if (type == SW_F32) {
        vec_store(to, v);
    } else if (type == SW_F16) {
        vec_store_f16(to, v);
    } else if (type != SW_BF16) {
        store_rounded_bytes(to, vec_clamp(v, vec_set(type == SW_I8 ? INT8_MIN : 0),
                                          vec_set(type == SW_I8 ? INT8_MAX : UINT8_MAX)));
    } else {
        uvec bits = (uvec)v, rounded = bits + 0x7fff + (bits >> 16 & 1);
        vec chosen =
            vec_select((ivec)vec_abs(v) > 0x7f800000, (vec)(bits | 0x400000), (vec)rounded);
        halves narrow = __builtin_convertvector((uvec)chosen >> 16, halves);
        memcpy(to, &narrow, sizeof narrow);
    }
}

TEMPLATE vec load_first_as(sw_type type, const char *from, int count) {
    if (count == LANES) return load_as(type, from);
    if (type == SW_F32) return vec_load_first(from, count);
    char whole[sizeof(vec)] = {0};
    memcpy(whole, from, (size_t)count * (size_t)sw_type_size(type));
    return load_as(type, whole);
}

TEMPLATE void store_first_as(sw_type type, char *to, vec v, int count) {
    char whole[sizeof(vec)];
    if (count == LANES) {
        store_as(type, to, v);
    } else if (type == SW_F32) {
        vec_store_first(to, v, count);
    } else {
        store_as(type, whole, v);
        memcpy(to, whole, (size_t)count * (size_t)sw_type_size(type));
    }
}

TEMPLATE void convert_rows(const sw_rows *block, sw_type to_type, sw_type from_type) {
    const sw_rows b = *block;
    const int64_t to_size = sw_type_size(to_type), from_size = sw_type_size(from_type);
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        if (b.columns < LANES) {
            const int count = (int)b.columns;
            store_first_as(to_type, to, load_first_as(from_type, from, count), count);
            continue;
        }
        /* The last vector overlaps the one before. */
        for (int64_t done = 0; done < b.columns; done += LANES) {
            int64_t i = sw_min(done, b.columns - LANES);
            store_as(to_type, to + i * to_size, load_as(from_type, from + i * from_size));
        }
    }
}

static void widen_f16(const sw_rows *block) { convert_rows(block, SW_F32, SW_F16); }
static void widen_bf16(const sw_rows *block) { convert_rows(block, SW_F32, SW_BF16); }
static void widen_e4m3(const sw_rows *block) { convert_rows(block, SW_F32, SW_F8_E4M3); }
static void widen_i8(const sw_rows *block) { convert_rows(block, SW_F32, SW_I8); }
static void widen_u8(const sw_rows *block) { convert_rows(block, SW_F32, SW_U8); }
static void narrow_f16(const sw_rows *block) { convert_rows(block, SW_F16, SW_F32); }
static void narrow_bf16(const sw_rows *block) { convert_rows(block, SW_BF16, SW_F32); }
static void narrow_i8(const sw_rows *block) { convert_rows(block, SW_I8, SW_F32); }
static void narrow_u8(const sw_rows *block) { convert_rows(block, SW_U8, SW_F32); }

/* Loops of a fixed length, which every compiler turns into vector code. */
enum { BYTE_RUN = 32 };

TEMPLATE void shift_run(char *restrict to, const char *restrict from, int64_t count, int offset,
                        sw_type from_type, bool widens) {
    for (int64_t i = 0; i < count; i++) {
        const int value =
            from_type == SW_I8 ? ((const int8_t *)from)[i] : ((const uint8_t *)from)[i];
        if (widens) ((int16_t *)(void *)to)[i] = (int16_t)(value + offset);
        else ((uint8_t *)to)[i] = (uint8_t)(value + offset);
    }
}

TEMPLATE void shift_rows(const sw_rows *block, int offset, sw_type from_type, bool widens) {
    const sw_rows b = *block;
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        int64_t i = 0;
        for (; i + BYTE_RUN <= b.columns; i += BYTE_RUN)
            shift_run(to + (widens ? 2 * i : i), from + i, BYTE_RUN, offset, from_type, widens);
        shift_run(to + (widens ? 2 * i : i), from + i, b.columns - i, offset, from_type, widens);
    }
}

/* A picture's three channels, for which the loops above would spend their time on tests. */
static void shift_triples(const sw_rows *block, int offset) {
    const sw_rows b = *block;
    for (int64_t row = 0; row < b.rows; row++) {
        UNROLLED
        for (int64_t i = 0; i < 3; i++)
            b.to[row * b.to_pitch + i] = (char)(b.from[row * b.from_pitch + i] + offset);
    }
}

static void shift_bytes(const sw_rows *block, sw_type from_type, int offset, bool widens) {
    if (!widens && block->columns == 3) shift_triples(block, offset);
    else if (!widens) shift_rows(block, offset, SW_U8, false);
    else if (from_type == SW_I8) shift_rows(block, offset, SW_I8, true);
    else shift_rows(block, offset, SW_U8, true);
}

static void scale_rows(const sw_rows *block, const float *factors, sw_channel_direction channels,
                       float offset) {
    const sw_rows b = *block;
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        const vec same = vec_set(factors[channels == SW_ALONG_ROWS ? row : 0]);
        for (int64_t i = 0; i < b.columns; i += LANES) {
            const int count = (int)sw_min(b.columns - i, LANES);
            const vec factor = channels == SW_ALONG_COLUMNS ? vec_load(factors + i) : same;
            const vec value = load_first_as(SW_F32, from + 4 * i, count);
            vec_store_first(to + 4 * i, vec_fma(value, factor, vec_set(offset)), count);
        }
    }
}

static void add_integers(void *totals, const float *values, int64_t count, bool accumulate) {
    /* Lanes past the end may hold anything, and must not reach the conversion. */
    const vec most = vec_set(0x1p24F);
    for (int64_t i = 0; i < count; i += LANES) {
        char *at = (char *)totals + 4 * i;
        vec value = vec_load(values + i);
        uvec sum =
            (uvec) __builtin_convertvector(vec_select(vec_abs(value) <= most, value, most), ivec);
        vec_store(at, (vec)(accumulate ? sum + (uvec)vec_load(at) : sum));
    }
}
