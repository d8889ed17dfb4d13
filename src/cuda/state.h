/* What the files of the CUDA module share. */
#ifndef SW_CUDA_STATE_H
#define SW_CUDA_STATE_H

#include <cuda_runtime_api.h>
#include <pthread.h>

#include "core/status.h"
#include "gpu/device.h"

typedef struct {
    sw_gpu gpu;
    int index;
    pthread_mutex_t clock_lock;
    cudaEvent_t started, ended;
} sw_cuda;

extern const sw_solver *const sw_cuda_solvers[];
extern const sw_cost_factor sw_cuda_cost_factors[];

sw_status sw_cuda_status(cudaError_t result, const char *doing, sw_error *error);

/* Each thread has a current device, which is the caller's to set. These two borrow it. Leave after
 * any entry, with the result so far. */
cudaError_t sw_enter_device(const sw_cuda *cuda, int *previous);
cudaError_t sw_leave_device(const sw_cuda *cuda, int previous, cudaError_t result);

sw_status sw_cuda_load(sw_gpu *gpu, const sw_launch *launches, int count, sw_program **program,
                       sw_error *error);
sw_status sw_cuda_run(sw_gpu *gpu, const sw_program *program, const sw_gpu_run *run,
                      sw_error *error);

#endif
