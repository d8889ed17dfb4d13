#include "cpu/epilogue.h"

#include "core/arithmetic.h"
#include "core/element.h"
#include "cpu/box.h"

static int64_t box_offset(const sw_strides *strides, const int64_t at[SW_BOX_AXES]) {
    return sw_position_offset(strides, at) + at[SW_C] * strides->stride[SW_C];
}

char *sw_output_address(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    return job->y + box_offset(&job->plan->conv.y, at);
}

bool sw_can_store_directly(const sw_conv *conv, int axis) {
    return conv->y.type == SW_F32 && conv->y.stride[axis] == sizeof(float) && !conv->has_residual &&
           !conv->activation;
}

void sw_emit(const sw_job *job, const int64_t first[SW_BOX_AXES], const int64_t count[SW_BOX_AXES],
             float *sums, const sw_strides *strides, float *spare) {
    sw_emit_spaced(job, first, count, (const int64_t[]){1, 1, 1, 1}, sums, strides, spare);
}

void sw_emit_spaced(const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], const int64_t step[SW_AXES], float *sums,
                    const sw_strides *strides, float *spare) {
    const sw_conv *conv = &job->plan->conv;
    sw_strides y = conv->y, residual = conv->residual;
    for (int a = 0; a < SW_AXES; a++) {
        y.stride[a] *= count[a] > 1 ? step[a] : 1;
        residual.stride[a] *= count[a] > 1 ? step[a] : 1;
    }
    const sw_kernels *kernels = job->plan->kernels;
    if (conv->has_residual)
        sw_copy_box(kernels, count, spare, strides,
                    job->residual + box_offset(&conv->residual, first), &residual);
    if (conv->has_residual || conv->activation) {
        int64_t span = 1;
        for (int a = 0; a < SW_BOX_AXES; a++) span += (count[a] - 1) * strides->stride[a] / 4;
        kernels->finish(sums, conv->has_residual ? spare : NULL, span, conv->activation,
                        conv->clamp_min, conv->clamp_max);
    }
    sw_copy_box(kernels, count, sw_output_address(job, first), &y, sums, strides);
}

const float *sw_load_bias(const sw_job *job, int64_t first, int64_t count, float *to) {
    const sw_conv *conv = &job->plan->conv;
    if (!conv->has_bias) return NULL;
    for (int64_t i = 0; i < count; i++)
        to[i] = sw_load(conv->bias.type, job->bias + (first + i) * conv->bias.stride[SW_C]);
    for (int64_t i = count; i < sw_round_up(count, SW_MAX_LANES); i++) to[i] = 0;
    return to;
}
