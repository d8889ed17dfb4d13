/* Members of `pipelined` that fill a stage. A thread stays on one line, and takes some of its
 * chunks. Where the terms lie is worked out once, by one warp, and noted in shared memory. */

struct loader {
    place at;
    uint line, first_chunk;
};

struct terms {
    const uint *notes; /* a chunk for each, with x's address and the windows; then each one's w */
    uint first, left;
};

struct source {
    uint address;
    bool wanted;
};

/* Neighbouring threads go the way that lies closer in memory. */
template <uint OPERAND, uint LINES> FUNCTION loader loader_for(place group, uint first_line) {
    constexpr uint INDEX = OPERAND == SW_AT_W ? SW_ROWS : SW_COLUMNS, SHARERS = THREADS / LINES;
    const bool along_terms = choice(OPERAND == SW_AT_W ? SW_W_ALONG_TERMS : SW_X_ALONG_TERMS) != 0;
    const uint thread = thread_index(), line = along_terms ? thread / SHARERS : thread % LINES;
    return {moved(group, INDEX, min(first_line + line, PARAMETER(SW_COUNT(INDEX)) - 1)), line,
            along_terms ? thread % SHARERS : thread / LINES};
}

FUNCTION uint *term_notes(uint turn) {
    return room + SW_STAGES * STAGE + turn % 2 * SW_TERM_NOTE_WORDS;
}

FUNCTION void note_terms(uint *notes, uint first) {
    const uint term = thread_index();
    if (term >= DEPTH) return;
    const place p = moved(nowhere(), SW_TERMS, first + term);
    const uint *windows = p.track + SW_AT_READ;
    store_as(notes + 4 * term, chunk{{p.track[SW_AT_X], windows[0], windows[1], windows[2]}});
    notes[4 * DEPTH + term] = p.track[SW_AT_W];
}

template <uint OPERAND> FUNCTION source source_of(const loader &l, const terms &now, uint term) {
    bool wanted = term < now.left;
    if (OPERAND == SW_AT_W) return {l.at.track[SW_AT_W] + now.notes[4 * DEPTH + term], wanted};
    const chunk note = load_as<chunk>(now.notes + 4 * term);
    UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) wanted &=
        l.at.track[SW_AT_READ + a] + note.word[1 + a] < PARAMETER(SW_LIMIT(SW_AT_READ + a));
    return {l.at.track[SW_AT_X] + note.word[0], wanted};
}

template <uint OPERAND, uint BYTES> FUNCTION void copy_from(uint *to, source from) {
    copy_async<BYTES>(to, locate(OPERAND, from.wanted ? from.address : 0, BYTES), from.wanted);
}

/* cp.async moves no less than a word, and converts nothing, so these pass through registers. */
template <uint OPERAND, uint BYTES>
FUNCTION chunk gather_halves(const loader &l, const terms &now, uint first) {
    uint values[8];
    UNROLLED for (uint i = 0; i < 8; i++) {
        const source from = source_of<OPERAND>(l, now, first + i);
        values[i] = from.wanted ? load_bytes(OPERAND, from.address, BYTES, true) : 0;
    }
    chunk halves;
    UNROLLED for (uint i = 0; i < 4; i++) halves.word[i] =
        BYTES == 2 ? values[2 * i] | values[2 * i + 1] << 16
                   : round_pair<STORED>(uintBitsToFloat(values[2 * i]),
                                        uintBitsToFloat(values[2 * i + 1]));
    return halves;
}

/* Four terms of any type and alignment. */
template <uint OPERAND>
FUNCTION void convert_quad(uint *line, const loader &l, const terms &now, uint first) {
    quad q = {};
    if (OPERAND == SW_AT_W && is_quantized()) {
        if (first < now.left) q = decode(l.at.track[SW_AT_W], now.first + first);
    } else {
        UNROLLED for (uint i = 0; i < 4; i++) {
            const source from = source_of<OPERAND>(l, now, first + i);
            if (from.wanted) q.value[i] = uintBitsToFloat(load_element(OPERAND, from.address));
        }
    }
    UNROLLED for (uint i = 0; i < SIZE; i++) line[first * SIZE / 4 + i] =
        SIZE == 4 ? floatBitsToUint(q.value[i])
                  : round_pair<STORED>(q.value[2 * i % 4], q.value[(2 * i + 1) % 4]);
}

template <uint OPERAND, uint LINES>
FUNCTION void load_lines(uint *lines, const loader &l, const terms &now) {
    constexpr uint SHARERS = THREADS / LINES, OWN = SW_LINE_CHUNKS / SHARERS;
    const uint type = choice(SW_ALIGNED) != 0 ? choice(OPERAND) : SW_ANY;
    uint *line = lines + l.line * SW_LINE_PITCH;
    if (type == STORED && arguments.in_chunks[OPERAND] != 0) {
        UNROLLED for (uint i = 0, c = l.first_chunk; i < OWN; i++, c += SHARERS)
            copy_from<OPERAND, 16>(line + 4 * c, source_of<OPERAND>(l, now, c * CHUNK_TERMS));
    } else if (type == STORED) {
        UNROLLED for (uint i = 0, c = l.first_chunk; i < OWN; i++, c += SHARERS) {
            if constexpr (SIZE == 2) {
                store_as(line + 4 * c, gather_halves<OPERAND, 2>(l, now, c * CHUNK_TERMS));
            } else {
                UNROLLED for (uint j = 0; j < 4; j++)
                    copy_from<OPERAND, 4>(line + 4 * c + j, source_of<OPERAND>(l, now, 4 * c + j));
            }
        }
    } else {
        ROLLED for (uint c = l.first_chunk; c < SW_LINE_CHUNKS; c += SHARERS) {
            if (SIZE == 2 && type == SW_GPU_F32) {
                store_as(line + 4 * c, gather_halves<OPERAND, 4>(l, now, c * CHUNK_TERMS));
            } else {
                ROLLED for (uint i = 0; i < CHUNK_TERMS; i += 4)
                    convert_quad<OPERAND>(line, l, now, c * CHUNK_TERMS + i);
            }
        }
    }
}
