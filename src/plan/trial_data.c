#include "plan/trial_data.h"

#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "core/os.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/naive.h"

enum { SAMPLES = 2048, LONG_SAMPLES = 256 /* of sums over all pixels */, INTEGER_SCALE = 128 };

static uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 24;
}

static void fill(char *origin, const sw_strides *strides, const int64_t *extent, double scale) {
    int64_t at[SW_BOX_AXES] = {0};
    uint64_t state = (uint64_t)extent[SW_C];
    do
        sw_store_wide(strides->type, origin + sw_box_offset(strides, at),
                      scale * ((double)next_random(&state) * 0x1p-39 - 1));
    while (sw_next_index(at, extent, SW_BOX_AXES));
}

/* The origin of a new operand, or NULL. */
static char *make_operand(const sw_strides *strides, const int64_t *extent, double scale,
                          sw_trial_operand *made) {
    int64_t before = 0, span = sw_format_of(strides->type).bytes;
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
    for (int64_t i = 0; i < span && sw_is_quantized(strides->type); i++)
        origin[i - before] = (char)(next_random(&state) % 16 + lowest);
    if (!sw_is_quantized(strides->type))
        fill(origin, strides, extent, sw_is_integer(strides->type) ? INTEGER_SCALE : scale);
    return origin;
}

static void make_ids(const sw_conv *conv, sw_trial_operand *made) {
    int64_t extent[SW_BOX_AXES] = {1, 1, conv->y_extent[SW_H], conv->y_extent[SW_W], 1},
            at[SW_AXES] = {0};
    char *ids = make_operand(&conv->ids, extent, 0, made);
    uint64_t state = 1;
    for (bool more = ids; more; more = sw_next_index(at, extent, SW_AXES))
        sw_store_wide(SW_I32, ids + sw_position_offset(&conv->ids, at),
                      (double)(next_random(&state) % (uint64_t)sw_max(conv->w_extent[SW_H], 1)));
}

static sw_buffers buffers_of(const sw_trial_data *data, bool on_device) {
    char *at[SW_FROM_WORKSPACE];
    for (int i = 0; i < SW_FROM_WORKSPACE; i++) {
        const sw_trial_operand *o = &data->operand[i];
        at[i] = o->host ? (on_device ? (char *)o->device : o->host) + o->origin : NULL;
    }
    return (sw_buffers){.size = sizeof(sw_buffers),
                        .x = at[SW_AT_X],
                        .w = at[SW_AT_W],
                        .y = at[SW_AT_Y],
                        .bias = at[SW_AT_BIAS],
                        .residual = at[SW_AT_RESIDUAL],
                        .ids = at[SW_AT_IDS],
                        .bias_gradient = at[SW_FROM_BIAS_GRADIENT]};
}

static sw_status send(const sw_trial_data *data, int source, sw_error *error) {
    const sw_trial_operand *o = &data->operand[source];
    return o->device ? sw_upload(data->context, o->device, o->host, o->bytes, error) : SW_OK;
}

static sw_status fetch(const sw_trial_data *data, int source, sw_error *error) {
    const sw_trial_operand *o = &data->operand[source];
    return o->device ? sw_download(data->context, o->host, o->device, o->bytes, error) : SW_OK;
}

sw_status sw_make_trial_data(sw_trial_data *data, const sw_context *context, const sw_conv *conv,
                             sw_error *error) {
    *data = (sw_trial_data){.context = context};
    sw_trial_operand *o = data->operand;
    const int64_t channels[] = {1, 1, 1, 1, conv->groups * conv->out_channels};
    /* Outputs then have a size near 1, whatever the length of their sums. */
    const double terms = conv->op == SW_OP_CONV_BACKWARD_WEIGHTS
                             ? (double)conv->pixels
                             : (double)conv->in_channels * (double)conv->taps;
    int64_t blocks[SW_BOX_AXES];
    memcpy(blocks, conv->w_extent, sizeof blocks);
    blocks[SW_C] /= sw_format_of(conv->w.type).length;
    if (conv->op == SW_OP_MATMUL_ID) make_ids(conv, &o[SW_AT_IDS]);
    if (conv->has_x) make_operand(&conv->x, conv->x_extent, 1, &o[SW_AT_X]);
    if (conv->has_w) make_operand(&conv->w, blocks, 3 / sqrt(terms), &o[SW_AT_W]);
    if (conv->has_y) make_operand(&conv->y, conv->y_extent, 1, &o[SW_AT_Y]);
    if (conv->has_bias) make_operand(&conv->bias, channels, 1, &o[SW_AT_BIAS]);
    if (conv->has_bias_gradient) make_operand(&conv->bias, channels, 1, &o[SW_FROM_BIAS_GRADIENT]);
    if (conv->has_residual) make_operand(&conv->residual, conv->y_extent, 1, &o[SW_AT_RESIDUAL]);
    for (int i = 0; i < SW_FROM_WORKSPACE; i++) {
        if (!o[i].bytes) continue;
        if (!o[i].host)
            return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for operands to try solvers on");
        sw_status status =
            context->device ? sw_allocate(context, o[i].bytes, &o[i].device, error) : SW_OK;
        if (!status) status = send(data, i, error);
        if (status) return status;
    }
    data->host = buffers_of(data, false);
    data->buffers = buffers_of(data, context->device);
    return SW_OK;
}

