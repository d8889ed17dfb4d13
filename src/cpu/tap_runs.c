#include "cpu/tap_runs.h"

bool sw_next_tap(const sw_problem_desc *problem, int slide, sw_tap_cursor *at) {
    const sw_axis *axis = &problem->axis[slide];
    const int64_t hop = sw_min(sw_tap_order(axis), axis->taps);
    int64_t *tap = &at->tap[slide], phase = *tap % hop;
    at->continues_run =
        *tap + hop < axis->taps && axis->dilation == 1 && at->earlier_in_run + 1 < SW_MAX_RUN_TAPS;
    at->earlier_in_run = at->continues_run ? at->earlier_in_run + 1 : 0;
    *tap = *tap + hop < axis->taps ? *tap + hop : phase + 1 < hop ? phase + 1 : 0;
    if (*tap) return true;
    for (int a = SW_W; a > SW_N; a--) {
        if (a == slide) continue;
        if (++at->tap[a] < problem->axis[a].taps) return true;
        at->tap[a] = 0;
    }
    return false;
}

int64_t sw_list_tap_runs(const sw_problem_desc *problem, int slide, const sw_window *window,
                         int64_t start, sw_tap_run *runs) {
    sw_tap_cursor at = {0};
    int64_t count = 0;
    do {
        if (!at.continues_run) {
            int64_t offset = start;
            for (int a = SW_D; a < SW_AXES; a++) offset += sw_window_tap(window, a, at.tap[a]);
            runs[count++].offset = (int32_t)offset;
        }
        runs[count - 1].taps++;
    } while (sw_next_tap(problem, slide, &at));
    return count;
}
