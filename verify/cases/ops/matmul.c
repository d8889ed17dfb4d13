/* The descriptors of matmul and of matmul-id, the matmul of a mixture of experts (MoE). In both, w
 * has m rows and x has n, and every row is k long. */
#include "cases/dimensions.h"
#include "cases/ops/descriptors.h"
#include "cases/shapes.h"

static bool check_rows(const swb_problem *p, text *error) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    if (x->rank < 2 || x->rank > 4) return FAIL(error, "x of a matmul must have 2 to 4 axes");
    if (tensor_row_length(x) == tensor_row_length(w)) return true;
    return FAIL(error, "the rows of x and w differ in length (%" PRId64 " and %" PRId64 ")",
                tensor_row_length(x), tensor_row_length(w));
}

static bool derive_matmul(swb_problem *p, int64_t y[SWB_MAX_RANK], text *error) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    if (!check_rows(p, error)) return false;
    for (int a = 0; a < x->rank - 2; a++)
        if (x->extent[a] && (!w->extent[a] || x->extent[a] % w->extent[a]))
            return FAIL(error, "axis %d of w does not divide that of x", a);
    memcpy(y, x->extent, sizeof x->extent);
    y[x->rank - 1] = w->extent[x->rank - 2];
    return true;
}

static bool derive_matmul_id(swb_problem *p, int64_t y[SWB_MAX_RANK], text *error) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W], *ids = &p->operand[SWB_IDS];
    if (!check_rows(p, error)) return false;
    if (x->rank != 3) return FAIL(error, "x of a matmul-id must have 3 axes");
    if (ids->rank != 2 || ids->type != SWB_I32 || ids->extent[0] != x->extent[0])
        return FAIL(error, "matmul-id needs ids=i32[%" PRId64 ",USED]", x->extent[0]);
    if (!check_tensor(ids, "ids", error)) return false;
    if (x->extent[1] != 1 && x->extent[1] != ids->extent[1])
        return FAIL(error, "axis 1 of x must be 1, or as long as that of ids");
    memcpy(y, (int64_t[]){x->extent[0], ids->extent[1], w->extent[1]}, 3 * sizeof *y);
    return w->extent[0] || FAIL(error, "w has no experts");
}

static const char *matmul_axis_name(const swb_problem *p, swb_operand operand, int axis) {
    const swb_tensor *t = &p->operand[operand];
    if (axis == t->rank - 1) return is_quantized(t->type) ? "blocks" : "columns";
    return axis == t->rank - 2 ? "rows" : "slices";
}

static const char *matmul_id_axis_name(const swb_problem *p, swb_operand operand, int axis) {
    if (axis == 0) return operand == SWB_W ? "experts" : "tokens";
    return matmul_axis_name(p, operand, axis);
}

static int64_t row_length(const swb_problem *p) { return tensor_row_length(&p->operand[SWB_X]); }

/* Dimensions. */

static void read_matmul_sizes(const swb_problem *p, int64_t *sizes) {
    const swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    sizes[DIM_K] = tensor_row_length(x);
    sizes[DIM_N] = x->extent[x->rank - 2];
    sizes[DIM_M] = w->extent[x->rank - 2];
    for (int a = 0; a < x->rank - 2; a++) {
        sizes[DIM_SLICES + a] = w->extent[a];
        sizes[DIM_REPEATS + a] = x->extent[a] / larger(w->extent[a], 1);
    }
}

static void write_matmul_sizes(swb_problem *p, const int64_t *sizes) {
    const int rank = p->operand[SWB_X].rank;
    int64_t x[SWB_MAX_RANK] = {0}, w[SWB_MAX_RANK] = {0};
    x[rank - 1] = w[rank - 1] = sizes[DIM_K];
    x[rank - 2] = sizes[DIM_N];
    w[rank - 2] = sizes[DIM_M];
    for (int a = 0; a < rank - 2; a++) {
        w[a] = sizes[DIM_SLICES + a];
        x[a] = w[a] * sizes[DIM_REPEATS + a];
    }
    tensor_resize(&p->operand[SWB_X], x);
    tensor_resize(&p->operand[SWB_W], w);
}

static int matmul_dimension_behind(const swb_problem *p, int axis) {
    const int rank = p->operand[SWB_Y].rank;
    return axis == rank - 1 ? DIM_M : axis == rank - 2 ? DIM_N : DIM_SLICES + axis;
}

