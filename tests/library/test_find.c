/* sw_find and its record. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "fixture.h"
#include "plan/find.h"

#define RECORD "test_find.records"

static sw_context *context_with(const char *find_db, int threads) {
    sw_context_options options = {.size = sizeof options, .threads = threads, .find_db = find_db};
    sw_context *context;
    assert_int_equal(sw_context_create(&options, &context, NULL), SW_OK);
    return context;
}

static const char *choice(const fixture *f, int threads) {
    sw_context *context = context_with(RECORD, threads);
    sw_plan *plan;
    assert_int_equal(sw_plan_create(context, &f->problem, NULL, &plan, NULL), SW_OK);
    const char *solver = sw_plan_solver(plan);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    return solver;
}

static void remember(const fixture *f, const char *solver) {
    sw_context *context = context_with(RECORD, 1);
    sw_plan *plan = plan_on(f, 1, (sw_plan_options){.solver = solver});
    assert_int_equal(sw_plan_remember(context, plan, NULL), SW_OK);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
}

typedef struct {
    int heard, wrong, transforms;
    sw_timing best;
} tally;

static void listen(void *user, const sw_timing *timing) {
    tally *t = user;
    t->wrong += timing->wrong;
    t->transforms += strstr(timing->solver, "winograd") || strstr(timing->solver, "fft");
    if (!t->heard++ || timing->seconds < t->best.seconds) t->best = *timing;
}

static tally find(const fixture *f, const char *find_db) {
    sw_context *context = context_with(find_db, 1);
    sw_plan *plan;
    tally t = {0};
    assert_int_equal(sw_find(context, &f->problem, NULL, listen, &t, &plan, NULL), SW_OK);
    assert_string_equal(sw_plan_solver(plan), t.best.solver);
    assert_int_equal(t.wrong, 0);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    return t;
}

static void find_keeps_to_the_policy_and_is_remembered(void **state) {
    (void)state;
    remove(RECORD);
    fixture *f = make_fixture(16, 16, 1, 24, 3);
    remember(f, "naive");
    tally t = find(f, RECORD);
    assert_true(t.transforms > 0);
    assert_string_equal(choice(f, 1), t.best.solver);
    f->problem.policy = SW_POLICY_NO_TRANSFORM;
    f->y.type = SW_BF16;
    assert_int_equal(find(f, RECORD "/not-a-folder/db").transforms, 0);
    free_fixture(f);
}

static void the_key_is_the_whole_problem(void **state) {
    (void)state;
    remove(RECORD);
    fixture *f = make_fixture(16, 16, 1, 24, 3), given = *f;
    remember(f, "naive");
    assert_string_equal(choice(f, 1), "naive");
    assert_string_not_equal(choice(f, 2), "naive");
    for (int change = 0; change < 5; change++, *f = given) {
        if (change == 0) f->x.stride[2] += 4;
        if (change == 1) f->w.type = SW_F16;
        if (change == 2) f->problem.policy = SW_POLICY_TF32;
        if (change == 3) f->problem.activation = SW_ACTIVATION_RELU;
        if (change == 4) f->problem.pad_before[0]++, f->problem.pad_after[0]--;
        assert_string_not_equal(choice(f, 1), "naive");
    }
    free_fixture(f);
}

/* A thread remembers its last lookups, so as not to read the file for each plan. */
static void a_change_to_the_file_is_seen_at_once(void **state) {
    (void)state;
    remove(RECORD);
    fixture *f = make_fixture(16, 16, 1, 24, 3);
    assert_string_not_equal(choice(f, 1), "naive");
    remember(f, "naive");
    assert_string_equal(choice(f, 1), "naive");
    remember(f, "fft-8");
    assert_string_equal(choice(f, 1), "fft-8");
    remove(RECORD);
    assert_string_not_equal(choice(f, 1), "fft-8");
    free_fixture(f);
}

static void prepacked_is_no_part_of_a_matmul_key(void **state) {
    (void)state;
    remove(RECORD);
    fixture *f = make_fixture(16, 16, 1, 24, 1);
    f->x = f->w = f->y = sw_layout_packed(SW_F32, 2, (int64_t[]){16, 16});
    f->problem.op = SW_OP_MATMUL;
    remember(f, "naive");
    sw_context *context = context_with(RECORD, 1);
    const sw_plan_options options = {.size = sizeof options, .prepacked = 1};
    sw_plan *plan;
    assert_int_equal(sw_plan_create(context, &f->problem, &options, &plan, NULL), SW_OK);
    assert_string_equal(sw_plan_solver(plan), "naive");
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    free_fixture(f);
}

static void find_needs_no_context(void **state) {
    (void)state;
    fixture *f = make_fixture(4, 4, 1, 5, 3);
    const sw_plan_options options = {.size = sizeof options, .solver = "direct"};
    sw_plan *plan;
    assert_int_equal(sw_find(NULL, &f->problem, &options, NULL, NULL, &plan, NULL), SW_OK);
    assert_string_equal(sw_plan_solver(plan), "direct");
    sw_plan_destroy(plan);
    free_fixture(f);
}

