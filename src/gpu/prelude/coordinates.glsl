/* Index decomposition: from an index along a dimension of the GEMM to the operands' offsets. */

/* A specialization constant, from the parameters unless the kernel was compiled for one value. */
FUNCTION uint spec(uint which) {
    uint compiled = compiled_spec(which);
    return compiled == SW_ANY || compiled == SW_ANY_ELEMENT ? SW_WORD(parameters.spec, which)
                                                            : compiled;
}

FUNCTION uint type_of(uint operand) { return spec(operand); }
FUNCTION bool has(uint operand) { return type_of(operand) != SW_GPU_ABSENT; }
FUNCTION uint size_along(uint dimension) { return parameters.dimension[dimension].size; }

FUNCTION uint first_step(uint dimension, uint offset) {
    return SW_WORD(parameters.dimension[dimension].axis[0].step, offset);
}

FUNCTION uint quotient(uint number, sw_divisor divisor) {
    return (multiply_high(number, divisor.multiplier) + number) >> divisor.shift;
}

/* Offsets wrap round 2^32, so steps may be negative. The compiler drops those that go unused. */
struct coordinates {
    uint offset[SW_OFFSETS];
};

FUNCTION coordinates zero_coordinates() {
    coordinates c;
    UNROLLED
    for (uint i = 0; i < SW_OFFSETS; i++) c.offset[i] = 0;
    return c;
}

/* Index 0 of every dimension. */
FUNCTION coordinates origin() {
    coordinates c = zero_coordinates();
    UNROLLED
    for (uint i = 0; i < SW_GPU_OPERANDS; i++) c.offset[i] = operand_start(i);
    UNROLLED
    for (uint i = SW_AT_INPUT; i < SW_AT_FIRST_K; i++) c.offset[i] = SW_WORD(parameters.start, i);
    return c;
}

FUNCTION coordinates add_coordinates(coordinates c, coordinates other) {
    UNROLLED
    for (uint i = 0; i < SW_OFFSETS; i++) c.offset[i] += other.offset[i];
    return c;
}

FUNCTION coordinates step_along(coordinates c, uint dimension, uint axis, uint steps) {
    UNROLLED
    for (uint i = 0; i < SW_OFFSETS; i++)
        c.offset[i] += steps * SW_WORD(parameters.dimension[dimension].axis[axis].step, i);
    return c;
}

/* Adds the offsets of an index, whose digits in the mixed radix of the axes' extents are the steps
 * along each. */
FUNCTION coordinates advance(coordinates c, uint dimension, uint index) {
    UNROLLED
    for (uint axis = 0; axis < SW_DIMENSION_AXES; axis++) {
        if (axis < parameters.dimension[dimension].rank) {
            sw_divisor extent = parameters.dimension[dimension].axis[axis].extent;
            uint rest = quotient(index, extent);
            c = step_along(c, dimension, axis, index - rest * extent.value);
            index = rest;
        }
    }
    return c;
}

FUNCTION coordinates decompose(uint dimension, uint index) {
    return advance(zero_coordinates(), dimension, index);
}

/* `first` is SW_AT_INPUT or SW_AT_OUTPUT. A negative coordinate has wrapped round to a large one,
 * so one comparison checks both ends. */
FUNCTION bool in_bounds(coordinates c, uint first) {
    uint checked = spec(first == SW_AT_INPUT ? SW_SPEC_INPUT_BOUNDS : SW_SPEC_OUTPUT_BOUNDS);
    uint outside = 0;
    UNROLLED
    for (uint a = 0; a < SW_BOUNDED_AXES; a++)
        outside |=
            uint(a < checked) & uint(c.offset[first + a] >= SW_WORD(parameters.limit, first + a));
    return outside == 0;
}

/* Under split-K, each split is a further entry of the batch, with a range of K of its own. */
FUNCTION uint end_of_k(coordinates batch) {
    return min(batch.offset[SW_AT_FIRST_K] + parameters.k_per_split, size_along(SW_GEMM_K));
}

/* The four numbers of a work item, the fastest first, as the kernel gave them to sw_set_grid. */
struct grid_position {
    uint index[4];
};

FUNCTION grid_position locate_in_grid(uint work_item) {
    grid_position position;
    UNROLLED
    for (uint i = 0; i < 3; i++) {
        uint rest = quotient(work_item, parameters.grid[i]);
        position.index[i] = work_item - rest * parameters.grid[i].value;
        work_item = rest;
    }
    position.index[3] = work_item;
    return position;
}

/* In a grid from sw_set_grid_of_threads, the dimension along which y is densest comes first, so
 * that stores coalesce. The other two follow in the order N, M, batch. */
FUNCTION uint index_along(grid_position position, uint dimension) {
    uint densest = spec(SW_SPEC_Y_ALONG);
    uint slowest = densest == SW_BATCH ? SW_GEMM_M : SW_BATCH;
    return dimension == densest   ? position.index[0]
           : dimension == slowest ? position.index[2]
                                  : position.index[1];
}
