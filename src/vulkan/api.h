/* The Vulkan functions that we call, looked up at run time. */
#ifndef SW_VULKAN_API_H
#define SW_VULKAN_API_H

#include <stridewise/vulkan.h>

/* clang-format off */
#define SW_VULKAN_FUNCTIONS(F)                                                                     \
    F(DestroyInstance) F(EnumeratePhysicalDevices) F(GetPhysicalDeviceProperties) \
    F(GetPhysicalDeviceProperties2) F(EnumerateDeviceExtensionProperties)                  \
    F(GetPhysicalDeviceFeatures2) F(GetPhysicalDeviceMemoryProperties)                             \
    F(GetPhysicalDeviceQueueFamilyProperties) F(CreateDevice) F(DestroyDevice) F(GetDeviceQueue)   \
    F(CreateBuffer) F(DestroyBuffer) F(GetBufferMemoryRequirements) F(AllocateMemory)              \
    F(FreeMemory) F(BindBufferMemory) F(MapMemory) F(CreateShaderModule) F(DestroyShaderModule)    \
    F(CreateDescriptorSetLayout) F(DestroyDescriptorSetLayout) F(CreatePipelineLayout)             \
    F(DestroyPipelineLayout) F(CreatePipelineCache) F(DestroyPipelineCache)                        \
    F(GetPipelineCacheData) F(CreateComputePipelines) F(DestroyPipeline) F(CreateDescriptorPool)   \
    F(DestroyDescriptorPool) F(ResetDescriptorPool) F(AllocateDescriptorSets)                      \
    F(UpdateDescriptorSets) F(CreateCommandPool) F(DestroyCommandPool) F(ResetCommandPool)         \
    F(AllocateCommandBuffers) F(BeginCommandBuffer) F(EndCommandBuffer) F(CreateFence)             \
    F(DestroyFence) F(ResetFences) F(WaitForFences) F(QueueSubmit) F(CreateQueryPool)              \
    F(DestroyQueryPool) F(GetQueryPoolResults) F(CmdResetQueryPool) F(CmdWriteTimestamp)           \
    F(CmdPipelineBarrier) F(CmdCopyBuffer) F(CmdBindPipeline) F(CmdBindDescriptorSets)             \
    F(CmdPushConstants) F(CmdDispatch)
/* clang-format on */

#define SW_VULKAN_MEMBER(name) PFN_vk##name name;
typedef struct {
    SW_VULKAN_FUNCTIONS(SW_VULKAN_MEMBER)
} sw_vulkan_api;

sw_status sw_find_loader(PFN_vkGetInstanceProcAddr *loader, sw_error *error);
sw_status sw_bind_vulkan(sw_vulkan_api *vk, const sw_vulkan_device *native, sw_error *error);

/* Our status for a result of the call that was `doing` something. */
sw_status sw_vulkan_status(VkResult result, const char *doing, sw_error *error);

#endif
