/* Opening and closing a device, and what its limits mean for the planner. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "vulkan/state.h"

/* Vulkan does not say how large a device is. */
enum { BUSY_GPU_THREADS = 32768, BUSY_SOFTWARE_THREADS = 512 };

static void close_device(sw_device *device) {
    sw_vulkan *v = (sw_vulkan *)device;
    if (v->native.device && v->vk.DestroyPipeline) {
        sw_stop_queue(v);
        sw_stop_pipelines(v);
        for (size_t i = 0; i < v->buffer_count; i++) sw_destroy_buffer(v, &v->buffers[i]);
    }
    if (v->owned && v->native.device) v->vk.DestroyDevice(v->native.device, NULL);
    if (v->owned) v->vk.DestroyInstance(v->native.instance, NULL);
    pthread_mutex_destroy(&v->buffers_lock);
    pthread_mutex_destroy(&v->pipelines_lock);
    pthread_mutex_destroy(&v->queue_lock);
    free(v->buffers);
    free(v);
}

/* The least that the specification lets a device have. */
static void lower_limits(VkPhysicalDeviceLimits *l) {
    l->maxStorageBufferRange = 1 << 27;
    l->maxPerStageDescriptorStorageBuffers = 4;
    l->maxComputeSharedMemorySize = 16384;
    l->maxComputeWorkGroupInvocations = l->maxComputeWorkGroupSize[0] = 128;
    l->maxComputeWorkGroupCount[0] = l->maxComputeWorkGroupCount[1] = 65535;
    l->minStorageBufferOffsetAlignment = l->minUniformBufferOffsetAlignment = 256;
}

static void describe(sw_vulkan *v, bool minimal) {
    v->vk.GetPhysicalDeviceMemoryProperties(v->native.physical_device, &v->memory);
    VkPhysicalDeviceLimits *l = &v->properties.limits;
    if (minimal) lower_limits(l);
    if (l->minStorageBufferOffsetAlignment < SW_CHUNK_BYTES)
        l->minStorageBufferOffsetAlignment = SW_CHUNK_BYTES;
    const bool software = v->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    v->gpu.limits = (sw_gpu_limits){
        /* A binding starts at an aligned offset, and ends on a whole word. */
        .span = sw_min(l->maxStorageBufferRange, INT32_MAX) -
                (int64_t)l->minStorageBufferOffsetAlignment - 4,
        .max_steps = 0x1p28,
        .threads =
            (uint32_t)sw_min(l->maxComputeWorkGroupInvocations, l->maxComputeWorkGroupSize[0]),
        .shared_bytes = l->maxComputeSharedMemorySize,
        .busy_threads = software ? BUSY_SOFTWARE_THREADS : BUSY_GPU_THREADS,
        .few_bindings = minimal || !v->native.storage_16_bit ||
                        l->maxPerStageDescriptorStorageBuffers < SW_VULKAN_STORAGE_BUFFERS,

        /* On a CPU, a load costs many products. */
        .load_cost = software ? 24 : 8,
        .shared_load_cost = software ? 16 : 1};
    sw_read_capabilities(v);
    /* Twice the rate of f32 is what a consumer card's matrix units promise. */
    v->gpu.limits.matrix_rate = software || v->has_slow_matrices ? 0.5 : 2;
    char missing[128];
    sw_list_missing_features(v, minimal, missing, sizeof missing);
    snprintf(v->gpu.device.description, sizeof v->gpu.device.description, "Vulkan, %.70s%s%s%s",
             v->properties.deviceName, software ? ", a software device" : "",
             minimal ? ", held to the minimum limits" : "", missing);
    snprintf(v->gpu.device.former_key, sizeof v->gpu.device.former_key, "vulkan-%x-%x",
             v->properties.vendorID, v->properties.deviceID);
    snprintf(v->gpu.key, sizeof v->gpu.key, "%s-%u", v->gpu.device.former_key, v->driver);
    v->gpu.device.features =
        v->native.flags & SW_VULKAN_CHECK_PLANS ? SW_UNPROVEN | SW_MAY_SKIP_PROOF : 0;
}

