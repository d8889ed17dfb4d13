/* A kernel that another one shadows would be compiled, and never run or tested. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cuda/variants.h"

/* Where a variant takes anything, the launch asks for what no special one has. */
static void test_each_variant_gets_the_launches_that_it_was_compiled_for(void **state) {
    (void)state;
    int count = 0;
    for (const sw_variant *const *list = sw_variant_lists; *list; list++)
        for (const sw_variant *v = *list; v->function; v++, count++) {
            sw_launch launch = {.kernel = v->kernel};
            for (int i = 0; i < SW_SHAPE_WORDS; i++) launch.shape[i] = v->shape[i];
            for (int i = 0; i < SW_CHOICES; i++)
                launch.word[SW_CHOICE(i)] =
                    v->choice[i] == SW_ANY_ELEMENT ? SW_GPU_BF16 : v->choice[i];
            assert_ptr_equal(sw_variant_for(&launch, true), v);
        }
    assert_true(count > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_variant_gets_the_launches_that_it_was_compiled_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
