/* A copy with no sum, such as im2col. A tile passes through shared memory, so that loads can go
 * along x and stores along y. SW_X_ALONG_TERMS here means along the rows. */

#define SIDE SHAPE_1
#define NOTES (SIDE * (SIDE + 1))

FUNCTION place noted(uint note) {
    place p = nowhere();
    p.track[SW_AT_X] = room[NOTES + note];
    p.track[SW_AT_Y] = room[NOTES + 2 * SIDE + note];
    UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) if (a < choice(SW_READ_WINDOWS))
        p.track[SW_AT_READ + a] = room[NOTES + (2 + a) * 2 * SIDE + note];
    return p;
}

FUNCTION void run() {
    spread s = spread_out(workgroup_index());
    uint thread = thread_index(), first_row = s.part[0] * SIDE, first_column = s.part[1] * SIDE;
    if (thread < 2 * SIDE) {
        place p = thread < SIDE
                      ? moved(moved(origin(), SW_GROUPS, s.part[2]), SW_ROWS, first_row + thread)
                      : moved(nowhere(), SW_COLUMNS, first_column + thread - SIDE);
        room[NOTES + thread] = p.track[SW_AT_X];
        room[NOTES + 2 * SIDE + thread] = p.track[SW_AT_Y];
        UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) room[NOTES + (2 + a) * 2 * SIDE + thread] =
            p.track[SW_AT_READ + a];
    }
    UNROLLED for (uint storing = 0; storing < 2; storing++) {
        barrier();
        bool along_rows =
            storing == 0 ? choice(SW_X_ALONG_TERMS) != 0 : choice(SW_Y_ALONG) == SW_ROWS;
        for (uint i = thread; i < SIDE * SIDE; i += THREADS) {
            uint row = along_rows ? i % SIDE : i / SIDE, column = along_rows ? i / SIDE : i % SIDE;
            if (first_row + row >= PARAMETER(SW_COUNT(SW_ROWS)) ||
                first_column + column >= PARAMETER(SW_COUNT(SW_COLUMNS)))
                continue;
            place p = joined(noted(row), noted(SIDE + column));
            if (storing == 0)
                room[row * (SIDE + 1) + column] =
                    load_factor(SW_AT_X, p.track[SW_AT_X], is_inside(p, SW_AT_READ));
            else store_element(p.track[SW_AT_Y], room[row * (SIDE + 1) + column]);
        }
    }
}