void sw_free_trial_data(sw_trial_data *data) {
    for (int i = 0; i < SW_FROM_WORKSPACE; i++) {
        sw_free(data->context, data->operand[i].device);
        sw_free_lines(data->operand[i].host);
    }
}

sw_status sw_poison_output(const sw_trial_data *data, const sw_conv *conv, sw_error *error) {
    fill(data->host.y, &conv->y, conv->y_extent, NAN);
    if (conv->has_bias_gradient)
        fill(data->host.bias_gradient, &conv->bias, (int64_t[]){1, 1, 1, 1, conv->w_extent[SW_C]},
             NAN);
    const sw_status status = send(data, SW_AT_Y, error);
    return status ? status : send(data, SW_FROM_BIAS_GRADIENT, error);
}

sw_status sw_fetch_output(const sw_trial_data *data, sw_error *error) {
    const sw_status status = fetch(data, SW_AT_Y, error);
    return status ? status : fetch(data, SW_FROM_BIAS_GRADIENT, error);
}

/* Broadcast operands make sums that grow with their length, so the scale is measured. */
typedef struct {
    sw_type type;
    double worst, largest;
} errors;

static void note_error(errors *e, const char *got, double expected) {
    char rounded[sizeof(float)];
    sw_store_wide(e->type, rounded, expected);
    expected = sw_load_wide(e->type, rounded);
    double value = sw_load_wide(e->type, got),
           error = value == expected ? 0 : fabs(value - expected);
    e->worst = isnan(error) ? INFINITY : fmax(e->worst, error);
    if (isfinite(expected)) e->largest = fmax(e->largest, fabs(expected));
}

static bool is_small(const errors *e, uint32_t roundings) {
    static const double tolerances[SW_TYPES] = {[SW_F32] = 2e-4, [SW_F16] = 2e-3, [SW_BF16] = 1e-2};
    return e->worst <= (roundings ? 5e-2 : tolerances[e->type]) * fmax(e->largest, 1);
}

bool sw_output_agrees(const sw_job *naive, uint32_t roundings) {
    const sw_conv *conv = &naive->plan->conv;
    const int64_t *extent = conv->y_extent;
    int64_t at[SW_BOX_AXES] = {0};
    do {
        if (isnan(sw_load_wide(conv->y.type, sw_output_address(naive, at)))) return false;
    } while (sw_next_index(at, extent, SW_BOX_AXES));
    errors y = {.type = conv->y.type}, bias = {.type = conv->bias.type};
    uint64_t state = 1;
    for (int i = 0; i < (conv->op == SW_OP_CONV_BACKWARD_WEIGHTS ? LONG_SAMPLES : SAMPLES); i++) {
        for (int a = 0; a < SW_BOX_AXES; a++) {
            uint64_t choice = next_random(&state) % 4,
                     anywhere = next_random(&state) % (uint64_t)extent[a];
            at[a] = choice == 0 ? 0 : choice == 1 ? extent[a] - 1 : (int64_t)anywhere;
        }
        note_error(&y, sw_output_address(naive, at), sw_naive_output(naive, at));
        if (conv->has_bias_gradient)
            note_error(&bias, naive->bias_gradient + at[SW_N] * conv->bias.stride[SW_C],
                       sw_naive_bias_gradient(naive, at[SW_N]));
    }
    return is_small(&y, roundings) && is_small(&bias, roundings);
}
