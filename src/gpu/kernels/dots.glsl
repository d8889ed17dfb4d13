/* A few long sums. A workgroup takes ROWS by COLUMNS outputs, and its threads share out the terms,
 * so that they read a row of weights side by side. With ids, COLUMNS is 1. */

#define ROWS SHAPE_1
#define COLUMNS SHAPE_2

FUNCTION void run() {
    spread s = spread_out(workgroup_index());
    uint thread = thread_index(), first_column = s.part[0] * COLUMNS, first_row = s.part[1] * ROWS;
    uint last_row = PARAMETER(SW_COUNT(SW_ROWS)) - 1,
         last_column = PARAMETER(SW_COUNT(SW_COLUMNS)) - 1;
    place group = moved(origin(), SW_GROUPS, s.part[2]), columns[COLUMNS];
    UNROLLED for (uint c = 0; c < COLUMNS; c++) columns[c] =
        moved(group, SW_COLUMNS, min(first_column + c, last_column));
    uint id = id_at(columns[0]), rows[ROWS], sums[ROWS * COLUMNS];
    bool ours = expert_of(id) < PARAMETER(SW_OWN_EXPERTS);
    UNROLLED for (uint r = 0; r < ROWS; r++) rows[r] =
        moved(with_expert(group, expert_of(id)), SW_ROWS, min(first_row + r, last_row))
            .track[SW_AT_W];
    UNROLLED for (uint i = 0; i < ROWS * COLUMNS; i++) sums[i] = 0;

    uint length = is_quantized() ? 4 : 1, end = ours ? end_of_terms(group) : 0;
    for (uint term = group.track[SW_AT_FIRST_TERM] + thread * length; term < end;
         term += THREADS * length) {
        place offset = moved(nowhere(), SW_TERMS, term);
        quad decoded[ROWS];
        if (is_quantized()) {
            UNROLLED for (uint r = 0; r < ROWS; r++) decoded[r] = decode(rows[r], term);
        }
        UNROLLED for (uint j = 0; j < 4; j++) {
            if (j >= length) continue;
            uint x[COLUMNS];
            UNROLLED for (uint c = 0; c < COLUMNS; c++) {
                place p = stepped(joined(columns[c], offset), SW_TERMS, 0, j);
                x[c] = load_factor(SW_AT_X, p.track[SW_AT_X], is_inside(p, SW_AT_READ));
            }
            UNROLLED for (uint r = 0; r < ROWS; r++) {
                uint w = is_quantized()
                             ? floatBitsToUint(decoded[r].value[j])
                             : load_factor(SW_AT_W, rows[r] + offset.track[SW_AT_W], true);
                UNROLLED for (uint c = 0; c < COLUMNS; c++) sums[r * COLUMNS + c] =
                    add_product(sums[r * COLUMNS + c], w, x[c]);
            }
        }
    }

    UNROLLED for (uint i = 0; i < ROWS * COLUMNS; i++) room[i * (THREADS + 1) + thread] =
        subgroup_sum(sums[i]);
    barrier();
    uint row = first_row + thread / COLUMNS, column = first_column + thread % COLUMNS, sum = 0;
    if (!ours || thread >= ROWS * COLUMNS || row > last_row || column > last_column) return;
    for (uint other = 0; other < THREADS; other += SUBGROUP)
        sum = add_sums(sum, room[thread * (THREADS + 1) + other]);
    finish(moved(moved(group, SW_ROWS, row), SW_COLUMNS, column), unless_id_is_bad(id, sum));
}
