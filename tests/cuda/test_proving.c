/* On a device whose kernels are unproven, the planner does not choose one that is wrong. */
#include <stdlib.h>
#include <string.h>

#include "../library/fixture.h"
#include "plan/solver.h"

static sw_device sound;
static unsigned broken_kernels;

/* A broken kernel drops the last term of each sum. */
static sw_status run_broken(sw_device *device, const sw_program *program, const sw_gpu_run *run,
                            sw_error *error) {
    sw_launch launch = run->launches[0];
    sw_gpu_run changed = *run;
    assert_int_equal(run->count, 1);
    launch.word[SW_COUNT(SW_TERMS)] -= broken_kernels >> launch.kernel & 1;
    changed.launches = &launch;
    return sound.run(device, program, &changed, error);
}

static sw_status choose(unsigned broken, const char *wanted, const char **chosen, sw_error *error) {
    fixture *f = make_fixture(7, 64, 1, 64, 3);
    const sw_context_options device = {.size = sizeof device, .device = "cuda-host", .find_db = ""};
    const sw_plan_options options = {.size = sizeof options, .solver = wanted};
    sw_context *context;
    sw_plan *plan;
    assert_int_equal(sw_context_create(&device, &context, error), SW_OK);
    sound = *context->device;
    context->device->run = run_broken;
    broken_kernels = broken;
    const sw_status status = sw_plan_create(context, &f->problem, &options, &plan, error);
    *chosen = sw_plan_solver(plan);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    free_fixture(f);
    return status;
}

static void test_a_wrong_solver_gives_way_to_the_next(void **state) {
    (void)state;
    const char *chosen;
    assert_int_equal(choose(0, NULL, &chosen, NULL), SW_OK);
    assert_non_null(strstr(chosen, "-fma-"));
    assert_int_equal(choose(1 << SW_PIPELINED, NULL, &chosen, NULL), SW_OK);
    assert_string_equal(chosen, "naive");
}

static void test_no_right_solver_is_an_error(void **state) {
    (void)state;
    const char *chosen;
    sw_error error = {.size = sizeof error};
    assert_refused(choose(1 << SW_PIPELINED, "implicit-gemm", &chosen, &error), SW_DEVICE_FAILED,
                   &error, "wrong result");
    assert_null(chosen);
}

/* Or else the verifier would see a solver that declines, and not one that fails. */
static void test_a_named_solver_is_taken_on_trust(void **state) {
    (void)state;
    const char *chosen;
    assert_int_equal(choose(~0U, "implicit-gemm-fma-64x64", &chosen, NULL), SW_OK);
    assert_string_equal(chosen, "implicit-gemm-fma-64x64");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_wrong_solver_gives_way_to_the_next),
                                       cmocka_unit_test(test_no_right_solver_is_an_error),
                                       cmocka_unit_test(test_a_named_solver_is_taken_on_trust)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
