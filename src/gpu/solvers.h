/* Plans for a GPU. Their state is a list of launches, and their tasks are its length. */
#ifndef SW_GPU_SOLVERS_H
#define SW_GPU_SOLVERS_H

#include "plan/solver.h"

const sw_solver *sw_gpu_solver_at(const sw_device *device, sw_op op, int index);

/* Readies the kernels of a plan that has been chosen. Does nothing on the CPU. */
sw_status sw_load_plan(sw_plan *plan, sw_error *error);

sw_status sw_run_on_gpu(const sw_plan *plan, const sw_buffers *buffers, sw_error *error);

#endif
