/* The values are chosen so that no rounding which a policy can permit changes x or w. A plan that
 * rounds is then held to the same tolerance as one that does not. */
#include "plan/trial_data.h"

#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "core/os.h"

enum { SAMPLES = 2048, LONG_SAMPLES = 256 /* of sums over all pixels */, INTEGER_SCALE = 128 };

static uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 24;
}

/* Each value is a multiple of scale / 128, below the scale in size. If that is a power of two, they
 * have seven significant bits, which bf16, f16 and TF32 all hold. */
static void fill(char *origin, const sw_strides *strides, const int64_t *extent, double scale) {
    int64_t at[SW_BOX_AXES] = {0};
    uint64_t state = (uint64_t)extent[SW_C];
    do {
        const double code = (double)(next_random(&state) % 255) - 127;
        sw_store_wide(strides->type, origin + sw_box_offset(strides, at), scale * code / 128);
    } while (sw_next_index(at, extent, SW_BOX_AXES));
}

/* Whether the rows of x may share elements, other than by being one row. */
static bool rows_may_overlap(const sw_problem_desc *problem) {
    const int64_t *stride = problem->x.stride, *extent = problem->x_extent;
    for (int a = 0; a < SW_BOX_AXES; a++) {
        int64_t inside = 0;
        for (int other = 0; other < SW_BOX_AXES; other++)
            if (other != a && sw_abs(stride[other]) <= sw_abs(stride[a]))
                inside += (extent[other] - 1) * sw_abs(stride[other]);
        if (stride[a] && sw_abs(stride[a]) <= inside) return true;
    }
    return false;
}

/* Rounding to 8 bits is exact where a group's values are all 127 times one power of two, with any
 * signs. The power differs from group to group, so that a scale from the wrong one shows. */
static void fill_for_int8(char *x, const sw_problem_desc *problem) {
    const int64_t powers = rows_may_overlap(problem) ? 1 : 3;
    const int64_t sharing = sw_traits_of(problem->w.type).length == SW_LONGEST_BLOCK ? 256 : 32;
    int64_t at[SW_BOX_AXES] = {0};
    uint64_t state = 1;
    do {
        const int64_t group = at[SW_C] / sharing + at[SW_W];
        const double size = ldexp(INT8_MAX, -7 - (int)(group % powers));
        sw_store_wide(problem->x.type, x + sw_box_offset(&problem->x, at),
                      next_random(&state) >> 16 & 1 ? size : -size);
    } while (sw_next_index(at, problem->x_extent, SW_BOX_AXES));
}

/* A power of two that gives the outputs a size near 1, whatever the length of their sums. */
static double scale_of_weights(const sw_problem_desc *problem) {
    const int64_t terms = sw_is_matmul(problem->op) ? problem->matmul.k
                          : problem->op == SW_OP_CONV_BACKWARD_WEIGHTS
                              ? problem->pixels
                              : sw_times(problem->in_channels, problem->taps);
    return exp2(round(log2(3 / sqrt((double)sw_max(terms, 1)))));
}

/* The origin of a new operand, or NULL. */
static char *make_operand(const sw_strides *strides, const int64_t *extent, double scale,
                          sw_trial_operand *made) {
    int64_t before = 0, span = sw_traits_of(strides->type).bytes;
    for (int a = 0; a < SW_BOX_AXES; a++) {
        int64_t reach = (extent[a] - 1) * strides->stride[a];
        before += sw_max(-reach, 0);
        span += sw_abs(reach);
    }
    *made = (sw_trial_operand){.bytes = (size_t)span, .origin = (size_t)before};
    if ((uint64_t)span >= SIZE_MAX / 2 || !(made->host = sw_allocate_lines((size_t)span)))
        return NULL;
    char *origin = made->host + before;
    /* Any scale made of such bytes is a modest number, wherever a block keeps it. mxfp4's is an
     * exponent alone. */
    const uint64_t lowest = strides->type == SW_MXFP4 ? 112 : 16;
    uint64_t state = 1;
    for (int64_t i = 0; i < span && sw_is_for_weights_only(strides->type); i++)
        origin[i - before] = (char)(next_random(&state) % 16 + lowest);
    if (!sw_is_for_weights_only(strides->type))
        fill(origin, strides, extent, sw_is_integer(strides->type) ? INTEGER_SCALE : scale);
    return origin;
}

static void make_ids(const sw_problem_desc *problem, sw_trial_operand *made) {
    int64_t extent[SW_BOX_AXES] = {1, 1, problem->y_extent[SW_H], problem->y_extent[SW_W], 1},
            at[SW_AXES] = {0};
    char *ids = make_operand(&problem->ids, extent, 0, made);
    uint64_t state = 1;
    for (bool more = ids; more; more = sw_next_index(at, extent, SW_AXES))
        sw_store_wide(SW_I32, ids + sw_position_offset(&problem->ids, at),
                      (double)(next_random(&state) % (uint64_t)sw_max(problem->w_extent[SW_H], 1)));
}

