/* Bad arguments get a status and a message that names them. */
#include <stdlib.h>

#include "fixture.h"

static void assert_status(fixture *f, sw_status status, const char *words) {
    sw_error error = {.size = sizeof error};
    sw_plan *plan;
    assert_refused(sw_plan_create(NULL, &f->problem, NULL, &plan, &error), status, &error, words);
    assert_null(plan);
    assert_int_equal(sw_plan_create(NULL, &f->problem, NULL, &plan, NULL), status);
    free_fixture(f);
}

#define ASSERT_STATUS(change, status, words)                                                       \
    do {                                                                                           \
        fixture *f = make_fixture(4, 6, 1, 5, 3);                                                  \
        (change);                                                                                  \
        assert_status(f, status, words);                                                           \
    } while (0)
#define ASSERT_INVALID(change, words) ASSERT_STATUS(change, SW_INVALID, words)

static void bad_problems_are_named(void **state) {
    (void)state;
    ASSERT_INVALID(f->problem.size = 0, "size");
    ASSERT_INVALID(f->problem.x = NULL, "x");
    ASSERT_INVALID(f->problem.groups = 3, "groups");
    ASSERT_INVALID(f->problem.stride[1] = -1, "stride");
    ASSERT_INVALID(f->problem.dilation[0] = INT64_MAX, "dilation");
    ASSERT_INVALID(f->problem.pad_before[0] = INT64_MIN, "pad");
    ASSERT_INVALID(f->problem.size = offsetof(sw_problem, activation), "size");
    ASSERT_INVALID(f->problem.stride[2] = 2, "past [1]");
    ASSERT_INVALID(f->problem.pad_after[2] = 1, "past [1]");
    ASSERT_INVALID(f->problem.kernel[1] = 5, "kernel[1]");
    ASSERT_INVALID(f->y.extent[3] = 4, "y");
    ASSERT_INVALID(f->y.stride[2] = 8, "y");
    ASSERT_INVALID(f->x.extent[0] = -1, "x");
    ASSERT_INVALID(f->x.stride[1] = INT64_MAX, "x");
    ASSERT_INVALID(f->w.rank = 3, "w");
    ASSERT_INVALID(f->w.type = (sw_type)-1, "w: type");
}

static void bad_factors_are_named(void **state) {
    (void)state;
    const sw_layout five = sw_layout_packed(SW_F32, 1, (int64_t[]){5}),
                    six = sw_layout_packed(SW_F32, 1, (int64_t[]){6});
    ASSERT_INVALID(f->problem.activation = SW_ACTIVATION_PRELU, "slope");
    ASSERT_INVALID(f->problem.slope = &six, "slope");
    ASSERT_INVALID((f->problem.activation = SW_ACTIVATION_PRELU, f->problem.slope = &five),
                   "slope");
    ASSERT_INVALID(f->problem.gate = &six, "gate");
    ASSERT_INVALID(f->problem.scale = &six, "8-bit");
    ASSERT_INVALID(f->problem.residual_last = 1, "need a residual");
    ASSERT_INVALID((f->problem.residual = &f->y, f->problem.residual_scale = 1e39),
                   "residual_scale");
    ASSERT_INVALID(f->problem.y_scale = 2, "need a scale");
    ASSERT_INVALID(f->problem.x_zero_point = 1, "x_zero_point");
    ASSERT_INVALID((f->x.type = f->w.type = SW_I8, f->problem.w_zero_point = 128), "w_zero_point");
    ASSERT_INVALID((f->x.type = f->w.type = SW_I8, f->problem.activation = SW_ACTIVATION_TANH),
                   "without a scale");
}

static void a_limit_that_is_too_small_is_named(void **state) {
    (void)state;
    fixture *f = make_fixture(4, 6, 1, 5, 3);
    sw_error error = {.size = sizeof error};
    sw_plan *plan;
    sw_plan_options options = {.size = sizeof options, .solver = "winograd", .workspace_limit = 1};
    assert_refused(sw_plan_create(NULL, &f->problem, &options, &plan, &error), SW_UNSUPPORTED,
                   &error, "over workspace_limit");
    options = (sw_plan_options){.size = sizeof options, .prepacked = 1, .packed_limit = 1};
    assert_refused(sw_plan_create(NULL, &f->problem, &options, &plan, &error), SW_UNSUPPORTED,
                   &error, "over packed_limit");
    free_fixture(f);
}