static void describe_matmul_size(text *t, const swb_problem *p, int dimension, int64_t size) {
    (void)p;
    const grouped_number number = grouped(size);
    if (dimension == DIM_K) text_add(t, "k = %s", number.digits);
    else if (dimension == DIM_M) text_add(t, "m = %s", number.digits);
    else if (dimension == DIM_N) text_add(t, "n = %s", number.digits);
    else if (dimension < DIM_REPEATS) text_add(t, "%s slices of w", number.digits);
    else text_add(t, "%s slices of x to one of w", number.digits);
}

static const op_dimensions matmul_dimensions = {read_matmul_sizes, write_matmul_sizes,
                                                matmul_dimension_behind, describe_matmul_size};

static void read_matmul_id_sizes(const swb_problem *p, int64_t *sizes) {
    sizes[DIM_K] = tensor_row_length(&p->operand[SWB_X]);
    sizes[DIM_N] = p->operand[SWB_X].extent[0];
    sizes[DIM_M] = p->operand[SWB_W].extent[1];
    sizes[DIM_EXPERTS] = p->operand[SWB_W].extent[0];
    sizes[DIM_EXPERTS_USED] = p->operand[SWB_IDS].extent[1];
}

static void write_matmul_id_sizes(swb_problem *p, const int64_t *sizes) {
    const int64_t n = sizes[DIM_N], k = sizes[DIM_K], used = sizes[DIM_EXPERTS_USED];
    const int64_t rows_of_a_token = p->operand[SWB_X].extent[1] == 1 ? 1 : used;
    tensor_resize(&p->operand[SWB_X], (int64_t[SWB_MAX_RANK]){n, rows_of_a_token, k});
    tensor_resize(&p->operand[SWB_W], (int64_t[SWB_MAX_RANK]){sizes[DIM_EXPERTS], sizes[DIM_M], k});
    tensor_resize(&p->operand[SWB_IDS], (int64_t[SWB_MAX_RANK]){n, used});
}

static int matmul_id_dimension_behind(const swb_problem *p, int axis) {
    (void)p;
    return axis == 0 ? DIM_N : axis == 1 ? DIM_EXPERTS_USED : DIM_M;
}

static void describe_matmul_id_size(text *t, const swb_problem *p, int dimension, int64_t size) {
    if (dimension == DIM_EXPERTS) text_add(t, "%s experts", grouped(size).digits);
    else if (dimension == DIM_EXPERTS_USED) text_add(t, "%s experts used", grouped(size).digits);
    else describe_matmul_size(t, p, dimension, size);
}

static const op_dimensions matmul_id_dimensions = {read_matmul_id_sizes, write_matmul_id_sizes,
                                                   matmul_id_dimension_behind,
                                                   describe_matmul_id_size};

/* Generators. */

typedef struct {
    int64_t m, n, k;
} gemm_sizes;

/* Most problems with quantized weights also get the policy that lets x be quantized. */
static gemm_sizes draw_gemm_sizes(swb_problem *p, problem_request request, generator *g) {
    const shape_trait trait = request.trait;
    const drawn_sizes drawn = draw_sizes(1, trait, g);
    gemm_sizes s = {.m = drawn.outputs, .n = 1, .k = drawn.inputs};
    if (trait != SHAPE_REDUCTION_TAILS && trait != SHAPE_CUBE)
        s.k = chance(g, 50) ? 32 * draw(g, 1, 2) : drawn.inputs + 7;
    if (trait != SHAPE_POINTWISE && trait != SHAPE_UNIT_AXES) s.n = drawn.in[0] + 4 * draw(g, 0, 1);
    if (request.kind.quantized) {
        const int64_t blocks = trait == SHAPE_REDUCTION_TAILS ? draw(g, 4, 21) : draw(g, 1, 3);
        /* A block of FP8 is a single weight, which would leave the rows very short. */
        s.k = blocks * larger(type_length(request.types.w), 13);
        if (chance(g, 75)) p->policy = SWB_ALLOW_INT8;
    }
    return s;
}

