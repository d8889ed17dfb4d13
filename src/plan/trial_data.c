#include "plan/trial_data.h"

#include <math.h>
#include <stdlib.h>

#include "core/element.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/naive.h"

enum { SAMPLES = 2048 };

typedef enum { INPUT, WEIGHTS, OUTPUT, BIAS } role;

static uint64_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 24;
}

static void extents_of(const sw_conv *conv, role r, int64_t extent[SW_BOX_AXES]) {
    int64_t inputs = conv->groups * conv->in_channels;
    int64_t outputs =
        conv->op == SW_OP_CONV ? conv->groups * conv->out_channels : inputs * conv->taps;
    for (int a = 0; a < SW_AXES; a++) {
        const sw_axis *axis = &conv->axis[a];
        extent[a] = r == INPUT ? axis->in : r == WEIGHTS ? axis->taps : r == OUTPUT ? axis->out : 1;
    }
    extent[SW_C] = r == INPUT ? inputs : r == WEIGHTS ? conv->in_channels : outputs;
    if (r == WEIGHTS) extent[SW_N] = outputs;
}

static void fill(char *origin, const sw_strides *strides, const int64_t *extent, float scale) {
    int64_t at[SW_BOX_AXES] = {0};
    uint64_t state = (uint64_t)extent[SW_C];
    do {
        char *to = origin + (sw_position_offset(strides, at) + at[SW_C] * strides->stride[SW_C]);
        sw_store(strides->type, to, scale * ((float)next_random(&state) * 0x1p-39F - 1));
    } while (sw_next_index(at, extent, SW_BOX_AXES));
}

/* The origin of a new operand, or NULL. */
static char *make_operand(const sw_conv *conv, role r, const sw_strides *strides,
                          void **allocation) {
    int64_t extent[SW_BOX_AXES], before = 0, span = sw_type_size(strides->type);
    extents_of(conv, r, extent);
    for (int a = 0; a < SW_BOX_AXES; a++) {
        int64_t reach = (extent[a] - 1) * strides->stride[a];
        before += sw_max(-reach, 0);
        span += sw_abs(reach);
    }
    char *start = *allocation =
        (uint64_t)span < SIZE_MAX / 2 ? malloc((size_t)span + SW_LINE_BYTES) : NULL;
    if (!start) return NULL;
    char *origin = start + (-(uintptr_t)start % SW_LINE_BYTES) + before;
    /* Outputs then have a size near 1, whatever the length of their sums. */
    fill(origin, strides, extent,
         r == WEIGHTS ? 3 / sqrtf((float)(conv->in_channels * conv->taps)) : 1);
    return origin;
}

bool sw_make_trial_data(sw_trial_data *data, const sw_conv *conv) {
    *data = (sw_trial_data){.buffers.size = sizeof data->buffers};
    sw_buffers *b = &data->buffers;
    void **next = data->allocations;
    if (conv->has_x) b->x = make_operand(conv, INPUT, &conv->x, next++);
    if (conv->has_w) b->w = make_operand(conv, WEIGHTS, &conv->w, next++);
    if (conv->has_y) b->y = make_operand(conv, OUTPUT, &conv->y, next++);
    if (conv->has_bias) b->bias = make_operand(conv, BIAS, &conv->bias, next++);
    if (conv->has_residual) b->residual = make_operand(conv, OUTPUT, &conv->residual, next++);
    while (next > data->allocations)
        if (!*--next) return false;
    return true;
}

void sw_free_trial_data(sw_trial_data *data) {
    for (size_t i = 0; i < sizeof data->allocations / sizeof(void *); i++)
        free(data->allocations[i]);
}

void sw_poison_output(const sw_trial_data *data, const sw_conv *conv) {
    int64_t extent[SW_BOX_AXES];
    extents_of(conv, OUTPUT, extent);
    fill(data->buffers.y, &conv->y, extent, NAN);
}

bool sw_output_agrees(const sw_job *naive) {
    const sw_conv *conv = &naive->plan->conv;
    const double tolerance = conv->y.type == SW_F32 ? 2e-4 : conv->y.type == SW_F16 ? 2e-3 : 1e-2;
    int64_t extent[SW_BOX_AXES], at[SW_BOX_AXES] = {0};
    extents_of(conv, OUTPUT, extent);
    do {
        if (!isfinite(sw_load(conv->y.type, sw_output_address(naive, at)))) return false;
    } while (sw_next_index(at, extent, SW_BOX_AXES));
    /* Broadcast operands make sums that grow with their length, so the scale is measured. */
    double worst = 0, largest = 1;
    uint64_t state = 1;
    for (int i = 0; i < SAMPLES; i++) {
        for (int a = 0; a < SW_BOX_AXES; a++) {
            uint64_t choice = next_random(&state) % 4,
                     anywhere = next_random(&state) % (uint64_t)extent[a];
            at[a] = choice == 0 ? 0 : choice == 1 ? extent[a] - 1 : (int64_t)anywhere;
        }
        double expected = sw_naive_output(naive, at);
        worst = fmax(worst, fabs(sw_load(conv->y.type, sw_output_address(naive, at)) - expected));
        largest = fmax(largest, fabs(expected));
    }
    return worst <= tolerance * largest;
}
