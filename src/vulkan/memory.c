/* Buffers, and the addresses that stand for them: a tag that no host pointer has, the buffer's
 * number, and an offset. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "vulkan/state.h"

#define TAG (UINT64_C(1) << 62)
#define LARGEST_BUFFER (UINT64_C(1) << 40)
#define MAPPABLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

/* Contexts take turns through the ranges, so that one does not mistake another's address. */
enum { MAX_BUFFERS = 1 << 16, RANGES = 64 };

/* AMD's device-coherent and uncached types need a feature, and are slow. The others are for
 * protected content and for attachments. Older headers lack the first two names. */
#define NEVER                                                                                      \
    (0x40U | 0x80U | VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT)

/* Tries each type that is best for the use, and then each that will do. */
static VkResult allocate_memory(const sw_vulkan *v, sw_memory_use use, sw_vulkan_buffer *b) {
    static const VkMemoryPropertyFlags choices[][2] = {
        [SW_OPERANDS] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT},
        [SW_STAGING] = {MAPPABLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, MAPPABLE},
        [SW_PARAMETERS] = {MAPPABLE | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, MAPPABLE}};
    VkMemoryRequirements needs;
    v->vk.GetBufferMemoryRequirements(v->native.device, b->buffer, &needs);
    VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (const VkMemoryPropertyFlags *wanted = choices[use]; wanted < choices[use] + 2; wanted++)
        for (uint32_t i = 0;
             i < v->memory.memoryTypeCount && result == VK_ERROR_OUT_OF_DEVICE_MEMORY; i++) {
            const VkMemoryType *type = &v->memory.memoryTypes[i];
            if (!(needs.memoryTypeBits >> i & 1) ||
                (type->propertyFlags & (*wanted | NEVER)) != *wanted ||
                needs.size > v->memory.memoryHeaps[type->heapIndex].size)
                continue;
            needs.memoryTypeBits ^= 1U << i;
            const VkMemoryAllocateInfo about = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
                                                needs.size, i};
            VkDeviceMemory memory;
            result = v->vk.AllocateMemory(v->native.device, &about, NULL, &memory);
            if (!result) b->memory = memory;
        }
    return result;
}

sw_status sw_create_buffer(const sw_vulkan *v, VkDeviceSize bytes, VkBufferUsageFlags usage,
                           sw_memory_use use, sw_vulkan_buffer *b, sw_error *error) {
    const VkBufferCreateInfo about = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
    VkDevice device = v->native.device;
    *b = (sw_vulkan_buffer){.bytes = bytes};
    if (bytes > v->largest_buffer)
        return SW_FAIL(error, SW_OUT_OF_MEMORY,
                       "%" PRIu64 " bytes is more than the %" PRIu64
                       " that the device allows one buffer",
                       (uint64_t)bytes, (uint64_t)v->largest_buffer);
    VkResult result = SW_CREATE(v, Buffer, &about, &b->buffer);
    if (!result) result = allocate_memory(v, use, b);
    if (!result) result = v->vk.BindBufferMemory(device, b->buffer, b->memory, 0);
    if (!result && use != SW_OPERANDS)
        result = v->vk.MapMemory(device, b->memory, 0, VK_WHOLE_SIZE, 0, (void **)&b->mapped);
    if (result && !b->memory) v->vk.DestroyBuffer(device, b->buffer, NULL);
    if (result) sw_destroy_buffer(v, b);
    return sw_vulkan_status(result, "making a buffer", error);
}

void sw_destroy_buffer(const sw_vulkan *v, sw_vulkan_buffer *b) {
    if (b->memory) {
        v->vk.DestroyBuffer(v->native.device, b->buffer, NULL);
        v->vk.FreeMemory(v->native.device, b->memory, NULL);
    }
    *b = (sw_vulkan_buffer){0};
}

static bool give_address(sw_vulkan *v, const sw_vulkan_buffer *b, void **address) {
    static unsigned contexts;
    if (!v->first_address)
        v->first_address = TAG + __atomic_fetch_add(&contexts, 1, __ATOMIC_RELAXED) % RANGES *
                                     LARGEST_BUFFER * MAX_BUFFERS;
    size_t number = 0;
    while (number < v->buffer_count && v->buffers[number].buffer) number++;
    if (number == v->buffer_count) {
        sw_vulkan_buffer *more =
            number < MAX_BUFFERS ? realloc(v->buffers, (number + 1) * sizeof *more) : NULL;
        if (!more) return false;
        v->buffers = more;
        v->buffer_count++;
    }
    v->buffers[number] = *b;
    memcpy(address, &(uint64_t){v->first_address + number * LARGEST_BUFFER}, sizeof(uint64_t));
    return true;
}

sw_status sw_vulkan_allocate(sw_device *device, const void *native, size_t bytes, void **address,
                             sw_error *error) {
    _Static_assert(sizeof *address == sizeof(uint64_t), "addresses need 64 bits");
    sw_vulkan *v = (sw_vulkan *)device;
    sw_vulkan_buffer b = {.bytes = bytes};
    if (bytes >= LARGEST_BUFFER / 2)
        return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for %zu bytes", bytes);
    if (native) b.buffer = *(const VkBuffer *)native;
    if (native && (!b.buffer || bytes % 4))
        return SW_FAIL(error, SW_INVALID,
                       "native must point to a VkBuffer, and bytes be a multiple of 4, since "
                       "shaders read whole words");
    const VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    const sw_status status = native ? SW_OK
                                    : sw_create_buffer(v, bytes ? (bytes + 3) / 4 * 4 : 4, usage,
                                                       SW_OPERANDS, &b, error);
    if (status) return status;
    pthread_mutex_lock(&v->buffers_lock);
    const bool given = give_address(v, &b, address);
    pthread_mutex_unlock(&v->buffers_lock);
    if (!given) sw_destroy_buffer(v, &b);
    return given ? SW_OK : SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory to list a buffer");
}

void sw_vulkan_release(sw_device *device, void *address) {
    sw_vulkan *v = (sw_vulkan *)device;
    pthread_mutex_lock(&v->buffers_lock);
    const uint64_t number = ((uintptr_t)address - v->first_address) / LARGEST_BUFFER;
    if (number < v->buffer_count) sw_destroy_buffer(v, &v->buffers[number]);
    pthread_mutex_unlock(&v->buffers_lock);
}

sw_status sw_locate(sw_vulkan *v, uint64_t address, uint64_t bytes, const char *name,
                    VkDescriptorBufferInfo *found, sw_error *error) {
    pthread_mutex_lock(&v->buffers_lock);
    const uint64_t number = (address - v->first_address) / LARGEST_BUFFER,
                   offset = address % LARGEST_BUFFER;
    const sw_vulkan_buffer b =
        number < v->buffer_count ? v->buffers[number] : (sw_vulkan_buffer){0};
    pthread_mutex_unlock(&v->buffers_lock);
    if (!b.buffer || offset >= LARGEST_BUFFER / 2)
        return SW_FAIL(error, SW_INVALID,
                       "%s does not lie in memory from this context's sw_allocate or sw_wrap",
                       name);
    if (bytes > b.bytes || offset > b.bytes - bytes)
        return SW_FAIL(error, SW_INVALID, "%s reaches past the %" PRIu64 " bytes of its buffer",
                       name, b.bytes);
    *found = (VkDescriptorBufferInfo){b.buffer, offset, bytes};
    return SW_OK;
}
