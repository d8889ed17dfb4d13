/* A window for kernels whose lanes run across groups. Each input channel of a group has a plane of
 * its own, [position][group]. x has a group's channels side by side instead, so with more than one
 * they go through an ordinary window first, which is then transposed. */
#ifndef SW_CPU_GROUP_WINDOW_H
#define SW_CPU_GROUP_WINDOW_H

#include "cpu/grid.h"
#include "cpu/window.h"

/* With more channels to a group than this, a GEMM fills its vectors. */
enum { SW_MOST_GROUP_CHANNELS = SW_MAX_LANES };

typedef struct {
    sw_window plane, as_in_x;
    int64_t plane_pitch;
    int64_t planes_at, as_in_x_at; /* in scratch */
} sw_group_window;

/* Shapes it for so many outputs and groups, and sets aside its scratch. */
sw_status sw_plan_group_window(sw_group_window *window, sw_plan *plan,
                               const sw_strip_rule rules[SW_AXES], const int64_t outputs[SW_AXES],
                               int64_t groups, sw_error *error);

/* Axis SW_C of the block counts groups. */
void sw_fill_group_window(const sw_group_window *window, const sw_job *job, sw_block block,
                          float *scratch);

/* The estimate for one filling. */
double sw_group_window_cycles(const sw_plan *plan, const sw_group_window *window);

#endif
