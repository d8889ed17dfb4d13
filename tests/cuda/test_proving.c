/* On a device whose kernels are unproven, the planner does not choose one that is wrong. */
#include <stdlib.h>
#include <string.h>

#include "../library/fixture.h"
#include "gpu/kernel.h"
#include "solver/context.h"

static sw_gpu sound;
static const sw_gpu_code *broken_codes[2];

/* A broken kernel drops the last term of each sum, or for a halo the last tap. */
static sw_status run_broken(sw_gpu *gpu, const sw_program *program, const sw_gpu_run *run,
                            sw_error *error) {
    sw_status status = SW_OK;
    for (int i = 0; i < run->count && !status; i++) {
        sw_launch launch = run->launches[i];
        sw_gpu_run one = *run;
        const bool broken = launch.code == broken_codes[0] || launch.code == broken_codes[1];
        if (launch.parameters.halo.slots) launch.parameters.halo.taps -= broken;
        else launch.parameters.contraction.dimension[SW_GEMM_K].size -= broken;
        one.launches = &launch;
        one.count = 1;
        status = sound.run(gpu, program, &one, error);
    }
    return status;
}

static const sw_gpu_code *code_of(const sw_device *device, const char *name) {
    const sw_solver *solver;
    for (int i = 0; (solver = sw_solver_at(device->solvers, SW_OP_CONV, i)); i++)
        if (!strcmp(solver->name, name))
            return ((const sw_gpu_method *)solver->variant)->kernel->code;
    return NULL;
}

#define PIPELINED "implicit-gemm-fma-64x64"
#define HALO "halo-fma-64x128"

/* The first two are solvers whose kernels are broken. */
static sw_status choose(const char *broken, const char *also_broken, const char *wanted,
                        const char **chosen, sw_error *error) {
    fixture *f = make_fixture(16, 64, 1, 62, 5);
    const sw_context_options device = {.size = sizeof device, .device = "cuda-host", .find_db = ""};
    const sw_plan_options options = {.size = sizeof options, .solver = wanted};
    sw_context *context;
    sw_plan *plan;
    assert_int_equal(sw_context_create(&device, &context, error), SW_OK);
    sound = *(sw_gpu *)context->device;
    ((sw_gpu *)context->device)->run = run_broken;
    broken_codes[0] = code_of(context->device, broken);
    broken_codes[1] = code_of(context->device, also_broken);
    const sw_status status = sw_plan_create(context, &f->problem, &options, &plan, error);
    *chosen = sw_plan_solver(plan);
    sw_plan_destroy(plan);
    sw_context_destroy(context);
    free_fixture(f);
    return status;
}

static void test_a_wrong_solver_gives_way_to_the_next(void **state) {
    (void)state;
    const char *chosen;
    assert_int_equal(choose("", "", NULL, &chosen, NULL), SW_OK);
    assert_non_null(strstr(chosen, "halo-fma-"));
    assert_int_equal(choose(HALO, "", NULL, &chosen, NULL), SW_OK);
    assert_non_null(strstr(chosen, "implicit-gemm-fma-"));
    assert_int_equal(choose(HALO, PIPELINED, NULL, &chosen, NULL), SW_OK);
    assert_true(!strstr(chosen, "-fma-"));
}

static void test_no_right_solver_is_an_error(void **state) {
    (void)state;
    const char *chosen;
    sw_error error = {.size = sizeof error};
    assert_refused(choose(PIPELINED, "", "implicit-gemm", &chosen, &error), SW_DEVICE_FAILED,
                   &error, "wrong result");
    assert_null(chosen);
}

/* Or else the verifier would see a solver that declines, and not one that fails. */
static void test_a_named_solver_is_taken_on_trust(void **state) {
    (void)state;
    const char *chosen;
    assert_int_equal(choose(PIPELINED, "", PIPELINED, &chosen, NULL), SW_OK);
    assert_string_equal(chosen, PIPELINED);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_wrong_solver_gives_way_to_the_next),
                                       cmocka_unit_test(test_no_right_solver_is_an_error),
                                       cmocka_unit_test(test_a_named_solver_is_taken_on_trust)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
