/* Compiling a plan's launches. Small ones share pipelines that read their specialization constants
 * at run time, and a large one gets a pipeline with them compiled in. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/types.h"
#include "vulkan/state.h"

/* The words are in the order of the shader's constants. */
typedef struct {
    uint32_t config[SW_CONFIG_WORDS], spec[SW_SPECS], shared_words, matrix_sizes[3], unused;
    const sw_gpu_code *code;
} recipe;

_Static_assert(offsetof(recipe, code) == offsetof(recipe, unused) + sizeof(uint32_t),
               "recipes are compared as bytes, so they must have no padding");

struct sw_kept_pipeline {
    struct sw_kept_pipeline *next;
    recipe recipe;
    VkPipeline pipeline;
};

enum {
    CONSTANTS = offsetof(recipe, unused) / sizeof(uint32_t),
    BINDINGS = SW_VULKAN_UNIFORM_BUFFERS + SW_VULKAN_STORAGE_BUFFERS
};

sw_status sw_start_pipelines(sw_vulkan *v, sw_error *error) {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){
            i, i ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1,
            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    const VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = (uint32_t)(BINDINGS - v->gpu.limits.few_bindings),
        .pBindings = bindings};
    const VkPushConstantRange starts = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                        sizeof(uint32_t[SW_GPU_OPERANDS])};
    const VkPipelineLayoutCreateInfo layout = {.sType =
                                                   VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &v->set_layout,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &starts};
    VkResult result = SW_CREATE(v, DescriptorSetLayout, &set, &v->set_layout);
    if (!result) result = SW_CREATE(v, PipelineLayout, &layout, &v->layout);
    if (!result) result = sw_open_cache(v);
    return sw_vulkan_status(result, "preparing for pipelines", error);
}

void sw_stop_pipelines(sw_vulkan *v) {
    VkDevice device = v->native.device;
    for (struct sw_kept_pipeline *kept; (kept = v->pipelines); free(kept)) {
        v->pipelines = kept->next;
        v->vk.DestroyPipeline(device, kept->pipeline, NULL);
    }
    if (v->compiled > v->compiled_at_save) sw_save_cache(v);
    v->vk.DestroyPipelineCache(device, v->cache, NULL);
    v->vk.DestroyPipelineLayout(device, v->layout, NULL);
    v->vk.DestroyDescriptorSetLayout(device, v->set_layout, NULL);
}

/* An `alignment` of 0 asks for the general pipeline. A halo kernel's shared memory depends on the
 * problem. It is rounded up, so that images of about one size share a pipeline, and the general one
 * has all that the device has. */
static recipe recipe_for(const sw_vulkan *v, const sw_launch *launch, uint32_t alignment) {
    const bool fast = alignment;
    recipe r = {.shared_words = launch->shared_words, .code = launch->code};
    const uint32_t most = v->gpu.limits.shared_bytes / 4;
    if (launch->parameters.halo.slots)
        r.shared_words =
            fast ? (uint32_t)sw_min(sw_round_up(r.shared_words, most / 12), most) : most;
    memcpy(r.matrix_sizes, v->matrix_sizes, sizeof r.matrix_sizes);
    const uint32_t *given = launch->parameters.contraction.spec;
    memcpy(r.config, launch->config, sizeof r.config);
    for (int i = 0; i < SW_SPECS; i++) r.spec[i] = fast ? given[i] : SW_ANY;
    /* Each of these would bring in much code that most problems do not need. */
    r.spec[SW_SPEC_INTEGER_SUMS] = given[SW_SPEC_INTEGER_SUMS];
    if (!fast && given[SW_AT_IDS] == SW_GPU_ABSENT && !SW_CODE_HAS(given[SW_AT_W], SW_QUANTIZED)) {
        r.spec[SW_AT_IDS] = SW_GPU_ABSENT;
        r.spec[SW_AT_W] = SW_ANY_ELEMENT;
    }
    r.spec[SW_SPEC_ALIGNED] = alignment;
    return r;
}

static VkResult compile(sw_vulkan *v, const recipe *r, VkPipeline *pipeline) {
    const sw_spirv *spirv = r->code->forms;
    while (spirv->features & ~v->features) spirv++;
    assert(spirv->words);
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO};
    uint32_t *words = sw_add_float_controls(spirv, v->float_controls, &code.codeSize);
    if (!words) return VK_ERROR_OUT_OF_HOST_MEMORY;
    code.pCode = words;
    VkShaderModule shader;
    VkResult result = SW_CREATE(v, ShaderModule, &code, &shader);
    free(words);
    if (result) return result;
    VkSpecializationMapEntry entries[CONSTANTS];
    for (uint32_t i = 0; i < CONSTANTS; i++) entries[i] = (VkSpecializationMapEntry){i, 4 * i, 4};
    VkComputePipelineCreateInfo about = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = shader,
                  .pName = "main",
                  .pSpecializationInfo = &(VkSpecializationInfo){CONSTANTS, entries, sizeof *r, r}},
        .layout = v->layout};
