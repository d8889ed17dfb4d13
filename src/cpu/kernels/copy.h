/* Moving blocks between the caller's memory and scratch. Nothing outside a row is touched. */

static inline void fetch_early(const char *base, int64_t offset) {
    __builtin_prefetch(base + offset, 0, 2);
}

/* Rows of one cache line. */
static void copy_lines(sw_rows b) {
    for (; b.rows--; b.from += b.from_pitch, b.to += b.to_pitch) {
        fetch_early(b.from, b.from_ahead);
        fetch_early(b.to, b.to_ahead);
        UNROLLED
        for (int64_t i = 0; i < SW_LINE_BYTES; i += VECTOR_BYTES)
            vec_store(b.to + i, vec_load(b.from + i));
    }
}

static void copy_rows(const sw_rows *block) {
    const sw_rows b = *block;
    if (b.columns == SW_LINE_FLOATS) {
        copy_lines(b);
        return;
    }
    if (b.columns == 2) {
        for (int64_t row = 0; row < b.rows; row++)
            memcpy(b.to + row * b.to_pitch, b.from + row * b.from_pitch, 2 * sizeof(float));
        return;
    }
    int64_t whole = b.columns / LANES * VECTOR_BYTES;
    int rest = (int)(b.columns % LANES);
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        for (int64_t i = 0; i < whole; i += VECTOR_BYTES) vec_store(to + i, vec_load(from + i));
        if (rest) vec_store_first(to + whole, vec_load_first(from + whole, rest), rest);
    }
}

static void zero_rows(const sw_rows *block) {
    const sw_rows b = *block;
    int64_t whole = b.columns / LANES * VECTOR_BYTES;
    int rest = (int)(b.columns % LANES);
    for (int64_t row = 0; row < b.rows; row++) {
        char *to = b.to + row * b.to_pitch;
        for (int64_t i = 0; i < whole; i += VECTOR_BYTES) vec_store(to + i, vec_set(0));
        if (rest) vec_store_first(to + whole, vec_set(0), rest);
    }
}

static void copy_evens(const sw_rows *block) {
    const sw_rows b = *block;
    /* The last vector is always partial: the float after the last element may not exist. */
    int64_t whole = (b.columns - 1) / LANES * VECTOR_BYTES;
    int rest = (int)((b.columns - 1) % LANES) + 1, span = 2 * rest - 1;
    for (int64_t row = 0; row < b.rows; row++) {
        const char *from = b.from + row * b.from_pitch;
        char *to = b.to + row * b.to_pitch;
        for (int64_t i = 0; i < whole; i += VECTOR_BYTES, from += 2 * VECTOR_BYTES)
            vec_store(to + i, vec_evens(vec_load(from), vec_load(from + VECTOR_BYTES)));
        vec low = vec_load_first(from, span < LANES ? span : LANES);
        vec high = span > LANES ? vec_load_first(from + VECTOR_BYTES, span - LANES) : low;
        vec_store_first(to + whole, vec_evens(low, high), rest);
    }
}

TEMPLATE void transpose_square(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                               int rows, int columns, sw_type type) {
    vec v[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        v[i] = i >= columns ? vec_set(0) : load_first_as(type, from + i * from_pitch, rows);
    }
    vec_transpose(v);
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        if (i < rows && columns == LANES) vec_store(to + i * to_pitch, v[i]);
        else if (i < rows) vec_store_first(to + i * to_pitch, v[i], columns);
    }
}

/* Two rows into one, turn about. */
static void interleave(char *to, const char *even, const char *odd, int64_t length) {
    for (; length >= LANES;
         length -= LANES, even += VECTOR_BYTES, odd += VECTOR_BYTES, to += 2 * VECTOR_BYTES) {
        vec a = vec_load(even), b = vec_load(odd);
        vec_store(to, vec_zip_low(a, b));
        vec_store(to + VECTOR_BYTES, vec_zip_high(a, b));
    }
    if (!length) return;
    const int rest = (int)length;
    vec a = vec_load_first(even, rest), b = vec_load_first(odd, rest);
    vec_store_first(to, vec_zip_low(a, b), 2 * rest < LANES ? 2 * rest : LANES);
    if (2 * rest > LANES) vec_store_first(to + VECTOR_BYTES, vec_zip_high(a, b), 2 * rest - LANES);
}

TEMPLATE void transpose_from(const sw_rows *block, sw_type type) {
    const sw_rows b = *block;
    /* The side with the wider pitch is the one that misses cache, so walk along its rows. */
    bool along_to = sw_abs(b.to_pitch) > sw_abs(b.from_pitch);
    int64_t outer_end = along_to ? b.rows : b.columns, inner_end = along_to ? b.columns : b.rows;
    for (int64_t outer = 0; outer < outer_end; outer += LANES)
        for (int64_t inner = 0; inner < inner_end; inner += LANES) {
            int64_t row = along_to ? outer : inner, column = along_to ? inner : outer;
            char *to = b.to + row * b.to_pitch + column * 4;
            const char *from = b.from + column * b.from_pitch + row * sw_type_size(type);
            int rows = (int)sw_min(b.rows - row, LANES);
            int columns = (int)sw_min(b.columns - column, LANES);
            if (b.from_ahead) {
                UNROLLED
                for (int i = 0; i < LANES; i++) fetch_early(from, b.from_ahead + i * b.from_pitch);
            }
            if (b.to_ahead) {
                UNROLLED
                for (int i = 0; i < LANES; i++) fetch_early(to, b.to_ahead + i * b.to_pitch);
            }
            if (rows == LANES && columns == LANES)
                transpose_square(to, b.to_pitch, from, b.from_pitch, LANES, LANES, type);
            else transpose_square(to, b.to_pitch, from, b.from_pitch, rows, columns, type);
        }
}

static void transpose(const sw_rows *b) {
    if (b->columns == 2 && b->to_pitch == 8)
        interleave(b->to, b->from, b->from + b->from_pitch, b->rows);
    else transpose_from(b, SW_F32);
}

static void transpose_f16(const sw_rows *block) { transpose_from(block, SW_F16); }
static void transpose_bf16(const sw_rows *block) { transpose_from(block, SW_BF16); }
