/* The whole epilogue in one pass: sums are loaded from cache, finished in registers, and stored in
 * y's type. Vectors go in groups, which share the tests of what the epilogue has. */

enum { FINISH_GROUP = 4 };

/* Offsets into the operands of an sw_finish, or the steps between the vectors of a group. */
typedef struct {
    int64_t sums, residual, y, channel;
} finish_place;

TEMPLATE finish_place moved(finish_place at, finish_place step, int64_t times) {
    return (finish_place){at.sums + times * step.sums, at.residual + times * step.residual,
                          at.y + times * step.y, at.channel + times * step.channel};
}

TEMPLATE vec load_channels(const sw_finish *f, const float *values, int64_t channel) {
    return f->channels == SW_ALONG_COLUMNS ? vec_load(values + channel) : vec_set(values[channel]);
}

#define EACH_VECTOR(statement)                                                                     \
    UNROLLED                                                                                       \
    for (int i = 0; i < group; i++) statement

/* A switch that makes a type a constant, which is named `constant`, in the statement. */
#define WITH_TYPE(type, statement)                                                                 \
    switch (type) {                                                                                \
        WITH_ONE_TYPE(SW_F16, statement);                                                          \
        WITH_ONE_TYPE(SW_BF16, statement);                                                         \
        WITH_ONE_TYPE(SW_I8, statement);                                                           \
        WITH_ONE_TYPE(SW_U8, statement);                                                           \
    default: WITH_ONE_TYPE(SW_F32, statement);                                                     \
    }
#define WITH_ONE_TYPE(value, statement)                                                            \
    case value: {                                                                                  \
        const sw_type constant = value;                                                            \
        statement;                                                                                 \
    } break

/* With `simple`, the epilogue is known to be sw_is_simple. */
TEMPLATE void finish_group(const sw_finish *f, finish_place at, finish_place step, bool simple,
                           int group, int lanes) {
    const sw_epilogue *e = &f->epilogue;
    const sw_rescaling *r = &e->rescaling;
    vec v[FINISH_GROUP], added[FINISH_GROUP], alphas[FINISH_GROUP];
    EACH_VECTOR(v[i] = vec_load(f->sums + at.sums + i * step.sums));
    if (f->y_ahead) EACH_VECTOR(fetch_early(f->y + at.y + i * step.y, f->y_ahead));
    if (f->residual_ahead)
        EACH_VECTOR(fetch_early(f->residual + at.residual + i * step.residual, f->residual_ahead));
    if (!simple && e->scale) {
        EACH_VECTOR(v[i] = vec_fma(__builtin_convertvector((ivec)v[i], vec),
                                   load_channels(f, e->scale, at.channel + i * step.channel),
                                   load_channels(f, e->bias, at.channel + i * step.channel)));
    }
    EACH_VECTOR(added[i] = vec_set(0));
    if (f->residual) {
        const char *from = f->residual + at.residual;
        WITH_TYPE(simple ? SW_F32 : e->residual_type,
                  EACH_VECTOR(added[i] = load_first_as(constant, from + i * step.residual, lanes)))
        if (!simple && e->scale) {
            EACH_VECTOR(added[i] -= vec_set(r->residual_zero_point));
        }
        if (simple || !r->residual_last) {
            EACH_VECTOR(v[i] = vec_fma(added[i], vec_set(r->residual_scale), v[i]));
        }
    }
    if (simple) {
        clamp_vectors(v, group, &e->activation);
    } else {
        EACH_VECTOR(alphas[i] = e->slope ? load_channels(f, e->slope, at.channel + i * step.channel)
                                         : vec_set(e->activation.alpha));
        activate(v, group, e->activation.kind, alphas, vec_set(e->activation.beta));
        if (r->residual_last) {
            EACH_VECTOR(v[i] = vec_fma(added[i], vec_set(r->residual_scale), v[i]));
        }
        if (e->scale) {
            EACH_VECTOR(v[i] = vec_fma(v[i], vec_set(r->y_factor), vec_set(r->y_zero_point)));
        }
    }
    WITH_TYPE(simple ? SW_F32 : e->y_type,
              EACH_VECTOR(store_first_as(constant, f->y + at.y + i * step.y, v[i], lanes)))
}

/* Groups lie along a row while it has enough vectors. Those that are left go down the rows. */
TEMPLATE void finish_rows(const sw_finish *given, bool simple) {
    const sw_finish f = *given;
    const finish_place origin = {0},
                       down = {f.sums_pitch, f.residual_pitch, f.y_pitch,
                               f.channels == SW_ALONG_ROWS},
                       across = {LANES, (int64_t)LANES * sw_type_size(f.epilogue.residual_type),
                                 (int64_t)LANES * sw_type_size(f.epilogue.y_type),
                                 f.channels == SW_ALONG_COLUMNS ? LANES : 0};
    const int64_t whole = f.columns / LANES, grouped = whole - whole % FINISH_GROUP;
    for (int64_t row = 0; row < f.rows && grouped; row++) {
        finish_place at = moved(origin, down, row);
        for (int64_t i = 0; i < grouped; i += FINISH_GROUP, at = moved(at, across, FINISH_GROUP))
            finish_group(&f, at, across, simple, FINISH_GROUP, LANES);
    }
    for (int64_t row = 0; row < f.rows && grouped * LANES < f.columns; row += FINISH_GROUP) {
        const int64_t rows = sw_min(f.rows - row, FINISH_GROUP);
        finish_place at = moved(moved(origin, down, row), across, grouped);
        for (int64_t left = f.columns - grouped * LANES; left > 0; left -= LANES) {
            if (rows == FINISH_GROUP && left >= LANES)
                finish_group(&f, at, down, simple, FINISH_GROUP, LANES);
            else
                for (int64_t i = 0; i < rows; i++)
                    finish_group(&f, moved(at, down, i), down, simple, 1, (int)sw_min(left, LANES));
            at = moved(at, across, 1);
        }
    }
}

static void finish(const sw_finish *f) {
    if (sw_is_simple(&f->epilogue)) finish_rows(f, true);
    else finish_rows(f, false);
}