#if SW_IS_BUILT(SW_WITH_MATRICES)
    /* A matrix is spread over a whole subgroup, and the workgroup is four of those. */
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = v->gpu.limits.subgroup};
    if (spirv->features & SW_WITH_MATRICES) {
        about.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        about.stage.pNext = v->sets_subgroup_size ? &subgroup : NULL;
    }
#endif
    result = v->vk.CreateComputePipelines(v->native.device, v->cache, 1, &about, NULL, pipeline);
    v->vk.DestroyShaderModule(v->native.device, shader, NULL);
    return result;
}

static VkResult pipeline_for(sw_vulkan *v, const sw_launch *launch, uint32_t alignment,
                             VkPipeline *pipeline) {
    const recipe r = recipe_for(v, launch, alignment);
    struct sw_kept_pipeline *kept = v->pipelines;
    while (kept && memcmp(&kept->recipe, &r, sizeof r) != 0) kept = kept->next;
    if (kept) {
        *pipeline = kept->pipeline;
        return VK_SUCCESS;
    }
    kept = malloc(sizeof *kept);
    const VkResult result = kept ? compile(v, &r, pipeline) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result) {
        free(kept);
        return result;
    }
    *kept = (struct sw_kept_pipeline){v->pipelines, r, *pipeline};
    v->pipelines = kept;
    v->compiled++;
    return VK_SUCCESS;
}

/* The cache's file is written whole, so it waits until the pipelines have doubled. */
static VkResult compile_all(sw_vulkan *v, const sw_launch *launches, int count, sw_pipelines *p) {
    VkResult result = VK_SUCCESS;
    for (int i = 0; i < count && !result; i++) {
        /* The caller's pointers are expected to be aligned. */
        uint64_t offsets[SW_GPU_OPERANDS];
        for (int o = 0; o < SW_GPU_OPERANDS; o++) offsets[o] = (uint64_t)launches[i].operand[o].low;
        p[i].alignment = launches[i].large ? sw_alignment_at(&launches[i], offsets) : 0;
        result = pipeline_for(v, &launches[i], 0, &p[i].general);
        if (!result && p[i].alignment)
            result = pipeline_for(v, &launches[i], p[i].alignment, &p[i].fast);
    }
    if (v->compiled > 2 * v->compiled_at_save) sw_save_cache(v);
    return result;
}

sw_status sw_vulkan_load(sw_gpu *gpu, const sw_launch *launches, int count, sw_program **program,
                         sw_error *error) {
    sw_vulkan *v = (sw_vulkan *)gpu;
    sw_program *p = calloc(1, sizeof *p + (size_t)count * sizeof *p->pipelines);
    if (!p) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");
    _Static_assert(sizeof launches->parameters <= SW_CODEBOOKS_AT, "the codebooks come after them");
    /* Where no launch reads the codebooks, the uniform ranges overlap. */
    bool looks_up = false;
    for (int i = 0; i < count; i++)
        looks_up |= SW_CODE_HAS(launches[i].parameters.contraction.spec[SW_AT_W], SW_CODEBOOK);
    p->pitch = (VkDeviceSize)sw_round_up(
        looks_up ? SW_UNIFORM_BYTES : (int64_t)sizeof launches->parameters,
        (int64_t)v->properties.limits.minUniformBufferOffsetAlignment);
    pthread_mutex_lock(&v->pipelines_lock);
    sw_status status = sw_vulkan_status(compile_all(v, launches, count, p->pipelines),
                                        "compiling a shader", error);
    pthread_mutex_unlock(&v->pipelines_lock);
    if (!status)
        status = sw_create_buffer(v, (size_t)count * p->pitch + SW_UNIFORM_BYTES,
                                  VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, SW_PARAMETERS, &p->parameters,
                                  error);
    for (size_t i = 0; i < (size_t)count && !status; i++) {
        char *to = p->parameters.mapped + i * p->pitch;
        memcpy(to, &launches[i].parameters, sizeof launches->parameters);
        if (looks_up)
            memcpy(to + SW_CODEBOOKS_AT, sw_codebook_words, SW_UNIFORM_BYTES - SW_CODEBOOKS_AT);
    }
    if (status) free(p);
    else *program = p;
    return status;
}

void sw_vulkan_unload(sw_gpu *gpu, sw_program *program) {
    sw_destroy_buffer((sw_vulkan *)gpu, &program->parameters);
    free(program);
}
