/* CUDA's runtime has one error for a missing driver and an old one. We tell them apart. */
#include <cuda_runtime_api.h>

#include "../library/fixture.h"

static void assert_refused_with(int driver_version, const char *words) {
    const sw_context_options options = {
        .size = sizeof options, .device = "cuda-host", .find_db = ""};
    sw_error error = {.size = sizeof error};
    sw_context *context;
    sw_host_driver_version = driver_version;
    assert_refused(sw_context_create(&options, &context, &error), SW_UNSUPPORTED, &error, words);
}

static void test_the_message_says_what_is_needed(void **state) {
    (void)state;
    assert_refused_with(0, "no NVIDIA driver is installed");
    assert_refused_with(12040,
                        "is for CUDA 12.4, and this module needs one for CUDA 13 (version 580");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_message_says_what_is_needed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
