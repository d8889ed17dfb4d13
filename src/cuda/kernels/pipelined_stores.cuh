/* Members of `pipelined` that write a tile out. The sums pass through shared memory, so that
 * neighbouring threads store along y, whatever its layout. */

static constexpr uint SUM_PITCH = COLUMNS + 1, LINE_NOTES = ROWS * SUM_PITCH;

/* y, the bias, the residual and the windows that outputs land in. The rows' lines come first. */
FUNCTION uint &line_note(uint line, uint i) {
    return room[LINE_NOTES + i * (ROWS + COLUMNS) + line];
}
FUNCTION uint noted_track(uint i) { return i < 3 ? SW_AT_Y + i : SW_AT_LAND + i - 3; }

FUNCTION place noted(uint line) {
    place p = nowhere();
    UNROLLED for (uint i = 0; i < SW_LINE_NOTE_WORDS; i++) p.track[noted_track(i)] =
        line_note(line, i);
    return p;
}

FUNCTION bool stores_sums_as_they_are() {
    return !has(SW_AT_BIAS) && !has(SW_AT_RESIDUAL) && choice(SW_ACTIVATION) == 0 &&
           choice(SW_LAND_WINDOWS) == 0 && choice(SW_ADDS_TO_Y) == 0 && choice(SW_ALIGNED) != 0;
}

/* A thread's outputs: they share one line, and cross others at even steps. */
struct walk {
    place shared;
    uint line, end, step, sum, sum_step;
};

template <uint TYPE> FUNCTION void store_plainly(walk w) {
    for (; w.line < w.end; w.line += w.step, w.sum += w.sum_step)
        store_bytes(w.shared.track[SW_AT_Y] + line_note(w.line, 0), narrow(TYPE, room[w.sum]),
                    size_of(TYPE), true);
}

FUNCTION void store_tile(const warp_sums &sums, place group, uint first_row, uint first_column) {
    UNROLLED for (uint down = 0; down < WARP_ROWS / 16; down++) {
        UNROLLED for (uint i = 0; i < 16; i++)
            room[row_of(down, i % 4) * SUM_PITCH + column_of(i / 4, i)] =
                floatBitsToUint(sums.block[down][i / 4][i % 4]);
    }
    const uint thread = thread_index();
    ROLLED for (uint line = thread; line < ROWS + COLUMNS; line += THREADS) {
        const place p = line < ROWS ? moved(group, SW_ROWS, first_row + line)
                                    : moved(nowhere(), SW_COLUMNS, first_column + line - ROWS);
        UNROLLED for (uint i = 0; i < SW_LINE_NOTE_WORDS; i++) line_note(line, i) =
            p.track[noted_track(i)];
    }
    barrier();

    const bool along_rows = choice(SW_Y_ALONG) == SW_ROWS;
    const uint rows = min(PARAMETER(SW_COUNT(SW_ROWS)) - first_row, ROWS),
               columns = min(PARAMETER(SW_COUNT(SW_COLUMNS)) - first_column, COLUMNS);
    const uint row = along_rows ? thread % ROWS : thread / COLUMNS,
               column = along_rows ? thread / ROWS : thread % COLUMNS,
               sum = row * SUM_PITCH + column;
    if (row >= rows || column >= columns) return;
    walk w = along_rows ? walk{noted(row),     ROWS + column, ROWS + columns,
                               THREADS / ROWS, sum,           THREADS / ROWS}
                        : walk{noted(ROWS + column), row, rows,
                               THREADS / COLUMNS,    sum, THREADS / COLUMNS * SUM_PITCH};
    const uint type = stores_sums_as_they_are() ? choice(SW_AT_Y) : SW_ANY;
    if (type == SW_GPU_F32) store_plainly<SW_GPU_F32>(w);
    else if (type == STORED) store_plainly<STORED>(w);
    else {
        ROLLED for (; w.line < w.end; w.line += w.step, w.sum += w.sum_step)
            finish(joined(w.shared, noted(w.line)), room[w.sum]);
    }
}
