#include "cases/dimensions.h"

static void read_matmul(const swb_problem *p, int64_t *d) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    d[DIM_INPUTS] = tensor_row_length(x);
    d[DIM_EXTENT] = x->extent[x->rank - 2];
    d[DIM_OUTPUTS] = w->extent[x->rank - 2];
    if (p->op == SWB_MATMUL_ID) {
        d[DIM_EXTENT] = x->extent[0];
        d[DIM_SLICES] = w->extent[0];
        d[DIM_REPEATS] = p->operand[SWB_IDS].extent[1];
        return;
    }
    for (int a = 0; a < x->rank - 2; a++) {
        d[DIM_SLICES + a] = w->extent[a];
        d[DIM_REPEATS + a] = x->extent[a] / larger(w->extent[a], 1);
    }
}

static void read_dimensions(const swb_problem *p, int64_t d[DIM_COUNT]) {
    const swb_tensor *x = &p->operand[SWB_X], *y = &p->operand[SWB_Y];
    for (int i = 0; i < DIM_COUNT; i++) d[i] = -1;
    if (is_matmul(p)) {
        read_matmul(p, d);
        return;
    }
    d[DIM_BATCH] = x->extent[0];
    d[DIM_INPUTS] = (p->op == SWB_COL2IM ? y : x)->extent[1] / p->groups;
    if (is_convolution(p)) {
        d[DIM_GROUPS] = p->groups;
        d[DIM_OUTPUTS] = y->extent[channel_axis(p)] / p->groups;
    }
    for (int a = 0; a < spatial_rank(p); a++) {
        d[DIM_EXTENT + a] = x->extent[first_spatial_axis(p, SWB_X) + a];
        d[DIM_KERNEL + a] = p->kernel[a];
    }
}

static void write_dimensions(swb_problem *p, const int64_t d[DIM_COUNT]) {
    const int rank = p->operand[SWB_X].rank;
    int64_t x[SWB_MAX_RANK] = {0}, w[SWB_MAX_RANK] = {0};
    if (is_matmul(p)) {
        x[rank - 1] = w[rank - 1] = d[DIM_INPUTS];
        x[rank - 2] = d[DIM_EXTENT];
        w[rank - 2] = d[DIM_OUTPUTS];
        for (int a = 0; a < rank - 2; a++) {
            w[a] = d[DIM_SLICES + a];
            x[a] = w[a] * d[DIM_REPEATS + a];
        }
        if (p->op == SWB_MATMUL_ID) {
            x[0] = d[DIM_EXTENT];
            x[1] = p->operand[SWB_X].extent[1] == 1 ? 1 : d[DIM_REPEATS];
            tensor_resize(&p->operand[SWB_IDS], (int64_t[SWB_MAX_RANK]){x[0], d[DIM_REPEATS]});
        }
    } else {
        p->groups = larger(d[DIM_GROUPS], 1);
        x[0] = d[DIM_BATCH];
        x[1] = d[DIM_INPUTS] * p->groups;
        w[0] = is_transposed(p) ? x[1] : d[DIM_OUTPUTS] * p->groups;
        w[1] = is_weight_gradient(p) ? w[0] : d[is_transposed(p) ? DIM_OUTPUTS : DIM_INPUTS];
        for (int a = 0; a < spatial_rank(p); a++) {
            x[first_spatial_axis(p, SWB_X) + a] = d[DIM_EXTENT + a];
            w[2 + a] = p->kernel[a] = d[DIM_KERNEL + a];
        }
        if (p->op == SWB_COL2IM) x[rank - 1] = d[DIM_INPUTS] * kernel_volume(p);
    }
    tensor_resize(&p->operand[SWB_X], x);
    tensor_resize(&p->operand[SWB_W], w);
}

int64_t get_dimension(const swb_problem *p, int dimension) {
    int64_t d[DIM_COUNT];
    read_dimensions(p, d);
    return d[dimension];
}

bool refits(swb_problem *p) {
    text error = {0};
    bool valid = refit(p, &error);
    text_free(&error);
    return valid;
}

bool set_dimension(swb_problem *p, int dimension, int64_t value) {
    int64_t d[DIM_COUNT];
    read_dimensions(p, d);
    if (d[dimension] < 0 || value < 1) return false;
    d[dimension] = value;
    swb_problem changed = *p;
    write_dimensions(&changed, d);
    if (!refits(&changed) || !tensor_elements(&changed.operand[SWB_Y])) return false;
    *p = changed;
    return true;
}

/* The dimension that an axis of y grows with. */
static int dimension_behind(const swb_problem *p, int axis) {
    int rank = p->operand[SWB_Y].rank;
    if (p->op == SWB_MATMUL_ID && axis < 2) return axis ? DIM_REPEATS : DIM_EXTENT;
    if (is_matmul(p))
        return axis == rank - 1 ? DIM_OUTPUTS : axis == rank - 2 ? DIM_EXTENT : DIM_SLICES + axis;
    if (is_weight_gradient(p) && axis) return axis == 1 ? DIM_INPUTS : DIM_KERNEL + axis - 2;
    if (axis == 0 && !is_weight_gradient(p)) return DIM_BATCH;
    if (axis != channel_axis(p)) return DIM_EXTENT + axis - first_spatial_axis(p, SWB_Y);
    if (!is_convolution(p)) return DIM_INPUTS;
    return p->groups > 1 && p->operand[SWB_Y].extent[axis] == p->groups ? DIM_GROUPS : DIM_OUTPUTS;
}

bool set_output_extent(swb_problem *p, int axis, int64_t extent) {
    int dimension = dimension_behind(p, axis), spatial = dimension - DIM_EXTENT;
    int64_t old = p->operand[SWB_Y].extent[axis], value = get_dimension(p, dimension);
    if (old < 1) return false;
    if (spatial < 0 || spatial >= spatial_rank(p)) value = capped_product(value, extent) / old;
    else if (is_transposed(p)) value += (extent - old) / p->stride[spatial];
    else value += capped_product(extent - old, p->stride[spatial]);
    swb_problem changed = *p;
    if (!set_dimension(&changed, dimension, value) || changed.operand[SWB_Y].extent[axis] != extent)
        return false;
    *p = changed;
    return true;
}
