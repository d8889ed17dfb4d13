/* An implicit GEMM. A workgroup brings DEPTH terms of a tile's rows and columns into shared memory
 * at a time, and each thread keeps a block of sums in registers. Where each row, column and term
 * lies is worked out once, and noted in shared memory. */

#define TILE_ROWS SHAPE_1
#define TILE_COLUMNS SHAPE_2
#define DEPTH SHAPE_3
#define OWN_ROWS SHAPE_4
#define OWN_COLUMNS SHAPE_5

/* The padding keeps stores along the terms on different banks, and quads aligned. */
#define W_PITCH (TILE_ROWS + 4)
#define X_PITCH (TILE_COLUMNS + 4)
#define X_TILE (DEPTH * W_PITCH)
#define ROW_NOTES (X_TILE + DEPTH * X_PITCH)
#define COLUMN_NOTES (ROW_NOTES + TILE_ROWS)
#define TERM_NOTES (COLUMN_NOTES + (SW_WINDOWS + 2) * TILE_COLUMNS)

/* Unrolling overlaps the loads, but is slow to compile while their types are unknown. The
 * body sees `turn`. */
#define BATCH (compiled_choice(SW_AT_X) == SW_ANY ? 1 : 4)
#define IN_BATCHES(count)                                                                          \
    ROLLED for (uint batch = 0; batch < (count); batch += BATCH)                                   \
        UNROLLED for (uint done = 0, turn = batch; done < BATCH; done++, turn++)

/* A note is x's address, the windows, and one more word: a column's number or a term's w. */
FUNCTION void write_note(uint at, uint pitch, place p, uint more) {
    room[at] = p.track[SW_AT_X];
    room[at + pitch] = more;
    UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) if (a < choice(SW_READ_WINDOWS))
        room[at + (2 + a) * pitch] = p.track[SW_AT_READ + a];
}

FUNCTION place read_note(uint at, uint pitch) {
    place p = nowhere();
    p.track[SW_AT_X] = room[at];
    UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) if (a < choice(SW_READ_WINDOWS))
        p.track[SW_AT_READ + a] = room[at + (2 + a) * pitch];
    return p;
}

FUNCTION void note_terms(uint first) {
    if (thread_index() >= DEPTH) return;
    place p = moved(nowhere(), SW_TERMS, first + thread_index());
    write_note(TERM_NOTES + thread_index(), DEPTH, p, p.track[SW_AT_W]);
}

/* Notes a tile's worth of the columns that name an expert, and counts those from its first on. The
 * tile starts `skipped` such columns after column `leader`; if no tile starts there, the count is
 * 0. Each thread searches a range of the ids, which are few enough for two counts to share a word.
 */
FUNCTION uint gather_columns(place group, uint expert, uint leader, uint skipped) {
    uint columns = PARAMETER(SW_COUNT(SW_COLUMNS)), share = (columns + THREADS - 1) / THREADS;
    uint first = thread_index() * share, end = min(first + share, columns), found = 0, before = 0,
         total = 0;
    for (uint column = first; column < end; column++)
        if (expert_of(id_at(moved(group, SW_COLUMNS, column))) == expert)
            found += 1 + (uint(column < leader) << 16);
    room[thread_index()] = found;
    barrier();
    for (uint thread = 0; thread * share < columns; thread++) {
        if (thread == thread_index()) before = total & 0xffff;
        total += room[thread];
    }
    skipped += total >> 16;
    total &= 0xffff;
    if (skipped % TILE_COLUMNS != 0) return 0;
    for (uint column = first; column < end; column++) {
        place p = moved(group, SW_COLUMNS, column);
        if (expert_of(id_at(p)) != expert) continue;
        if (before - skipped < TILE_COLUMNS)
            write_note(COLUMN_NOTES + before - skipped, TILE_COLUMNS, p, column);
        before++;
    }
    return total - min(total, skipped);
}

/* Each thread stays on one term or on one line of the tile, whichever lies closer in memory. */
FUNCTION void load_weights(uint first, uint terms) {
    bool along_terms = choice(SW_W_ALONG_TERMS) != 0;
    if (is_quantized()) {
        for (uint i = thread_index(); i < TILE_ROWS * DEPTH / 4; i += THREADS) {
            uint row = i / (DEPTH / 4), term = i % (DEPTH / 4) * 4;
            quad w = scaled(0, 0, 0, 0);
            if (term < terms) w = decode(room[ROW_NOTES + row], first + term);
            UNROLLED for (uint j = 0; j < 4; j++) room[(term + j) * W_PITCH + row] =
                floatBitsToUint(w.value[j]);
        }
        return;
    }
    uint fixed_line = thread_index() % (along_terms ? DEPTH : TILE_ROWS);
    uint base = room[(along_terms ? TERM_NOTES + DEPTH : ROW_NOTES) + fixed_line];
    IN_BATCHES(TILE_ROWS * DEPTH / THREADS) {
        uint i = turn * THREADS;
        uint line = along_terms ? thread_index() / DEPTH + i / DEPTH
                                : thread_index() / TILE_ROWS + i / TILE_ROWS;
        uint row = along_terms ? line : fixed_line, term = along_terms ? fixed_line : line;
        uint address = base + room[(along_terms ? ROW_NOTES : TERM_NOTES + DEPTH) + line];
        room[term * W_PITCH + row] = load_factor(SW_AT_W, address, term < terms);
    }
}

