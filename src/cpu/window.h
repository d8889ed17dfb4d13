/* The window: a copy, with its padding filled in, of the input that one block of outputs reads. It
 * holds f32, or with the channels last any words. In it, what an output and a tap read lies at the
 * sum of an offset for each. */
#ifndef SW_CPU_WINDOW_H
#define SW_CPU_WINDOW_H

#include "cpu/input.h"

/* How an axis is laid out in the window. */
typedef enum {
    SW_AS_IT_LIES, /* one strip, unless stride or dilation would leave most of it unread */
    SW_BY_PHASE,   /* a strip for each phase of the stride, so that outputs are neighbours */
    SW_BY_TAP      /* a strip for each tap: im2col */
} sw_strip_rule;

typedef struct {
    int64_t strips;             /* strip j begins at the input of tap j */
    int64_t step;               /* inputs from one entry of a strip to the next */
    int64_t out_step;           /* entries from one output to the next */
    int64_t tap_step;           /* entries from one of a strip's taps to the next */
    int64_t halo;               /* entries that an output needs after its first */
    int64_t pitch, strip_pitch; /* floats */
} sw_window_axis;

typedef struct {
    sw_window_axis axis[SW_AXES];
    bool channels_last;
    sw_encoding encoding;
    int64_t channel_pitch;
    int64_t floats; /* with room after the end for one vector to be read */
} sw_window;

/* Offsets into a window are 32 bits, so a solver declines a larger one. */
#define SW_MAX_WINDOW_FLOATS (INT64_C(1) << 30)

sw_window sw_window_shape(const sw_axis axis[SW_AXES], const sw_strip_rule rule[SW_AXES],
                          const int64_t outputs[SW_AXES], int64_t channels, bool channels_last);

int64_t sw_window_tap(const sw_window *window, int axis, int64_t tap);

/* The offset of each (channel, tap), in the order of a row of weights. */
void sw_window_tap_offsets(const sw_window *window, const sw_problem_desc *problem,
                           int64_t channels, int32_t *offsets);

/* The offset of each output of a block, in row-major order. */
void sw_window_output_offsets(const sw_window *window, const int64_t count[SW_AXES],
                              int32_t *offsets);

/* Fills the window for `count` outputs from `first` on. Axis SW_C of both gives input channels.
 * With `again`, the window last held other channels of the same outputs, and keeps its padding. */
void sw_window_fill(const sw_window *window, const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], bool again, float *to);

#endif
