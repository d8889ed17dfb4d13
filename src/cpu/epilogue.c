#include "cpu/epilogue.h"

#include <math.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/interleave.h"

char *sw_output_address(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    return job->y + sw_box_offset(&job->plan->conv.y, at);
}

bool sw_can_store_directly(const sw_conv *conv, int axis) {
    return conv->y.type == SW_F32 && conv->y.stride[axis] == sizeof(float) && !conv->has_residual &&
           !conv->activation && !conv->integer && conv->phases.count == 1;
}

double sw_finish_one(const sw_job *job, const int64_t at[SW_BOX_AXES], double sum) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->has_bias)
        sum += sw_load_wide(conv->bias.type, job->bias + at[SW_C] * conv->bias.stride[SW_C]);
    if (conv->has_residual)
        sum +=
            sw_load_wide(conv->residual.type, job->residual + sw_box_offset(&conv->residual, at));
    switch (conv->activation) {
    case SW_ACTIVATION_NONE: break;
    case SW_ACTIVATION_RELU: return sum < 0 ? 0 : sum;
    case SW_ACTIVATION_CLAMP:
        return sum < conv->clamp_min   ? conv->clamp_min
               : sum > conv->clamp_max ? conv->clamp_max
                                       : sum;
    case SW_ACTIVATION_SILU: return sum / (1 + exp(-sum));
    case SW_ACTIVATION_GELU: return sum * erfc(-sum / sqrt(2)) / 2;
    }
    return sum;
}

/* f32 cannot hold every sum, so any epilogue works in f64. */
static void emit_integers(const sw_job *job, const int64_t first[SW_BOX_AXES],
                          const int64_t count[SW_BOX_AXES], const char *sums,
                          const sw_strides *strides) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->y.type == SW_I32 && !conv->has_bias && !conv->has_residual && !conv->activation) {
        sw_strides words = conv->y;
        words.type = SW_F32;
        sw_copy_box(job->plan->kernels, count, sw_output_address(job, first), &words, sums,
                    strides);
        return;
    }
    const int inner = sw_is_channels_last(&conv->y) ? SW_C : SW_W;
    int64_t lines[SW_BOX_AXES], line[SW_BOX_AXES] = {0}, at[SW_BOX_AXES];
    for (int a = 0; a < SW_BOX_AXES; a++) lines[a] = a == inner ? 1 : count[a];
    do {
        for (int a = 0; a < SW_BOX_AXES; a++) at[a] = first[a] + line[a];
        const char *from = sums + sw_box_offset(strides, line);
        char *to = sw_output_address(job, at);
        for (int64_t i = 0; i < count[inner]; i++, at[inner]++)
            sw_store_wide(
                conv->y.type, to + i * conv->y.stride[inner],
                sw_finish_one(job, at, sw_load_wide(SW_I32, from + i * strides->stride[inner])));
    } while (sw_next_index(line, lines, SW_BOX_AXES));
}

void sw_emit(const sw_job *job, const int64_t first[SW_BOX_AXES], const int64_t count[SW_BOX_AXES],
             float *sums, const sw_strides *strides, float *spare) {
    if (job->plan->conv.integer) emit_integers(job, first, count, (const char *)sums, strides);
    else sw_emit_spaced(job, first, count, (const int64_t[]){1, 1, 1, 1}, sums, strides, spare);
}

void sw_emit_spaced(const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], const int64_t step[SW_AXES], float *sums,
                    const sw_strides *strides, float *spare) {
    const sw_conv *conv = &job->plan->conv;
    const sw_outputs outputs = {job->plan, first, count, step, strides};
    if (conv->has_residual) sw_read_outputs(&outputs, spare, job->residual, &conv->residual);
    if (conv->has_residual || conv->activation) {
        int64_t span = 1;
        for (int a = 0; a < SW_BOX_AXES; a++) span += (count[a] - 1) * strides->stride[a] / 4;
        job->plan->kernels->finish(sums, conv->has_residual ? spare : NULL, span, conv->activation,
                                   conv->clamp_min, conv->clamp_max);
    }
    sw_write_outputs(&outputs, sums, job->y, &conv->y);
}

const float *sw_load_bias(const sw_job *job, int64_t first, int64_t count, float *to) {
    const sw_conv *conv = &job->plan->conv;
    if (!conv->has_bias || conv->integer) return NULL;
    for (int64_t i = 0; i < count; i++)
        to[i] = sw_load(conv->bias.type,
                        job->bias + sw_output_channel(conv, first + i) * conv->bias.stride[SW_C]);
    for (int64_t i = count; i < sw_round_up(count, SW_MAX_LANES); i++) to[i] = 0;
    return to;
}
