/* Quantizing activations to 8 bits. Each V128 works on a unit, and its lanes are the groups. */

/* Adding this leaves the nearest whole number in a float's low bits. */
#define ROUNDER 0x1.8p23F
enum { ROUNDER_BITS = 0x4b400000, UNIT_V128S = sizeof(sw_quantized_unit) / 16 };

/* Sizes are compared as bits, among which a NaN is the greatest. */
TEMPLATE ivec larger_size(ivec largest, bytes value) {
    const ivec size = (ivec)value & INT32_MAX;
    return (ivec)vec_select(size > largest, (vec)size, (vec)largest);
}

/* The largest size in a block of 256 if its groups may share a scale, and otherwise 0. An outlier
 * would take the bits of all the other groups, so each must reach a third of that size. */
static int32_t size_to_share(const float *x) {
    int32_t largest = 0, least = INT32_MAX;
    for (const float *group = x; group < x + SW_LONGEST_BLOCK; group += SW_GROUP) {
        ivec sizes = {0};
        UNROLLED
        for (int64_t i = 0; i < SW_GROUP; i += LANES)
            sizes = larger_size(sizes, (bytes)vec_load(group + i));
        UNROLLED
        for (int swap = 1; swap < LANES; swap *= 2)
            sizes = larger_size(sizes, (bytes)vec_swap_lanes((vec)sizes, swap));
        largest = sizes[0] > largest ? sizes[0] : largest;
        least = sizes[0] < least ? sizes[0] : least;
    }
    return 3 * sw_float_of((uint32_t)least) >= sw_float_of((uint32_t)largest) ? largest : 0;
}

/* The fields of V128S units, in the order of sw_quantized_unit. A group's scale covers `largest`
 * too. */
TEMPLATE void quantize_units(row_set units, ivec largest, const sw_quantization *job,
                             uvec fields[UNIT_V128S]) {
    bytes values[SW_GROUP];
    for (int i = 0; i < SW_GROUP; i += 4) {
        UNROLLED
        for (int g = 0; g < SW_UNIT_GROUPS; g++)
            values[i + g] = load_v128s(units, 4 * (g * SW_GROUP + i));
        transpose_within_v128s(values + i);
        UNROLLED
        for (int j = 0; j < 4; j++) largest = larger_size(largest, values[i + j]);
    }
    const vec scale = (vec)largest / INT8_MAX + (vec)largest * 0; /* NaN if infinite */
    const vec inverse = (vec)((ivec)(INT8_MAX / (vec)largest) & ((vec)largest >= 0x1p-120F));
    uvec sums[2] = {{0}, {0}};
    UNROLLED
    for (int i = 0; i < SW_GROUP / 4; i++) {
        fields[i] = (uvec){0};
        UNROLLED
        for (int j = 0; j < 4; j++) {
            const uvec code = (uvec)((vec)values[4 * i + j] * inverse + ROUNDER) - ROUNDER_BITS;
            fields[i] |= (code & 255) << 8 * j;
            sums[i / 4] += code;
        }
    }
    fields[SW_GROUP / 4] = (uvec)scale;
    const sw_type_traits f = sw_traits_of(job->weights);
    const vec factor = job->for_panels ? vec_set(1) : scale;
    const uint32_t zero = (uint32_t)(f.flags & SW_SIGNED_BYTES ? SIGNED_BYTES_ZERO : f.zero);
    if (!(f.flags & SW_SCALE_PER_16)) sums[0] += sums[1];
    for (int h = 0; h < 2; h++)
        fields[SW_GROUP / 4 + 1 + h] =
            f.flags & SW_HAS_MINIMUM ? (uvec)(as_floats(sums[h]) * factor) : -(sums[h] * zero);
}

static void quantize(const sw_quantization *job) {
    const int64_t units = job->units, pitch = job->pitch;
    sw_quantized_unit *const to = job->to;
    const bool may_share = job->for_panels && sw_panels_share_scales(job->weights);
    int32_t shared = 0;
    for (int64_t first = 0; first < units; first += V128S) {
        const char *from[V128S];
        ivec largest;
        uvec fields[UNIT_V128S];
        EACH_V128(q) {
            const float *x = job->x + sw_min(first + q, units - 1) * SW_UNIT;
            if (may_share && first + q < units && (first + q) % 2 == 0) shared = size_to_share(x);
            from[q] = (const char *)x;
            largest[4 * q] = largest[4 * q + 1] = largest[4 * q + 2] = largest[4 * q + 3] = shared;
        }
        quantize_units(from, largest, job, fields);
        for (int64_t q = 0; q < sw_min(V128S, units - first); q++) {
            UNROLLED
            for (int64_t i = 0; i < UNIT_V128S; i++)
                memcpy((char *)(to + (first + q) * pitch) + 16 * i, (char *)&fields[i] + 16 * q,
                       16);
        }
    }
}
