/* The promises of a plan. Whether its numbers are right is the verifier's business. */
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

static void one_call_convolves_a_reversed_view(void **state) {
    (void)state;
    const float x[] = {4, 3, 2, 1}, w[] = {10, 1}, bias = 0.5F, expected[] = {12.5F, 23.5F, 34.5F};
    float y[3];
    sw_layout x_layout = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, 4});
    sw_layout w_layout = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, 2});
    sw_layout y_layout = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, 3});
    sw_layout bias_layout = sw_layout_packed(SW_F32, 1, (int64_t[]){1});
    x_layout.stride[2] = -4;
    sw_problem problem = {.size = sizeof problem,
                          .x = &x_layout,
                          .w = &w_layout,
                          .y = &y_layout,
                          .bias = &bias_layout};
    sw_buffers buffers = {.size = sizeof buffers, .x = &x[3], .w = w, .y = y, .bias = &bias};
    assert_int_equal(sw_compute(&problem, &buffers, NULL), SW_OK);
    assert_memory_equal(y, expected, sizeof y);
}

static void assert_same_bits(const fixture *f, const float *expected, sw_plan *plan,
                             const void *packed) {
    assert_non_null(plan);
    float *y = run_plan(f, plan, packed);
    assert_memory_equal(y, expected, f->y_bytes);
    free(y);
    sw_plan_destroy(plan);
}

static void *pack(const fixture *f, const sw_plan *plan) {
    void *packed = malloc(sw_plan_packed_size(plan));
    assert_int_equal(sw_plan_pack(plan, f->w_data, packed, sw_plan_packed_size(plan), NULL), SW_OK);
    return packed;
}

static void threads_and_packing_change_no_bit(void **state) {
    (void)state;
    fixture *fixtures[] = {make_fixture(150, 70, 1, 13, 3),
                           make_fixture(24, 24, 24, 41, 5),
                           make_fixture(20, 36, 2, 37, 5),
                           make_doubling(40, 11),
                           make_fixture(48, 72, 24, 19, 3),
                           as_op(make_fixture(3, 3, 1, 150, 3), SW_OP_CONV_BACKWARD_WEIGHTS),
                           as_op(make_fixture(32, 32, 8, 70, 3), SW_OP_CONV_BACKWARD_WEIGHTS),
                           as_op(make_fixture(70, 70, 1, 23, 3), SW_OP_CONV_BACKWARD_WEIGHTS),
                           as_op(make_fixture(40, 40, 40, 41, 3), SW_OP_CONV_BACKWARD_WEIGHTS)};
    for (size_t i = 0; i < sizeof fixtures / sizeof(fixture *); i++) {
        const fixture *f = fixtures[i];
        const char *solver;
        for (int s = 0; (solver = sw_solver_name(NULL, f->problem.op, s)); s++) {
            sw_plan_options options = {.solver = solver};
            sw_plan *plan = plan_on(f, 1, options);
            if (!plan) continue;
            float *expected = run_plan(f, plan, NULL);
            void *packed = pack(f, plan);
            for (int threads = 2; threads <= 7; threads += threads - 1)
                assert_same_bits(f, expected, plan_on(f, threads, options), NULL);
            options.prepacked = 1;
            options.weights_format = sw_plan_weights_format(plan);
            assert_same_bits(f, expected, plan_on(f, 3, options),
                             f->problem.op == SW_OP_CONV_BACKWARD_WEIGHTS ? NULL : packed);
            free(packed);
            free(expected);
            sw_plan_destroy(plan);
        }
        free_fixture(fixtures[i]);
    }
}

static void assert_weights_carry_over(fixture *small, fixture *large) {
    sw_plan *first = plan_on(small, 1, (sw_plan_options){.prepacked = 1});
    void *packed = pack(small, first);
    sw_plan_options options = {.weights_format = sw_plan_weights_format(first)};
    sw_plan *second = plan_on(large, 1, options);
    assert_non_null(second);
    float *expected = run_plan(large, second, NULL);
    assert_same_bits(large, expected, second, packed);

    sw_error error = {.size = sizeof error};
    sw_plan *other = plan_on(large, 1, (sw_plan_options){.solver = "naive"});
    sw_buffers buffers = {.size = sizeof buffers,
                          .x = large->x_data,
                          .y = expected,
                          .packed_weights = packed,
                          .workspace = malloc(sw_plan_workspace_size(other) + 1),
                          .workspace_size = sw_plan_workspace_size(other)};
    assert_refused(sw_plan_run(other, &buffers, &error), SW_INVALID, &error, "format");
    free(buffers.workspace);
    free(expected);
    free(packed);
    sw_plan_destroy(other);
    sw_plan_destroy(first);
    free_fixture(small);
    free_fixture(large);
}

/* Its kernels run down the image, and not along its short rows. */
static fixture *make_column(int64_t channels, int64_t side) {
    fixture *f = make_fixture(channels, channels, channels, side, 3);
    f->x = f->y = sw_layout_packed(SW_F32, 4, (int64_t[]){1, channels, side * side, 1});
    return f;
}

static void packed_weights_serve_another_image_size(void **state) {
    (void)state;
    assert_weights_carry_over(make_column(3, 30), make_fixture(3, 3, 3, 30, 3));
    assert_weights_carry_over(make_fixture(3, 3, 3, 30, 3), make_column(3, 30));
    assert_weights_carry_over(make_fixture(32, 48, 1, 14, 3), make_fixture(32, 48, 1, 50, 3));
    assert_weights_carry_over(make_doubling(40, 3), make_doubling(40, 30));
}