/* The kind's `spatial` counts the batch axes that are longer than 1. */
static void draw_matmul_inputs(swb_problem *p, problem_request request, generator *g) {
    const gemm_sizes s = draw_gemm_sizes(p, request, g);
    int64_t w[] = {1, 1, s.m, s.k}, x[] = {1, 1, s.n, s.k};
    for (int a = 0; a < request.kind.spatial; a++) {
        w[a] = draw(g, 1 + a, 2 + a);
        x[a] = w[a] * (chance(g, 40) ? draw(g, 2, 3) : 1);
    }
    p->operand[SWB_X] = packed_tensor(request.types.x, 4, x);
    p->operand[SWB_W] = packed_tensor(request.types.w, 4, w);
}

static void draw_matmul_id_inputs(swb_problem *p, problem_request request, generator *g) {
    const gemm_sizes s = draw_gemm_sizes(p, request, g);
    const int64_t experts = draw(g, 2, 6), used = draw(g, 1, experts);
    const int64_t rows_of_a_token = chance(g, 50) ? 1 : used;
    p->operand[SWB_X] = packed_tensor(request.types.x, 3, (int64_t[]){s.n, rows_of_a_token, s.k});
    p->operand[SWB_W] = packed_tensor(request.types.w, 3, (int64_t[]){experts, s.m, s.k});
    p->operand[SWB_IDS] = packed_tensor(SWB_I32, 2, (int64_t[]){s.n, used});
}

static problem_request with_type_of_weights(problem_request request, generator *g) {
    if (request.kind.quantized)
        request.types.w = (swb_type)decodable_type((int)draw(g, 0, own_quantized_type_count() - 1));
    return request;
}

static swb_problem draw_matmul(problem_request request, generator *g) {
    return draw_until_valid(with_type_of_weights(request, g), draw_matmul_inputs, g);
}

static swb_problem draw_matmul_id(problem_request request, generator *g) {
    return draw_until_valid(with_type_of_weights(request, g), draw_matmul_id_inputs, g);
}

/* Quantized weights and experts need a valid problem to start from, so one is drawn and cut down to
 * a single block. With quantized weights only n and m are stretched. */
static bool stretch_drawn(problem_request request, generator g, int which, int64_t extent,
                          swb_problem *p) {
    static const int stretched[] = {DIM_N, DIM_M, DIM_SLICES, DIM_REPEATS};
    if (which >= (request.kind.quantized ? 2 : COUNT_OF(stretched))) return false;
    *p = draw_problem(request.kind, request.trait, request.types, &g);
    for (int i = 0; i < DIM_COUNT; i++)
        set_dimension(p, i, i == DIM_K ? type_length(p->operand[SWB_W].type) : 1);
    return set_dimension(p, stretched[which], extent);
}

static bool stretch_matmul(problem_request request, generator g, int which, int64_t extent,
                           swb_problem *p) {
    if (request.kind.quantized) return stretch_drawn(request, g, which, extent, p);
    *p = unit_problem(request.kind.op, SWB_F32, 4);
    swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    if (which < x->rank) x->extent[which] = extent;
    else w->extent[2] = extent;
    w->extent[3] = x->extent[3];
    return pack_and_add_output(p, SWB_F32);
}

const op_descriptor matmul_op = {
    .name = "matmul",
    .operands = WITH_WEIGHTS,
    .filters = NO_OPERAND,
    .takes_activation = true,
    .takes_quantized_w = true,
    .channel_axis = -1,
    .output_axis_of_w = -2,
    .reduction_axis = {-1, -1},
    .reduction_units = "terms",
    .derive_output = derive_matmul,
    .axis_name = matmul_axis_name,
    .dimensions = &matmul_dimensions,
    .oracle = &oracle_matmul,
    .terms = row_length,
    .spread = SPREADS_ALONG_ROWS,
    .draw = draw_matmul,
    .stretch = stretch_matmul,
};

const op_descriptor matmul_id_op = {
    .name = "matmul-id",
    .operands = WITH_WEIGHTS | 1 << SWB_IDS,
    .filters = NO_OPERAND,
    .takes_activation = true,
    .takes_quantized_w = true,
    .channel_axis = -1,
    .output_axis_of_w = -2,
    .reduction_axis = {-1, -1},
    .reduction_units = "terms",
    .derive_output = derive_matmul_id,
    .axis_name = matmul_id_axis_name,
    .dimensions = &matmul_id_dimensions,
    .oracle = &oracle_matmul_id,
    .terms = row_length,
    .spread = SPREADS_ALONG_ROWS,
    .draw = draw_matmul_id,
    .stretch = stretch_drawn,
};
