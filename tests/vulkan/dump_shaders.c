/* Writes the shaders that the module would compile on a card that no test machine has, so that
 * spirv-val can check them. A loader lends the real device that card's features and sizes, and
 * keeps every shader from the driver. Each pipeline gets NUMBER.spv, and a line with its solver and
 * constants. Usage: dump-shaders SUBGROUP M N K SHARED-BYTES */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "own_device.h"

enum { SUBGROUP, MATRIX_M, MATRIX_N, MATRIX_K, SHARED_BYTES, SIZES };

static uint32_t sizes[SIZES];
static const char *solver;
static int pipelines;

static VkResult list_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                VkExtensionProperties *list) {
    (void)device, (void)layer;
    *count = 1;
    if (list) *list = (VkExtensionProperties){VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, 1};
    return VK_SUCCESS;
}

static void report_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
    vkGetPhysicalDeviceFeatures2(device, features);
    for (VkBaseOutStructure *s = features->pNext; s; s = s->pNext)
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR)
            ((VkPhysicalDeviceCooperativeMatrixFeaturesKHR *)s)->cooperativeMatrix = VK_TRUE;
}

static void report_limits(VkPhysicalDevice device, VkPhysicalDeviceProperties *p) {
    vkGetPhysicalDeviceProperties(device, p);
    p->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    p->limits.maxComputeSharedMemorySize = sizes[SHARED_BYTES];
}

static void report_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *p) {
    vkGetPhysicalDeviceProperties2(device, p);
    for (VkBaseOutStructure *s = p->pNext; s; s = s->pNext) {
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES)
            ((VkPhysicalDeviceFloatControlsProperties *)s)->shaderDenormPreserveFloat32 = VK_TRUE;
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
            ((VkPhysicalDeviceSubgroupProperties *)s)->subgroupSize = sizes[SUBGROUP];
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR)
            ((VkPhysicalDeviceCooperativeMatrixPropertiesKHR *)s)
                ->cooperativeMatrixSupportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
    }
}

static VkResult list_matrices(VkPhysicalDevice device, uint32_t *count,
                              VkCooperativeMatrixPropertiesKHR *kind) {
    (void)device;
    *count = 1;
    *kind = (VkCooperativeMatrixPropertiesKHR){.sType = kind->sType,
                                               .MSize = sizes[MATRIX_M],
                                               .NSize = sizes[MATRIX_N],
                                               .KSize = sizes[MATRIX_K],
                                               .AType = VK_COMPONENT_TYPE_FLOAT16_KHR,
                                               .BType = VK_COMPONENT_TYPE_FLOAT16_KHR,
                                               .CType = VK_COMPONENT_TYPE_FLOAT32_KHR,
                                               .ResultType = VK_COMPONENT_TYPE_FLOAT32_KHR,
                                               .scope = VK_SCOPE_SUBGROUP_KHR};
    return VK_SUCCESS;
}

static VkResult write_shader(VkDevice device, const VkShaderModuleCreateInfo *about,
                             const VkAllocationCallbacks *calls, VkShaderModule *shader) {
    (void)device, (void)calls;
    char name[32];
    snprintf(name, sizeof name, "%d.spv", pipelines);
    FILE *file = fopen(name, "wb");
    if (!file || !fwrite(about->pCode, about->codeSize, 1, file) || fclose(file)) exit(1);
    *shader = VK_NULL_HANDLE;
    return VK_SUCCESS;
}

static VkResult print_pipeline(VkDevice device, VkPipelineCache cache, uint32_t count,
                               const VkComputePipelineCreateInfo *about,
                               const VkAllocationCallbacks *calls, VkPipeline *pipeline) {
    (void)device, (void)cache, (void)count, (void)calls;
    const VkSpecializationInfo *constants = about->stage.pSpecializationInfo;
    printf("%d.spv %s", pipelines++, solver);
    for (uint32_t i = 0; i < constants->mapEntryCount; i++)
        printf(" %u:%u", constants->pMapEntries[i].constantID,
               ((const uint32_t *)constants->pData)[constants->pMapEntries[i].offset / 4]);
    printf("\n");
    *pipeline = VK_NULL_HANDLE;
    return VK_SUCCESS;
}

static PFN_vkVoidFunction load(VkInstance instance, const char *name) {
    const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkEnumerateDeviceExtensionProperties", (PFN_vkVoidFunction)list_extensions},
        {"vkGetPhysicalDeviceFeatures2", (PFN_vkVoidFunction)report_features},
        {"vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)report_limits},
        {"vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)report_properties},
        {"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", (PFN_vkVoidFunction)list_matrices},
        {"vkCreateShaderModule", (PFN_vkVoidFunction)write_shader},
        {"vkCreateComputePipelines", (PFN_vkVoidFunction)print_pipeline}};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strcmp(name, own[i].name)) return own[i].function;
    return vkGetInstanceProcAddr(instance, name);
}

/* Each problem is large, so that it gets a specialized pipeline beside the general one. */
static void plan_each_solver(sw_context *context, sw_op op, sw_layout x, sw_layout w, sw_layout y,
                             int64_t groups) {
    const sw_problem problem = {.size = sizeof problem,
                                .op = op,
                                .policy = SW_POLICY_F16 | SW_POLICY_INT8,
                                .x = &x,
                                .w = &w,
                                .y = &y,
                                .groups = groups};
    for (int i = 0; (solver = sw_solver_name(context, op, i)); i++) {
        sw_plan *plan;
        sw_plan_create(context, &problem,
                       &(sw_plan_options){.size = sizeof(sw_plan_options), .solver = solver}, &plan,
                       NULL);
        sw_plan_destroy(plan);
    }
}

#define IMAGES(n, c, side) sw_layout_channels_last(SW_F16, 4, (int64_t[]){n, c, side, side})
#define MATRIX(type, rows, columns) sw_layout_packed(type, 2, (int64_t[]){rows, columns})

int main(int count, char **words) {
    sw_vulkan_device native = {.size = sizeof native,
                               .get_instance_proc_addr = load,
                               .storage_16_bit = 1,
                               .api_version = VK_API_VERSION_1_3,
                               .features =
                                   SW_VULKAN_INTEGER_DOT_PRODUCT | SW_VULKAN_COOPERATIVE_MATRIX};
    if (count != SIZES + 1) return 2;
    for (int i = 0; i < SIZES; i++) sizes[i] = (uint32_t)strtoul(words[i + 1], NULL, 10);
    if (!open_own_device(&native, native.api_version, NULL)) return SKIPPED;
    const sw_context_options options = {
        .size = sizeof options, .device = "vulkan", .find_db = "", .native = &native};
    sw_context *context;
    if (sw_context_create(&options, &context, NULL)) return 1;
    plan_each_solver(context, SW_OP_CONV, IMAGES(1, 64, 34), IMAGES(128, 64, 3), IMAGES(1, 128, 32),
                     1);
    plan_each_solver(context, SW_OP_CONV, IMAGES(1, 64, 98), IMAGES(64, 1, 3), IMAGES(1, 64, 96),
                     64);
    for (int64_t columns = 1; columns <= 64; columns *= 64)
        plan_each_solver(context, SW_OP_MATMUL, MATRIX(SW_F32, columns, 2048),
                         MATRIX(SW_Q4_K, 2048, 2048), MATRIX(SW_F32, columns, 2048), 0);
    sw_context_destroy(context);
    close_own_device(&native);
    return 0;
}
