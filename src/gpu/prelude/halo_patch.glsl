/* Bringing a tile's inputs into shared memory, for the halo kernels. gpu/halo.h explains the
 * method. The kernel defines TILE_N, ELEMENT, STAGES, SLAB_CHUNKS, and the CHANNEL_DIMENSION whose
 * first axis a slab lies along. It needs eights.glsl.
 *
 * A slot has its chunks of each stage, and then one more. That makes the pitch odd, so that eight
 * neighbouring slots lie on different banks. The spare chunks hold the list of what to load. */

#define SLAB_CHANNELS (SLAB_CHUNKS * 4 * SW_VALUES_IN_WORD(ELEMENT))
#define STAGE_CHUNKS (SLAB_CHUNKS * SW_PARTS(ELEMENT))
#define SLOT_CHUNKS (STAGES * STAGE_CHUNKS + 1)

/* The axes of N and of K, which keep the order that gpu/ops.c gives them. */
#define DEPTH_AXIS 1
#define ROW_AXIS 2
#define COLUMN_AXIS 3

FUNCTION sw_divisor extent_of(uint dimension, uint axis) {
    return parameters.dimension[dimension].axis[axis].extent;
}

struct located {
    coordinates at;
    bool is_in_an_image, is_output;
};

FUNCTION located locate_position(coordinates batch, uint number) {
    uint line = quotient(number, halo.columns.positions),
         sheet = quotient(line, halo.rows.positions);
    uint slice = quotient(sheet, halo.strips),
         image = quotient(slice, extent_of(SW_GEMM_N, DEPTH_AXIS));
    uint within = number - line * halo.columns.positions.value;
    uint column = (sheet - slice * halo.strips.value) * halo.columns.outputs + within;
    uint row = line - sheet * halo.rows.positions.value;
    located p;
    p.at = step_along(step_along(batch, SW_GEMM_N, 0, image), SW_GEMM_N, DEPTH_AXIS,
                      slice - image * extent_of(SW_GEMM_N, DEPTH_AXIS).value);
    p.at = step_along(step_along(p.at, SW_GEMM_N, ROW_AXIS, row), SW_GEMM_N, COLUMN_AXIS, column);
    p.is_in_an_image = image < extent_of(SW_GEMM_N, 0).value;
    p.is_output = p.is_in_an_image && row < halo.rows.outputs && within < halo.columns.outputs &&
                  column < extent_of(SW_GEMM_N, COLUMN_AXIS).value;
    return p;
}

/* An entry has an address in x, a bit for each tap in depth at which that is no padding, and the
 * first chunk of a slot. The entries follow x's rows, so that neighbouring threads read
 * neighbouring inputs even where a stride sends those to different phases. */
FUNCTION void list_loads(coordinates batch, uint first_position) {
    ROLLED
    for (uint entry = thread_index(); entry < halo.slots; entry += THREADS) {
        uint rest = quotient(entry, halo.columns.phases), row_phase = quotient(rest, halo.plane);
        uint column_phase = entry - rest * halo.columns.phases.value;
        uint number = rest - row_phase * halo.plane.value;
        located p = locate_position(batch, first_position + number);
        coordinates at = step_along(step_along(p.at, SW_GEMM_K, ROW_AXIS, row_phase), SW_GEMM_K,
                                    COLUMN_AXIS, column_phase);
        chunk load;
        load.word[0] = at.offset[SW_AT_X];
        load.word[1] = load.word[3] = 0;
        ROLLED
        for (uint tap = 0; tap < extent_of(SW_GEMM_K, DEPTH_AXIS).value; tap++) {
            bool inside = in_bounds(step_along(at, SW_GEMM_K, DEPTH_AXIS, tap), SW_AT_INPUT);
            load.word[1] |= uint(p.is_in_an_image && inside) << tap;
        }
        uint phase = row_phase * halo.columns.phases.value + column_phase;
        load.word[2] = (phase * halo.plane.value + number) * SLOT_CHUNKS;
        store_shared_chunk((entry + 1) * SLOT_CHUNKS - 1, load);
    }
}

/* After the slots comes a word for each tap: how many chunks past an output's own slot it reads. */
FUNCTION uint table_of_shifts() { return 4 * SLOT_CHUNKS * halo.slots; }