static size_t read_record(char *bytes, size_t size) {
    FILE *file = fopen(RECORD, "rb");
    size_t count = fread(bytes, 1, size, file);
    fclose(file);
    return count;
}

static void write_record(const char *bytes, size_t count) {
    FILE *file = fopen(RECORD, "wb");
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    fclose(file);
}

static void a_cut_at_any_byte_loses_no_other_record(void **state) {
    (void)state;
    remove(RECORD);
    fixture *first = make_fixture(8, 8, 1, 9, 3), *torn = make_fixture(8, 8, 1, 10, 3),
            *last = make_fixture(8, 8, 1, 11, 3);
    char bytes[4096];
    remember(first, "naive");
    size_t whole = read_record(bytes, sizeof bytes);
    const char *estimated = choice(torn, 1);
    remember(torn, "winograd-6x8");
    for (size_t length = read_record(bytes, sizeof bytes) - 1; length >= whole; length--) {
        write_record(bytes, length);
        remember(last, "naive");
        assert_string_equal(choice(first, 1), "naive");
        assert_string_equal(choice(torn, 1), estimated);
        assert_string_equal(choice(last, 1), "naive");
    }
    char wide[8192] = "\xff\xfe";
    for (size_t i = 0; i < whole; i++) wide[2 + 2 * i] = bytes[i];
    write_record(wide, 2 + 2 * whole);
    assert_string_equal(choice(first, 1), "naive");
    free_fixture(first);
    free_fixture(torn);
    free_fixture(last);
}

static void write_nothing(const sw_job *job, float *scratch, int64_t task) {
    (void)job, (void)scratch, (void)task;
}

static void write_zeros(const sw_job *job, float *scratch, int64_t task) {
    (void)scratch, (void)task;
    memset(job->y, 0, (size_t)(job->plan->problem.pixels * job->plan->problem.out_channels) * 4);
}

static void a_fast_wrong_solver_cannot_win(void **state) {
    (void)state;
    fixture *f = make_fixture(16, 16, 1, 24, 3);
    sw_context *context = context_with("", 1);
    const sw_plan_options direct = {.solver = "direct"};
    sw_plan *plans[3] = {plan_on(f, 1, direct)};
    const sw_cpu_algorithm honest = *(const sw_cpu_algorithm *)plans[0]->solver->implementation;
    const sw_cpu_algorithm algorithms[] = {{.pack = honest.pack, .run = write_nothing},
                                           {.pack = honest.pack, .run = write_zeros}};
    sw_solver cheats[2];
    for (int i = 0; i < 2; i++) {
        cheats[i] = (sw_solver){.name = "cheat", .implementation = &algorithms[i]};
        plans[i + 1] = plan_on(f, 1, direct);
        plans[i + 1]->solver = &cheats[i];
    }
    tally t = {0};
    int winner;
    assert_int_equal(sw_race(context, plans, 3, listen, &t, &winner, NULL), SW_OK);
    assert_int_equal(winner, 0);
    assert_int_equal(t.wrong, 2);
    for (int i = 0; i < 3; i++) sw_plan_destroy(plans[i]);
    sw_context_destroy(context);
    free_fixture(f);
}

static sw_status (*sound_run)(const sw_plan *, const sw_run *, sw_error *);

static sw_status run_a_little_wrong(const sw_plan *plan, const sw_run *run, sw_error *error) {
    const sw_status status = sound_run(plan, run, error);
    float *y = (float *)run->buffer[SW_BUFFER_Y];
    for (int64_t i = 0; y && i < plan->problem.matmul.m * plan->problem.matmul.n; i++)
        y[i] *= 1.002F;
    return status;
}

static void a_plan_that_rounds_gets_no_looser_check(void **state) {
    (void)state;
    fixture *f = make_matmul(5, 24);
    sw_context *context = context_with("", 1);
    sw_plan *plan = plan_on(f, 1, (sw_plan_options){.solver = "int8"});
    bool wrong;
    assert_int_equal(sw_try_out(context, plan, &wrong, NULL), SW_OK);
    assert_false(wrong);
    sound_run = plan->device->run;
    plan->device->run = run_a_little_wrong;
    assert_int_equal(sw_try_out(context, plan, &wrong, NULL), SW_OK);
    assert_true(wrong);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    free_fixture(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(find_keeps_to_the_policy_and_is_remembered),
                                       cmocka_unit_test(the_key_is_the_whole_problem),
                                       cmocka_unit_test(a_change_to_the_file_is_seen_at_once),
                                       cmocka_unit_test(prepacked_is_no_part_of_a_matmul_key),
                                       cmocka_unit_test(find_needs_no_context),
                                       cmocka_unit_test(a_plan_that_rounds_gets_no_looser_check),
                                       cmocka_unit_test(a_cut_at_any_byte_loses_no_other_record),
                                       cmocka_unit_test(a_fast_wrong_solver_cannot_win)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
