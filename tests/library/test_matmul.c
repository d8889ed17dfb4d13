/* The promises of a matmul's plan. Whether its numbers are right is the verifier's business. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

enum { TOKENS = 37, USED = 2, EXPERTS = 3, ROWS = 70, DEPTH = 1184 };

typedef struct {
    fixture *f;
    sw_layout ids_layout;
    int32_t ids[TOKENS * USED];
} experts;

/* Any scale made of these bytes is finite. */
static void make_experts(experts *e, sw_type type) {
    fixture *f = e->f = make_fixture((int64_t)TOKENS * DEPTH, 1, 1, 1, 1);
    f->x = sw_layout_packed(SW_F32, 3, (int64_t[]){TOKENS, 1, DEPTH});
    f->w = sw_layout_packed(type, 3, (int64_t[]){EXPERTS, ROWS, DEPTH});
    f->y = sw_layout_packed(SW_F32, 3, (int64_t[]){TOKENS, USED, ROWS});
    f->y_bytes = sizeof(float) * TOKENS * USED * ROWS;
    free(f->w_data);
    char *w = malloc((size_t)(EXPERTS * f->w.stride[0]));
    for (int64_t i = 0; i < EXPERTS * f->w.stride[0]; i++) w[i] = (char)(i * i % 61);
    f->w_data = (void *)w;
    e->ids_layout = sw_layout_packed(SW_I32, 2, (int64_t[]){TOKENS, USED});
    for (int i = 0; i < TOKENS * USED; i++) e->ids[i] = i * i % 7 % EXPERTS;
    f->ids = e->ids;
    f->problem = (sw_problem){.size = sizeof f->problem,
                              .op = SW_OP_MATMUL_ID,
                              .policy = SW_POLICY_INT8,
                              .x = &f->x,
                              .w = &f->w,
                              .y = &f->y,
                              .ids = &e->ids_layout};
}

static void threads_change_no_bit(void **state) {
    (void)state;
    static const sw_type types[] = {SW_F16, SW_Q4_1, SW_TQ4_1S};
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        experts e;
        make_experts(&e, types[t]);
        const char *solver;
        for (int s = 0; (solver = sw_solver_name(NULL, SW_OP_MATMUL_ID, s)); s++) {
            float *expected = NULL;
            for (int threads = 1; threads <= 7; threads += threads + 1) {
                sw_plan *plan = plan_on(e.f, threads, (sw_plan_options){.solver = solver});
                if (!plan) break;
                assert_int_equal(sw_plan_roundings(plan),
                                 strncmp(solver, "int8", 4) ? 0 : SW_POLICY_INT8);
                float *y = run_plan(e.f, plan, NULL);
                if (expected) assert_memory_equal(y, expected, e.f->y_bytes);
                free(expected);
                expected = y;
                sw_plan_destroy(plan);
            }
            free(expected);
        }
        free_fixture(e.f);
    }
}

static void activations_are_rounded_only_if_allowed(void **state) {
    (void)state;
    experts e;
    make_experts(&e, SW_Q8_0);
    sw_plan *allowed = plan_on(e.f, 1, (sw_plan_options){0});
    assert_int_equal(sw_plan_roundings(allowed), SW_POLICY_INT8);
    e.f->x_data[40] = NAN;
    e.f->x_data[DEPTH + 3] = INFINITY;
    float *y = run_plan(e.f, allowed, NULL);
    for (int i = 0; i < TOKENS * USED * ROWS; i++)
        assert_int_equal(isnan(y[i]) != 0, i < 2 * USED * ROWS);
    e.f->problem.policy = 0;
    assert_null(plan_on(e.f, 1, (sw_plan_options){.solver = "int8"}));
    free(y);
    sw_plan_destroy(allowed);
    free_fixture(e.f);
}

