/* Running on the caller's own Vulkan device. A program that lets the context make a device needs
 * only stridewise.h. */
#ifndef STRIDEWISE_VULKAN_H
#define STRIDEWISE_VULKAN_H

#include <stridewise/stridewise.h>
#include <vulkan/vulkan_core.h>

/* For sw_vulkan_device.features. Each bit says that the device was created with what its comment
 * lists. Setting any needs storage_16_bit, and an api_version of Vulkan 1.3 or later. */
enum {
    SW_VULKAN_INTEGER_DOT_PRODUCT = 1, /* shaderIntegerDotProduct */
    /* The extension VK_KHR_cooperative_matrix, with cooperativeMatrix, shaderFloat16,
     * vulkanMemoryModel, subgroupSizeControl and computeFullSubgroups */
    SW_VULKAN_COOPERATIVE_MATRIX = 2
};

/* For sw_vulkan_device.flags. */
enum {
    /* sw_plan_create may use the queue to check the solver that it picks. Otherwise it keeps to the
     * general solvers, unless another is named or is in the find-db. */
    SW_VULKAN_CHECK_PLANS = 1
};

/* For sw_context_options.native. The handles must outlive the context and its plans. */
typedef struct sw_vulkan_device {
    size_t size;
    VkInstance instance; /* Vulkan 1.1 or later */
    VkPhysicalDevice physical_device;
    VkDevice device; /* if it has vulkanMemoryModel, it needs vulkanMemoryModelDeviceScope too */
    PFN_vkGetInstanceProcAddr get_instance_proc_addr; /* NULL: the system loader's */
    /* Optional, for sw_upload, sw_download, sw_find, SW_VULKAN_CHECK_PLANS and runs without a
     * stream. Nothing else may use it during those calls. */
    VkQueue queue;
    uint32_t queue_family;
    /* storageBuffer16BitAccess is enabled. Without it f16 outputs are slower, and a bias with a
     * residual takes a workspace and a second pass. */
    int storage_16_bit;
    uint32_t api_version; /* the apiVersion that the instance was created with; 0 stands for 1.1 */
    uint32_t features;    /* bits that this version does not know are ignored */
    uint64_t flags;
} sw_vulkan_device;

/* What each of sw_plan_launches and sw_plan_pack_launches takes from the pool: one descriptor set,
 * with so many of each. */
enum { SW_VULKAN_STORAGE_BUFFERS = 5, SW_VULKAN_UNIFORM_BUFFERS = 1 };

/* For sw_buffers.stream. A run records compute dispatches, with barriers between them; those before
 * and after are the caller's. It rebinds the compute pipeline, set 0 and the push constants. Keep
 * the plan and the pool's sets until the commands have finished. */
typedef struct sw_vulkan_stream {
    size_t size;
    VkCommandBuffer commands; /* being recorded */
    VkDescriptorPool pool;
} sw_vulkan_stream;

#endif
