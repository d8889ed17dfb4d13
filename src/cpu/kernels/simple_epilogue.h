/* The epilogues that cost so little that each micro-kernel applies them to its own accumulators:
 * those for which sw_is_simple holds. finish.h gives the same bits. */

TEMPLATE void clamp_vectors(vec *v, int count, const sw_activation_desc *activation) {
    if (!activation->kind) return;
    const vec low = vec_set(activation->alpha);
    UNROLLED
    for (int i = 0; i < count; i++) v[i] = vec_at_least(v[i], low);
    if (activation->kind == SW_ACTIVATION_RELU) return;
    const vec high = vec_set(activation->beta);
    UNROLLED
    for (int i = 0; i < count; i++) v[i] = vec_at_most(v[i], high);
}

/* Stores a tile of whole vectors, [row][vector], at a row and column of `out`. */
TEMPLATE void store_simple(const sw_finish *out, vec *tile, int64_t row, int64_t column, int rows,
                           int vectors) {
    if (out->residual) {
        const int64_t pitch = out->residual_pitch;
        const char *from = out->residual + (row * pitch + column * 4);
        const vec scale = vec_set(out->epilogue.rescaling.residual_scale);
        UNROLLED
        for (int r = 0; r < rows; r++, from += pitch) {
            OPAQUE(from);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                tile[r * vectors + v] =
                    vec_fma(vec_load(from + v * VECTOR_BYTES), scale, tile[r * vectors + v]);
        }
    }
    clamp_vectors(tile, rows * vectors, &out->epilogue.activation);
    const int64_t pitch = out->y_pitch;
    char *to = out->y + (row * pitch + column * 4);
    UNROLLED
    for (int r = 0; r < rows; r++, to += pitch) {
        OPAQUE(to);
        UNROLLED
        for (int v = 0; v < vectors; v++) vec_store(to + v * VECTOR_BYTES, tile[r * vectors + v]);
    }
}
