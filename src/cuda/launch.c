/* Loading a plan's kernels, and starting them. */
#include <string.h>

#include "cuda/instances.h"
#include "cuda/state.h"

/* The runtime names a kernel by its address. */
static const void *kernel_for(const sw_launch *launch, uint32_t alignment) {
    const sw_cuda_instance *instance = sw_instance_for(launch, alignment);
    const void *address = NULL;
    if (instance) memcpy(&address, &instance->function, sizeof address);
    return address;
}

/* The alignment is known only once the pointers are, so this loads the kernel for each that could
 * come. Raising its allowance of shared memory does that. Plans share a kernel and need different
 * amounts, so the allowance is the device's whole. */
static cudaError_t load_kernels(const sw_launch *launch, uint32_t shared_bytes) {
    const uint32_t best = sw_alignment_at(launch, (const uint64_t[SW_GPU_OPERANDS]){0});
    const void *loaded = NULL;
    cudaError_t result = cudaSuccess;
    for (uint32_t alignment = 0; alignment <= best && !result; alignment++) {
        if (alignment & ~best || (alignment && !(alignment & SW_ELEMENTS_ALIGNED))) continue;
        const void *kernel = kernel_for(launch, alignment);
        if (!kernel) return cudaErrorInvalidDeviceFunction;
        if (kernel != loaded)
            result = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)shared_bytes);
        loaded = kernel;
    }
    return result;
}

sw_status sw_cuda_load(sw_gpu *gpu, const sw_launch *launches, int count, sw_program **program,
                       sw_error *error) {
    const sw_cuda *cuda = (const sw_cuda *)gpu;
    *program = NULL;
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    for (int i = 0; i < count && !result; i++)
        result = load_kernels(&launches[i], gpu->limits.shared_bytes);
    return sw_cuda_status(sw_leave_device(cuda, previous, result), "loading a kernel", error);
}

static void bind(const sw_gpu_run *run, const sw_launch *launch, sw_cuda_arguments *a) {
    uint64_t addresses[SW_GPU_OPERANDS];
    a->parameters = launch->parameters;
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        const sw_binding *operand = &launch->operand[o];
        a->base[o] = operand->bytes ? run->buffer[operand->buffer] + operand->low : NULL;
        a->start[o] = (uint32_t)(operand->start - (uint64_t)operand->low);
        a->bytes[o] = (uint32_t)operand->bytes;
        addresses[o] = (uintptr_t)a->base[o];
    }
    a->parameters.contraction.spec[SW_SPEC_ALIGNED] = sw_alignment_at(launch, addresses);
}

static cudaError_t start(const sw_gpu_run *run, cudaStream_t stream) {
    cudaError_t result = cudaSuccess;
    for (int i = 0; i < run->count && !result; i++) {
        const sw_launch *launch = &run->launches[i];
        sw_cuda_arguments a;
        bind(run, launch, &a);
        const sw_contraction_parameters *p = &a.parameters.contraction;
        result = cudaLaunchKernel(kernel_for(launch, p->spec[SW_SPEC_ALIGNED]),
                                  (dim3){p->workgroups, 1, 1}, (dim3){launch->config[0], 1, 1},
                                  (void *[]){&a}, (size_t)4 * launch->shared_words, stream);
    }
    return result;
}

static cudaError_t run_timed(sw_cuda *cuda, const sw_gpu_run *run) {
    float milliseconds = 0;
    pthread_mutex_lock(&cuda->clock_lock);
    cudaError_t result = cudaEventRecord(cuda->started, cudaStreamPerThread);
    if (!result) result = start(run, cudaStreamPerThread);
    if (!result) result = cudaEventRecord(cuda->ended, cudaStreamPerThread);
    if (!result) result = cudaStreamSynchronize(cudaStreamPerThread);
    if (!result) result = cudaEventElapsedTime(&milliseconds, cuda->started, cuda->ended);
    pthread_mutex_unlock(&cuda->clock_lock);
    *run->seconds = 1e-3 * milliseconds;
    return result;
}

sw_status sw_cuda_run(sw_gpu *gpu, const sw_program *program, const sw_gpu_run *run,
                      sw_error *error) {
    (void)program;
    sw_cuda *cuda = (sw_cuda *)gpu;
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    if (!result)
        result = run->seconds
                     ? run_timed(cuda, run)
                     : start(run, run->stream ? (cudaStream_t)run->stream : cudaStreamPerThread);
    if (!result && !run->stream) result = cudaStreamSynchronize(cudaStreamPerThread);
    return sw_cuda_status(sw_leave_device(cuda, previous, result), "running a plan", error);
}
