#include "core/geometry.h"

#include <inttypes.h>

#include "core/arithmetic.h"
#include "core/status.h"

#define INVALID(...) SW_FAIL(error, SW_INVALID, __VA_ARGS__)

typedef struct {
    int64_t least, most;
} range;

static int64_t gathered_extent(int64_t in, int64_t stride, int64_t slack) {
    return in + slack < 0 ? 0 : (in + slack) / stride + 1;
}

/* `slack` is the padding less the window. */
static range scattered_extents(int64_t in, int64_t stride, int64_t dilation, int64_t slack) {
    if (!in) return (range){0, sw_max(-slack - 1, 0)};
    int64_t least = (in - 1) * stride - slack;
    return (range){sw_max(least, 0), sw_max(least + sw_max(stride, dilation) - 1, 0)};
}

/* The axis arrives with its extents. `outputs` gets those that `out` may have. */
static sw_status read_axis(sw_axis *axis, const sw_problem *problem, int index, range *outputs,
                           sw_error *error) {
    int64_t stride = problem->stride[index] ? problem->stride[index] : 1;
    int64_t dilation = problem->dilation[index] ? problem->dilation[index] : 1;
    int64_t before = problem->pad_before[index], after = problem->pad_after[index];
    if (stride < 0) return INVALID("stride[%d] is negative", index);
    if (dilation < 0) return INVALID("dilation[%d] is negative", index);
    if (axis->taps < 0) return INVALID("kernel[%d] is negative", index);
    if (sw_times(stride, sw_scatters(problem->op) ? sw_max(axis->in, 1) : 1) >= SW_TOO_LARGE)
        return INVALID("stride[%d] overflows", index);
    if (sw_abs(before) >= SW_TOO_LARGE) return INVALID("pad_before[%d] overflows", index);
    if (sw_abs(after) >= SW_TOO_LARGE) return INVALID("pad_after[%d] overflows", index);
    int64_t window = axis->taps ? sw_plus(sw_times(axis->taps - 1, dilation), 1) : 0;
    if (window >= SW_TOO_LARGE) return INVALID("dilation[%d] times the kernel overflows", index);
    int64_t slack = before + after - window;
    if (sw_scatters(problem->op))
        *outputs = scattered_extents(axis->in, stride, sw_min(dilation, SW_TOO_LARGE), slack);
    else outputs->least = outputs->most = gathered_extent(axis->in, stride, slack);
    axis->stride = stride;
    axis->dilation = axis->taps > 1 ? dilation : 1;
    axis->pad = before;
    return SW_OK;
}

static sw_status expect_outputs(sw_op op, int axis, int64_t extent, range allowed,
                                sw_error *error) {
    const char *name = op == SW_OP_CONV_BACKWARD_WEIGHTS ? "w" : "y";
    if (extent >= allowed.least && extent <= allowed.most) return SW_OK;
    if (allowed.least == allowed.most)
        return INVALID("%s: extent %d is %" PRId64 ", but the other arguments give %" PRId64, name,
                       axis, extent, allowed.least);
    return INVALID("%s: extent %d is %" PRId64 ", but the other arguments give %" PRId64
                   " to %" PRId64,
                   name, axis, extent, allowed.least, allowed.most);
}

bool sw_has_geometry_from(const sw_problem *p, int first) {
    bool any = false;
    for (int a = first; a < SW_MAX_SPATIAL; a++)
        any |= (uint64_t)p->stride[a] > 1 || (uint64_t)p->dilation[a] > 1 || p->pad_before[a] ||
               p->pad_after[a] || (uint64_t)p->kernel[a] > 1;
    return any;
}

sw_status sw_read_geometry(sw_conv *conv, const sw_problem *problem, int spatial, sw_error *error) {
    if (sw_has_geometry_from(problem, spatial))
        return INVALID(
            "stride, dilation, padding or kernel is set past [%d], x's last spatial axis",
            spatial - 1);
    const bool gradient = conv->op == SW_OP_CONV_BACKWARD_WEIGHTS;
    const int64_t *out = gradient ? conv->w_extent : conv->y_extent;
    const int64_t *kernel = gradient ? conv->y_extent : conv->w_extent;
    const int64_t images = conv->x_extent[SW_N];
    for (int a = 0; a < SW_AXES; a++)
        conv->axis[a] = (sw_axis){conv->x_extent[a], out[a], 1, 1, 1, 0};
    conv->taps = 1;
    conv->pixels = images;
    sw_status status = expect_outputs(conv->op, 0, out[SW_N], (range){images, images}, error);
    for (int i = 0, a = SW_AXES - spatial; i < spatial && !status; i++, a++) {
        sw_axis *axis = &conv->axis[a];
        range outputs;
        axis->taps = sw_moves_patches(conv->op) ? problem->kernel[i] : kernel[a];
        if (problem->kernel[i] && problem->kernel[i] != axis->taps)
            return INVALID("kernel[%d] is %" PRId64 ", but the filters have %" PRId64, i,
                           problem->kernel[i], axis->taps);
        status = read_axis(axis, problem, i, &outputs, error);
        if (status) return status;
        status = expect_outputs(conv->op, i + (conv->op == SW_OP_IM2COL ? 1 : 2), axis->out,
                                outputs, error);
        conv->taps = sw_times(conv->taps, axis->taps);
        conv->pixels = sw_times(conv->pixels, axis->out);
    }
    return status;
}
