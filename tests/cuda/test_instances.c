/* An instance that another one shadows would be compiled, and never run or tested. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cuda/instances.h"
#include "cuda/state.h"
#include "gpu/kernel.h"

/* Where an instance takes anything, the launch asks for what no special one has. */
static int check_instances(const sw_gpu_code *code) {
    int count = 0;
    for (const sw_cuda_instance *instance = code->instances; instance->function;
         instance++, count++) {
        sw_launch launch = {.code = code};
        for (int i = 0; i < SW_CONFIG_WORDS; i++) launch.config[i] = instance->config[i];
        for (int i = 0; i < SW_SPECS; i++)
            launch.parameters.contraction.spec[i] =
                instance->spec[i] == SW_ANY_ELEMENT ? SW_GPU_BF16 : instance->spec[i];
        const uint32_t needed = instance->spec[SW_SPEC_ALIGNED];
        assert_ptr_equal(sw_instance_for(&launch, needed == SW_ANY ? 0 : needed), instance);
    }
    return count;
}

static void test_each_instance_gets_the_launches_that_it_was_compiled_for(void **state) {
    (void)state;
    for (const sw_solver *const *list = sw_cuda_solvers; *list; list++)
        assert_true(check_instances(((const sw_gpu_method *)(*list)->variant)->kernel->code) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_instance_gets_the_launches_that_it_was_compiled_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
