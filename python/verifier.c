/* The parts of the verifier that the Python package calls, through _checking/abi.py. They are
 * private to the package, and may change with it. */
#include <stdlib.h>

#include "base/os.h"
#include "cases/own_form.h"
#include "diagnose/policy.h"

/* Runs this process as a worker. With a NULL backend it only passes on `failure`. */
SWB_EXPORT int swp_serve(const swb_backend *backend, int timing, const char *failure) {
    os_become_child();
    const swb_options options = {
        .size = sizeof options, .argument = "", .ggml_folder = "", .timing = timing};
    return serve(backend, &options, failure);
}

/* A function cannot declare its arithmetic, so it is taken to do all that its policy permits. */
SWB_EXPORT void swp_declare(const swb_problem *p, uint32_t policy, swb_report *report) {
    const swb_report allowed = allowed_by(p, p->policy | policy);
    report->operands = allowed.operands;
    report->transform = allowed.transform != 0;
    report->x_in_8_bits = allowed.x_in_8_bits;
    report->sums_truncate = allowed.sums_truncate;
}

static int pass_on(bool good, text *error, char message[SWB_TEXT]) {
    snprintf(message, SWB_TEXT, "%s", text_string(error));
    text_free(error);
    return good;
}

SWB_EXPORT int swp_read_policy(const char *list, uint32_t *policy, char message[SWB_TEXT]) {
    text error = {0};
    return pass_on(parse_policy(list, policy, &error), &error, message);
}

/* Gives the problem that a case judges, which is the last of a sequence. */
SWB_EXPORT int swp_read_case(const char *line, swb_problem *p, char message[SWB_TEXT]) {
    text error = {0};
    test_case c = {0};
    const bool good = parse_own_form(line, &c, &error);
    if (good) {
        *p = c.now.problem;
        for (int o = 0; o < OPERAND_COUNT; o++)
            if (p->operand[o].rank) prepare_for_backend(&p->operand[o]);
        free_case(&c);
    }
    return pass_on(good, &error, message);
}

SWB_EXPORT size_t swp_problem_size(void) { return sizeof(swb_problem); }
SWB_EXPORT const char *swp_op_name(const swb_problem *p) { return op_name(p->op); }
SWB_EXPORT const char *swp_activation_name(const swb_problem *p) { return activation_of(p)->name; }
SWB_EXPORT double swp_operation_count(const swb_problem *p) { return operation_count(p); }

SWB_EXPORT int swp_has_factors(const swb_problem *p) { return swb_has_factors(p); }
