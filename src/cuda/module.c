/* Opening a CUDA device, and its memory. */
#include <stdio.h>
#include <stdlib.h>

#include "cuda/state.h"

enum { OLDEST_MAJOR = 8, BUSY_THREADS_EACH = 512 /* multiprocessor */ };

sw_status sw_cuda_status(cudaError_t result, const char *doing, sw_error *error) {
    if (!result) return SW_OK;
    return SW_FAIL(error, result == cudaErrorMemoryAllocation ? SW_OUT_OF_MEMORY : SW_DEVICE_FAILED,
                   "CUDA failed while %s: %s", doing, cudaGetErrorString(result));
}

cudaError_t sw_enter_device(const sw_cuda *cuda, int *previous) {
    *previous = cuda->index;
    const cudaError_t result = cudaGetDevice(previous);
    return result || *previous == cuda->index ? result : cudaSetDevice(cuda->index);
}

cudaError_t sw_leave_device(const sw_cuda *cuda, int previous, cudaError_t result) {
    const cudaError_t restored = previous == cuda->index ? cudaSuccess : cudaSetDevice(previous);
    return result ? result : restored;
}

static sw_status allocate(sw_device *device, const void *native, size_t bytes, void **address,
                          sw_error *error) {
    if (native) return SW_FAIL(error, SW_UNSUPPORTED, "CUDA takes pointers as they are");
    const sw_cuda *cuda = (const sw_cuda *)device;
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    if (!result) result = cudaMalloc(address, bytes ? bytes : 1);
    const cudaError_t left = sw_leave_device(cuda, previous, result);
    if (left && !result) cudaFree(*address);
    return sw_cuda_status(left, "allocating", error);
}

/* Freeing has no status. A lost device shows in the next call that has one. */
static void release(sw_device *device, void *address) {
    const sw_cuda *cuda = (const sw_cuda *)device;
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    if (!result) result = cudaFree(address);
    sw_leave_device(cuda, previous, result);
}

static sw_status copy(sw_device *device, void *to, const void *from, size_t bytes, bool upload,
                      sw_error *error) {
    const sw_cuda *cuda = (const sw_cuda *)device;
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    if (!result)
        result = cudaMemcpyAsync(to, from, bytes,
                                 upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                                 cudaStreamPerThread);
    if (!result) result = cudaStreamSynchronize(cudaStreamPerThread);
    return sw_cuda_status(sw_leave_device(cuda, previous, result), "copying", error);
}

static void close_device(sw_device *device) {
    sw_cuda *cuda = (sw_cuda *)device;
    if (cuda->started) cudaEventDestroy(cuda->started);
    if (cuda->ended) cudaEventDestroy(cuda->ended);
    pthread_mutex_destroy(&cuda->clock_lock);
    free(cuda);
}

/* The runtime gives one error for a missing driver and for an old one. A driver runs every runtime
 * of its own major version. */
static sw_status explain_absence(cudaError_t result, sw_error *error) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (!driver)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "there is no CUDA GPU: no NVIDIA driver is installed");
    if (driver / 1000 < CUDART_VERSION / 1000)
        return SW_FAIL(
            error, SW_UNSUPPORTED,
            "the NVIDIA driver is for CUDA %d.%d, and this module needs one for CUDA %d%s; "
            "update it, or build with an older toolkit",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
            CUDART_VERSION / 1000 == 13 ? " (version 580 or later)" : "");
    return SW_FAIL(error, SW_UNSUPPORTED, "there is no CUDA GPU that the driver can use (%s)",
                   cudaGetErrorString(result));
}

static sw_status choose_device(int *index, struct cudaDeviceProp *properties, sw_error *error) {
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result || !count) return explain_absence(result, error);
    if (*index >= count)
        return SW_FAIL(error, SW_UNSUPPORTED, "there is no CUDA device %d; the last is %d", *index,
                       count - 1);
    if (*index < 0) result = cudaGetDevice(index);
    if (!result) result = cudaGetDeviceProperties(properties, *index);
    if (!result && properties->major < OLDEST_MAJOR)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "%.100s has compute capability %d.%d, and the kernels need %d.0",
                       properties->name, properties->major, properties->minor, OLDEST_MAJOR);
    return sw_cuda_status(result, "choosing a device", error);
}

/* From NVIDIA's peak rates with f32 sums. mma.sync reaches about two thirds of the peak from Hopper
 * on. A consumer card's tensor cores are only twice as fast as its f32 units. */
static double matrix_rate(int major, int minor) {
    return major == 8 && minor == 0 ? 16 : major == 9 || major == 10 ? 10 : 2;
}

static void describe(sw_gpu *gpu, const struct cudaDeviceProp *p) {
    gpu->limits =
        (sw_gpu_limits){.span = INT32_MAX,
                        .max_steps = 0x1p34,
                        .threads = (uint32_t)p->maxThreadsPerBlock,
                        .shared_bytes = (uint32_t)p->sharedMemPerBlockOptin,
                        .busy_threads = (uint32_t)p->multiProcessorCount * BUSY_THREADS_EACH,
                        .load_cost = 8,
                        .shared_load_cost = 1,
                        .matrix_rate = matrix_rate(p->major, p->minor),
                        .features = SW_HAS_DOT_PRODUCT | SW_HAS_MATRICES | SW_HAS_ASYNC_COPIES};
    snprintf(gpu->device.description, sizeof gpu->device.description, "CUDA, %.200s", p->name);
    snprintf(gpu->key, sizeof gpu->key, "cuda-%d.%d-%d", p->major, p->minor,
             p->multiProcessorCount);
}

static sw_status open_device(int index, const void *native, sw_device **device, sw_error *error) {
    if (native)
        return SW_FAIL(error, SW_INVALID, "native is for Vulkan; a CUDA device has a number");
    struct cudaDeviceProp properties;
    sw_status status = choose_device(&index, &properties, error);
    if (status) return status;
    sw_cuda *cuda = calloc(1, sizeof *cuda);
    if (!cuda) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a device");
    cuda->index = index;
    cuda->gpu = (sw_gpu){.device = {.features = SW_UNPROVEN,
                                    .solvers = sw_cuda_solvers,
                                    .allocate = allocate,
                                    .release = release,
                                    .copy = copy,
                                    .close = close_device},
                         .cost_factors = sw_cuda_cost_factors,
                         .load = sw_cuda_load,
                         .run = sw_cuda_run};
    describe(&cuda->gpu, &properties);
    pthread_mutex_init(&cuda->clock_lock, NULL);
    int previous;
    cudaError_t result = sw_enter_device(cuda, &previous);
    if (!result) result = cudaEventCreate(&cuda->started);
    if (!result) result = cudaEventCreate(&cuda->ended);
    status = sw_cuda_status(sw_leave_device(cuda, previous, result), "opening the device", error);
    if (!status) status = sw_complete_gpu(&cuda->gpu, error);
    if (status) close_device(&cuda->gpu.device);
    else *device = &cuda->gpu.device;
    return status;
}

SW_MODULE_API extern const sw_module sw_gpu_module;
const sw_module sw_gpu_module = SW_MODULE(open_device);
