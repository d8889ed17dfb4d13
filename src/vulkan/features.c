/* What a device has beyond Vulkan 1.1, and which of that the shaders may use. A feature needs three
 * things: a glslc and headers that could build it, a device that offers it, and that it was enabled
 * when the device was created. */
#include <stdio.h>
#include <stdlib.h>

#include "vulkan/state.h"

enum { MAX_MATRIX_KINDS = 256, SUBGROUPS_IN_A_WORKGROUP = 4 };

static const struct {
    uint32_t feature, public_bit;
    const char *family, *name;
} optional[] = {
    {SW_WITH_DOT_PRODUCT, SW_VULKAN_INTEGER_DOT_PRODUCT, "int8", "integer dot products"},
    {SW_WITH_MATRICES, SW_VULKAN_COOPERATIVE_MATRIX, "coopmat", "cooperative matrices"}};
enum { OPTIONAL_FEATURES = sizeof optional / sizeof *optional };

/* The way round a driver that crashes or is slow on a feature that it offers. */
sw_status sw_read_disabled_features(uint32_t *disabled, sw_error *error) {
    const char *list = getenv("STRIDEWISE_VULKAN_DISABLE");
    *disabled = 0;
    for (const char *word = list; word && *word; word += strspn(word, ", ")) {
        const size_t length = strcspn(word, ", ");
        int i = 0;
        while (i < OPTIONAL_FEATURES && (strlen(optional[i].family) != length ||
                                         strncmp(word, optional[i].family, length) != 0))
            i++;
        if (i == OPTIONAL_FEATURES)
            return SW_FAIL(error, SW_INVALID,
                           "STRIDEWISE_VULKAN_DISABLE is '%.60s', not a list of int8 and coopmat",
                           list);
        *disabled |= optional[i].public_bit;
        word += length;
    }
    return SW_OK;
}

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

#if SW_IS_BUILT(SW_WITH_DOT_PRODUCT | SW_WITH_MATRICES)
static void read_features(const sw_vulkan *v, void *features) {
    v->vk.GetPhysicalDeviceFeatures2(
        v->native.physical_device,
        &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = features});
}
#endif

#if SW_IS_BUILT(SW_WITH_MATRICES)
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

/* AMD's own drivers offer matrices on cards that have no matrix units, which came with the same
 * generation as a fast dot product of mixed signs. On Intel's cards before Xe2, whose subgroups can
 * be smaller than 16, ggml's maintainers found them slower than plain shaders. */
static bool has_slow_matrices(const sw_vulkan *v) {
    enum { INTEL = 0x8086 };
    VkPhysicalDeviceVulkan12Properties of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceVulkan13Properties of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, .pNext = &of_1_2};
    read_properties(v, &of_1_3);
    if (of_1_2.driverID == VK_DRIVER_ID_AMD_PROPRIETARY ||
        of_1_2.driverID == VK_DRIVER_ID_AMD_OPEN_SOURCE)
        return !of_1_3.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
    return v->properties.vendorID == INTEL && of_1_3.minSubgroupSize < 16;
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
    v->has_slow_matrices = has_slow_matrices(v);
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

uint32_t sw_offered_features(sw_vulkan *v, uint32_t wanted) {
    uint32_t features = 0;
    wanted &= ~v->disabled;
    if (!wanted || !has_version(v, SW_VULKAN_1_3)) return features;
#if SW_IS_BUILT(SW_WITH_DOT_PRODUCT)
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    read_features(v, &of_1_3);
    if (of_1_3.shaderIntegerDotProduct && has_subgroup_arithmetic(v))
        features |= SW_VULKAN_INTEGER_DOT_PRODUCT;
#endif
#if SW_IS_BUILT(SW_WITH_MATRICES)
    if (wanted & SW_VULKAN_COOPERATIVE_MATRIX && offers_matrices(v))
        features |= SW_VULKAN_COOPERATIVE_MATRIX;
#endif
    return features & wanted;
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

/* These need no feature. Some devices cannot treat the subnormals of f32 and of f16 apart. */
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
    const uint32_t usable = sw_offered_features(v, v->native.features);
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

static const char *cause_of_absence(const sw_vulkan *v, uint32_t feature, uint32_t public_bit) {
    if (!SW_IS_BUILT(feature)) return "built with an old glslc or headers";
    if (v->disabled & public_bit) return "disabled";
    return !v->owned && !(v->native.features & public_bit) ? "not enabled"
                                                           : "the driver lacks them";
}

void sw_list_missing_features(const sw_vulkan *v, bool minimal, char *text, size_t size) {
    *text = 0;
    for (int i = 0; i < OPTIONAL_FEATURES && !minimal; i++)
        if (!(v->features & optional[i].feature))
            snprintf(text + strlen(text), size - strlen(text), ", no %s (%s)", optional[i].name,
                     cause_of_absence(v, optional[i].feature, optional[i].public_bit));
}
