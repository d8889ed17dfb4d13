/* A device with the limits of the smallest card that the kernels support. It runs one kernel at a
 * time. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cuda/host/block.h"
#include "cuda/host/counts.h"
#include "cuda/host/cuda_runtime_api.h"

enum { USUAL_SHARED_BYTES = 48 << 10, MAX_SHARED_BYTES = 99 << 10, MAX_KERNELS = 256 };
enum { ALLOCATION_ALIGNMENT = 256 };

int sw_host_driver_version = CUDART_VERSION;

struct sw_host_stream {
    struct sw_host_launch *captured, **end; /* `end` is NULL unless it is capturing */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int captures;
static _Thread_local char broken_rule[160];

static struct allowance {
    const void *kernel;
    size_t shared_bytes;
} allowances[MAX_KERNELS];

const char *cudaGetErrorString(cudaError_t error) {
    static const char *const texts[] = {"no error",
                                        "invalid argument",
                                        "out of memory",
                                        "a launch is past the device's limits",
                                        "no such kernel",
                                        "this build needs a CPU with AVX2 and FMA",
                                        NULL,
                                        "not allowed while a stream is capturing"};
    return texts[error] ? texts[error] : broken_rule;
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (sw_host_driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorNoDevice;
#ifdef __x86_64__
    *count = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    *count = 1;
#endif
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = sw_host_driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device ? cudaErrorInvalidValue : cudaSuccess; }

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){
        "emulated on the CPU", 8, 6, sw_host_multiprocessors, SW_MAX_THREADS, MAX_SHARED_BYTES};
    return cudaSetDevice(device);
}

static cudaError_t refuse_in_capture(void) {
    return captures ? cudaErrorStreamCaptureUnsupported : cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
    if (captures) return refuse_in_capture();
    return posix_memalign(address, ALLOCATION_ALIGNMENT, bytes) ? cudaErrorMemoryAllocation
                                                                : cudaSuccess;
}

cudaError_t cudaFree(void *address) {
    if (!captures) free(address);
    return refuse_in_capture();
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    (void)kind, (void)stream;
    if (!captures) memcpy(to, from, bytes);
    return refuse_in_capture();
}

/* With the lock held. */
static struct allowance *allowance_of(const void *kernel) {
    struct allowance *a = allowances;
    while (a->kernel && a->kernel != kernel && a < allowances + MAX_KERNELS - 1) a++;
    if (a->kernel != kernel) *a = (struct allowance){kernel, USUAL_SHARED_BYTES};
    return a;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    (void)attribute;
    if (value < 0 || value > MAX_SHARED_BYTES) return cudaErrorInvalidValue;
    pthread_mutex_lock(&lock);
    allowance_of(kernel)->shared_bytes = (size_t)value;
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

static cudaError_t submit(const struct sw_host_launch *launch, cudaStream_t stream) {
    if (stream && stream->end) {
        struct sw_host_launch *kept = *stream->end = malloc(sizeof *kept);
        if (!kept) return cudaErrorMemoryAllocation;
        *kept = *launch;
        kept->next = NULL;
        stream->end = &kept->next;
        return cudaSuccess;
    }
    pthread_mutex_lock(&lock);
    const bool ran = sw_run_blocks(launch, broken_rule, sizeof broken_rule);
    pthread_mutex_unlock(&lock);
    return ran ? cudaSuccess : cudaErrorLaunchFailure;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    pthread_mutex_lock(&lock);
    const size_t allowed = allowance_of(kernel)->shared_bytes;
    pthread_mutex_unlock(&lock);
    if (!grid.x || grid.x > INT32_MAX || !block.x || block.x > SW_MAX_THREADS ||
        block.x % SW_WARP || grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1 ||
        shared_bytes > allowed)
        return cudaErrorInvalidConfiguration;
    struct sw_host_launch launch = {
        .blocks = grid.x, .threads = block.x, .shared_bytes = shared_bytes};
    memcpy(&launch.kernel, &kernel, sizeof kernel);
    memcpy(&launch.arguments, *arguments, sizeof launch.arguments);
    return submit(&launch, stream);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    *stream = calloc(1, sizeof **stream);
    return *stream ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaFree(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    (void)stream;
    return refuse_in_capture();
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaMalloc((void **)event, sizeof **event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return cudaFree(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *event = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = (float)(*end - *start);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    (void)mode;
    if (!stream || stream->end) return cudaErrorInvalidValue;
    stream->end = &stream->captured;
    captures++;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    if (!stream || !stream->end) return cudaErrorInvalidValue;
    *graph = stream->captured;
    *stream = (struct sw_host_stream){0};
    captures--;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    cudaError_t result = cudaSuccess;
    for (; ready && !result; ready = ready->next) result = submit(ready, stream);
    return result;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph,
                                          unsigned long long flags) {
    (void)flags;
    *ready = NULL;
    return cudaGraphLaunch(graph, &(struct sw_host_stream){.end = ready});
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    for (cudaGraph_t next; graph; graph = next) {
        next = graph->next;
        free(graph);
    }
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) { return cudaGraphDestroy(ready); }