/* Powers of two, which leave x as easy to round as it was. */
static void make_gate(const sw_problem_desc *problem, sw_trial_operand *made) {
    const int64_t extent[] = {problem->x_extent[SW_N], 1, 1, 1, problem->x_extent[SW_C]};
    int64_t at[SW_BOX_AXES] = {0};
    char *gate = make_operand(&problem->gate, extent, 0, made);
    uint64_t state = 1;
    for (bool more = gate; more; more = sw_next_index(at, extent, SW_BOX_AXES))
        sw_store_wide(problem->gate.type, gate + sw_box_offset(&problem->gate, at),
                      ldexp(1, -(int)(next_random(&state) % 3)));
}

static sw_buffers buffers_of(const sw_trial_data *data, const sw_problem_desc *problem,
                             bool on_device) {
    char *at[SW_BUFFERS];
    for (int i = 0; i < SW_BUFFERS; i++) {
        const sw_trial_operand *o = &data->operand[i];
        at[i] = o->host ? (on_device ? (char *)o->device : o->host) + o->origin : NULL;
    }
    return (sw_buffers){.size = sizeof(sw_buffers),
                        .x = at[SW_BUFFER_X],
                        .w = at[SW_BUFFER_W],
                        .y = at[SW_BUFFER_Y],
                        .bias = at[SW_BUFFER_BIAS],
                        .residual = at[SW_BUFFER_RESIDUAL],
                        .ids = at[SW_BUFFER_IDS],
                        .bias_gradient = at[SW_BUFFER_BIAS_GRADIENT],
                        .slope = problem->integer ? NULL : at[SW_BUFFER_FACTOR],
                        .gate = at[SW_BUFFER_GATE],
                        .scale = problem->integer ? at[SW_BUFFER_FACTOR] : NULL};
}

static sw_status send(const sw_trial_data *data, int source, sw_error *error) {
    const sw_trial_operand *o = &data->operand[source];
    return o->device ? sw_upload(data->context, o->device, o->host, o->bytes, error) : SW_OK;
}

static sw_status fetch(const sw_trial_data *data, int source, sw_error *error) {
    const sw_trial_operand *o = &data->operand[source];
    return o->device ? sw_download(data->context, o->host, o->device, o->bytes, error) : SW_OK;
}

sw_status sw_make_trial_data(sw_trial_data *data, const sw_context *context,
                             const sw_problem_desc *problem, sw_error *error) {
    *data = (sw_trial_data){.context = context};
    sw_trial_operand *o = data->operand;
    const int64_t channels[] = {1, 1, 1, 1, sw_bias_channels(problem)};
    const bool copied = !(context->device->features & SW_HOST_MEMORY);
    int64_t blocks[SW_BOX_AXES];
    memcpy(blocks, problem->w_extent, sizeof blocks);
    blocks[SW_C] /= sw_traits_of(problem->w.type).length;
    if (sw_op_has(problem->op, SW_TAKES_IDS)) make_ids(problem, &o[SW_BUFFER_IDS]);
    char *x =
        problem->has_x ? make_operand(&problem->x, problem->x_extent, 1, &o[SW_BUFFER_X]) : NULL;
    if (x && problem->policy & SW_POLICY_INT8 && sw_is_quantized(problem->w.type))
        fill_for_int8(x, problem);
    if (problem->has_w)
        make_operand(&problem->w, blocks, scale_of_weights(problem), &o[SW_BUFFER_W]);
    if (problem->has_y) make_operand(&problem->y, problem->y_extent, 1, &o[SW_BUFFER_Y]);
    if (problem->has_bias) make_operand(&problem->bias, channels, 1, &o[SW_BUFFER_BIAS]);
    if (problem->has_bias_gradient)
        make_operand(&problem->bias, channels, 1, &o[SW_BUFFER_BIAS_GRADIENT]);
    if (problem->has_residual)
        make_operand(&problem->residual, problem->y_extent, 1, &o[SW_BUFFER_RESIDUAL]);
    /* A scale brings sums of 8-bit products back to about the range of 8 bits. */
    if (problem->has_factor)
        make_operand(&problem->factor, channels,
                     problem->integer ? scale_of_weights(problem) / INTEGER_SCALE : 1,
                     &o[SW_BUFFER_FACTOR]);
    if (problem->has_gate) make_gate(problem, &o[SW_BUFFER_GATE]);
    for (int i = 0; i < SW_BUFFERS; i++) {
        if (!o[i].bytes) continue;
        if (!o[i].host)
            return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for operands to try solvers on");
        sw_status status = copied ? sw_allocate(context, o[i].bytes, &o[i].device, error) : SW_OK;
        if (!status) status = send(data, i, error);
        if (status) return status;
    }
    data->host = buffers_of(data, problem, false);
    data->buffers = buffers_of(data, problem, copied);
    return SW_OK;
}

