/* The extents that sw_output_shape derives, against those worked out from the definitions. */
#include "fixture.h"

#define LIST(...) ((int64_t[SW_MAX_RANK]){__VA_ARGS__})
#define COUNT(...) ((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
#define F32(...) sw_layout_packed(SW_F32, COUNT(__VA_ARGS__), LIST(__VA_ARGS__))

static void assert_shape(sw_problem problem, const int64_t *output_padding,
                         const int64_t *expected) {
    int64_t extent[SW_MAX_RANK] = {-1, -1, -1, -1, -1, -1};
    problem.size = sizeof problem;
    assert_int_equal(sw_output_shape(&problem, output_padding, extent, NULL), SW_OK);
    for (int axis = 0; axis < SW_MAX_RANK; axis++)
        assert_int_equal(extent[axis], axis < problem.x->rank ? expected[axis] : -1);
}

static void assert_no_shape(sw_problem problem, const int64_t *output_padding, const char *words) {
    int64_t extent[SW_MAX_RANK] = {-1};
    sw_error error = {.size = sizeof error};
    problem.size = sizeof problem;
    assert_refused(sw_output_shape(&problem, output_padding, extent, &error), SW_INVALID, &error,
                   words);
    assert_int_equal(extent[0], -1);
}

static void convolution(void **state) {
    (void)state;
    const sw_layout x = F32(2, 6, 11, 9), w = F32(8, 3, 3, 2);
    sw_problem p = {.x = &x, .w = &w, .groups = 2, .stride = {2, 1}, .dilation = {1, 3}};
    assert_shape(p, NULL, LIST(2, 8, 5, 6));
    p.pad_before[0] = 2;
    p.pad_after[1] = -7;
    assert_shape(p, LIST(0, 0), LIST(2, 8, 6, 0));
    assert_no_shape(p, LIST(1, 0), "output_padding");
    p.groups = 1;
    assert_no_shape(p, NULL, "w: extent 1");
    p.w = NULL;
    assert_no_shape(p, NULL, "w: the layout is missing");
}

static void quantized_convolution(void **state) {
    (void)state;
    const sw_layout x = sw_layout_packed(SW_U8, 3, LIST(1, 4, 9)),
                    w = sw_layout_packed(SW_I8, 3, LIST(6, 4, 3)), scale = F32(6);
    assert_shape((sw_problem){.x = &x, .w = &w, .scale = &scale, .y_zero_point = 128}, NULL,
                 LIST(1, 6, 7));
}

static void transposed_convolution(void **state) {
    (void)state;
    const sw_layout x = F32(1, 6, 5), w = F32(6, 4, 3);
    sw_problem p = {.op = SW_OP_CONV_TRANSPOSE, .x = &x, .w = &w, .groups = 2, .stride = {3}};
    assert_shape(p, NULL, LIST(1, 8, 15));
    assert_shape(p, LIST(2), LIST(1, 8, 17));
    assert_no_shape(p, LIST(3), "output_padding[0]");
    assert_no_shape(p, LIST(-1), "output_padding[0]");
    p.dilation[0] = 4;
    assert_shape(p, LIST(3), LIST(1, 8, 24));
    p.pad_before[0] = 23;
    assert_shape(p, LIST(1), LIST(1, 8, 0));
    assert_shape(p, LIST(3), LIST(1, 8, 1));
    p.stride[0] = INT64_MAX;
    assert_no_shape(p, NULL, "overflows");
}

static void backward_weights(void **state) {
    (void)state;
    const sw_layout x = F32(2, 6, 10), gradient = F32(2, 4, 4);
    sw_problem p = {
        .op = SW_OP_CONV_BACKWARD_WEIGHTS, .x = &x, .w = &gradient, .groups = 2, .stride = {2}};
    assert_no_shape(p, NULL, "kernel[0]");
    for (p.kernel[0] = 3; p.kernel[0] <= 4; p.kernel[0]++)
        assert_shape(p, NULL, LIST(4, 3, p.kernel[0]));
    assert_no_shape(p, NULL, "w: extent 2");
}

static void patches(void **state) {
    (void)state;
    const sw_layout image = F32(2, 5, 8, 7), rows = F32(2, 3, 6, 30);
    sw_problem p = {.op = SW_OP_IM2COL, .x = &image, .kernel = {3, 2}, .stride = {2, 1}};
    assert_shape(p, NULL, rows.extent);
    p.op = SW_OP_COL2IM;
    p.x = &rows;
    assert_shape(p, LIST(1, 0), image.extent);
    p.kernel[1] = 4;
    assert_no_shape(p, NULL, "x: extent 3");
    p.kernel[1] = 0;
    assert_no_shape(p, NULL, "kernel");
}

static void matmuls(void **state) {
    (void)state;
    const sw_layout x = F32(6, 1, 64), w = sw_layout_packed(SW_Q4_0, 3, LIST(3, 10, 64)),
                    ids = sw_layout_packed(SW_I32, 2, LIST(6, 2));
    assert_shape((sw_problem){.op = SW_OP_MATMUL, .x = &x, .w = &w}, NULL, LIST(6, 1, 10));
    sw_problem p = {.op = SW_OP_MATMUL_ID, .x = &x, .w = &w};
    assert_no_shape(p, NULL, "ids");
    p.ids = &ids;
    assert_shape(p, NULL, LIST(6, 2, 10));
}

static void null_arguments(void **state) {
    (void)state;
    int64_t extent[SW_MAX_RANK];
    assert_int_equal(sw_output_shape(NULL, NULL, extent, NULL), SW_INVALID);
    assert_int_equal(sw_output_shape(&(sw_problem){0}, NULL, NULL, NULL), SW_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(convolution),
                                       cmocka_unit_test(quantized_convolution),
                                       cmocka_unit_test(transposed_convolution),
                                       cmocka_unit_test(backward_weights),
                                       cmocka_unit_test(patches),
                                       cmocka_unit_test(matmuls),
                                       cmocka_unit_test(null_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
