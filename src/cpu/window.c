#include "cpu/window.h"

#include <string.h>

#include "core/arithmetic.h"
#include "cpu/box.h"

static int64_t strip_length(const sw_window_axis *axis, int64_t outputs) {
    return sw_plus(sw_times(outputs - 1, axis->out_step), axis->halo + 1);
}

static int64_t entries(const sw_window_axis *axis, int64_t outputs) {
    return sw_times(axis->strips, strip_length(axis, outputs));
}

static sw_window_axis shape_axis(const sw_axis *axis, sw_strip_rule rule, int64_t outputs) {
    int64_t common = sw_gcd(axis->stride, axis->dilation);
    sw_window_axis whole = {.strips = 1, .step = 1, .out_step = axis->stride};
    whole.tap_step = axis->dilation;
    whole.halo = (axis->taps - 1) * axis->dilation;
    sw_window_axis by_tap = {.strips = axis->taps, .step = axis->stride, .out_step = 1};
    sw_window_axis by_phase = by_tap;
    by_phase.strips = sw_min(axis->taps, axis->stride / common);
    by_phase.tap_step = axis->dilation / common;
    by_phase.halo = (axis->taps - 1) / by_phase.strips * by_phase.tap_step;

    if (rule == SW_BY_TAP || entries(&by_tap, outputs) < entries(&by_phase, outputs))
        by_phase = by_tap;
    bool mostly_read = entries(&whole, outputs) <= entries(&by_phase, outputs) * 3 / 2;
    return rule == SW_AS_IT_LIES && mostly_read ? whole : by_phase;
}

/* An odd number of cache lines, so that a walk at this pitch uses every set of the cache. */
static int64_t spread_pitch(int64_t floats) {
    if (floats < (int64_t)8 * SW_LINE_FLOATS) return floats;
    return (sw_ceil_div(floats, SW_LINE_FLOATS) | 1) * SW_LINE_FLOATS;
}

sw_window sw_window_shape(const sw_axis axis[SW_AXES], const sw_strip_rule rule[SW_AXES],
                          const int64_t outputs[SW_AXES], int64_t channels, bool channels_last) {
    sw_window window = {.channels_last = channels_last};
    int64_t floats = channels_last ? spread_pitch(channels) : 1;
    for (int a = SW_W; a >= SW_N; a--) {
        window.axis[a] = shape_axis(&axis[a], rule[a], outputs[a]);
        window.axis[a].pitch = floats;
        floats = sw_times(floats, strip_length(&window.axis[a], outputs[a]));
    }
    for (int a = SW_W; a >= SW_N; a--) {
        window.axis[a].strip_pitch = floats;
        floats = sw_times(floats, window.axis[a].strips);
    }
    window.channel_pitch = channels_last ? 1 : spread_pitch(floats);
    if (!channels_last) floats = sw_times(window.channel_pitch, channels);
    window.floats = floats + SW_MAX_LANES;
    return window;
}

int64_t sw_window_tap(const sw_window *window, int axis, int64_t tap) {
    const sw_window_axis *a = &window->axis[axis];
    return tap % a->strips * a->strip_pitch + tap / a->strips * a->tap_step * a->pitch;
}

void sw_window_tap_offsets(const sw_window *window, const sw_problem_desc *problem,
                           int64_t channels, int32_t *offsets) {
    int32_t *next = offsets;
    for (int64_t d = 0; d < problem->axis[SW_D].taps; d++)
        for (int64_t h = 0; h < problem->axis[SW_H].taps; h++)
            for (int64_t w = 0; w < problem->axis[SW_W].taps; w++)
                *next++ =
                    (int32_t)(sw_window_tap(window, SW_D, d) + sw_window_tap(window, SW_H, h) +
                              sw_window_tap(window, SW_W, w));
    for (int64_t k = problem->taps; k < channels * problem->taps; k++)
        offsets[k] = offsets[k - problem->taps] + (int32_t)window->channel_pitch;
}

void sw_window_output_offsets(const sw_window *window, const int64_t count[SW_AXES],
                              int32_t *offsets) {
    int64_t step[SW_AXES], at[SW_AXES] = {0};
    for (int a = 0; a < SW_AXES; a++)
        step[a] = count[a] > 1 ? window->axis[a].out_step * window->axis[a].pitch : 0;
    do {
        int64_t row = at[SW_N] * step[SW_N] + at[SW_D] * step[SW_D] + at[SW_H] * step[SW_H];
        for (int64_t w = 0; w < count[SW_W]; w++) *offsets++ = (int32_t)(row + w * step[SW_W]);
    } while (sw_next_index(at, count, SW_W));
}

