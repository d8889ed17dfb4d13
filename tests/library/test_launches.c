/* How a GPU's work is shared out, which needs no device. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "gpu/methods.h"

/* For two tiles of rows. */
static uint32_t workgroups(const sw_method *method, uint32_t columns, uint32_t experts) {
    const sw_gpu_limits limits = {.busy_threads = 1};
    sw_launch launch = {.word = {[SW_COUNT(SW_GROUPS)] = 1,
                                 [SW_COUNT(SW_ROWS)] = 2 * method->shape[SW_SHAPE_ROWS],
                                 [SW_COUNT(SW_COLUMNS)] = columns,
                                 [SW_SLICE_TERMS] = 32,
                                 [SW_OWN_EXPERTS] = experts}};
    sw_shape_launch(method, &limits, &launch);
    return launch.word[SW_WORKGROUPS];
}

static void test_tiles_outnumber_neither_the_ids_nor_what_the_experts_could_need(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof sw_tile_methods / sizeof *sw_tile_methods; i++) {
        assert_int_equal(workgroups(&sw_tile_methods[i], 1, 65537), 2);
        assert_int_equal(workgroups(&sw_tile_methods[i], 8, 256), 2 * 8);
        assert_int_equal(workgroups(&sw_tile_methods[i], 2048, 256), 2 * 2048);
        assert_int_equal(workgroups(&sw_tile_methods[i], 60, 8), 2 * 8);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tiles_outnumber_neither_the_ids_nor_what_the_experts_could_need)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
