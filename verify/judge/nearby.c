#include "judge/nearby.h"

#include <math.h>
#include <stdlib.h>

/* A tile is taken to hold this many steps for each tap after the first, and at least for one. */
#define STEPS_FOR_A_TAP 8.0

static void inputs_in_reach(const swb_problem *p, int axis, int64_t output, int64_t *first,
                            int64_t *last) {
    double stride = (double)p->stride[axis], dilation = (double)p->dilation[axis],
           pad = (double)p->pad_before[axis];
    double reach = STEPS_FOR_A_TAP * fmax((double)p->kernel[axis] - 1, 1) * dilation * stride;
    double start =
        is_transposed(p) ? ((double)output + pad) / stride : (double)output * stride - pad;
    double extent = (double)p->operand[SWB_X].extent[2 + axis];
    *first = (int64_t)fmin(fmax(start - reach, 0), extent);
    *last = (int64_t)fmax(fmin(start + reach + (double)window_extent(p, axis) - 1, extent - 1), -1);
}

/* Takes [outer][inputs][inner] to [outer][outputs][inner], and frees the first. */
static double *spread_along(const swb_problem *p, int axis, double *from, int64_t outer,
                            int64_t inner) {
    int64_t inputs = p->operand[SWB_X].extent[2 + axis],
            outputs = p->operand[SWB_Y].extent[2 + axis];
    double *to = allocate(outer * outputs * inner, sizeof *to);
    for (int64_t row = 0; row < outer * outputs; row++) {
        int64_t first, last;
        inputs_in_reach(p, axis, row % outputs, &first, &last);
        const double *source = from + row / outputs * inputs * inner;
        for (int64_t k = first; k <= last; k++)
            for (int64_t i = 0; i < inner; i++)
                to[row * inner + i] = fmax(to[row * inner + i], source[k * inner + i]);
    }
    free(from);
    return to;
}

double *largest_nearby(const trial *t) {
    const swb_problem *p = &t->call.problem;
    const swb_tensor *x = &p->operand[SWB_X];
    int64_t outer = x->extent[0], pixels = tensor_elements_inside(x, 1),
            per_image = tensor_elements_inside(x, 0);
    double *largest = allocate(outer * pixels, sizeof *largest);
    for (int64_t i = 0; i < outer * per_image; i++) {
        double value = t->values[SWB_X][i], *at = &largest[i / per_image * pixels + i % pixels];
        *at = isnan(value) ? INFINITY : fmax(*at, fabs(value));
    }
    for (int a = 0; a < spatial_rank(p); a++) {
        largest = spread_along(p, a, largest, outer, tensor_elements_inside(x, 2 + a));
        outer *= p->operand[SWB_Y].extent[2 + a];
    }
    return largest;
}
