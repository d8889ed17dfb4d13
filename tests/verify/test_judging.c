/* What the comparison lets through, and what it does not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "cases/own_form.h"
#include "cases/suite.h"
#include "judge/compare.h"

static call parsed(const char *form) {
    test_case c;
    text error = {0};
    assert_true(parse_own_form(form, &c, &error));
    return c.now;
}

static double *right_output(const trial *t) {
    oracle_inputs in = inputs_of(t);
    expectation all = expect_all(&in);
    free(all.magnitude);
    return all.value;
}

static comparison compared(const trial *t, const double *got, arithmetic declared) {
    comparison c = compare(t, got, declared);
    free_comparison(&c);
    return c;
}

static void checksums_catch_one_wrong_output_outside_the_sample(void **state) {
    (void)state;
    call c = parsed("conv x=f32[1,4,128,128] w=f32[64,4,3,3] pad=1");
    trial t;
    make_trial(&t, &c, exact_recipe(&c.problem, SWB_AS_F32));
    assert_non_null(t.expected.sample);
    double *got = right_output(&t);
    assert_int_equal(compared(&t, got, (arithmetic){0}).verdict, PASS);
    for (uint64_t i = 0; i < 10; i++) {
        int64_t element = (int64_t)(random_at(1, i) % (1 << 20));
        got[element]++;
        comparison seen = compared(&t, got, (arithmetic){.transform = i % 2});
        assert_int_equal(seen.verdict, WRONG);
        assert_int_equal(seen.first, element);
        got[element]--;
    }
    free(got);
    free_trial(&t);
}

static void the_declared_arithmetic_sets_the_limit(void **state) {
    (void)state;
    call c = parsed("conv x=f32[1,16,9,9] w=f32[8,16,3,3]");
    trial t;
    make_trial(&t, &c, (recipe){0});
    double *got = right_output(&t);
    for (int64_t i = 0; i < tensor_elements(&c.problem.operand[SWB_Y]); i++) got[i] *= 1 + 2e-4;
    assert_int_equal(compared(&t, got, (arithmetic){0}).verdict, IMPRECISE);
    assert_int_equal(compared(&t, got, (arithmetic){.transform = true}).verdict, IMPRECISE);
    assert_int_equal(compared(&t, got, (arithmetic){.operands = SWB_AS_F16}).verdict, PASS);
    free(got);
    free_trial(&t);
}

static void every_generated_case_reads_back(void **state) {
    (void)state;
    case_list cases = {0};
    add_suite(&cases, true, 5);
    for (int64_t i = 0; i < cases.count; i++) {
        char *form = case_string(&cases.items[i]);
        test_case again;
        text error = {0};
        if (!parse_own_form(form, &again, &error)) fail_msg("%s: %s", form, text_string(&error));
        for (int o = 0; o < OPERAND_COUNT; o++) {
            const swb_tensor *a = &again.now.problem.operand[o],
                             *b = &cases.items[i].now.problem.operand[o];
            assert_int_equal(a->rank, b->rank);
            assert_memory_equal(a->stride, b->stride, (size_t)a->rank * sizeof *a->stride);
        }
        char *second = case_string(&again);
        assert_string_equal(form, second);
        free(form);
        free(second);
        free_case(&again);
    }
    free_cases(&cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_catch_one_wrong_output_outside_the_sample),
        cmocka_unit_test(the_declared_arithmetic_sets_the_limit),
        cmocka_unit_test(every_generated_case_reads_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
