#include "cpu/input.h"

#include <string.h>

#include "cpu/box.h"
#include "cpu/row_order.h"

enum { STAGED_PIXELS = 32, STAGED_CHANNELS = 128, GATE_CHANNELS = 256 };

/* Rows whose channels are contiguous, in bf16 or in 8 bits. */
static void encode_rows(const sw_kernels *kernels, const sw_encoding *encoding, sw_rows rows,
                        sw_type type) {
    rows.columns *= sw_type_size(type);
    kernels->shift_bytes(&rows, type, encoding->offset, encoding->format == SW_WORDS_INT16);
}

/* Rows with any step between their channels go through f32, where sw_copy_box can reorder them. */
static void encode_staged(const sw_kernels *kernels, const sw_encoding *encoding,
                          const sw_rows *rows, const sw_strides *from) {
    _Alignas(SW_LINE_BYTES) float floats[STAGED_PIXELS * STAGED_CHANNELS];
    _Alignas(SW_LINE_BYTES) char narrow[STAGED_PIXELS * STAGED_CHANNELS * 2];
    const sw_type type = encoding->format == SW_WORDS_BF16 ? SW_BF16 : from->type;
    const int64_t size = 4 / sw_channels_in_word(encoding->format);
    const sw_strides source = {from->type, {[SW_W] = rows->from_pitch, from->stride[SW_C]}};
    const sw_strides staged = {SW_F32, {[SW_W] = (int64_t)4 * STAGED_CHANNELS, 4}};
    for (int64_t column = 0; column < rows->columns; column += STAGED_CHANNELS)
        for (int64_t row = 0; row < rows->rows; row += STAGED_PIXELS) {
            sw_rows part = {.to = narrow,
                            .from = (const char *)floats,
                            .rows = sw_min(rows->rows - row, STAGED_PIXELS),
                            .columns = sw_min(rows->columns - column, STAGED_CHANNELS),
                            .to_pitch = (int64_t)2 * STAGED_CHANNELS,
                            .from_pitch = staged.stride[SW_W]};
            sw_copy_box(kernels, (int64_t[]){1, 1, 1, part.rows, part.columns}, floats, &staged,
                        rows->from + (row * rows->from_pitch + column * from->stride[SW_C]),
                        &source);
            kernels->narrow[type](&part);
            part.from = narrow;
            part.from_pitch = part.to_pitch;
            part.to = rows->to + (row * rows->to_pitch + column * size);
            part.to_pitch = rows->to_pitch;
            encode_rows(kernels, encoding, part, type);
        }
}

void sw_encode_box(const sw_kernels *kernels, const sw_encoding *encoding,
                   const int64_t extent[SW_BOX_AXES], char *to, const sw_strides *to_strides,
                   const char *from, const sw_strides *from_strides) {
    if (encoding->format == SW_WORDS_F32) {
        sw_copy_box(kernels, extent, to, to_strides, from, from_strides);
        return;
    }
    const sw_type type = from_strides->type;
    const bool contiguous = (encoding->format != SW_WORDS_BF16 || type == SW_BF16) &&
                            (from_strides->stride[SW_C] == sw_type_size(type) || extent[SW_C] == 1);
    int64_t at[SW_BOX_AXES] = {0};
    const sw_row_order order =
        sw_order_pixels(extent, (const sw_strides *[]){from_strides, to_strides}, 2);
    do {
        const sw_rows rows = {.to = to + sw_box_offset(to_strides, at),
                              .from = from + sw_box_offset(from_strides, at),
                              .rows = order.rows,
                              .columns = extent[SW_C],
                              .to_pitch = to_strides->stride[order.down],
                              .from_pitch = from_strides->stride[order.down]};
        if (contiguous) encode_rows(kernels, encoding, rows, type);
        else encode_staged(kernels, encoding, &rows, from_strides);
    } while (sw_next_index(at, order.blocks, SW_BOX_AXES));
}

