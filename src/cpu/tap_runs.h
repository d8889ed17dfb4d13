/* The taps of a filter in the order that the depthwise kernel takes them. Along the axis on which
 * it slides, a run has the taps that are a stride apart, so that neighbouring outputs share loads.
 */
#ifndef SW_CPU_TAP_RUNS_H
#define SW_CPU_TAP_RUNS_H

#include "cpu/window.h"

typedef struct {
    int64_t tap[SW_AXES];
    bool continues_run;
    int64_t earlier_in_run;
} sw_tap_cursor;

/* The cursor starts zeroed. False after the last tap. */
bool sw_next_tap(const sw_problem_desc *problem, int slide, sw_tap_cursor *at);

/* Lists the runs of a window that begins `start` floats in, and counts them. `runs` is zeroed, and
 * has room for one to each tap. */
int64_t sw_list_tap_runs(const sw_problem_desc *problem, int slide, const sw_window *window,
                         int64_t start, sw_tap_run *runs);

/* What decides the order, for the hash of packed weights. */
static inline int64_t sw_tap_order(const sw_axis *slide) {
    return slide->dilation == 1 ? slide->stride : 1;
}

#endif
