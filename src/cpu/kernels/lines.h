/* Running a 1-D transform over many lines. A line is loaded whole before any of it is stored, so a
 * transform may work in place. */

/* What the last inverse transform does to its outputs. */
typedef struct {
    vec bias, low, high;
    bool clamps;
} line_epilogue;

TEMPLATE void store_output(float *to, vec v, const line_epilogue *e) {
    vec_store(to, e->clamps ? vec_clamp(v, e->low, e->high) : v);
}

typedef void line_transform(const float *from, int64_t from_step, float *to, int64_t to_step,
                            const float *constants, int outputs, const line_epilogue *e, int size);

TEMPLATE void each_line(const sw_lines *job, line_transform *transform, int size,
                        int constant_count) {
    const sw_lines l = *job;
    float constants[SW_MAX_CONSTANTS];
    UNROLLED
    for (int i = 0; i < constant_count; i++) constants[i] = l.constants[i];
    line_epilogue e = {
        .low = vec_set(l.clamp.alpha), .high = vec_set(l.clamp.beta), .clamps = l.clamp.kind};
    for (int64_t row = 0; row < l.rows; row++) {
        const float *from = l.from + row * l.from_row;
        float *to = l.to + row * l.to_row;
        for (int64_t line = 0; line < l.lines; line++, from += l.from_line, to += l.to_line)
            for (int64_t lane = 0; lane < SW_LINE_FLOATS; lane += LANES) {
                e.bias = l.bias ? vec_load(l.bias + lane) : vec_set(0);
                transform(from + lane, l.from_step, to + lane, l.to_step, constants, l.outputs, &e,
                          size);
            }
    }
}

#define LINES_KERNEL(name, transform, size, constant_count)                                        \
    static void name(const sw_lines *job) { each_line(job, transform, size, constant_count); }

TEMPLATE void identity_line(const float *from, int64_t from_step, float *to, int64_t to_step,
                            const float *constants, int outputs, const line_epilogue *e, int size) {
    (void)from_step, (void)to_step, (void)constants, (void)outputs, (void)size;
    store_output(to, vec_load(from) + e->bias, e);
}

LINES_KERNEL(identity, identity_line, 1, 0)
