/* From an index to addresses and window coordinates. The files of this folder keep to what GLSL
 * shares with C++. src/vulkan/shader.comp and src/cuda/kernels/members.cuh have what a backend
 * defines before them. */

FUNCTION uint choice(uint which) {
    return compiled_choice(which) >= SW_ANY ? PARAMETER(SW_CHOICE(which)) : compiled_choice(which);
}

FUNCTION bool has(uint operand) { return choice(operand) != SW_GPU_ABSENT; }

/* The number is below 2^31. */
FUNCTION uint quotient(uint number, uint divisor) {
    return (multiply_high(number, PARAMETER(divisor + 1)) + number) >> PARAMETER(divisor + 2);
}

FUNCTION uint remainder_of(uint number, uint divisor) {
    return number - quotient(number, divisor) * PARAMETER(divisor);
}

/* Tracks wrap round 2^32, so steps may be negative. The compiler drops those that go unused. */
struct place {
    uint track[SW_TRACKS];
};

FUNCTION place origin() {
    place p;
    UNROLLED for (uint t = 0; t < SW_GPU_OPERANDS; t++) p.track[t] = operand_start(t);
    UNROLLED for (uint t = SW_AT_READ; t < SW_AT_FIRST_TERM; t++) p.track[t] =
        PARAMETER(SW_START(t));
    p.track[SW_AT_FIRST_TERM] = 0;
    return p;
}

FUNCTION place nowhere() {
    place p;
    UNROLLED for (uint t = 0; t < SW_TRACKS; t++) p.track[t] = 0;
    return p;
}

FUNCTION place stepped(place p, uint index, uint axis, uint steps) {
    UNROLLED for (uint t = 0; t < SW_TRACKS; t++) p.track[t] +=
        steps * PARAMETER(SW_AXIS_STEP(index, axis, t));
    return p;
}

FUNCTION place joined(place p, place other) {
    UNROLLED for (uint t = 0; t < SW_TRACKS; t++) p.track[t] += other.track[t];
    return p;
}

/* Axis 0 is the fastest. */
FUNCTION place moved(place p, uint index, uint value) {
    UNROLLED for (uint axis = 0; axis < SW_INDEX_AXES; axis++) {
        if (axis < PARAMETER(SW_RANK(index))) {
            uint rest = quotient(value, SW_AXIS_DIVISOR(index, axis));
            p = stepped(p, index, axis, value - rest * PARAMETER(SW_AXIS_DIVISOR(index, axis)));
            value = rest;
        }
    }
    return p;
}

/* `windows` is SW_AT_READ or SW_AT_LAND. */
FUNCTION bool is_inside(place p, uint windows) {
    uint count = choice(windows == SW_AT_READ ? SW_READ_WINDOWS : SW_LAND_WINDOWS), outside = 0;
    UNROLLED for (uint a = 0; a < SW_WINDOWS; a++) outside |=
        uint(a < count) & uint(p.track[windows + a] >= PARAMETER(SW_LIMIT(windows + a)));
    return outside == 0;
}

/* A long sum is cut into slices, which are groups with a first term of their own. */
FUNCTION uint end_of_terms(place group) {
    return min(group.track[SW_AT_FIRST_TERM] + PARAMETER(SW_SLICE_TERMS),
               PARAMETER(SW_COUNT(SW_TERMS)));
}

/* A launch's index is made of four numbers, the first the fastest. */
struct spread {
    uint part[4];
};

FUNCTION spread spread_out(uint index) {
    spread s;
    UNROLLED for (uint i = 0; i < 3; i++) {
        s.part[i] = remainder_of(index, SW_SPREAD(i));
        index = quotient(index, SW_SPREAD(i));
    }
    s.part[3] = index;
    return s;
}

/* For a kernel with one thread to an output or strip: the index that y runs along is first. */
FUNCTION uint spread_part(spread s, uint index) {
    uint along = choice(SW_Y_ALONG);
    uint order = index == along ? 0 : index > along ? SW_TERMS - index : SW_COLUMNS - index;
    return order == 0 ? s.part[0] : order == 1 ? s.part[1] : s.part[2];
}
