/* What the module takes from a caller's device: its features, its limits on memory, and the
 * driver's identity. The loader between them alters what the device reports. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../library/fixture.h"
#include "own_device.h"

enum { LARGEST_BUFFER = 8 << 20, DEVICE_COHERENT_AMD = 0x40 };

static sw_vulkan_device native = {
    .size = sizeof native, .storage_16_bit = 1, .api_version = VK_API_VERSION_1_3};
static VkMemoryPropertyFlags added_memory_flags;
static VkDriverId driver = VK_DRIVER_ID_MESA_RADV;
static int cache_reads, pipelines, submissions;
static int refusals; /* of the next pipelines */
static size_t cache_bytes_given;

static void report_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *p) {
    vkGetPhysicalDeviceProperties2(device, p);
    for (VkBaseOutStructure *s = p->pNext; s; s = s->pNext) {
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
            ((VkPhysicalDeviceMaintenance4Properties *)s)->maxBufferSize = LARGEST_BUFFER;
        if (s->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
            ((VkPhysicalDeviceDriverProperties *)s)->driverID = driver;
    }
}

static void report_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *p) {
    vkGetPhysicalDeviceMemoryProperties(device, p);
    for (uint32_t i = 0; i < p->memoryTypeCount; i++)
        p->memoryTypes[i].propertyFlags |= added_memory_flags;
}

static VkResult read_cache(VkDevice device, VkPipelineCache cache, size_t *size, void *data) {
    cache_reads += !data;
    return vkGetPipelineCacheData(device, cache, size, data);
}

static VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo *about,
                             const VkAllocationCallbacks *calls, VkPipelineCache *cache) {
    cache_bytes_given = about->initialDataSize;
    return vkCreatePipelineCache(device, about, calls, cache);
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkComputePipelineCreateInfo *about,
                                 const VkAllocationCallbacks *calls, VkPipeline *made) {
    pipelines++;
    if (refusals && refusals--) return VK_ERROR_UNKNOWN;
    return vkCreateComputePipelines(device, cache, count, about, calls, made);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *about, VkFence fence) {
    submissions++;
    return vkQueueSubmit(queue, count, about, fence);
}

static PFN_vkVoidFunction load(VkInstance instance, const char *name) {
    return !strcmp(name, "vkGetPhysicalDeviceProperties2") ? (PFN_vkVoidFunction)report_properties
           : !strcmp(name, "vkGetPhysicalDeviceMemoryProperties")
               ? (PFN_vkVoidFunction)report_memory
           : !strcmp(name, "vkGetPipelineCacheData")   ? (PFN_vkVoidFunction)read_cache
           : !strcmp(name, "vkCreatePipelineCache")    ? (PFN_vkVoidFunction)create_cache
           : !strcmp(name, "vkCreateComputePipelines") ? (PFN_vkVoidFunction)create_pipelines
           : !strcmp(name, "vkQueueSubmit")            ? (PFN_vkVoidFunction)submit
                                                       : vkGetInstanceProcAddr(instance, name);
}

static sw_error error = {.size = sizeof error};

static sw_status try_context(const sw_vulkan_device *device, sw_context **context) {
    const sw_context_options options = {
        .size = sizeof options, .device = "vulkan", .find_db = "", .native = device};
    return sw_context_create(&options, context, &error);
}

static sw_context *open_context(const sw_vulkan_device *device) {
    sw_context *context;
    assert_int_equal(try_context(device, &context), SW_OK);
    return context;
}

/* The solver of a plan for the fixture, which it frees, or "" if there is none. */
static const char *solver_for(sw_context *context, fixture *f, const char *named) {
    static char name[64];
    const sw_plan_options options = {.size = sizeof options, .solver = named};
    sw_plan *plan;
    snprintf(name, sizeof name, "%s",
             sw_plan_create(context, &f->problem, &options, &plan, &error) ? ""
                                                                           : sw_plan_solver(plan));
    sw_plan_destroy(plan);
    free_fixture(f);
    return name;
}

static fixture *int8_matmul(void) {
    fixture *f = make_matmul(1, 8);
    f->problem.policy = SW_POLICY_INT8;
    return f;
}

