/* What a device has beyond Vulkan 1.1, and which of that the shaders may use. A feature needs three
 * things: a glslc and headers that could build it, a device that offers it, and that it was enabled
 * when the device was created. */
#include <stdio.h>
#include <stdlib.h>

#include "vulkan/state.h"

enum { MAX_MATRIX_KINDS = 256, SUBGROUPS_IN_A_WORKGROUP = 4 };

static bool has_version(const sw_vulkan *v, uint32_t version) {
    return v->native.api_version >= version && v->properties.apiVersion >= version;
}

bool sw_has_extension(const sw_vulkan *v, const char *name) {
    uint32_t count = 0;
    v->vk.EnumerateDeviceExtensionProperties(v->native.physical_device, NULL, &count, NULL);
    VkExtensionProperties *list = calloc(count + 1, sizeof *list);
    if (!list ||
        v->vk.EnumerateDeviceExtensionProperties(v->native.physical_device, NULL, &count, list) < 0)
        count = 0;
    while (count && strcmp(list[count - 1].extensionName, name) != 0) count--;
    free(list);
    return count;
}

static void read_properties(const sw_vulkan *v, void *properties) {
    v->vk.GetPhysicalDeviceProperties2(
        v->native.physical_device,
        &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = properties});
}

static VkPhysicalDeviceSubgroupProperties subgroups_of(const sw_vulkan *v) {
    VkPhysicalDeviceSubgroupProperties p = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    read_properties(v, &p);
    return p;
}

static bool has_subgroup_arithmetic(const sw_vulkan *v) {
    const VkPhysicalDeviceSubgroupProperties p = subgroups_of(v);
    return p.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
           p.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
}

#if SW_BUILT_FEATURES > 3
static void read_features(const sw_vulkan *v, void *features) {
    v->vk.GetPhysicalDeviceFeatures2(
        v->native.physical_device,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = features});
}
#endif

#if SW_BUILT_FEATURES & 8
/* The kernels' tiles are multiples of 16 in each direction. */
static bool is_usable(const VkCooperativeMatrixPropertiesKHR *kind) {
    const uint32_t sizes[] = {kind->MSize, kind->NSize, kind->KSize};
    for (int i = 0; i < 3; i++)
        if (sizes[i] != 8 && sizes[i] != 16) return false;
    return kind->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           kind->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           kind->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           kind->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           kind->scope == VK_SCOPE_SUBGROUP_KHR && !kind->saturatingAccumulation;
}

/* Takes the largest that multiplies f16 and sums in f32. */
static bool choose_matrix(sw_vulkan *v) {
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)v->native.get_instance_proc_addr(
            v->native.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    VkCooperativeMatrixPropertiesKHR kinds[MAX_MATRIX_KINDS];
    uint32_t count = MAX_MATRIX_KINDS, most = 0;
    for (uint32_t i = 0; i < count; i++)
        kinds[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (!list || list(v->native.physical_device, &count, kinds) < 0) return false;
    for (const VkCooperativeMatrixPropertiesKHR *k = kinds; k < kinds + count; k++) {
        if (!is_usable(k) || k->MSize * k->NSize * k->KSize <= most) continue;
        most = k->MSize * k->NSize * k->KSize;
        memcpy(v->matrix_sizes, (uint32_t[]){k->MSize, k->NSize, k->KSize}, sizeof v->matrix_sizes);
    }
    return most;
}

static bool offers_matrices(sw_vulkan *v) {
    if (!sw_has_extension(v, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return false;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR own = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &own};
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .pNext = &of_1_2};
    read_features(v, &of_1_3);
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR stages = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        .pNext = &stages};
    read_properties(v, &sizes);
    /* A pipeline that asks for no size gets this one too. */
    v->gpu.limits.subgroup = subgroups_of(v).subgroupSize;
    v->sets_subgroup_size = sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT &&
                            sizes.maxComputeWorkgroupSubgroups >= SUBGROUPS_IN_A_WORKGROUP;
    return own.cooperativeMatrix && of_1_2.shaderFloat16 && of_1_2.vulkanMemoryModel &&
           of_1_2.vulkanMemoryModelDeviceScope && of_1_3.subgroupSizeControl &&
           of_1_3.computeFullSubgroups &&
           stages.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
           v->gpu.limits.subgroup >= 4 && choose_matrix(v);
}
#endif

