/* The Vulkan module on a device of the test's own. Its loader reports the specification's least
 * generous bindings, holds calls to them, and fails on request. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../library/fixture.h"
#include "own_device.h"

enum { ALIGNMENT = 256, BYTES = 1 << 20 };

static sw_vulkan_device native = {.size = sizeof native};
static VkResult allocation_result, submission_result;
static size_t cache_bytes_given;
static int creations_until_failure = -1;

static void report_minimums(VkPhysicalDevice device, VkPhysicalDeviceProperties *p) {
    vkGetPhysicalDeviceProperties(device, p);
    p->limits.maxPerStageDescriptorStorageBuffers = 4;
    p->limits.minStorageBufferOffsetAlignment = ALIGNMENT;
}

static void check_writes(VkDevice device, uint32_t count, const VkWriteDescriptorSet *writes,
                         uint32_t copy_count, const VkCopyDescriptorSet *copies) {
    assert_in_range(count, 1, 1 + 4);
    for (uint32_t i = 1; i < count; i++)
        assert_int_equal(writes[i].pBufferInfo->offset % ALIGNMENT, 0);
    vkUpdateDescriptorSets(device, count, writes, copy_count, copies);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *about,
                         const VkAllocationCallbacks *calls, VkDeviceMemory *memory) {
    return allocation_result ? allocation_result : vkAllocateMemory(device, about, calls, memory);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *about, VkFence fence) {
    return submission_result ? submission_result : vkQueueSubmit(queue, count, about, fence);
}

static VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo *about,
                             const VkAllocationCallbacks *calls, VkPipelineCache *cache) {
    cache_bytes_given = about->initialDataSize;
    return vkCreatePipelineCache(device, about, calls, cache);
}

#define EACH_KIND(X)                                                                               \
    X(DescriptorSetLayout)                                                                         \
    X(PipelineLayout)                                                                              \
    X(ShaderModule) X(CommandPool) X(DescriptorPool) X(Fence) X(QueryPool) X(Buffer)

/* A driver that fails may leave anything in the handle. */
#define DEFINE_CREATE(Kind)                                                                        \
    static VkResult create_##Kind(VkDevice device, const Vk##Kind##CreateInfo *about,              \
                                  const VkAllocationCallbacks *calls, Vk##Kind *handle) {          \
        if (creations_until_failure-- != 0) return vkCreate##Kind(device, about, calls, handle);   \
        memset(handle, 0x55, sizeof(Vk##Kind));                                                    \
        return VK_ERROR_OUT_OF_HOST_MEMORY;                                                        \
    }
EACH_KIND(DEFINE_CREATE)

static PFN_vkVoidFunction load(VkInstance instance, const char *name) {
#define LOAD_CREATE(Kind)                                                                          \
    if (!strcmp(name, "vkCreate" #Kind)) return (PFN_vkVoidFunction)create_##Kind;
    EACH_KIND(LOAD_CREATE)
    return !strcmp(name, "vkGetPhysicalDeviceProperties") ? (PFN_vkVoidFunction)report_minimums
           : !strcmp(name, "vkUpdateDescriptorSets")      ? (PFN_vkVoidFunction)check_writes
           : !strcmp(name, "vkAllocateMemory")            ? (PFN_vkVoidFunction)allocate
           : !strcmp(name, "vkQueueSubmit")               ? (PFN_vkVoidFunction)submit
           : !strcmp(name, "vkCreatePipelineCache")       ? (PFN_vkVoidFunction)create_cache
                                                          : vkGetInstanceProcAddr(instance, name);
}

/* A convolution whose operands lie in one buffer. */
typedef struct {
    sw_context *context;
    fixture *f;
    sw_plan *plan;
    void *memory;
    sw_buffers buffers;
    sw_error error;
} scene;

static void place_operands(scene *s, char *at) {
    s->buffers = (sw_buffers){
        .size = sizeof s->buffers, .x = at + 4, .w = at + BYTES / 4, .y = at + BYTES / 2 + 12};
}

static scene make_scene(const sw_vulkan_device *device) {
    scene s = {.f = make_fixture(3, 5, 1, 9, 3), .error.size = sizeof s.error};
    const sw_context_options options = {
        .size = sizeof options, .device = "vulkan", .find_db = "", .native = device};
    assert_int_equal(sw_context_create(&options, &s.context, NULL), SW_OK);
    const sw_plan_options naive = {.size = sizeof naive, .solver = "naive"};
    assert_int_equal(sw_plan_create(s.context, &s.f->problem, &naive, &s.plan, NULL), SW_OK);
    assert_int_equal(sw_allocate(s.context, BYTES, &s.memory, NULL), SW_OK);
    place_operands(&s, s.memory);
    return s;
}

static void free_scene(scene *s) {
    sw_free(s->context, s->memory);
    sw_context_destroy(s->context);
    sw_plan_destroy(s->plan);
    free_fixture(s->f);
}

static size_t bytes_of(const sw_layout *packed) {
    return (size_t)(packed->extent[0] * packed->stride[0]);
}

static void assert_like_the_cpu(const fixture *f, const char *y) {
    sw_plan *plan = plan_on(f, 1, (sw_plan_options){.solver = "naive"});
    float *expected = run_plan(f, plan, NULL), got;
    for (size_t i = 0; i < f->y_bytes / sizeof got; i++) {
        memcpy(&got, y + i * sizeof got, sizeof got);
        assert_true(fabsf(got - expected[i]) <= 1e-5F * (1 + fabsf(expected[i])));
    }
    free(expected);
    sw_plan_destroy(plan);
}

static void it_records_into_the_callers_commands_and_buffer(void **state) {
    (void)state;
    sw_vulkan_device without_queue = native;
    without_queue.queue = VK_NULL_HANDLE;
    scene s = make_scene(&without_queue);
    assert_refused(sw_plan_run(s.plan, &s.buffers, &s.error), SW_UNSUPPORTED, &s.error, "no queue");

    VkDevice device = native.device;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkPhysicalDeviceMemoryProperties kinds;
    char *mapped;
    void *address;
    vkGetPhysicalDeviceMemoryProperties(native.physical_device, &kinds);
    uint32_t kind = 0;
    while (!(kinds.memoryTypes[kind].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) kind++;
    vkCreateBuffer(device,
                   &(VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                         .size = BYTES,
                                         .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT},
                   NULL, &buffer);
    vkAllocateMemory(
        device, &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, BYTES, kind},
        NULL, &memory);
    vkBindBufferMemory(device, buffer, memory, 0);
    vkMapMemory(device, memory, 0, BYTES, 0, (void **)&mapped);
    place_operands(&s, mapped);
    const sw_buffers host = s.buffers;
    memcpy((void *)host.x, s.f->x_data, bytes_of(&s.f->x));
    memcpy((void *)host.w, s.f->w_data, bytes_of(&s.f->w));
    assert_int_equal(sw_wrap(s.context, &buffer, BYTES, &address, NULL), SW_OK);
    place_operands(&s, address);

    VkCommandPool commands;
    sw_vulkan_stream stream = {.size = sizeof stream};
    const uint32_t sets = (uint32_t)sw_plan_launches(s.plan);
    const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * SW_VULKAN_STORAGE_BUFFERS},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets * SW_VULKAN_UNIFORM_BUFFERS}};
    vkCreateDescriptorPool(
        device,
        &(VkDescriptorPoolCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, sets,
                                      2, sizes},
        NULL, &stream.pool);
    vkCreateCommandPool(
        device, &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO},
        NULL, &commands);
    vkAllocateCommandBuffers(
        device,
        &(VkCommandBufferAllocateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = commands,
                                       .commandBufferCount = 1},
        &stream.commands);
    vkBeginCommandBuffer(
        stream.commands,
        &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    s.buffers.stream = &stream;
    assert_int_equal(sw_plan_run(s.plan, &s.buffers, NULL), SW_OK);
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(stream.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    vkEndCommandBuffer(stream.commands);
    vkQueueSubmit(native.queue, 1,
                  &(VkSubmitInfo){.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                  .commandBufferCount = 1,
                                  .pCommandBuffers = &stream.commands},
                  VK_NULL_HANDLE);
    vkQueueWaitIdle(native.queue);
    assert_like_the_cpu(s.f, host.y);

    vkDestroyCommandPool(device, commands, NULL);
    vkDestroyDescriptorPool(device, stream.pool, NULL);
    sw_free(s.context, address);
    free_scene(&s);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
}

static void failures_are_statuses(void **state) {
    (void)state;
    scene s = make_scene(&native);
    void *address;
    sw_plan *plan;
    const sw_plan_options naive = {.size = sizeof naive, .solver = "naive"};
    allocation_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    assert_refused(sw_allocate(s.context, 64, &address, &s.error), SW_OUT_OF_MEMORY, &s.error,
                   "no device memory");
    assert_refused(sw_plan_create(s.context, &s.f->problem, &naive, &plan, &s.error),
                   SW_OUT_OF_MEMORY, &s.error, "no device memory");
    allocation_result = VK_SUCCESS;
    submission_result = VK_ERROR_DEVICE_LOST;
    assert_refused(sw_plan_run(s.plan, &s.buffers, &s.error), SW_DEVICE_FAILED, &s.error, "lost");
    assert_refused(sw_find(s.context, &s.f->problem, &naive, NULL, NULL, &plan, &s.error),
                   SW_DEVICE_FAILED, &s.error, "lost");
    submission_result = VK_SUCCESS;
    scene other = make_scene(&native);
    assert_refused(sw_upload(other.context, s.memory, &address, 4, &s.error), SW_INVALID, &s.error,
                   "does not lie in");
    free_scene(&other);
    s.buffers.y = (char *)s.memory + BYTES - 8;
    assert_refused(sw_plan_run(s.plan, &s.buffers, &s.error), SW_INVALID, &s.error,
                   "y reaches past");
    s.buffers.x = s.f->x_data;
    assert_refused(sw_plan_run(s.plan, &s.buffers, &s.error), SW_INVALID, &s.error,
                   "x does not lie in");
    free_scene(&s);
}

static void each_creation_may_fail(void **state) {
    (void)state;
    fixture *f = make_fixture(3, 5, 1, 9, 3);
    const sw_context_options options = {
        .size = sizeof options, .device = "vulkan", .find_db = "", .native = &native};
    const sw_plan_options naive = {.size = sizeof naive, .solver = "naive"};
    int failures = 0;
    for (;; failures++) {
        sw_context *context = NULL;
        sw_plan *plan = NULL;
        creations_until_failure = failures;
        sw_status status = sw_context_create(&options, &context, NULL);
        if (!status) status = sw_plan_create(context, &f->problem, &naive, &plan, NULL);
        sw_plan_destroy(plan);
        sw_context_destroy(context);
        assert_int_equal(status, creations_until_failure < 0 ? SW_OUT_OF_MEMORY : SW_OK);
        if (!status) break;
    }
    creations_until_failure = -1;
    assert_true(failures >= 8);
    free_fixture(f);
}

static void the_pipeline_cache_is_read_back_unless_damaged(void **state) {
    (void)state;
    const char *path = "test_vulkan.cache";
    setenv("STRIDEWISE_VULKAN_CACHE", path, 1);
    scene first = make_scene(&native);
    free_scene(&first);
    for (int damaged = 0; damaged < 2; damaged++) {
        FILE *file = fopen(path, "ab");
        assert_non_null(file);
        if (damaged) fputc(1, file);
        fclose(file);
        scene s = make_scene(&native);
        assert_int_equal(cache_bytes_given == 0, damaged);
        free_scene(&s);
    }
    unsetenv("STRIDEWISE_VULKAN_CACHE");
}

static void count_right(void *user, const sw_timing *timing) {
    assert_false(timing->wrong);
    assert_true(timing->seconds > 0);
    ++*(int *)user;
}

static void find_checks_and_times_on_the_device(void **state) {
    (void)state;
    scene s = make_scene(NULL);
    sw_plan *plan;
    int right = 0;
    const sw_plan_options naive = {.size = sizeof naive, .solver = "naive"};
    assert_int_equal(sw_find(s.context, &s.f->problem, &naive, count_right, &right, &plan, NULL),
                     SW_OK);
    assert_int_equal(right, 1);
    sw_plan_destroy(plan);
    free_scene(&s);
}

static void a_bad_id_gives_a_row_of_nan(void **state) {
    (void)state;
    scene s = make_scene(NULL);
    const sw_layout x = sw_layout_packed(SW_F32, 3, (int64_t[]){3, 1, 1}),
                    w = sw_layout_packed(SW_F32, 3, (int64_t[]){2, 1, 1}),
                    ids = sw_layout_packed(SW_I32, 2, (int64_t[]){3, 1});
    const sw_problem problem = {
        .size = sizeof problem, .op = SW_OP_MATMUL_ID, .x = &x, .w = &w, .y = &x, .ids = &ids};
    s.buffers.ids = (char *)s.memory + 64;
    sw_upload(s.context, (void *)s.buffers.x, (float[]){1, 2, 3}, sizeof(float[3]), NULL);
    sw_upload(s.context, (void *)s.buffers.w, (float[]){5, 7}, sizeof(float[2]), NULL);
    sw_upload(s.context, (void *)s.buffers.ids, (int32_t[]){2, 1, -1}, sizeof(int32_t[3]), NULL);
    static const char *const solvers[] = {"naive", "dot", "gemm-16x64"};
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++) {
        const sw_plan_options options = {.size = sizeof options, .solver = solvers[i]};
        sw_plan *plan;
        float y[3] = {0};
        sw_upload(s.context, s.buffers.y, y, sizeof y, NULL);
        assert_int_equal(sw_plan_create(s.context, &problem, &options, &plan, NULL), SW_OK);
        assert_int_equal(sw_plan_run(plan, &s.buffers, NULL), SW_OK);
        sw_download(s.context, y, s.buffers.y, sizeof y, NULL);
        assert_true(isnan(y[0]) && y[1] == 14 && isnan(y[2]));
        sw_plan_destroy(plan);
    }
    free_scene(&s);
}

/* The loader passes over a layer that it cannot find, and the tests would then prove less. */
static void the_validation_layer_is_there(void **state) {
    (void)state;
    VkLayerProperties layers[8];
    uint32_t count = 8;
    vkEnumerateDeviceLayerProperties(native.physical_device, &count, layers);
    while (count && strcmp(layers[count - 1].layerName, "VK_LAYER_KHRONOS_validation") != 0)
        count--;
    assert_int_not_equal(count, 0);
}

int main(void) {
    if (!open_own_device(&native, VK_API_VERSION_1_1, NULL)) return SKIPPED;
    native.get_instance_proc_addr = load;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_records_into_the_callers_commands_and_buffer),
        cmocka_unit_test(the_validation_layer_is_there),
        cmocka_unit_test(failures_are_statuses),
        cmocka_unit_test(each_creation_may_fail),
        cmocka_unit_test(the_pipeline_cache_is_read_back_unless_damaged),
        cmocka_unit_test(find_checks_and_times_on_the_device),
        cmocka_unit_test(a_bad_id_gives_a_row_of_nan),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    close_own_device(&native);
    return failed;
}
