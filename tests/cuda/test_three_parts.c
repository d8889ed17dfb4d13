/* Splitting an f32 into three bf16 must not overflow, underflow, or turn an infinity into a NaN.
 * The parts of a product above 2^125 may overflow, with either sign. */
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../library/fixture.h"

enum { COUNT = 12 };
static const float extremes[COUNT] = {INFINITY,         -INFINITY,      NAN,
                                      FLT_MAX,          -FLT_MAX,       0x1.fffffep-126F,
                                      0x1.234568p-120F, 0x1.000002p0F,  -0x1.ff7ffep-1F,
                                      0x1.808082p-20F,  0x1.abcdeep90F, 0};

static bool is_right(float x, float w, float got) {
    const float exact = x * w;
    if (fabsf(exact) > 0x1p125F && isfinite(x) && isfinite(w) && !isfinite(got)) return true;
    if (!isfinite(exact)) return isnan(exact) ? isnan(got) : got == exact;
    return fabsf(got - exact) <= 0x1p-22F * fabsf(exact) + FLT_MIN;
}

/* Each image and each filter has two taps, of which the second is zero. So y is every product. */
static void assert_each_product_is_right(const float *inputs, const float *weights) {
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
    float x[COUNT][2] = {{0}}, w[COUNT][2] = {{0}}, y[COUNT][COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i][0] = inputs[i];
        w[i][0] = weights[i];
    }
    const size_t bytes = sw_plan_workspace_size(plan);
    const sw_buffers buffers = {.size = sizeof buffers,
                                .x = x,
                                .w = w,
                                .y = y,
                                .workspace = malloc(bytes),
                                .workspace_size = bytes};
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    for (int i = 0; i < COUNT; i++)
        for (int j = 0; j < COUNT; j++)
            if (!is_right(inputs[i], weights[j], y[i][j]))
                fail_msg("%a times %a gave %a", (double)inputs[i], (double)weights[j],
                         (double)y[i][j]);
    free(buffers.workspace);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
}

static void test_extremes(void **state) {
    (void)state;
    assert_each_product_is_right(extremes, extremes);
}

static void test_subnormal_inputs_beside_normal_ones(void **state) {
    (void)state;
    const float inputs[COUNT] = {0x1.55555p-129F,  0x1.234568p0F, -0x1p-149F,
                                 0x1.fffffcp-127F, 0x1p-126F,     0x1.bcp-141F},
                weights[COUNT] = {FLT_MAX, 0x1.abcdeep90F, -0x1.808082p40F, 1};
    assert_each_product_is_right(inputs, weights);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_extremes),
                                       cmocka_unit_test(test_subnormal_inputs_beside_normal_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