/* to = from * factors + offset, on boxes of f32. Without `by_channel` there is one factor. */
static void scale_box(const sw_kernels *kernels, const int64_t *extent, char *to,
                      const sw_strides *to_strides, const char *from,
                      const sw_strides *from_strides, const float *factors, bool by_channel,
                      float offset) {
    const sw_row_order order =
        sw_order_rows(extent, (const sw_strides *[]){to_strides, from_strides}, 2, by_channel);
    int64_t at[SW_BOX_AXES] = {0};
    do {
        const sw_rows rows = {.to = to + sw_box_offset(to_strides, at),
                              .from = from + sw_box_offset(from_strides, at),
                              .rows = order.rows,
                              .columns = order.columns,
                              .to_pitch = to_strides->stride[order.down],
                              .from_pitch = from_strides->stride[order.down]};
        kernels->scale(&rows, factors + (by_channel ? at[SW_C] : 0),
                       by_channel ? order.channels : SW_ONE_CHANNEL, offset);
    } while (sw_next_index(at, order.blocks, SW_BOX_AXES));
}

/* Where x's channels are contiguous f32 on both sides, the gate is applied on the way. */
static void read_gated(const sw_job *job, const sw_input_box *box, char *to,
                       const sw_strides *strides) {
    const sw_kernels *kernels = sw_kernels_of(job->plan);
    const sw_strides *gate = &job->plan->problem.gate;
    const bool at_once =
        box->strides.type == SW_F32 && box->strides.stride[SW_C] == 4 && strides->stride[SW_C] == 4;
    if (!at_once) sw_copy_box(kernels, box->extent, to, strides, box->data, &box->strides);
    const sw_strides *from_strides = at_once ? &box->strides : strides;
    const char *from = at_once ? box->data : to;
    float factors[GATE_CHANNELS + SW_MAX_LANES] = {0};
    int64_t at[SW_BOX_AXES] = {0}, extent[SW_BOX_AXES];
    memcpy(extent, box->extent, sizeof extent);
    extent[SW_N] = 1;
    for (; at[SW_N] < box->extent[SW_N]; at[SW_N]++)
        for (at[SW_C] = 0; at[SW_C] < box->extent[SW_C]; at[SW_C] += GATE_CHANNELS) {
            extent[SW_C] = sw_min(box->extent[SW_C] - at[SW_C], GATE_CHANNELS);
            const int64_t first[] = {box->image + at[SW_N], 0, 0, 0, box->channel + at[SW_C]};
            sw_copy_box(kernels, (int64_t[]){1, 1, 1, 1, extent[SW_C]}, factors,
                        &(sw_strides){SW_F32, {[SW_C] = 4}}, job->gate + sw_box_offset(gate, first),
                        gate);
            scale_box(kernels, extent, to + sw_box_offset(strides, at), strides,
                      from + sw_box_offset(from_strides, at), from_strides, factors, true, 0);
        }
}

void sw_read_input(const sw_job *job, const sw_input_box *box, const sw_encoding *encoding,
                   char *to, const sw_strides *strides) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_kernels *kernels = sw_kernels_of(job->plan);
    for (int a = 0; a < SW_BOX_AXES; a++)
        if (!box->extent[a]) return;
    if (problem->has_gate) {
        read_gated(job, box, to, strides);
        return;
    }
    sw_encode_box(kernels, encoding, box->extent, to, strides, box->data, &box->strides);
    if (problem->x_zero_point && encoding->format == SW_WORDS_F32)
        scale_box(kernels, box->extent, to, strides, to, strides, &(const float){1}, false,
                  (float)-problem->x_zero_point);
}

void sw_remove_w_zero_point(const sw_plan *plan, float *packed, int64_t count) {
    for (int64_t i = 0; i < count && plan->problem.w_zero_point; i++)
        packed[i] -= (float)plan->problem.w_zero_point;
}
