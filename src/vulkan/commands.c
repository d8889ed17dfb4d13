/* Recording a plan's launches in a command buffer. */
#include "core/arithmetic.h"
#include "vulkan/state.h"

enum { PARAMETERS, OUTPUT, INPUT, WEIGHTS, EXTRA, RESIDUAL, BINDINGS };

/* One launch, with its addresses resolved. */
typedef struct {
    VkDescriptorBufferInfo buffer[BINDINGS];
    uint32_t start[SW_GPU_OPERANDS];
    uint32_t alignment; /* as SW_SPEC_ALIGNED */
} bound;

/* load_word in prelude/buffers.glsl must agree. */
static int binding_of(const sw_vulkan *v, const sw_launch *launch, int operand) {
    static const int usual[] = {INPUT, WEIGHTS, OUTPUT, EXTRA, RESIDUAL, EXTRA};
    if (operand != SW_AT_RESIDUAL || !v->gpu.limits.few_bindings) return usual[operand];
    return launch->operand[SW_AT_W].bytes ? EXTRA : WEIGHTS;
}

static sw_status bind(sw_vulkan *v, const sw_gpu_run *run, const sw_launch *launch, bound *b,
                      sw_error *error) {
    static const char *const names[SW_BUFFERS] = {"x",
                                                  "w",
                                                  "y",
                                                  "bias",
                                                  "residual",
                                                  "ids",
                                                  "scale or slope",
                                                  "gate",
                                                  "bias_gradient",
                                                  "workspace",
                                                  "packed_weights"};
    uint64_t addresses[SW_GPU_OPERANDS] = {0};
    *b = (bound){0};
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        const sw_binding *operand = &launch->operand[o];
        if (!operand->bytes) continue;
        VkDescriptorBufferInfo *part = &b->buffer[binding_of(v, launch, o)];
        const uint64_t low = (uintptr_t)run->buffer[operand->buffer] + (uint64_t)operand->low;
        const sw_status status =
            sw_locate(v, low, (uint64_t)operand->bytes, names[operand->buffer], part, error);
        if (status) return status;
        const VkDeviceSize early =
            part->offset % v->properties.limits.minStorageBufferOffsetAlignment;
        part->offset -= early;
        part->range = (part->range + early + 3) / 4 * 4;
        b->start[o] = (uint32_t)(operand->start - (uint64_t)operand->low + early);
        addresses[o] = low;
    }
    b->alignment = sw_alignment_at(launch, addresses);
    for (int i = INPUT; i < BINDINGS; i++)
        if (!b->buffer[i].buffer) b->buffer[i] = b->buffer[OUTPUT];
    return SW_OK;
}

sw_status sw_check_addresses(sw_vulkan *v, const sw_gpu_run *run, sw_error *error) {
    sw_status status = SW_OK;
    bound b;
    for (int i = 0; i < run->count && !status; i++)
        status = bind(v, run, &run->launches[i], &b, error);
    return status;
}

void sw_record_barrier(const sw_vulkan *v, VkCommandBuffer commands, bool with_host) {
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    if (with_host) {
        stages |= VK_PIPELINE_STAGE_TRANSFER_BIT;
        barrier.srcAccessMask |= VK_ACCESS_TRANSFER_WRITE_BIT;
        barrier.dstAccessMask |=
            VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT;
    }
    v->vk.CmdPipelineBarrier(commands, stages,
                             stages | (with_host ? VK_PIPELINE_STAGE_HOST_BIT : 0), 0, 1, &barrier,
                             0, NULL, 0, NULL);
}

static sw_status bind_set(const sw_vulkan *v, const sw_vulkan_stream *stream, const bound *b,
                          sw_error *error) {
    const VkDescriptorSetAllocateInfo about = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                               stream->pool, 1, &v->set_layout};
    VkDescriptorSet set;
    const VkResult result = v->vk.AllocateDescriptorSets(v->native.device, &about, &set);
    if (result) return sw_vulkan_status(result, "recording a launch", error);
    VkWriteDescriptorSet writes[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = set,
                                           .dstBinding = i,
                                           .descriptorCount = 1,
                                           .descriptorType = i ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                                                               : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                           .pBufferInfo = &b->buffer[i]};
    v->vk.UpdateDescriptorSets(v->native.device, v->gpu.limits.few_bindings ? RESIDUAL : BINDINGS,
                               writes, 0, NULL);
    v->vk.CmdBindDescriptorSets(stream->commands, VK_PIPELINE_BIND_POINT_COMPUTE, v->layout, 0, 1,
                                &set, 0, NULL);
    return SW_OK;
}

sw_status sw_record(sw_vulkan *v, const sw_program *program, const sw_gpu_run *run, int first,
                    int end, const sw_vulkan_stream *stream, sw_error *error) {
    for (int i = first; i < end; i++) {
        const sw_launch *launch = &run->launches[i];
        const sw_pipelines *p = &program->pipelines[i];
        bound b;
        sw_status status = bind(v, run, launch, &b, error);
        b.buffer[PARAMETERS] = (VkDescriptorBufferInfo){
            program->parameters.buffer, (size_t)i * program->pitch, SW_UNIFORM_BYTES};
        if (!status) status = bind_set(v, stream, &b, error);
        if (status) return status;
        if (i > first) sw_record_barrier(v, stream->commands, false);
        const int64_t workgroups = launch->parameters.contraction.workgroups,
                      lines =
                          sw_ceil_div(workgroups, v->properties.limits.maxComputeWorkGroupCount[0]);
        v->vk.CmdBindPipeline(stream->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                              p->fast && (b.alignment & p->alignment) == p->alignment ? p->fast
                                                                                      : p->general);
        v->vk.CmdPushConstants(stream->commands, v->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               sizeof b.start, b.start);
        v->vk.CmdDispatch(stream->commands, (uint32_t)sw_ceil_div(workgroups, lines),
                          (uint32_t)lines, 1);
    }
    return SW_OK;
}