FUNCTION void list_shifts() {
    ROLLED
    for (uint tap = thread_index(); tap < halo.taps; tap += THREADS) {
        uint row = quotient(tap, extent_of(SW_GEMM_K, COLUMN_AXIS));
        uint column = tap - row * extent_of(SW_GEMM_K, COLUMN_AXIS).value;
        uint down = quotient(row, halo.rows.period), along = quotient(column, halo.columns.period);
        uint phase = (row - down * halo.rows.period.value) * halo.columns.phases.value + column -
                     along * halo.columns.period.value;
        shared_memory[table_of_shifts() + tap] =
            SLOT_CHUNKS * (phase * halo.plane.value + down * halo.rows.tap_shift +
                           along * halo.columns.tap_shift);
    }
}

/* The caller's packed weights need only be aligned to a word. */
FUNCTION chunk load_packed(bool wide, uint address, uint offset) {
    if (wide) return load_chunk(SW_AT_W, address, offset);
    chunk c;
    UNROLLED
    for (uint i = 0; i < 4; i++) c.word[i] = load_aligned(SW_AT_W, address, offset + 4 * i, 4);
    return c;
}

/* A slab's parts lie one after another. */
FUNCTION void store_channels(uint to, uint type, eight values) {
    if (type == ELEMENT && SW_VALUES_IN_WORD(ELEMENT) == 2) {
        chunk pairs;
        UNROLLED
        for (uint i = 0; i < 4; i++)
            pairs.word[i] = values.bits[2 * i] + 65536 * values.bits[2 * i + 1];
        store_shared_chunk(to, pairs);
        return;
    }
    values = widen_eight(type, values);
#ifdef TAKES_PASSES
    if constexpr (TAKES_PASSES) values = values_for_pass(values);
#endif
    bool in_halves = SW_VALUES_IN_WORD(ELEMENT) == 1;
    UNROLLED
    for (uint which = 0; which < (in_halves ? 2 : SW_PARTS(ELEMENT)); which++)
        store_shared_chunk(to + which * (in_halves ? 1 : SLAB_CHUNKS),
                           as_element(ELEMENT, values, which));
}

/* One slab of channels at one tap in depth. Padding, and channels past the last, become zeros.
 * Where chunks can be read, the threads that share a slot take its channels side by side. */
FUNCTION void load_patch(uint type, uint access, uint first_chunk, uint first_channel,
                         uint depth_tap) {
    const uint eights = SLAB_CHANNELS / 8, chunks_of_eight = SLAB_CHUNKS / eights;
    bool copies = access == BY_CHUNKS && type == ELEMENT;
    uint sharers = copies                ? SLAB_CHUNKS
                   : access == BY_CHUNKS ? eights
                                         : 1,
         own = thread_index() % sharers;
    first_channel += own * (SLAB_CHANNELS / sharers);
    uint channels = extent_of(CHANNEL_DIMENSION, 0).value,
         gap = first_step(CHANNEL_DIMENSION, SW_AT_X);
    uint left = channels - min(first_channel, channels);
    uint offset = first_channel * gap +
                  step_along(zero_coordinates(), SW_GEMM_K, DEPTH_AXIS, depth_tap).offset[SW_AT_X];
    ROLLED
    for (uint entry = thread_index() / sharers; entry < halo.slots; entry += THREADS / sharers) {
        chunk load = shared_chunk((entry + 1) * SLOT_CHUNKS - 1);
        uint address = load.word[0] + offset, count = (load.word[1] >> depth_tap & 1) * left;
        uint to = load.word[2] + first_chunk + own * (SLAB_CHUNKS / sharers);
        if (copies) {
            copy_chunk(to, SW_AT_X, address, count > 0);
        } else {
            /* All the loads are under way before the first value is needed. */
            eight first = load_eight(SW_AT_X, type, access, address, gap, count), second = first;
            if (eights > sharers)
                second = load_eight(SW_AT_X, type, access, address + 8 * gap, gap,
                                    count - min(count, 8U));
            store_channels(to, type, first);
            if (eights > sharers) store_channels(to + chunks_of_eight, type, second);
        }
    }
}
