/* Every row of the tables of types, activations and ops is complete, and says what is true. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "cases/own_form.h"
#include "cases/shapes.h"

/* How many of each the header of release 0.1.0 has. */
enum { FIRST_TYPES = 26, FIRST_OPS = 8, FIRST_ACTIVATIONS = 5 };

/* A row that forgot its version would be offered to backends that cannot know it. */
static void assert_version(int since, int index, int in_the_first_release) {
    if (index < in_the_first_release) assert_int_equal(since, 0);
    else assert_in_range(since, 1, SWB_VERSION);
}

static void each_type_is_in_one_table(void **state) {
    (void)state;
    assert_true(known_type_count() >= FIRST_TYPES);
    for (int i = 0; i < known_type_count(); i++) {
        const swb_type type = (swb_type)i;
        assert_true(!scalar_format_of(type) != !block_format_of(type));
        assert_int_equal(find_type(type_name(type)), i);
        assert_version(type_since(type), i, FIRST_TYPES);
    }
}

static void each_op_is_complete_and_in_the_suite(void **state) {
    (void)state;
    for (int i = 0; i < OP_COUNT; i++) {
        const op_descriptor *op = op_table[i];
        assert_int_equal(find_op(op->name), i);
        assert_version(op->since, i, FIRST_OPS);
        assert_true(op->derive_output && op->axis_name && op->dimensions && op->oracle &&
                    op->terms && op->draw && op->stretch);
        int kinds = 0;
        for (int k = 0; k < OP_KINDS; k++) kinds += (int)op_kinds[k].op == i;
        assert_true(kinds > 0);
    }
}

static void each_activation_keeps_to_its_row(void **state) {
    (void)state;
    const swb_problem p = {.clamp_min = -2, .clamp_max = 5, .activation_alpha = 0.25};
    const double step = 0x1p-10;
    for (int i = 0; i < activation_count; i++) {
        const activation_traits *activation = activation_at(i);
        assert_version(activation->since, i, FIRST_ACTIVATIONS);
        assert_true(isnan(activation->apply(&p, NAN)));
        for (int k = -8192; k < 8192; k++) {
            const double rise =
                activation->apply(&p, (k + 1) * step) - activation->apply(&p, k * step);
            assert_true(fabs(rise) <= activation->slope * step);
        }
        for (int k = -100; k <= 100 && activation->exact; k++) {
            const double steps = activation->apply(&p, k) / p.activation_alpha;
            assert_true(steps == rint(steps));
        }
    }
}

static void each_activation_is_drawn_and_reads_back(void **state) {
    (void)state;
    generator g = {.seed = 1};
    uint64_t drawn = 1 << SWB_LINEAR;
    for (int i = 0; i < 40 * activation_count; i++) {
        call c = {.problem = draw_problem(op_kinds[0], SHAPE_PLAIN, (type_set){0}, &g)};
        draw_activation(&c.problem, true, &g);
        drawn |= UINT64_C(1) << c.problem.activation;
        char *form = call_string(&c);
        test_case read;
        text error = {0};
        if (!parse_own_form(form, &read, &error)) fail_msg("%s", text_string(&error));
        const swb_problem *p = &read.now.problem;
        assert_int_equal(p->activation, c.problem.activation);
        assert_true(p->clamp_min == c.problem.clamp_min && p->clamp_max == c.problem.clamp_max);
        assert_true(p->activation_alpha == c.problem.activation_alpha);
        free_case(&read);
        free(form);
    }
    assert_int_equal(drawn, (UINT64_C(1) << activation_count) - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_type_is_in_one_table),
                                       cmocka_unit_test(each_op_is_complete_and_in_the_suite),
                                       cmocka_unit_test(each_activation_keeps_to_its_row),
                                       cmocka_unit_test(each_activation_is_drawn_and_reads_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
