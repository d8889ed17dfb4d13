/* <conv(x, w), g> = <x, backward-data(g, w)> = <w, backward-weights(x, g)>, and the same for im2col
 * and col2im, on every solver. No oracle takes part. */
#include <math.h>
#include <stdlib.h>

#include "fixture.h"

typedef struct {
    sw_layout layout;
    float *values;
    int64_t count;
} array;

static uint64_t seed = 1;

static int64_t draw(int64_t low, int64_t high) {
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + (int64_t)(seed >> 24) % (high - low + 1);
}

static array draw_array(int rank, const int64_t *extent) {
    array a = {(draw(0, 1) ? sw_layout_packed : sw_layout_channels_last)(SW_F32, rank, extent),
               NULL, 1};
    for (int i = 0; i < rank; i++) a.count *= extent[i];
    a.values = malloc((size_t)a.count * sizeof *a.values);
    for (int64_t i = 0; i < a.count; i++) a.values[i] = (float)draw(-3, 3);
    return a;
}

/* The inner product of the op's output with `partner`, which gives it its layout. The data is whole
 * numbers, so rounding makes a transform's outputs exact too. NaN if the solver declines. */
static double inner_product(sw_problem problem, const char *solver, const array *x, const array *w,
                            const array *partner) {
    problem.x = &x->layout;
    problem.w = w ? &w->layout : NULL;
    problem.y = &partner->layout;
    sw_plan *plan;
    sw_status status = sw_plan_create(
        NULL, &problem, &(sw_plan_options){.size = sizeof(sw_plan_options), .solver = solver},
        &plan, NULL);
    if (status == SW_UNSUPPORTED) return NAN;
    assert_int_equal(status, SW_OK);
    const fixture data = {.x_data = x->values,
                          .w_data = w ? w->values : NULL,
                          .y_bytes = (size_t)partner->count * sizeof(float)};
    float *y = run_plan(&data, plan, NULL);
    double sum = 0;
    for (int64_t i = 0; i < partner->count; i++) sum += (double)rintf(y[i]) * partner->values[i];
    free(y);
    sw_plan_destroy(plan);
    assert_true(isfinite(sum));
    return sum;
}

static void assert_adjoint(sw_problem problem, sw_op op, const array *x, const array *w,
                           const array *partner, double expected) {
    int accepted = 0;
    const char *solver;
    problem.op = op;
    for (int i = 0; (solver = sw_solver_name(NULL, op, i)); i++) {
        double got = inner_product(problem, solver, x, w, partner);
        accepted += !isnan(got);
        if (!isnan(got) && got != expected)
            fail_msg("op %d, %s: %g, not %g", op, solver, got, expected);
    }
    assert_true(accepted >= 2);
}

/* Fills in the extents from axis 2 on. */
static sw_problem draw_geometry(int rank, int64_t *in, int64_t *kernel, int64_t *out) {
    sw_problem p = {.size = sizeof p};
    for (int a = 0; a < rank - 2; a++) {
        p.kernel[a] = kernel[2 + a] = draw(1, rank == 3 ? 9 : 4);
        p.stride[a] = draw(1, 4);
        p.dilation[a] = draw(1, 4);
        p.pad_before[a] = draw(0, 3);
        p.pad_after[a] = draw(0, 3);
        int64_t spare = draw(0, rank == 5 ? 4 : 20);
        in[2 + a] = (p.kernel[a] - 1) * p.dilation[a] + 1 + spare;
        out[2 + a] = (spare + p.pad_before[a] + p.pad_after[a]) / p.stride[a] + 1;
    }
    return p;
}

static void gradients_are_adjoints_of_convolution(void **state) {
    (void)state;
    for (int run = 0; run < 60; run++) {
        const int rank = 3 + run % 3;
        const int64_t groups = draw(1, 3), images = draw(1, 2);
        const int64_t inputs = run % 4 ? draw(2, 18) : 1, outputs = run % 8 ? draw(1, 18) : 1;
        int64_t in[5] = {images, groups * inputs}, kernel[5] = {groups * outputs, inputs},
                out[5] = {images, groups * outputs};
        sw_problem p = draw_geometry(rank, in, kernel, out);
        p.groups = groups;
        array x = draw_array(rank, in), w = draw_array(rank, kernel), g = draw_array(rank, out);
        const double forward = inner_product(p, NULL, &x, &w, &g);
        assert_adjoint(p, SW_OP_CONV_BACKWARD_DATA, &g, &w, &x, forward);
        assert_adjoint(p, SW_OP_CONV_BACKWARD_WEIGHTS, &x, &g, &w, forward);
        free(x.values);
        free(w.values);
        free(g.values);
    }
}

static void col2im_is_the_adjoint_of_im2col(void **state) {
    (void)state;
    for (int run = 0; run < 60; run++) {
        const int rank = 3 + run % 3;
        int64_t in[5] = {2, draw(1, 70)}, kernel[5], out[6] = {0, 2}, *patches = out + 1;
        sw_problem p = draw_geometry(rank, in, kernel, out);
        p.op = SW_OP_IM2COL;
        out[rank] = in[1];
        for (int a = 2; a < rank; a++) out[rank] *= kernel[a];
        array x = draw_array(rank, in), g = draw_array(rank, patches);
        assert_adjoint(p, SW_OP_COL2IM, &g, NULL, &x, inner_product(p, NULL, &x, NULL, &g));
        free(x.values);
        free(g.values);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_are_adjoints_of_convolution),
                                       cmocka_unit_test(col2im_is_the_adjoint_of_im2col)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