/* The entries of one strip, and which of them lie inside the input. Along SW_C, `length` counts
 * words and `inside` channels. */
typedef struct {
    int64_t length[SW_BOX_AXES], skipped[SW_AXES], inside[SW_BOX_AXES];
    int64_t source[SW_AXES]; /* the input of the first entry inside */
    bool padded, empty;
} strip;

static strip locate_strip(const sw_window *window, const sw_problem_desc *problem,
                          const int64_t *first, const int64_t *count, const int64_t *which) {
    strip s = {.length[SW_C] =
                   sw_ceil_div(count[SW_C], sw_channels_in_word(window->encoding.format)),
               .inside[SW_C] = count[SW_C]};
    for (int a = 0; a < SW_AXES; a++) {
        s.length[a] = strip_length(&window->axis[a], count[a]);
        sw_overlap overlap =
            sw_overlap_of(&problem->axis[a], first[a], which[a], window->axis[a].step, s.length[a]);
        s.skipped[a] = overlap.skipped;
        s.inside[a] = overlap.count;
        s.source[a] = overlap.source;
        s.padded |= overlap.count < s.length[a];
        s.empty |= !overlap.count;
    }
    return s;
}

static void fill_words(const sw_kernels *kernels, const int64_t *extent, char *to,
                       const sw_strides *strides, uint32_t word) {
    sw_copy_box(kernels, extent, to, strides, word ? &word : NULL, &(sw_strides){.type = SW_F32});
}

static void pad_borders(const sw_kernels *kernels, const strip *s, char *to,
                        const sw_strides *strides, uint32_t word) {
    int64_t extent[SW_BOX_AXES];
    memcpy(extent, s->length, sizeof extent);
    for (int a = 0; a < SW_AXES; a++) {
        int64_t end = s->skipped[a] + s->inside[a];
        extent[a] = s->skipped[a];
        fill_words(kernels, extent, to, strides, word);
        extent[a] = s->length[a] - end;
        fill_words(kernels, extent, to + end * strides->stride[a], strides, word);
        extent[a] = s->inside[a];
        to += s->skipped[a] * strides->stride[a];
    }
}

static void read_strip(const sw_window *window, const sw_job *job, const strip *s, int64_t channel,
                       char *to, const sw_strides *strides) {
    const sw_strides *x = &job->plan->problem.x;
    sw_input_box box = {job->x + (channel * x->stride[SW_C] + sw_position_offset(x, s->source)), *x,
                        .image = s->source[SW_N], .channel = channel};
    memcpy(box.extent, s->inside, sizeof box.extent);
    for (int a = 0; a < SW_AXES; a++)
        if (s->inside[a] > 1) box.strides.stride[a] *= window->axis[a].step;
    to += sw_position_offset(strides, s->skipped);
    /* The spare half of a last word meets a weight of zero, and so must not be a NaN. */
    if (window->encoding.format == SW_WORDS_BF16 && s->inside[SW_C] % 2)
        fill_words(
            sw_kernels_of(job->plan),
            (int64_t[]){s->inside[SW_N], s->inside[SW_D], s->inside[SW_H], s->inside[SW_W], 1},
            to + s->inside[SW_C] / 2 * 4, strides, 0);
    sw_read_input(job, &box, &window->encoding, to, strides);
}

void sw_window_fill(const sw_window *window, const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], bool again, float *to) {
    sw_strides strides = {.type = SW_F32, .stride[SW_C] = window->channel_pitch * 4};
    int64_t strips[SW_AXES], which[SW_AXES] = {0};
    for (int a = 0; a < SW_AXES; a++) {
        strides.stride[a] = window->axis[a].pitch * 4;
        strips[a] = window->axis[a].strips;
    }
    do {
        strip s = locate_strip(window, &job->plan->problem, first, count, which);
        char *corner = (char *)to;
        for (int a = 0; a < SW_AXES; a++) corner += which[a] * window->axis[a].strip_pitch * 4;
        if (s.padded && !again)
            pad_borders(sw_kernels_of(job->plan), &s, corner, &strides, window->encoding.padding);
        if (!s.empty) read_strip(window, job, &s, first[SW_C], corner, &strides);
    } while (sw_next_index(which, strips, SW_AXES));
}