void sw_free_trial_data(sw_trial_data *data) {
    for (int i = 0; i < SW_BUFFERS; i++) {
        sw_free(data->context, data->operand[i].device);
        sw_free_lines(data->operand[i].host);
    }
}

sw_status sw_poison_output(const sw_trial_data *data, const sw_problem_desc *problem,
                           sw_error *error) {
    fill(data->host.y, &problem->y, problem->y_extent, NAN);
    if (problem->has_bias_gradient)
        fill(data->host.bias_gradient, &problem->bias,
             (int64_t[]){1, 1, 1, 1, problem->w_extent[SW_C]}, NAN);
    const sw_status status = send(data, SW_BUFFER_Y, error);
    return status ? status : send(data, SW_BUFFER_BIAS_GRADIENT, error);
}

sw_status sw_fetch_output(const sw_trial_data *data, sw_error *error) {
    const sw_status status = fetch(data, SW_BUFFER_Y, error);
    return status ? status : fetch(data, SW_BUFFER_BIAS_GRADIENT, error);
}

/* Broadcast operands make sums that grow with their length, so the scale is measured. */
typedef struct {
    sw_type type;
    double worst, largest;
} errors;

static void add_error(errors *e, const char *got, double expected) {
    char rounded[sizeof(float)];
    sw_store_wide(e->type, rounded, expected);
    expected = sw_load_wide(e->type, rounded);
    double value = sw_load_wide(e->type, got),
           error = value == expected ? 0 : fabs(value - expected);
    e->worst = isnan(error) ? INFINITY : fmax(e->worst, error);
    if (isfinite(expected)) e->largest = fmax(e->largest, fabs(expected));
}

/* Over the largest output. An integer output must be exact. */
static double tolerance_of(sw_type type) {
    return type == SW_F32 ? 2e-4 : type == SW_F16 ? 2e-3 : type == SW_BF16 ? 1e-2 : 0;
}

/* The one rounding that the data cannot avoid is that of dequantized weights to 16 bits or TF32. It
 * moves an output by about a unit of roundoff times its usual size, and four are allowed. */
static double tolerance_for_weights(sw_type weights, uint32_t roundings) {
    if (!sw_is_quantized(weights)) return 0;
    if (roundings & SW_POLICY_BF16) return 4 * 0x1p-8;
    return roundings & (SW_POLICY_F16 | SW_POLICY_TF32) ? 4 * 0x1p-11 : 0;
}

static bool is_small(const errors *e, double extra_tolerance) {
    return e->worst <= (tolerance_of(e->type) + extra_tolerance) * fmax(e->largest, 1);
}

bool sw_output_agrees(const sw_plan *naive, const sw_run *run, uint32_t roundings) {
    const sw_problem_desc *problem = &naive->problem;
    const int64_t *extent = problem->y_extent;
    const char *got = run->buffer[SW_BUFFER_Y], *got_bias = run->buffer[SW_BUFFER_BIAS_GRADIENT];
    int64_t at[SW_BOX_AXES] = {0};
    do {
        if (isnan(sw_load_wide(problem->y.type, got + sw_box_offset(&problem->y, at))))
            return false;
    } while (sw_next_index(at, extent, SW_BOX_AXES));
    errors y = {.type = problem->y.type}, bias = {.type = problem->bias.type};
    uint64_t state = 1;
    const int samples = problem->op == SW_OP_CONV_BACKWARD_WEIGHTS ? LONG_SAMPLES : SAMPLES;
    for (int i = 0; i < samples; i++) {
        /* Half of the coordinates are at an end of their axis, where most faults show. */
        for (int a = 0; a < SW_BOX_AXES; a++) {
            uint64_t choice = next_random(&state) % 4,
                     anywhere = next_random(&state) % (uint64_t)extent[a];
            at[a] = choice == 0 ? 0 : choice == 1 ? extent[a] - 1 : (int64_t)anywhere;
        }
        add_error(&y, got + sw_box_offset(&problem->y, at),
                  naive->device->reference(naive, run, SW_BUFFER_Y, at));
        if (problem->has_bias_gradient)
            add_error(&bias, got_bias + at[SW_N] * problem->bias.stride[SW_C],
                      naive->device->reference(naive, run, SW_BUFFER_BIAS_GRADIENT, at));
    }
    /* Requantizing in f32 may round a value near a tie the other way. */
    if (sw_requantizes(problem) && sw_is_integer(y.type)) return y.worst <= 1 + 1e-6 * y.largest;
    return is_small(&y, tolerance_for_weights(problem->w.type, roundings)) && is_small(&bias, 0);
}
