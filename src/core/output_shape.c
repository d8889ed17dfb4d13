/* Deriving y's extents from the rest of a problem. The problem is then read with that y, so that
 * this function and planning cannot disagree on what is valid. */
#include <inttypes.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/geometry.h"
#include "core/operands.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

static sw_status count_pixels(const sw_problem *given, int spatial, const int64_t *in,
                              const int64_t *kernel, const int64_t *output_padding, int64_t *out,
                              sw_error *error) {
    sw_status status = SW_OK;
    for (int i = 0; i < spatial && !status; i++)
        status = sw_count_outputs(given, i, in[i], kernel[i],
                                  output_padding ? output_padding[i] : 0, &out[i], error);
    return status;
}

static sw_status shape_patches(const sw_problem *given, const sw_layout *x,
                               const int64_t *output_padding, int64_t *y, sw_error *error) {
    const int spatial = x->rank - 2;
    const bool folds = sw_scatters(given->op);
    const sw_status status = count_pixels(given, spatial, &x->extent[folds ? 1 : 2], given->kernel,
                                          output_padding, &y[folds ? 2 : 1], error);
    if (status) return status;
    int64_t taps = 1;
    for (int i = 0; i < spatial; i++) taps = sw_times(taps, given->kernel[i]);
    if (folds && !taps) return INVALID("kernel: col2im's channels do not follow from an empty one");
    if (folds) y[1] = x->extent[x->rank - 1] / taps;
    else y[x->rank - 1] = sw_times(x->extent[1], taps);
    return SW_OK;
}

static sw_status shape_filters(const sw_problem *given, const sw_layout *x, const sw_layout *w,
                               int64_t *y, sw_error *error) {
    y[0] = w->extent[1];
    y[1] = x->extent[1] / sw_max(given->groups, 1);
    for (int i = 0; i < x->rank - 2; i++) {
        if (given->kernel[i] < 1)
            return INVALID("kernel[%d] is %" PRId64
                           ", but backward-weights needs the filters' size",
                           i, given->kernel[i]);
        y[i + 2] = given->kernel[i];
    }
    return SW_OK;
}

static sw_status shape_product(const sw_problem *given, const sw_layout *w, int64_t *y,
                               sw_error *error) {
    y[w->rank - 1] = w->extent[w->rank - 2];
    if (!sw_op_has(given->op, SW_TAKES_IDS)) return SW_OK;
    sw_layout ids;
    const sw_status status = sw_read_ranked(&ids, given->ids, "ids", 2, error);
    if (!status) y[1] = ids.extent[1];
    return status;
}

/* `y` arrives with x's extents. */
static sw_status derive(const sw_problem *given, const sw_layout *x, const int64_t *output_padding,
                        int64_t *y, sw_error *error) {
    if (sw_moves_patches(given->op)) return shape_patches(given, x, output_padding, y, error);
    sw_layout w;
    const sw_status status = sw_read_ranked(&w, given->w, "w", x->rank, error);
    if (status) return status;
    if (sw_is_matmul(given->op)) return shape_product(given, &w, y, error);
    if (given->op == SW_OP_CONV_BACKWARD_WEIGHTS) {
        for (int i = 0; output_padding && i < x->rank - 2; i++)
            if (output_padding[i]) return INVALID("this op takes no output_padding");
        return shape_filters(given, x, &w, y, error);
    }
    y[1] = sw_scatters(given->op) ? sw_times(w.extent[1], sw_max(given->groups, 1)) : w.extent[0];
    return count_pixels(given, x->rank - 2, &x->extent[2], &w.extent[2], output_padding, &y[2],
                        error);
}

sw_status sw_output_shape(const sw_problem *problem, const int64_t *output_padding, int64_t *extent,
                          sw_error *error) {
    if (!extent) return INVALID("extent is NULL");
    sw_problem given;
    sw_layout x;
    sw_status status = sw_read_op_and_x(&given, &x, problem, error);
    if (status) return status;
    int64_t derived[SW_MAX_RANK];
    memcpy(derived, x.extent, sizeof derived);
    status = derive(&given, &x, output_padding, derived, error);
    if (status) return status;

    const sw_layout y = sw_layout_packed(SW_F32, x.rank, derived);
    given.size = sizeof given;
    given.y = &y;
    given.y_zero_point = 0; /* it can be checked only against y's real type */
    sw_problem_desc whole;
    status = sw_read_problem(&whole, &given, error);
    if (!status) memcpy(extent, derived, (size_t)x.rank * sizeof *extent);
    return status;
}
