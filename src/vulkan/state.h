/* A Vulkan device, and the parts of the module that work on it. */
#ifndef SW_VULKAN_STATE_H
#define SW_VULKAN_STATE_H

#include <pthread.h>
#include <string.h>

#include "core/status.h"
#include "gpu/device.h"
#include "vulkan/api.h"
#include "vulkan/spirv.h"

enum { SW_OWN_SETS = 256, SW_UNIFORM_BYTES = SW_CODEBOOKS_AT + 4 * SW_CODEBOOK_WORDS };

/* Older headers lack these. */
#define SW_VULKAN_1_2 (1U << 22 | 2U << 12)
#define SW_VULKAN_1_3 (1U << 22 | 3U << 12)

enum { SW_KEEPS_SUBNORMALS = 1, SW_KEEPS_INFINITIES_AND_NANS = 2 };

/* The last two are mapped. */
typedef enum { SW_OPERANDS, SW_STAGING, SW_PARAMETERS } sw_memory_use;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory; /* none if the buffer is the caller's */
    VkDeviceSize bytes;
    char *mapped;
} sw_vulkan_buffer;

typedef struct {
    sw_gpu gpu;
    sw_vulkan_api vk;
    sw_vulkan_device native;
    bool owned; /* the instance and device are ours */
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize largest_buffer;
    uint32_t driver;          /* a VkDriverId, or 0 if the device does not say */
    uint32_t features;        /* that shaders may use, as spirv.h numbers them */
    uint32_t float_controls;  /* that the device offers for f32 */
    uint32_t matrix_sizes[3]; /* M, N and K */
    uint32_t disabled;        /* public bits of features, by the environment */
    bool sets_subgroup_size, has_slow_matrices;

    pthread_mutex_t buffers_lock;
    sw_vulkan_buffer *buffers;
    size_t buffer_count;
    uint64_t first_address; /* 0 until there is a buffer */

    pthread_mutex_t pipelines_lock;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipelineCache cache;
    size_t saved_bytes;
    int compiled, compiled_at_save; /* pipelines */
    struct sw_kept_pipeline *pipelines;

    pthread_mutex_t queue_lock;
    VkCommandPool command_pool;
    sw_vulkan_stream own;
    VkFence fence;
    bool unfinished;        /* a wait failed, so the commands may still be in use */
    VkQueryPool timestamps; /* none if the queue has no clock */
    uint64_t timestamp_mask;
    sw_vulkan_buffer staging;
} sw_vulkan;

typedef struct {
    VkPipeline fast, general;
    uint32_t alignment; /* that `fast` needs, as SW_SPEC_ALIGNED. `general` needs none. */
} sw_pipelines;

struct sw_program {
    sw_vulkan_buffer parameters;
    VkDeviceSize pitch;
    sw_pipelines pipelines[];
};

/* A call that fails leaves its handle undefined, and closing the device must find it null. */
static inline VkResult sw_null_on_failure(VkResult result, void *handle) {
    if (result) memset(handle, 0, sizeof(uint64_t)); /* the size of any non-dispatchable handle */
    return result;
}
#define SW_CREATE(v, Kind, about, handle)                                                          \
    sw_null_on_failure((v)->vk.Create##Kind((v)->native.device, about, NULL, handle), handle)

/* instance.c */
sw_status sw_create_own_device(sw_vulkan *v, int index, bool minimal, sw_error *error);

/* features.c */
sw_status sw_read_disabled_features(uint32_t *disabled, sw_error *error);
/* Those of the wanted public bits that a device could be created with. */
uint32_t sw_offered_features(sw_vulkan *v, uint32_t wanted);
void sw_read_capabilities(sw_vulkan *v); /* settles what the shaders use */
void sw_list_missing_features(const sw_vulkan *v, bool minimal, char *text, size_t size);
bool sw_has_extension(const sw_vulkan *v, const char *name);

/* float_controls.c. The caller frees the copy, which is NULL if there is no memory. */
uint32_t *sw_add_float_controls(const sw_spirv *spirv, uint32_t wanted, size_t *bytes);

/* memory.c */
sw_status sw_create_buffer(const sw_vulkan *v, VkDeviceSize bytes, VkBufferUsageFlags usage,
                           sw_memory_use use, sw_vulkan_buffer *b, sw_error *error);
void sw_destroy_buffer(const sw_vulkan *v, sw_vulkan_buffer *b);
sw_status sw_vulkan_allocate(sw_device *device, const void *native, size_t bytes, void **address,
                             sw_error *error);
void sw_vulkan_release(sw_device *device, void *address);
sw_status sw_locate(sw_vulkan *v, uint64_t address, uint64_t bytes, const char *name,
                    VkDescriptorBufferInfo *found, sw_error *error);

/* pipelines.c */
sw_status sw_start_pipelines(sw_vulkan *v, sw_error *error);
void sw_stop_pipelines(sw_vulkan *v);
sw_status sw_vulkan_load(sw_gpu *gpu, const sw_launch *launches, int count, sw_program **program,
                         sw_error *error);
void sw_vulkan_unload(sw_gpu *gpu, sw_program *program);

/* solvers.c */
extern const sw_solver *const sw_vulkan_solvers[];
extern const sw_cost_factor sw_vulkan_cost_factors[];

/* cache.c. A file that cannot be read or written is no error. */
VkResult sw_open_cache(sw_vulkan *v);
void sw_save_cache(sw_vulkan *v);

/* commands.c */
void sw_record_barrier(const sw_vulkan *v, VkCommandBuffer commands, bool with_host);
sw_status sw_check_addresses(sw_vulkan *v, const sw_gpu_run *run, sw_error *error);
sw_status sw_record(sw_vulkan *v, const sw_program *program, const sw_gpu_run *run, int first,
                    int end, const sw_vulkan_stream *stream, sw_error *error);

/* queue.c */
sw_status sw_start_queue(sw_vulkan *v, sw_error *error);
void sw_stop_queue(sw_vulkan *v);
sw_status sw_vulkan_run(sw_gpu *gpu, const sw_program *program, const sw_gpu_run *run,
                        sw_error *error);
sw_status sw_vulkan_copy(sw_device *device, void *to, const void *from, size_t bytes, bool upload,
                         sw_error *error);

#endif