FUNCTION void load_inputs(uint terms, uint columns) {
    bool along_terms = choice(SW_X_ALONG_TERMS) != 0;
    uint fixed_line = thread_index() % (along_terms ? DEPTH : TILE_COLUMNS);
    place base = read_note((along_terms ? TERM_NOTES : COLUMN_NOTES) + fixed_line,
                           along_terms ? DEPTH : TILE_COLUMNS);
    IN_BATCHES(TILE_COLUMNS * DEPTH / THREADS) {
        uint i = turn * THREADS;
        uint line = along_terms ? thread_index() / DEPTH + i / DEPTH
                                : thread_index() / TILE_COLUMNS + i / TILE_COLUMNS;
        uint column = along_terms ? line : fixed_line, term = along_terms ? fixed_line : line;
        place p = joined(base, read_note((along_terms ? COLUMN_NOTES : TERM_NOTES) + line,
                                         along_terms ? TILE_COLUMNS : DEPTH));
        room[X_TILE + term * X_PITCH + column] =
            load_factor(SW_AT_X, p.track[SW_AT_X],
                        term < terms && column < columns && is_inside(p, SW_AT_READ));
    }
}

/* A thread's lines come in quads, and its neighbour has the next quad. */
FUNCTION uint line_of(uint position, uint positions, uint i) {
    return (i / 4 * positions + position) * 4 + i % 4;
}

FUNCTION void run() {
    spread s = spread_out(workgroup_index());
    uint thread = thread_index(), first_row = s.part[0] * TILE_ROWS,
         first_column = s.part[1] * TILE_COLUMNS;
    uint rows = PARAMETER(SW_COUNT(SW_ROWS)),
         columns = PARAMETER(SW_COUNT(SW_COLUMNS)) - first_column;
    place group = moved(origin(), SW_GROUPS, s.part[3]);
    uint expert = s.part[2], leader = 0;
    /* Every thread gets the same expert and the same count, so all leave or none. */
    if (has(SW_AT_IDS) && PARAMETER(SW_LED_BY_COLUMNS) != 0) {
        leader = s.part[2];
        expert = expert_of(id_at(moved(group, SW_COLUMNS, leader)));
        if (expert >= PARAMETER(SW_OWN_EXPERTS)) return;
    }
    group = with_expert(group, expert);
    uint first = group.track[SW_AT_FIRST_TERM], end = end_of_terms(group);
    for (uint i = thread; i < TILE_ROWS; i += THREADS)
        room[ROW_NOTES + i] = moved(group, SW_ROWS, min(first_row + i, rows - 1)).track[SW_AT_W];
    for (uint i = thread; i < TILE_COLUMNS; i += THREADS)
        write_note(COLUMN_NOTES + i, TILE_COLUMNS, moved(group, SW_COLUMNS, first_column + i),
                   first_column + i);
    if (has(SW_AT_IDS)) columns = gather_columns(group, expert, leader, first_column);
    if (columns == 0) return;
    note_terms(first);
    barrier();

    const uint downs = TILE_ROWS / OWN_ROWS, acrosses = TILE_COLUMNS / OWN_COLUMNS;
    bool along_rows = choice(SW_Y_ALONG) == SW_ROWS;
    uint down = along_rows ? thread % downs : thread / acrosses,
         across = along_rows ? thread / downs : thread % acrosses;
    uint sums[OWN_ROWS * OWN_COLUMNS];
    UNROLLED for (uint i = 0; i < OWN_ROWS * OWN_COLUMNS; i++) sums[i] = 0;
    for (; first < end; first += DEPTH) {
        load_weights(first, end - first);
        load_inputs(end - first, columns);
        barrier();
        note_terms(first + DEPTH);
        IN_BATCHES(DEPTH) {
            uint term = turn;
            uint x[OWN_COLUMNS];
            UNROLLED for (uint j = 0; j < OWN_COLUMNS; j++) x[j] =
                room[X_TILE + term * X_PITCH + line_of(across, acrosses, j)];
            UNROLLED for (uint i = 0; i < OWN_ROWS; i++) {
                uint w = room[term * W_PITCH + line_of(down, downs, i)];
                UNROLLED for (uint j = 0; j < OWN_COLUMNS; j++) sums[i * OWN_COLUMNS + j] =
                    add_product(sums[i * OWN_COLUMNS + j], w, x[j]);
            }
        }
        barrier();
    }

    /* The sums move up a register at a time, so that there is one copy of the epilogue. */
    ROLLED for (uint j = 0; j < OWN_COLUMNS; j++) {
        uint column = line_of(across, acrosses, j), line[OWN_ROWS];
        UNROLLED for (uint i = 0; i < OWN_ROWS; i++) line[i] = sums[i * OWN_COLUMNS];
        UNROLLED for (uint i = 1; i < OWN_ROWS * OWN_COLUMNS; i++) sums[i - 1] = sums[i];
        if (column >= columns) continue;
        place at = moved(group, SW_COLUMNS, room[COLUMN_NOTES + TILE_COLUMNS + column]);
        uint id = id_at(at);
        ROLLED for (uint i = 0; i < OWN_ROWS; i++) {
            uint row = first_row + line_of(down, downs, i);
            if (row < rows) finish(moved(at, SW_ROWS, row), unless_id_is_bad(id, line[0]));
            UNROLLED for (uint next = 1; next < OWN_ROWS; next++) line[next - 1] = line[next];
        }
    }
}
