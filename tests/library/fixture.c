#include "fixture.h"

#include <stdlib.h>
#include <string.h>

static float *seeded(int64_t count, uint32_t seed) {
    float *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 1664525U + 1013904223U;
        values[i] = (float)(seed >> 8) * 0x1p-23F - 1;
    }
    return values;
}

fixture *make_fixture(int64_t channels, int64_t outputs, int64_t groups, int64_t side,
                      int64_t kernel) {
    fixture *f = calloc(1, sizeof *f);
    f->x = sw_layout_packed(SW_F32, 4, (int64_t[]){1, channels, side, side});
    f->w = sw_layout_packed(SW_F32, 4, (int64_t[]){outputs, channels / groups, kernel, kernel});
    f->y = sw_layout_packed(SW_F32, 4, (int64_t[]){1, outputs, side, side});
    f->problem = (sw_problem){.size = sizeof f->problem,
                              .x = &f->x,
                              .w = &f->w,
                              .y = &f->y,
                              .groups = groups,
                              .pad_before = {kernel / 2, kernel / 2},
                              .pad_after = {kernel / 2, kernel / 2}};
    f->x_data = seeded(channels * side * side, 1);
    f->w_data = seeded(outputs * channels / groups * kernel * kernel, 2);
    f->y_bytes = (size_t)(outputs * side * side) * sizeof(float);
    return f;
}

fixture *as_op(fixture *f, sw_op op) {
    f->problem.op = op;
    if (op != SW_OP_CONV_BACKWARD_WEIGHTS) return f;
    const sw_layout filters = f->w;
    f->w = f->y;
    f->y = filters;
    free(f->w_data);
    f->w_data = memcpy(malloc(f->y_bytes), f->x_data, f->y_bytes);
    f->y_bytes = (size_t)(filters.extent[0] * filters.stride[0]);
    return f;
}

fixture *make_doubling(int64_t channels, int64_t side) {
    fixture *f = as_op(make_fixture(channels, channels, 1, side, 3), SW_OP_CONV_TRANSPOSE);
    f->problem.stride[0] = f->problem.stride[1] = 2;
    f->y = sw_layout_packed(SW_F32, 4, (int64_t[]){1, channels, 2 * side, 2 * side});
    f->y_bytes *= 4;
    return f;
}

fixture *make_matmul(int64_t columns, int64_t rows) {
    enum { LENGTH = 128, BLOCK = 32, BLOCK_BYTES = 34 };
    fixture *f = calloc(1, sizeof *f);
    f->x = sw_layout_packed(SW_F32, 2, (int64_t[]){columns, LENGTH});
    f->w = sw_layout_packed(SW_Q8_0, 2, (int64_t[]){rows, LENGTH});
    f->y = sw_layout_packed(SW_F32, 2, (int64_t[]){columns, rows});
    f->problem = (sw_problem){.size = sizeof f->problem,
                              .op = SW_OP_MATMUL,
                              .policy = SW_POLICY_INT8,
                              .x = &f->x,
                              .w = &f->w,
                              .y = &f->y};
    f->x_data = seeded(columns * LENGTH, 1);
    f->w_data = seeded(rows * LENGTH, 2);
    const uint16_t one_in_f16 = 0x3c00;
    for (int64_t block = 0; block < rows * LENGTH / BLOCK; block++)
        memcpy((char *)f->w_data + block * BLOCK_BYTES, &one_in_f16, sizeof one_in_f16);
    f->y_bytes = (size_t)(columns * rows) * sizeof(float);
    return f;
}

void free_fixture(fixture *f) {
    free(f->x_data);
    free(f->w_data);
    free(f);
}

sw_plan *plan_on(const fixture *f, int threads, sw_plan_options options) {
    sw_context_options wanted = {.size = sizeof wanted, .threads = threads};
    sw_context *context;
    sw_plan *plan;
    options.size = sizeof options;
    assert_int_equal(sw_context_create(&wanted, &context, NULL), SW_OK);
    sw_status status = sw_plan_create(context, &f->problem, &options, &plan, NULL);
    assert_true(status == SW_OK || status == SW_UNSUPPORTED);
    sw_context_destroy(context);
    return plan;
}

float *run_plan(const fixture *f, const sw_plan *plan, const void *packed) {
    size_t size = sw_plan_workspace_size(plan);
    char *workspace = memset(malloc(size + 1), 0xff, size + 1);
    sw_buffers buffers = {.size = sizeof buffers,
                          .x = f->x_data,
                          .w = packed ? NULL : f->w_data,
                          .y = malloc(f->y_bytes),
                          .ids = f->ids,
                          .packed_weights = packed,
                          .workspace = workspace + 1,
                          .workspace_size = size};
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    free(workspace);
    return buffers.y;
}

void assert_refused(sw_status status, sw_status expected, const sw_error *error,
                    const char *words) {
    assert_int_equal(status, expected);
    if (!strstr(error->message, words)) fail_msg("'%s' lacks '%s'", error->message, words);
}
