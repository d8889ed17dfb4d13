/* The epilogue. A kernel applies a simple one to its accumulators, if it can write y itself. Any
 * other sums wait in cache, and go to y in one more pass. The bias of floats is added earlier, by
 * the kernels. */
#ifndef SW_CPU_EPILOGUE_H
#define SW_CPU_EPILOGUE_H

#include "cpu/cpu.h"

/* Stores a box of sums. Axis SW_C of `first` counts output channels over all groups. `sums` is
 * overwritten, gaps included, and read up to one vector past its last element. `spare` is as large.
 * The sums of an integer problem are int32, and lack their bias. */
void sw_emit(const sw_job *job, const int64_t first[SW_BOX_AXES], const int64_t count[SW_BOX_AXES],
             float *sums, const sw_strides *strides, float *spare);

/* As sw_emit, for outputs that lie `step` apart. */
void sw_emit_spaced(const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], const int64_t step[SW_AXES], float *sums,
                    const sw_strides *strides, float *spare);

/* One output from its sum, in f64. */
double sw_finish_one(const sw_job *job, const int64_t at[SW_BOX_AXES], double sum);

/* Whether the epilogue is simple and the lanes can lie along this axis, so that a kernel may write
 * y with the sw_direct_store of an output. */
bool sw_can_store_directly(const sw_problem_desc *problem, int axis);
sw_direct_store sw_direct_store_at(const sw_job *job, const int64_t at[SW_BOX_AXES]);

/* Whether a kernel may be given the whole epilogue as an sw_finish, with the channels as columns.
 */
bool sw_can_finish_rows(const sw_problem_desc *problem);

/* That, for the channels from at[SW_C] on. The caller sets its rows, which lie along axis `down`.
 * `scratch` has room for sw_channel_floats. */
sw_finish sw_finish_at(const sw_job *job, const int64_t at[SW_BOX_AXES], int64_t channels, int down,
                       float *scratch);
static inline int64_t sw_channel_floats(int64_t channels) {
    return 2 * sw_round_up(channels, SW_MAX_LANES);
}

/* Moves it to another position, with the same channels. */
void sw_move_finish(const sw_job *job, sw_finish *finish, const int64_t at[SW_BOX_AXES]);

char *sw_output_address(const sw_job *job, const int64_t at[SW_BOX_AXES]);

/* A range of the bias in f32, which may be read in whole vectors. It is widened into `to` unless it
 * lies so already. NULL if kernels add none. */
const float *sw_load_bias(const sw_job *job, int64_t first, int64_t count, float *to);

#endif