static void a_feature_is_used_only_if_the_caller_says_that_it_is_enabled(void **state) {
    (void)state;
    sw_context *context = open_context(&native);
    const bool built = strstr(sw_context_device(context), "no integer dot products (not enabled)");
    assert_string_equal(solver_for(context, int8_matmul(), "int8-dot"), "");
    assert_non_null(strstr(error.message, "integer dot products are not available"));
    sw_context_destroy(context);

    sw_vulkan_device enabled = native;
    enabled.features = SW_VULKAN_INTEGER_DOT_PRODUCT;
    context = open_context(&enabled);
    assert_string_equal(solver_for(context, int8_matmul(), "int8-dot"), built ? "int8-dot" : "");
    assert_true(built ||
                strstr(sw_context_device(context), "no integer dot products (built with an old"));
    assert_non_null(strstr(sw_context_device(context), "no cooperative matrices"));
    sw_context_destroy(context);
}

static void what_the_caller_says_is_checked(void **state) {
    (void)state;
    sw_context *context;
    sw_vulkan_device device = native;
    device.api_version = VK_API_VERSION_1_0;
    assert_refused(try_context(&device, &context), SW_UNSUPPORTED, &error,
                   "api_version must be 1.1");
    device.api_version = VK_API_VERSION_1_2;
    device.features = SW_VULKAN_INTEGER_DOT_PRODUCT;
    assert_refused(try_context(&device, &context), SW_INVALID, &error, "1.3 or later");
    device = native;
    device.flags = 2;
    assert_refused(try_context(&device, &context), SW_UNSUPPORTED, &error, "flags has a bit");
    device.flags = SW_VULKAN_CHECK_PLANS;
    device.queue = VK_NULL_HANDLE;
    assert_refused(try_context(&device, &context), SW_INVALID, &error, "needs a queue");
}

static void a_new_solver_is_chosen_only_after_a_trial(void **state) {
    (void)state;
    for (int tries_out = 0; tries_out < 2; tries_out++) {
        sw_vulkan_device device = native;
        device.flags = tries_out ? SW_VULKAN_CHECK_PLANS : 0;
        sw_context *context = open_context(&device);
        submissions = 0;
        const char *solver = solver_for(context, make_fixture(32, 32, 1, 24, 3), NULL);
        assert_string_not_equal(solver, "");
        assert_int_equal(strncmp(solver, "halo-", 5) == 0, tries_out);
        assert_int_equal(submissions > 0, tries_out);
        sw_context_destroy(context);
    }
}

static void a_shader_that_the_driver_refuses_gives_way_to_the_next(void **state) {
    (void)state;
    sw_vulkan_device device = native;
    device.flags = SW_VULKAN_CHECK_PLANS;
    sw_context *context = open_context(&device);
    refusals = 1;
    assert_string_equal(solver_for(context, make_fixture(32, 32, 1, 24, 3), "halo-fma-32x256"), "");
    refusals = 1;
    assert_string_not_equal(solver_for(context, make_fixture(32, 32, 1, 24, 3), NULL), "");
    assert_int_equal(refusals, 0);
    sw_context_destroy(context);
}

static void another_size_can_share_the_packed_weights_of_a_named_solver(void **state) {
    (void)state;
    sw_context *context = open_context(&native);
    sw_plan_options options = {
        .size = sizeof options, .solver = "halo-fma-32x256", .prepacked_on_any_device = 1};
    for (int side = 8; side < 10; side++) {
        fixture *f = make_fixture(8, 8, 1, side, 3);
        sw_plan *plan;
        assert_int_equal(sw_plan_create(context, &f->problem, &options, &plan, NULL), SW_OK);
        assert_string_equal(sw_plan_solver(plan), "halo-fma-32x256");
        options.weights_format = sw_plan_weights_format(plan);
        options.solver = NULL;
        sw_plan_destroy(plan);
        free_fixture(f);
    }
    sw_context_destroy(context);
}

static void a_buffer_keeps_within_the_largest_size(void **state) {
    (void)state;
    sw_context *context = open_context(&native);
    void *address;
    assert_refused(sw_allocate(context, LARGEST_BUFFER + 1, &address, &error), SW_OUT_OF_MEMORY,
                   &error, "allows one buffer");
    assert_int_equal(sw_allocate(context, LARGEST_BUFFER, &address, NULL), SW_OK);
    sw_free(context, address);
    sw_context_destroy(context);
}