static void packed_weights_keep_within_their_limit(void **state) {
    (void)state;
    fixture *f = make_fixture(256, 256, 1, 64, 3);
    const size_t plain = (size_t)f->w.extent[0] * (size_t)f->w.stride[0];
    sw_plan *unlimited = plan_on(f, 1, (sw_plan_options){.prepacked = 1});
    assert_true(sw_plan_packed_size(unlimited) > 3 * plain);
    sw_plan_destroy(unlimited);
    for (size_t limit = plain + 4096; limit < 4 * plain; limit += plain) {
        sw_plan *plan = plan_on(f, 1, (sw_plan_options){.prepacked = 1, .packed_limit = limit});
        assert_in_range(sw_plan_packed_size(plan), plain, limit);
        assert_string_not_equal(sw_plan_solver(plan), "naive");
        sw_plan_destroy(plan);
    }
    free_fixture(f);
}

static void another_ops_packed_weights_are_refused(void **state) {
    (void)state;
    fixture *forward = make_fixture(4, 4, 1, 5, 3),
            *transposed = as_op(make_fixture(4, 4, 1, 5, 3), SW_OP_CONV_TRANSPOSE);
    const char *solver;
    for (int s = 0; (solver = sw_solver_name(NULL, SW_OP_CONV_TRANSPOSE, s)); s++) {
        const sw_plan_options options = {.solver = solver, .prepacked = 1};
        sw_plan *first = plan_on(forward, 1, options), *second = plan_on(transposed, 1, options);
        if (first && second)
            assert_int_not_equal(sw_plan_weights_format(first), sw_plan_weights_format(second));
        sw_plan_destroy(first);
        sw_plan_destroy(second);
    }
    free_fixture(forward);
    free_fixture(transposed);
}

static void run_backwards(void *user, int workers, void (*body)(void *, int), void *argument) {
    ++*(int *)user;
    while (workers--) body(argument, workers);
}

static void the_caller_may_supply_the_threads(void **state) {
    (void)state;
    fixture *f = make_fixture(32, 32, 1, 40, 3);
    int calls = 0;
    sw_context_options options = {
        .size = sizeof options, .threads = 4, .parallel_for = run_backwards, .user = &calls};
    sw_context *context;
    sw_plan *plan, *usual = plan_on(f, 1, (sw_plan_options){0});
    assert_int_equal(sw_context_create(&options, &context, NULL), SW_OK);
    assert_int_equal(sw_plan_create(context, &f->problem, NULL, &plan, NULL), SW_OK);
    sw_context_destroy(context);
    float *expected = run_plan(f, usual, NULL);
    assert_same_bits(f, expected, plan, NULL);
    assert_true(calls > 0);
    free(expected);
    sw_plan_destroy(usual);
    free_fixture(f);
}

static void workspace_does_not_grow_with_the_image(void **state) {
    (void)state;
    fixture *f = make_fixture(128, 128, 1, 1, 3);
    const char *solver;
    for (int64_t side = 256; side <= 4096; side *= 4) {
        f->x = f->y = sw_layout_packed(SW_F32, 4, (int64_t[]){1, 128, side, side});
        for (int s = 0; (solver = sw_solver_name(NULL, SW_OP_CONV, s)); s++) {
            sw_plan *plan = plan_on(f, 2, (sw_plan_options){.solver = solver, .prepacked = 1});
            assert_in_range(sw_plan_workspace_size(plan), 0, 16000000);
            sw_plan_destroy(plan);
        }
    }
    sw_plan *frugal = plan_on(f, 2, (sw_plan_options){.prepacked = 1, .workspace_limit = 1000});
    assert_non_null(frugal);
    assert_in_range(sw_plan_workspace_size(frugal), 0, 1000);
    sw_plan_destroy(frugal);
    free_fixture(f);
}

static void only_naive_plans_a_huge_kernel(void **state) {
    (void)state;
    const int64_t most = 1 << 20;
    const sw_layout one = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, 1});
    for (int64_t taps = most; taps <= most + 1; taps++) {
        const sw_layout row = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, taps});
        const fixture fixtures[] = {
            {.problem = {.op = SW_OP_CONV, .x = &row, .w = &row, .y = &one}},
            {.problem = {.op = SW_OP_CONV_TRANSPOSE, .x = &one, .w = &row, .y = &row}},
            {.problem = {.op = SW_OP_CONV_BACKWARD_WEIGHTS, .x = &row, .w = &one, .y = &row}},
            {.problem = {.op = SW_OP_IM2COL, .x = &row, .y = &row, .kernel = {taps}}}};
        for (size_t i = 0; i < sizeof fixtures / sizeof *fixtures; i++) {
            fixture f = fixtures[i];
            f.problem.size = sizeof f.problem;
            const char *solver;
            int planned = 0;
            for (int s = 0; (solver = sw_solver_name(NULL, f.problem.op, s)); s++) {
                sw_plan *plan = plan_on(&f, 1, (sw_plan_options){.solver = solver});
                assert_true(plan || s > 0);
                planned += plan != NULL;
                sw_plan_destroy(plan);
            }
            assert_int_equal(planned > 1, taps == most);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_call_convolves_a_reversed_view),
                                       cmocka_unit_test(threads_and_packing_change_no_bit),
                                       cmocka_unit_test(packed_weights_serve_another_image_size),
                                       cmocka_unit_test(packed_weights_keep_within_their_limit),
                                       cmocka_unit_test(another_ops_packed_weights_are_refused),
                                       cmocka_unit_test(the_caller_may_supply_the_threads),
                                       cmocka_unit_test(workspace_does_not_grow_with_the_image),
                                       cmocka_unit_test(only_naive_plans_a_huge_kernel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