uint32_t sw_offered_features(sw_vulkan *v) {
    uint32_t features = 0;
    if (!has_version(v, SW_VULKAN_1_3)) return features;
#if SW_BUILT_FEATURES & 4
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    read_features(v, &of_1_3);
    if (of_1_3.shaderIntegerDotProduct && has_subgroup_arithmetic(v))
        features |= SW_VULKAN_INTEGER_DOT_PRODUCT;
#endif
#if SW_BUILT_FEATURES & 8
    if (offers_matrices(v)) features |= SW_VULKAN_COOPERATIVE_MATRIX;
#endif
    return features;
}

/* Properties of an extension that the device has may be read whether or not it is enabled. */
static void read_driver_and_largest_buffer(sw_vulkan *v) {
    VkPhysicalDeviceMaintenance3Properties allocations = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    read_properties(v, &allocations);
    v->largest_buffer = allocations.maxMemoryAllocationSize;
#ifdef VK_KHR_maintenance4
    VkPhysicalDeviceMaintenance4PropertiesKHR buffers = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES_KHR,
        .maxBufferSize = v->largest_buffer};
    if (has_version(v, SW_VULKAN_1_3) || sw_has_extension(v, "VK_KHR_maintenance4"))
        read_properties(v, &buffers);
    if (buffers.maxBufferSize < v->largest_buffer) v->largest_buffer = buffers.maxBufferSize;
#endif
    VkPhysicalDeviceDriverPropertiesKHR driver = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR};
    if (has_version(v, SW_VULKAN_1_2) || sw_has_extension(v, "VK_KHR_driver_properties"))
        read_properties(v, &driver);
    v->driver = driver.driverID;
}

/* These need no feature to be enabled. Some devices cannot treat f32's subnormals apart from f16's.
 */
static uint32_t float_controls_of(const sw_vulkan *v) {
    VkPhysicalDeviceFloatControlsPropertiesKHR p = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES_KHR};
    if (has_version(v, SW_VULKAN_1_2)) read_properties(v, &p);
    const bool apart =
        p.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE_KHR;
    return (p.shaderDenormPreserveFloat32 && apart ? SW_KEEPS_SUBNORMALS : 0) |
           (p.shaderSignedZeroInfNanPreserveFloat32 ? SW_KEEPS_INFINITIES_AND_NANS : 0);
}

void sw_read_capabilities(sw_vulkan *v) {
    v->float_controls = float_controls_of(v);
    read_driver_and_largest_buffer(v);
    sw_gpu_limits *limits = &v->gpu.limits;
    if (limits->few_bindings) return;
    const uint32_t usable = v->native.features & sw_offered_features(v);
    v->features = SW_WITH_FULL_BINDINGS | (has_subgroup_arithmetic(v) ? SW_WITH_SUBGROUPS : 0);
    if (usable & SW_VULKAN_INTEGER_DOT_PRODUCT) {
        v->features |= SW_WITH_DOT_PRODUCT;
        limits->features |= SW_HAS_DOT_PRODUCT;
    }
    if (usable & SW_VULKAN_COOPERATIVE_MATRIX) {
        v->features |= SW_WITH_MATRICES;
        limits->features |= SW_HAS_MATRICES;
    }
}

void sw_list_missing_features(const sw_vulkan *v, bool minimal, char *text, size_t size) {
    static const struct {
        uint32_t feature, public_bit;
        const char *name;
    } kinds[] = {{SW_WITH_DOT_PRODUCT, SW_VULKAN_INTEGER_DOT_PRODUCT, "integer dot products"},
                 {SW_WITH_MATRICES, SW_VULKAN_COOPERATIVE_MATRIX, "cooperative matrices"}};
    *text = 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !minimal; i++) {
        if (v->features & kinds[i].feature) continue;
        const char *cause =
            !(SW_BUILT_FEATURES & kinds[i].feature) ? "built with an old glslc or headers"
            : !v->owned && !(v->native.features & kinds[i].public_bit) ? "not enabled"
                                                                       : "the driver lacks them";
        snprintf(text + strlen(text), size - strlen(text), ", no %s (%s)", kinds[i].name, cause);
    }
}
