/* Each allocation that the library makes fails in turn. */
#include <stdlib.h>
#include <string.h>

#include "../library/fixture.h"
#include "allocator.h"

typedef sw_status scenario(const sw_context *context, const fixture *f, sw_error *error);

static sw_status compute(const sw_context *context, const fixture *f, sw_error *error) {
    sw_buffers buffers = {.size = sizeof buffers, .x = f->x_data, .w = f->w_data};
    sw_status status = sw_allocate(context, f->y_bytes, &buffers.y, error);
    if (!status) status = sw_compute(&f->problem, &buffers, error);
    sw_free(context, buffers.y);
    return status;
}

static sw_status find(const sw_context *context, const fixture *f, sw_error *error) {
    sw_plan *plan = NULL;
    sw_plan_options options = {.size = sizeof options, .prepacked = 1, .solver = "implicit-gemm"};
    sw_status status = sw_find(context, &f->problem, &options, NULL, NULL, &plan, error);
    assert_true(!status == !!plan);
    sw_plan_destroy(plan);
    return status;
}

static sw_status plan_with_memory(const sw_context *context, const fixture *f, sw_error *error) {
    sw_plan *plan = NULL;
    void *y = NULL;
    sw_status status = sw_allocate(context, f->y_bytes, &y, error);
    if (!status) status = sw_plan_create(context, &f->problem, NULL, &plan, error);
    assert_true(!status == !!plan);
    sw_plan_destroy(plan);
    sw_free(context, y);
    return status;
}

static sw_status in_context(const char *device, scenario *body, const fixture *f, sw_error *error) {
    sw_context_options options = {.size = sizeof options, .device = device, .find_db = ""};
    sw_context *context = NULL;
    sw_status status = sw_context_create(&options, &context, error);
    if (!status) status = body(context, f, error);
    sw_context_destroy(context);
    return status;
}

static void fail_each_allocation(const char *device, scenario *body, fixture *f) {
    const sw_status untroubled = in_context(device, body, f, NULL);
    if (untroubled == SW_UNSUPPORTED && strcmp(device, "cpu") != 0) {
        free_fixture(f);
        skip();
        return;
    }
    int refusals = 0;
    for (int failing = 1;; failing++) {
        sw_error error = {.size = sizeof error};
        watch_allocations(failing);
        const sw_status status = in_context(device, body, f, &error);
        const allocations made = stop_watching();
        assert_int_equal(made.unfreed, 0);
        if (made.requests < failing) {
            assert_int_equal(status, SW_OK);
            break;
        }
        /* A cache can be done without. */
        if (status) assert_refused(status, SW_OUT_OF_MEMORY, &error, "memory");
        refusals += status != SW_OK;
    }
    assert_true(refusals > 2);
    free_fixture(f);
}

static void on_the_cpu(void **state) {
    (void)state;
    fail_each_allocation("cpu", compute, make_fixture(4, 4, 1, 8, 3));
    fail_each_allocation("cpu", compute, make_fixture(4, 4, 4, 8, 5));
    fail_each_allocation("cpu", compute, make_doubling(4, 4));
    fail_each_allocation("cpu", compute,
                         as_op(make_fixture(4, 4, 1, 8, 3), SW_OP_CONV_BACKWARD_WEIGHTS));
    fail_each_allocation("cpu", compute, make_matmul(3, 8));
    fail_each_allocation("cpu", find, make_fixture(4, 4, 1, 8, 3));
}

static void on_a_gpu(void **device) {
    fail_each_allocation(*device, plan_with_memory, make_doubling(2, 2));
    fail_each_allocation(*device, plan_with_memory, make_matmul(1, 2));
}

static void running_a_plan_allocates_nothing(void **state) {
    (void)state;
    fixture *f = make_doubling(8, 8);
    sw_plan *plan = plan_on(f, 2, (sw_plan_options){0});
    watch_allocations(0);
    free(run_plan(f, plan, NULL));
    assert_int_equal(stop_watching().requests, 0);
    sw_plan_destroy(plan);
    free_fixture(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu),
                                       cmocka_unit_test_prestate(on_a_gpu, "cuda-host"),
                                       cmocka_unit_test_prestate(on_a_gpu, "vulkan"),
                                       cmocka_unit_test(running_a_plan_allocates_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