static void y_may_not_be_an_input(void **state) {
    (void)state;
    fixture *f = make_fixture(4, 4, 1, 5, 1);
    sw_error error = {.size = sizeof error};
    sw_buffers buffers = {.size = sizeof buffers, .x = f->x_data, .w = f->w_data, .y = f->x_data};
    const float first = f->x_data[0];
    assert_refused(sw_compute(&f->problem, &buffers, &error), SW_INVALID, &error, "address of x");
    assert_true(f->x_data[0] == first);

    const sw_layout other = sw_layout_channels_last(SW_F32, 4, f->y.extent);
    buffers.residual = buffers.y = calloc(1, f->y_bytes);
    f->problem.residual = &other;
    assert_refused(sw_compute(&f->problem, &buffers, &error), SW_INVALID, &error, "another layout");
    f->problem.residual = &f->y;
    assert_int_equal(sw_compute(&f->problem, &buffers, &error), SW_OK);
    free(buffers.y);
    free_fixture(f);
}

static void unsupported_differs_from_invalid(void **state) {
    (void)state;
    fixture *f = make_fixture(4, 6, 1, 5, 3);
    sw_error error = {.size = sizeof error};
    sw_plan *plan;
    sw_plan_options options = {.size = sizeof options, .solver = "depthwise"};
    assert_refused(sw_plan_create(NULL, &f->problem, &options, &plan, &error), SW_UNSUPPORTED,
                   &error, "input channel");
    options.solver = "guess";
    assert_refused(sw_plan_create(NULL, &f->problem, &options, &plan, &error), SW_UNSUPPORTED,
                   &error, "guess");
    free_fixture(f);
}

static void bad_buffers_are_named(void **state) {
    (void)state;
    fixture *f = make_fixture(4, 6, 1, 5, 3);
    sw_error error = {.size = sizeof error};
    sw_plan *plan = plan_on(f, 1, (sw_plan_options){.solver = "direct"});
    sw_buffers buffers = {.size = sizeof buffers, .x = f->x_data, .y = malloc(f->y_bytes)};
    assert_refused(sw_plan_run(plan, &buffers, &error), SW_INVALID, &error, "w is NULL");
    buffers.w = f->w_data;
    assert_refused(sw_plan_run(plan, &buffers, &error), SW_INVALID, &error, "workspace");
    buffers.bias = f->w_data;
    assert_refused(sw_plan_run(plan, &buffers, &error), SW_INVALID, &error, "bias");
    assert_refused(sw_plan_pack(plan, f->w_data, buffers.y, 8, &error), SW_INVALID, &error,
                   "packed_size");
    free(buffers.y);
    sw_plan_destroy(plan);
    free_fixture(f);
}

static void what_a_later_header_adds_is_unsupported(void **state) {
    (void)state;
    ASSERT_STATUS(f->problem.op = (sw_op)99, SW_UNSUPPORTED, "op 99");
    ASSERT_STATUS(f->problem.policy = 1U << 30, SW_UNSUPPORTED, "policy");
    ASSERT_STATUS(f->problem.activation = (sw_activation)99, SW_UNSUPPORTED, "activation 99");
    ASSERT_STATUS(f->w.type = (sw_type)99, SW_UNSUPPORTED, "w: type 99");

    struct {
        sw_context_options known;
        int64_t later;
    } options = {.known.size = sizeof options};
    sw_context *context;
    assert_int_equal(sw_context_create(&options.known, &context, NULL), SW_OK);
    sw_context_destroy(context);
    options.later = 1;
    assert_int_equal(sw_context_create(&options.known, &context, NULL), SW_UNSUPPORTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bad_problems_are_named),
                                       cmocka_unit_test(bad_factors_are_named),
                                       cmocka_unit_test(a_limit_that_is_too_small_is_named),
                                       cmocka_unit_test(y_may_not_be_an_input),
                                       cmocka_unit_test(unsupported_differs_from_invalid),
                                       cmocka_unit_test(bad_buffers_are_named),
                                       cmocka_unit_test(what_a_later_header_adds_is_unsupported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
