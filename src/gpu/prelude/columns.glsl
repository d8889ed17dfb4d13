/* The epilogue in registers, for a thread that has eight neighbouring rows of OWN_COLUMNS columns.
 * Where y has its channels last, those rows are one or two chunks. Where it is planar, neighbouring
 * threads have neighbouring columns. The sums are floats. It needs eights.glsl. */

PRIVATE(float, acc, (OWN_COLUMNS * 8)) /* [column][row] */

FUNCTION void clear_accumulators() {
    UNROLLED
    for (uint i = 0; i < OWN_COLUMNS * 8; i++) acc[i] = 0;
}

/* Four terms of f32 for each of a column's rows. */
FUNCTION void add_products(uint column, chunk w[8], chunk x) {
    UNROLLED
    for (uint k = 0; k < 4; k++) {
        UNROLLED
        for (uint i = 0; i < 8; i++)
            acc[8 * column + i] =
                fma(uintBitsToFloat(w[i].word[k]), uintBitsToFloat(x.word[k]), acc[8 * column + i]);
    }
}

/* The first column's sums. The other columns move up. */
FUNCTION eight take_column() {
    eight sums;
    UNROLLED
    for (uint i = 0; i < 8; i++) sums.bits[i] = floatBitsToUint(acc[i]);
    UNROLLED
    for (uint i = 8; i < OWN_COLUMNS * 8; i++) acc[i - 8] = acc[i];
    return sums;
}

/* What the columns have in common. */
struct eight_rows {
    uint first;
    coordinates at;
    eight bias;
};

FUNCTION bool rows_go_together() {
    return parameters.rows_in_eights != 0 && spec(SW_SPEC_ALIGNED) != 0 &&
           spec(SW_SPEC_ADDS_TO_Y) == 0;
}

FUNCTION eight_rows locate_rows(coordinates batch, uint first) {
    eight_rows r;
    r.first = first;
    r.at = decompose(SW_GEMM_M, first);
    r.bias = eight_zeros();
    if (has(SW_AT_BIAS) && rows_go_together() && first < size_along(SW_GEMM_M))
        r.bias = load_eight_floats(SW_AT_BIAS, batch.offset[SW_AT_BIAS] + r.at.offset[SW_AT_BIAS],
                                   SW_GEMM_M);
    return r;
}

FUNCTION void store_eight(uint type, uint address, eight values) {
    if (is_wide(SW_AT_Y)) {
        chunk c;
        UNROLLED
        for (uint which = 0; which < 2; which++) {
            UNROLLED
            for (uint i = 0; i < 4; i++)
                c.word[i] = type == SW_GPU_F32
                                ? values.bits[4 * which + i]
                                : narrow_pair(type, values.bits[2 * i], values.bits[2 * i + 1]);
            if (which == 0 || type == SW_GPU_F32) store_chunk(address + which * SW_CHUNK_BYTES, c);
        }
    } else {
        UNROLLED
        for (uint i = 0; i < 8; i++)
            store_bytes(address + i * first_step(SW_GEMM_M, SW_AT_Y), narrow(type, values.bits[i]),
                        SW_CODE_BYTES(type), true);
    }
}

/* The usual epilogues are unrolled. Any other would make too much code. */
FUNCTION eight finish_floats(eight sums, eight bias, eight others) {
    uint activation = spec(SW_SPEC_ACTIVATION);
    bool clamps = SW_CODE_HAS(activation, SW_CLAMPS);
    if (has(SW_AT_BIAS)) {
        UNROLLED
        for (uint i = 0; i < 8; i++) sums.bits[i] = add_sums(sums.bits[i], bias.bits[i]);
    }
    if (parameters.residual_role != SW_ADDED_FIRST || !(clamps || activation == SW_GPU_NONE)) {
        ROLLED
        for (uint i = 0; i < 8; i++) {
            float value = residual_and_activation(uintBitsToFloat(sums.bits[0]),
                                                  uintBitsToFloat(others.bits[0]));
            sums = shifted_in(sums, floatBitsToUint(value));
            others = shifted_in(others, 0);
        }
        return sums;
    }
    UNROLLED
    for (uint i = 0; i < 8; i++) {
        float value = uintBitsToFloat(sums.bits[i]);
        if (has(SW_AT_RESIDUAL))
            value = fma(uintBitsToFloat(others.bits[i]), parameters.residual_scale, value);
        if (clamps && !is_nan(value)) value = min(max(value, parameters.alpha), parameters.beta);
        sums.bits[i] = floatBitsToUint(value);
    }
    return sums;
}

/* `column` has the offsets of the batch and of N. */
FUNCTION void finish_column(eight_rows rows, coordinates column, eight sums) {
    uint id = id_at(column);
    UNROLLED
    for (uint i = 0; i < 8; i++) sums.bits[i] = unless_id_is_bad(id, sums.bits[i]);
    if (!rows_go_together()) {
        ROLLED
        for (uint m = rows.first; m < min(rows.first + 8, size_along(SW_GEMM_M)); m++) {
            finish(advance(column, SW_GEMM_M, m), sums.bits[0]);
            sums = shifted_in(sums, 0);
        }
        return;
    }
    coordinates at = add_coordinates(column, rows.at);
    if (rows.first >= size_along(SW_GEMM_M) || !in_bounds(at, SW_AT_OUTPUT)) return;
    eight others = eight_zeros();
    if (has(SW_AT_RESIDUAL))
        others = load_eight_floats(SW_AT_RESIDUAL, at.offset[SW_AT_RESIDUAL], SW_GEMM_M);
    sums = finish_floats(sums, rows.bias, others);
    uint type = type_of(SW_AT_Y), address = at.offset[SW_AT_Y];
    if (type == SW_GPU_F32) store_eight(SW_GPU_F32, address, sums);
    else if (type == SW_GPU_F16) store_eight(SW_GPU_F16, address, sums);
    else store_eight(SW_GPU_BF16, address, sums);
}
