/* Whatever a find-db holds, planning succeeds, and the next record is read back. */
#include <stridewise/stridewise.h>
#include <string.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const sw_layout x = sw_layout_packed(SW_F32, 3, (int64_t[]){1, 1, 1});
    const sw_problem problem = {.size = sizeof problem, .x = &x, .w = &x, .y = &x};
    const sw_context_options options = {
        .size = sizeof options, .isa = "generic", .threads = 1, .find_db = as_file(data, size)};
    const sw_plan_options named = {.size = sizeof named, .solver = "im2col-gemm"};
    sw_context *context;
    sw_plan *before, *chosen, *after;
    REQUIRE(!sw_context_create(&options, &context, NULL));
    REQUIRE(!sw_plan_create(context, &problem, NULL, &before, NULL));
    REQUIRE(!sw_plan_create(context, &problem, &named, &chosen, NULL));
    REQUIRE(!sw_plan_remember(context, chosen, NULL));
    REQUIRE(!sw_plan_create(context, &problem, NULL, &after, NULL));
    REQUIRE(!strcmp(sw_plan_solver(after), named.solver));
    sw_plan_destroy(before);
    sw_plan_destroy(chosen);
    sw_plan_destroy(after);
    sw_context_destroy(context);
    return 0;
}
