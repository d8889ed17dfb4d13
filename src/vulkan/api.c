#include "vulkan/api.h"

#include <string.h>

#include "core/os.h"
#include "core/status.h"

sw_status sw_find_loader(PFN_vkGetInstanceProcAddr *loader, sw_error *error) {
    const char *trouble;
#ifdef _WIN32
    void *library = sw_open_library("vulkan-1.dll", &trouble);
#else
    void *library = sw_open_library("libvulkan.so.1", &trouble);
    if (!library) library = sw_open_library("libvulkan.so", &trouble); /* as Android names it */
#endif
    void *entry = library ? sw_find_symbol(library, "vkGetInstanceProcAddr") : NULL;
    memcpy(loader, &entry, sizeof entry);
    return entry ? SW_OK
                 : SW_FAIL(error, SW_UNSUPPORTED,
                           "there is no Vulkan loader (Debian: libvulkan1; Windows: the GPU's "
                           "driver has it): %s",
                           trouble ? trouble : "no entry point");
}

sw_status sw_bind_vulkan(sw_vulkan_api *vk, const sw_vulkan_device *native, sw_error *error) {
    const char *missing = NULL;
#define BIND(name)                                                                                 \
    vk->name = (PFN_vk##name)native->get_instance_proc_addr(native->instance, "vk" #name);         \
    missing = vk->name ? missing : "vk" #name;
    SW_VULKAN_FUNCTIONS(BIND)
    return missing
               ? SW_FAIL(error, SW_UNSUPPORTED, "Vulkan 1.1 is needed, and %s is missing", missing)
               : SW_OK;
}

sw_status sw_vulkan_status(VkResult result, const char *doing, sw_error *error) {
    switch (result) {
    case VK_SUCCESS: return SW_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return SW_FAIL(error, SW_OUT_OF_MEMORY, "no host memory while %s", doing);
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return SW_FAIL(error, SW_OUT_OF_MEMORY, "no device memory while %s", doing);
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
        return SW_FAIL(error, SW_OUT_OF_MEMORY, "the descriptor pool ran out while %s", doing);
    case VK_ERROR_DEVICE_LOST:
        return SW_FAIL(error, SW_DEVICE_FAILED, "the device was lost while %s", doing);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return SW_FAIL(error, SW_UNSUPPORTED, "no Vulkan driver is installed");
    default:
        return SW_FAIL(error, SW_DEVICE_FAILED, "Vulkan returned %d while %s", (int)result, doing);
    }
}
