/* Rows between f32 and the narrower types. Nothing outside a row is touched. */

TEMPLATE void store_as(sw_type type, char *to, vec v) {
    if (type == SW_F32) {
        vec_store(to, v);
    } else if (type == SW_F16) {
        vec_store_f16(to, v);
    } else {
        uvec bits = (uvec)v, rounded = bits + 0x7fff + (bits >> 16 & 1);
        vec chosen =
            vec_select((ivec)vec_abs(v) > 0x7f800000, (vec)(bits | 0x400000), (vec)rounded);
        halves narrow = __builtin_convertvector((uvec)chosen >> 16, halves);
        memcpy(to, &narrow, sizeof narrow);
    }
}

TEMPLATE void convert_rows(const sw_rows *block, sw_type to_type, sw_type from_type) {
    const sw_rows b = *block;
    const int64_t to_size = sw_type_size(to_type), from_size = sw_type_size(from_type);
    char in[sizeof(vec)] = {0}, out[sizeof(vec)];
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        if (b.columns < LANES) {
            memcpy(in, from, (size_t)(b.columns * from_size));
            store_as(to_type, out, load_as(from_type, in));
            memcpy(to, out, (size_t)(b.columns * to_size));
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
static void widen_i8(const sw_rows *block) { convert_rows(block, SW_F32, SW_I8); }
static void widen_u8(const sw_rows *block) { convert_rows(block, SW_F32, SW_U8); }
static void narrow_f16(const sw_rows *block) { convert_rows(block, SW_F16, SW_F32); }
static void narrow_bf16(const sw_rows *block) { convert_rows(block, SW_BF16, SW_F32); }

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
