#include "judge/bias_gradient.h"

#include <stdlib.h>

#include "cases/directions.h"

/* It borrows t's w. */
static trial with_input_of_ones(const trial *t) {
    swb_problem forward = t->call.problem;
    forward.operand[SWB_Y] = forward.operand[SWB_W];
    trial ones = {.call = t->call, .recipe = t->recipe, .given = t->given, .varied = t->varied};
    swb_problem *p = &ones.call.problem;
    *p = in_direction(&forward, BACKWARD_BIAS);
    p->operand[SWB_Y].type = p->operand[SWB_BIAS].type;
    p->operand[SWB_BIAS] = (swb_tensor){0};
    ones.call.x_scale = 0;
    const int64_t count = tensor_elements(&p->operand[SWB_X]);
    ones.values[SWB_W] = t->values[SWB_W];
    ones.values[SWB_X] = allocate(count, sizeof(double));
    for (int64_t i = 0; i < count; i++) ones.values[SWB_X][i] = 1;
    const oracle_inputs in = inputs_of(&ones);
    ones.expected = expect_all(&in);
    return ones;
}

expectation expect_bias_gradient(const trial *t) {
    trial ones = with_input_of_ones(t);
    free(ones.values[SWB_X]);
    return ones.expected;
}

comparison compare_bias_gradient(const trial *t, const double *got, arithmetic declared) {
    trial ones = with_input_of_ones(t);
    declared.transform = false;
    comparison c = compare(&ones, got, declared);
    free_comparison(&c);
    free_expectation(&ones.expected);
    free(ones.values[SWB_X]);
    return c;
}
