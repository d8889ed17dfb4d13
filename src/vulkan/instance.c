/* Making an instance and a device of our own. */
#include "vulkan/state.h"

enum { MAX_DEVICES = 64, MAX_FAMILIES = 32 };

static int rank_of(const VkPhysicalDeviceProperties *p) {
    if (p->apiVersion < VK_API_VERSION_1_1) return 0;
    return p->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU     ? 4
           : p->deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 3
           : p->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU            ? 1
                                                                     : 2;
}

static sw_status choose_device(sw_vulkan *v, int index, sw_error *error) {
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    if (v->vk.EnumeratePhysicalDevices(v->native.instance, &count, devices) < 0) count = 0;
    if (count && index >= (int)count)
        return SW_FAIL(error, SW_UNSUPPORTED, "there is no Vulkan device %d; the last is %u", index,
                       count - 1);
    for (int i = 0, best = 0; i < (int)count; i++) {
        VkPhysicalDeviceProperties properties;
        v->vk.GetPhysicalDeviceProperties(devices[i], &properties);
        if ((index >= 0 && i != index) || rank_of(&properties) <= best) continue;
        best = rank_of(&properties);
        v->native.physical_device = devices[i];
    }
    return v->native.physical_device ? SW_OK
                                     : SW_FAIL(error, SW_UNSUPPORTED, "no device has Vulkan 1.1");
}

/* One without graphics, if there is one, does not hold up the screen. */
static bool choose_family(sw_vulkan *v) {
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    bool found = false;
    v->vk.GetPhysicalDeviceQueueFamilyProperties(v->native.physical_device, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        const VkQueueFlags flags = families[i].queueFlags;
        if (!(flags & VK_QUEUE_COMPUTE_BIT) || (found && flags & VK_QUEUE_GRAPHICS_BIT)) continue;
        v->native.queue_family = i;
        found = true;
    }
    return found;
}

static sw_status create_device(sw_vulkan *v, bool minimal, sw_error *error) {
    sw_vulkan_device *n = &v->native;
    VkPhysicalDevice16BitStorageFeatures
        offered = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES},
        wanted = offered;
    v->vk.GetPhysicalDeviceFeatures2(
        n->physical_device,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &offered});
    wanted.storageBuffer16BitAccess = offered.storageBuffer16BitAccess && !minimal;
    n->storage_16_bit = (int)wanted.storageBuffer16BitAccess;
    n->features = n->storage_16_bit ? sw_offered_features(v, UINT32_MAX) : 0;
    /* A device that is not fully conformant, such as MoltenVK's, must be told that we know. */
    const char *extensions[2] = {"VK_KHR_portability_subset"};
    uint32_t count = sw_has_extension(v, extensions[0]);
#if SW_IS_BUILT(SW_WITH_DOT_PRODUCT | SW_WITH_MATRICES)
    const VkBool32 matrices = (n->features & SW_VULKAN_COOPERATIVE_MATRIX) != 0;
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .shaderFloat16 = matrices,
        .vulkanMemoryModel = matrices,
        .vulkanMemoryModelDeviceScope = matrices};
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .pNext = &of_1_2,
        .subgroupSizeControl = matrices,
        .computeFullSubgroups = matrices,
        .shaderIntegerDotProduct = (n->features & SW_VULKAN_INTEGER_DOT_PRODUCT) != 0};
    if (n->features) wanted.pNext = &of_1_3;
#endif
#if SW_IS_BUILT(SW_WITH_MATRICES)
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR of_matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = VK_TRUE};
    if (matrices) {
        of_1_2.pNext = &of_matrices;
        extensions[count++] = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
    }
#endif
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = n->queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo about = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      .pNext = &wanted,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue,
                                      .enabledExtensionCount = count,
                                      .ppEnabledExtensionNames = extensions};
    const VkResult result = v->vk.CreateDevice(n->physical_device, &about, NULL, &n->device);
    if (result) n->device = VK_NULL_HANDLE;
    else v->vk.GetDeviceQueue(n->device, n->queue_family, 0, &n->queue);
    return sw_vulkan_status(result, "opening the device", error);
}

/* A loader hides the drivers that are not fully conformant unless it is asked for them. One that
 * does not know the request hides none. The names are spelled out for the sake of older headers. */
static VkResult create_instance(sw_vulkan_device *n) {
    enum { ENUMERATE_PORTABILITY_BIT = 1 };
    const char *extension = "VK_KHR_portability_enumeration";
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pEngineName = "Stridewise",
                                           .apiVersion = n->api_version};
    VkInstanceCreateInfo about = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .flags = ENUMERATE_PORTABILITY_BIT,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = 1,
                                  .ppEnabledExtensionNames = &extension};
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)n->get_instance_proc_addr(NULL, "vkCreateInstance");
    const VkResult result = create(&about, NULL, &n->instance);
    if (result != VK_ERROR_EXTENSION_NOT_PRESENT) return result;
    about.flags = about.enabledExtensionCount = 0;
    return create(&about, NULL, &n->instance);
}

sw_status sw_create_own_device(sw_vulkan *v, int index, bool minimal, sw_error *error) {
    /* The most that we use. A device may have less. */
    v->native.api_version = SW_VULKAN_1_3;
    v->native.flags = SW_VULKAN_CHECK_PLANS;
    sw_status status = sw_vulkan_status(create_instance(&v->native), "starting Vulkan", error);
    v->owned = !status;
    if (!status) status = sw_bind_vulkan(&v->vk, &v->native, error);
    if (!status) status = choose_device(v, index, error);
    if (!status && !choose_family(v))
        status = SW_FAIL(error, SW_UNSUPPORTED, "the device has no compute queue");
    if (!status) v->vk.GetPhysicalDeviceProperties(v->native.physical_device, &v->properties);
    return status ? status : create_device(v, minimal, error);
}
