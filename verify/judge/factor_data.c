#include "judge/factor_data.h"

#include <math.h>

enum { USUAL_8_BIT_OUTPUT = 32 };

static double nearest_power_of_two(double size) { return exp2(round(log2(size))); }

/* The RMS of a sum of independent products, from the means and mean squares of x and w. */
static double usual_sum(const trial *t) {
    const swb_problem *p = &t->call.problem;
    const double terms = (double)terms_per_output(p);
    double mean = terms, squares = terms;
    for (swb_operand o = SWB_X; o <= SWB_W; o++) {
        const int64_t count = tensor_elements(&p->operand[o]);
        double sum = 0, sum_of_squares = 0;
        for (int64_t i = 0; i < count; i++) {
            const double value = t->values[o][i] - (o == SWB_X ? p->x_zero_point : p->w_zero_point);
            sum += value;
            sum_of_squares += value * value;
        }
        mean *= sum / (double)larger(count, 1);
        squares *= sum_of_squares / (double)larger(count, 1);
    }
    return fmax(sqrt(squares + mean * mean), 1);
}

void draw_factors(const trial *t, swb_operand operand, uint64_t seed, double *values,
                  int64_t count) {
    const swb_problem *p = &t->call.problem;
    const double size =
        requantizes(p)
            ? nearest_power_of_two(2 * USUAL_8_BIT_OUTPUT * fabs(y_scale_of(p)) / usual_sum(t))
            : 1;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = random_at(seed, (uint64_t)i);
        /* An exact gate only changes signs, so that the sums stay whole numbers. */
        const double part = !t->recipe.exact_limit ? 0.125 + 0.875 * (double)(bits >> 40) * 0x1p-24
                            : operand == SWB_GATE  ? 1
                                                   : ldexp(1, -(int)((bits >> 8) % 3));
        const bool negative = bits % (operand == SWB_GATE ? 2 : 8) == 0;
        values[i] = size * (negative ? -part : part);
    }
}

double unit_of_addends(const trial *t, swb_operand operand) {
    const swb_problem *p = &t->call.problem;
    if (!requantizes(p) || !is_float(p->operand[operand].type)) return 1;
    const double scale = operand == SWB_RESIDUAL ? residual_scale_of(p) : 1;
    return nearest_power_of_two(fabs(y_scale_of(p) / scale)) / (t->recipe.exact_limit ? 1 : 4);
}