static sw_status check_native(sw_vulkan *v, sw_error *error) {
    const sw_vulkan_device *n = &v->native;
    if (n->api_version && n->api_version < VK_API_VERSION_1_1)
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "native: the instance's api_version must be 1.1 or later");
    if (n->flags & ~(uint64_t)SW_VULKAN_CHECK_PLANS)
        return SW_FAIL(error, SW_UNSUPPORTED, "native: flags has a bit that this version lacks");
    if (n->flags && !n->queue)
        return SW_FAIL(error, SW_INVALID, "native: SW_VULKAN_CHECK_PLANS needs a queue");
    if (n->features && (n->api_version < SW_VULKAN_1_3 || !n->storage_16_bit))
        return SW_FAIL(error, SW_INVALID,
                       "native: features need storage_16_bit, and an api_version of 1.3 or later");
    const sw_status status = sw_bind_vulkan(&v->vk, n, error);
    if (status) return status;
    v->vk.GetPhysicalDeviceProperties(n->physical_device, &v->properties);
    return v->properties.apiVersion < VK_API_VERSION_1_1
               ? SW_FAIL(error, SW_UNSUPPORTED, "native: the physical_device lacks Vulkan 1.1")
               : SW_OK;
}

static sw_status connect(sw_vulkan *v, int index, const void *native, bool minimal,
                         sw_error *error) {
    sw_vulkan_device *n = &v->native;
    sw_status status = SW_READ_STRUCT(n, storage_16_bit, native, "native", error);
    if (status) return status;
    if (native && (!n->instance || !n->physical_device || !n->device || index >= 0))
        return SW_FAIL(error, SW_INVALID,
                       "native needs an instance, a physical_device and a device, and rules out a "
                       "device's number");
    if (!n->get_instance_proc_addr) status = sw_find_loader(&n->get_instance_proc_addr, error);
    if (status) return status;
    return native ? check_native(v, error) : sw_create_own_device(v, index, minimal, error);
}

static sw_status open_device(int index, const void *native, sw_device **device, sw_error *error) {
    const char *limits = getenv("STRIDEWISE_VULKAN_LIMITS");
    const bool minimal = limits && *limits;
    if (minimal && strcmp(limits, "minimum") != 0)
        return SW_FAIL(error, SW_INVALID, "STRIDEWISE_VULKAN_LIMITS is '%s', not minimum", limits);
    uint32_t disabled;
    const sw_status read = sw_read_disabled_features(&disabled, error);
    if (read) return read;
    sw_vulkan *v = calloc(1, sizeof *v);
    if (!v) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a device");
    v->disabled = disabled;
    v->gpu = (sw_gpu){.device = {.solvers = sw_vulkan_solvers,
                                 .allocate = sw_vulkan_allocate,
                                 .release = sw_vulkan_release,
                                 .copy = sw_vulkan_copy,
                                 .close = close_device},
                      .cost_factors = sw_vulkan_cost_factors,
                      .load = sw_vulkan_load,
                      .unload = sw_vulkan_unload,
                      .run = sw_vulkan_run};
    pthread_mutex_init(&v->buffers_lock, NULL);
    pthread_mutex_init(&v->pipelines_lock, NULL);
    pthread_mutex_init(&v->queue_lock, NULL);
    sw_status status = connect(v, index, native, minimal, error);
    if (!status) describe(v, minimal);
    if (!status) status = sw_complete_gpu(&v->gpu, error);
    if (!status) status = sw_start_pipelines(v, error);
    if (!status && v->native.queue) status = sw_start_queue(v, error);
    if (status) close_device(&v->gpu.device);
    else *device = &v->gpu.device;
    return status;
}

SW_MODULE_API extern const sw_module sw_gpu_module;
const sw_module sw_gpu_module = SW_MODULE(open_device);
