#include "own_device.h"

bool open_own_device(sw_vulkan_device *native, uint32_t api_version, const void *features) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = api_version};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pNext = features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue};
    uint32_t count = 1;
    VkPhysicalDeviceProperties properties;
    if (vkCreateInstance(&instance, NULL, &native->instance) ||
        vkEnumeratePhysicalDevices(native->instance, &count, &native->physical_device) < 0 ||
        !count)
        return false;
    vkGetPhysicalDeviceProperties(native->physical_device, &properties);
    if (properties.apiVersion < api_version ||
        vkCreateDevice(native->physical_device, &device, NULL, &native->device))
        return false;
    vkGetDeviceQueue(native->device, 0, 0, &native->queue);
    return true;
}

void close_own_device(const sw_vulkan_device *native) {
    vkDestroyDevice(native->device, NULL);
    vkDestroyInstance(native->instance, NULL);
}
