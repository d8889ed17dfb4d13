/* Many threads share one context and one plan, each with workers of its own. The executor is POSIX
 * threads, since ThreadSanitizer cannot see how OpenMP synchronises. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "fixture.h"

enum { CALLERS = 6, WORKERS = 3 };

typedef struct {
    void (*body)(void *argument, int index);
    void *argument;
    int index;
} errand;

static void *run_errand(void *argument) {
    const errand *e = argument;
    e->body(e->argument, e->index);
    return NULL;
}

static void on_threads(void *user, int count, void (*body)(void *, int), void *argument) {
    (void)user;
    pthread_t threads[CALLERS];
    errand errands[CALLERS];
    for (int i = 0; i < count; i++) {
        errands[i] = (errand){body, argument, i};
        if (pthread_create(&threads[i], NULL, run_errand, &errands[i])) abort();
    }
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

typedef struct {
    const fixture *f;
    const sw_context *context;
    const sw_plan *plan;
    float *y[CALLERS];
} sharing;

static void plan_and_run(void *argument, int caller) {
    sharing *s = argument;
    sw_plan *own = NULL;
    sw_plan_create(s->context, &s->f->problem, NULL, &own, NULL);
    s->y[caller] = own ? run_plan(s->f, s->plan, NULL) : NULL;
    sw_plan_destroy(own);
}

static void share_each_solver(fixture *f) {
    sw_context_options wanted = {
        .size = sizeof wanted, .threads = WORKERS, .parallel_for = on_threads};
    sw_context *context;
    assert_int_equal(sw_context_create(&wanted, &context, NULL), SW_OK);
    sw_plan_options options = {.size = sizeof options};
    int shared = 0;
    for (int i = 0; (options.solver = sw_solver_name(context, f->problem.op, i)); i++) {
        sw_plan *plan;
        if (sw_plan_create(context, &f->problem, &options, &plan, NULL)) continue;
        sharing s = {f, context, plan, {0}};
        on_threads(NULL, CALLERS, plan_and_run, &s);
        float *alone = run_plan(f, plan, NULL);
        for (int caller = 0; caller < CALLERS; caller++) {
            assert_non_null(s.y[caller]);
            assert_memory_equal(s.y[caller], alone, f->y_bytes);
            free(s.y[caller]);
        }
        free(alone);
        sw_plan_destroy(plan);
        shared++;
    }
    assert_true(shared > 1);
    sw_context_destroy(context);
    free_fixture(f);
}

static void callers_share_a_plan(void **state) {
    (void)state;
    share_each_solver(make_fixture(8, 12, 1, 20, 3));
    share_each_solver(make_fixture(24, 24, 24, 24, 5));
    share_each_solver(make_doubling(8, 12));
    share_each_solver(as_op(make_fixture(12, 12, 1, 12, 3), SW_OP_CONV_BACKWARD_WEIGHTS));
    share_each_solver(make_matmul(2, 640));
    share_each_solver(make_matmul(20, 96));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(callers_share_a_plan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
