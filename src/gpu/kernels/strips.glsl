/* Depthwise convolution. A thread computes a strip of neighbouring outputs, and loads the inputs
 * that a row of TAPS taps shares among them once. With one tap to a row, any stride will do. */

#define STRIP SHAPE_1
#define TAPS SHAPE_2
#define STRIDE SHAPE_3

FUNCTION void run() {
    uint index = workgroup_index() * THREADS + thread_index();
    if (index >= PARAMETER(SW_LAUNCH_COUNT)) return;
    spread s = spread_out(index);
    uint width = PARAMETER(SW_AXIS_DIVISOR(SW_COLUMNS, 0)), strips = (width + STRIP - 1) / STRIP;
    uint strip = spread_part(s, SW_COLUMNS), line = strip / strips,
         first = (strip - line * strips) * STRIP;
    place at = moved(origin(), SW_COLUMNS, line * width + first);
    UNROLLED for (uint i = 0; i < SW_COLUMNS; i++) at = moved(at, i, spread_part(s, i));
    uint count = min(width - first, STRIP), end = end_of_terms(at), sums[STRIP];
    UNROLLED for (uint j = 0; j < STRIP; j++) sums[j] = 0;
    for (uint term = at.track[SW_AT_FIRST_TERM]; term < end; term += TAPS) {
        place row = moved(at, SW_TERMS, term);
        uint x[(STRIP - 1) * STRIDE + TAPS];
        UNROLLED for (uint i = 0; i < (STRIP - 1) * STRIDE + TAPS; i++) {
            place p = stepped(row, TAPS > 1 ? SW_TERMS : SW_COLUMNS, 0, i);
            x[i] = load_factor(SW_AT_X, p.track[SW_AT_X],
                               i < (count - 1) * STRIDE + TAPS && is_inside(p, SW_AT_READ));
        }
        UNROLLED for (uint tap = 0; tap < TAPS; tap++) {
            uint w = load_factor(SW_AT_W, stepped(row, SW_TERMS, 0, tap).track[SW_AT_W], true);
            UNROLLED for (uint j = 0; j < STRIP; j++) sums[j] =
                add_product(sums[j], w, x[j * STRIDE + tap]);
        }
    }
    UNROLLED for (uint j = 0; j < STRIP; j++) if (j < count)
        finish(stepped(at, SW_COLUMNS, 0, j), sums[j]);
}