/* The weights skip the first 32 values, so the sum is that of the 224 ones after the outlier. */
static void an_outlier_does_not_round_other_groups_away(void **state) {
    (void)state;
    enum { COLUMNS = 64, LENGTH = 256 };
    static float x[COLUMNS][LENGTH], y[COLUMNS];
    unsigned char w[66] = {[65] = 0x3c}; /* tq2_0 with a scale of 1; a code of 2 is a weight of 1 */
    memset(w, 0xa9, 32);
    memset(w + 32, 0xaa, 32);
    for (int i = 0; i < COLUMNS * LENGTH; i++) x[i / LENGTH][i % LENGTH] = i % LENGTH ? 1 : 300;
    const sw_layout layouts[] = {sw_layout_packed(SW_F32, 2, (int64_t[]){COLUMNS, LENGTH}),
                                 sw_layout_packed(SW_TQ2_0, 2, (int64_t[]){1, LENGTH}),
                                 sw_layout_packed(SW_F32, 2, (int64_t[]){COLUMNS, 1})};
    const sw_problem problem = {.size = sizeof problem,
                                .op = SW_OP_MATMUL,
                                .policy = SW_POLICY_INT8,
                                .x = &layouts[0],
                                .w = &layouts[1],
                                .y = &layouts[2]};
    const sw_plan_options options = {.size = sizeof options, .solver = "int8-gemm"};
    sw_plan *plan;
    assert_int_equal(sw_plan_create(NULL, &problem, &options, &plan, NULL), SW_OK);
    sw_buffers buffers = {.size = sizeof buffers,
                          .x = x,
                          .w = w,
                          .y = y,
                          .workspace_size = sw_plan_workspace_size(plan)};
    buffers.workspace = malloc(buffers.workspace_size);
    assert_int_equal(sw_plan_run(plan, &buffers, NULL), SW_OK);
    for (int i = 0; i < COLUMNS; i++) assert_true(fabsf(y[i] - 224) < 1e-3F);
    free(buffers.workspace);
    sw_plan_destroy(plan);
}

static void a_bad_id_writes_nothing(void **state) {
    (void)state;
    static const int32_t bad[] = {EXPERTS, -1, INT32_MAX, INT32_MIN};
    experts e;
    make_experts(&e, SW_Q4_0);
    sw_error error = {.size = sizeof error};
    char *y = calloc(2, e.f->y_bytes);
    sw_buffers buffers = {.size = sizeof buffers, .x = e.f->x_data, .w = e.f->w_data, .y = y};
    assert_refused(sw_compute(&e.f->problem, &buffers, &error), SW_INVALID, &error, "ids is NULL");
    buffers.ids = e.ids;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        e.ids[TOKENS * USED - 1] = bad[i];
        assert_refused(sw_compute(&e.f->problem, &buffers, &error), SW_INVALID, &error,
                       "ids: [36,1] is");
        assert_memory_equal(y, y + e.f->y_bytes, e.f->y_bytes);
    }
    free(y);
    free_fixture(e.f);
}

#define ASSERT_INVALID(change, words)                                                              \
    do {                                                                                           \
        experts e;                                                                                 \
        sw_plan *plan;                                                                             \
        sw_error error = {.size = sizeof error};                                                   \
        make_experts(&e, SW_Q4_0);                                                                 \
        (change);                                                                                  \
        assert_refused(sw_plan_create(NULL, &e.f->problem, NULL, &plan, &error), SW_INVALID,       \
                       &error, words);                                                             \
        free_fixture(e.f);                                                                         \
    } while (0)

static void bad_problems_are_named(void **state) {
    (void)state;
    ASSERT_INVALID(e.f->w.type = SW_Q4_K,
                   "w: a row of 1184 is not a whole number of q4_K's blocks");
    ASSERT_INVALID(e.f->x.type = SW_Q8_0, "x: only the w");
    ASSERT_INVALID(e.f->x.extent[1] = 3, "x: extent 1");
    ASSERT_INVALID(e.ids_layout.type = SW_F32, "ids");
    ASSERT_INVALID(e.f->problem.ids = NULL, "ids");
    ASSERT_INVALID(e.f->problem.op = SW_OP_MATMUL, "ids");
    ASSERT_INVALID(e.f->problem.pad_before[0] = 1, "padding");
}

static void count_wrong(void *user, const sw_timing *timing) { *(int *)user += timing->wrong; }

static void find_takes_quantized_weights(void **state) {
    (void)state;
    static const sw_type types[] = {SW_BF16, SW_Q5_1, SW_MXFP4, SW_TQ3_1S};
    sw_context *context;
    assert_int_equal(
        sw_context_create(&(sw_context_options){.size = sizeof(sw_context_options), .find_db = ""},
                          &context, NULL),
        SW_OK);
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        experts e;
        sw_plan *plan;
        int wrong = 0;
        make_experts(&e, types[t]);
        assert_int_equal(sw_find(context, &e.f->problem, NULL, count_wrong, &wrong, &plan, NULL),
                         SW_OK);
        assert_int_equal(wrong, 0);
        sw_plan_destroy(plan);
        free_fixture(e.f);
    }
    sw_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_change_no_bit),
        cmocka_unit_test(activations_are_rounded_only_if_allowed),
        cmocka_unit_test(an_outlier_does_not_round_other_groups_away),
        cmocka_unit_test(a_bad_id_writes_nothing),
        cmocka_unit_test(bad_problems_are_named),
        cmocka_unit_test(find_takes_quantized_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
