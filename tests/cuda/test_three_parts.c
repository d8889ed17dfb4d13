/* Splitting an f32 into three bf16 must not overflow, underflow, or turn an infinity into a NaN. A
 * product that overflows need only stay non-finite, since its parts overflow with either sign. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "../library/fixture.h"

static const float values[] = {INFINITY,         -INFINITY,      NAN,
                               FLT_MAX,          -FLT_MAX,       0x1.fffffep-126F,
                               0x1.234568p-120F, 0x1.000002p0F,  -0x1.ff7ffep-1F,
                               0x1.808082p-20F,  0x1.abcdeep90F, 0};
enum { COUNT = sizeof values / sizeof *values };

/* Each image and each filter has two taps, of which the second is zero. So y is every product. */
static void test_each_product_is_as_in_f32(void **state) {
    (void)state;
    const sw_layout operand = sw_layout_packed(SW_F32, 3, (int64_t[]){COUNT, 1, 2}),
                    result = sw_layout_packed(SW_F32, 3, (int64_t[]){COUNT, COUNT, 1});
    const sw_problem problem = {
        .size = sizeof problem, .op = SW_OP_CONV, .x = &operand, .w = &operand, .y = &result};
    const sw_context_options device = {.size = sizeof device, .device = "cuda-host", .find_db = ""};
    const sw_plan_options options = {.size = sizeof options, .solver = "halo-bf16x3-64x128"};
    sw_context *context;
    sw_plan *plan;
    assert_int_equal(sw_context_create(&device, &context, NULL), SW_OK);
    assert_int_equal(sw_plan_create(context, &problem, &options, &plan, NULL), SW_OK);

    /* cuda-host's memory is the host's. */
    float taps[COUNT][2] = {{0}}, y[COUNT][COUNT];
    for (int i = 0; i < COUNT; i++) taps[i][0] = values[i];
    const size_t bytes = sw_plan_workspace_size(plan);
    const sw_buffers buffers = {.size = sizeof buffers,
                                .x = taps,
                                .w = taps,
                                .y = y,
                                .workspace = malloc(bytes),
                                .workspace_size = bytes};
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    for (int i = 0; i < COUNT; i++)
        for (int j = 0; j < COUNT; j++) {
            const float exact = values[i] * values[j], got = y[i][j];
            const int overflows = isinf(exact) && isfinite(values[i]) && isfinite(values[j]);
            const int right = overflows      ? !isfinite(got)
                              : isnan(exact) ? isnan(got)
                              : isinf(exact)
                                  ? got == exact
                                  : fabsf(got - exact) <= 0x1p-22F * fabsf(exact) + FLT_MIN;
            if (!right)
                fail_msg("%a times %a gave %a", (double)values[i], (double)values[j], (double)got);
        }
    free(buffers.workspace);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_product_is_as_in_f32)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