static void device_coherent_memory_is_never_picked(void **state) {
    (void)state;
    sw_vulkan_device device = native;
    device.queue = VK_NULL_HANDLE;
    added_memory_flags = DEVICE_COHERENT_AMD;
    sw_context *context = open_context(&device);
    added_memory_flags = 0;
    void *address;
    assert_refused(sw_allocate(context, 64, &address, &error), SW_OUT_OF_MEMORY, &error,
                   "no device memory");
    sw_context_destroy(context);
}

/* Returns whether the context began with a stored cache. */
static bool compile_one_pipeline(void) {
    sw_context *context = open_context(&native);
    assert_string_equal(solver_for(context, make_fixture(3, 5, 1, 9, 3), "naive"), "naive");
    sw_context_destroy(context);
    return cache_bytes_given > 0;
}

static void each_driver_has_its_own_cache(void **state) {
    (void)state;
    VkPhysicalDeviceProperties p;
    char path[1024];
    vkGetPhysicalDeviceProperties(native.physical_device, &p);
    snprintf(path, sizeof path, "%s/stridewise/vulkan-%x-%x-%d.cache", getenv("XDG_CACHE_HOME"),
             p.vendorID, p.deviceID, VK_DRIVER_ID_AMD_OPEN_SOURCE);
    remove(path);
    compile_one_pipeline();
    assert_true(compile_one_pipeline());
    driver = VK_DRIVER_ID_AMD_OPEN_SOURCE;
    assert_false(compile_one_pipeline());
    driver = VK_DRIVER_ID_MESA_RADV;
    assert_int_equal(remove(path), 0);
}

static void the_cache_can_be_moved_or_turned_off(void **state) {
    (void)state;
    const char *path = "test_capabilities.cache";
    remove(path);
    setenv("STRIDEWISE_VULKAN_CACHE", path, 1);
    assert_false(compile_one_pipeline());
    assert_true(compile_one_pipeline());
    assert_int_equal(remove(path), 0);
    /* What is not a regular file is left as it is. */
    struct stat about;
    assert_int_equal(mkfifo(path, 0600), 0);
    const int writer = open(path, O_RDWR);
    assert_false(compile_one_pipeline());
    assert_true(!stat(path, &about) && S_ISFIFO(about.st_mode) && !close(writer) && !remove(path));
    setenv("STRIDEWISE_VULKAN_CACHE", "off", 1);
    cache_reads = 0;
    assert_false(compile_one_pipeline());
    assert_int_equal(cache_reads, 0);
    unsetenv("STRIDEWISE_VULKAN_CACHE");
}

static void the_cache_is_not_saved_for_each_pipeline(void **state) {
    (void)state;
    static const char *const solvers[] = {"naive",
                                          "dot",
                                          "implicit-gemm-16x64",
                                          "implicit-gemm-32x64",
                                          "implicit-gemm-64x128",
                                          "implicit-gemm-128x128"};
    sw_context *context = open_context(&native);
    cache_reads = pipelines = 0;
    for (size_t i = 0; i < sizeof solvers / sizeof *solvers; i++)
        assert_string_equal(solver_for(context, make_fixture(3, 5, 1, 5, 3), solvers[i]),
                            solvers[i]);
    assert_int_equal(pipelines, 6);
    assert_int_equal(cache_reads, 2);
    sw_context_destroy(context);
    assert_int_equal(cache_reads, 3);
}

int main(void) {
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .shaderIntegerDotProduct = VK_TRUE};
    const VkPhysicalDeviceVulkan11Features of_1_1 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        .pNext = &of_1_3,
        .storageBuffer16BitAccess = VK_TRUE};
    if (!open_own_device(&native, native.api_version, &of_1_1)) return SKIPPED;
    native.get_instance_proc_addr = load;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_feature_is_used_only_if_the_caller_says_that_it_is_enabled),
        cmocka_unit_test(what_the_caller_says_is_checked),
        cmocka_unit_test(a_new_solver_is_chosen_only_after_a_trial),
        cmocka_unit_test(a_shader_that_the_driver_refuses_gives_way_to_the_next),
        cmocka_unit_test(another_size_can_share_the_packed_weights_of_a_named_solver),
        cmocka_unit_test(a_buffer_keeps_within_the_largest_size),
        cmocka_unit_test(device_coherent_memory_is_never_picked),
        cmocka_unit_test(each_driver_has_its_own_cache),
        cmocka_unit_test(the_cache_can_be_moved_or_turned_off),
        cmocka_unit_test(the_cache_is_not_saved_for_each_pipeline),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    close_own_device(&native);
    return failed;
}
