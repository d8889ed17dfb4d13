/* Estimates in cycles, for a core that does two vector FMAs in each. They only rank solvers. */
#ifndef SW_CPU_COST_H
#define SW_CPU_COST_H

#include "cpu/cpu.h"
#include "cpu/window.h"

/* One register tile of a GEMM, and a whole GEMM in f32. */
double sw_tile_cycles(const sw_f32_tuning *tuning, double rows, double vectors, double k);
double sw_gemm_cycles(const sw_kernels *kernels, int64_t m, int64_t n, double k);

/* Reading this many bytes of weights again, from the cache or memory that can hold them. */
double sw_fetch_cycles(const sw_plan *plan, double bytes);

/* Filling a window once. */
double sw_window_cycles(const sw_plan *plan, const sw_window *window);

/* For one float, between [group][channel] and [channel][group] in scratch. */
double sw_regrouping_cycles(const sw_plan *plan, int64_t channels);

/* What a solver that takes one group at a time loses where groups share cache lines. */
double sw_shared_line_cycles(const sw_plan *plan);

/* Copying all of x once, with the lanes along channels or along pixels. */
double sw_read_cycles(const sw_plan *plan, bool channels_last);

/* Storing all of y from sums whose lanes run along channels, or along pixels. They may be stored
 * by the kernel that made them. */
double sw_emit_cycles(const sw_plan *plan, bool channels_last, bool by_kernel);

#endif
