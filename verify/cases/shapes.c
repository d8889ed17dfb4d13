#include "cases/shapes.h"

const op_kind op_kinds[OP_KINDS] = {
    {SWB_CONV, 1, DENSE, false},
    {SWB_CONV, 2, DENSE, false},
    {SWB_CONV, 3, DENSE, false},
    {SWB_CONV, 1, DEPTHWISE, false},
    {SWB_CONV, 2, DEPTHWISE, false},
    {SWB_CONV, 3, DEPTHWISE, false},
    {SWB_CONV, 2, GROUPED, false},
    {SWB_CONV_TRANSPOSE, 1, DENSE, false},
    {SWB_CONV_TRANSPOSE, 2, DENSE, false},
    {SWB_CONV_TRANSPOSE, 3, GROUPED, false},
    {SWB_IM2COL, 1, DENSE, false},
    {SWB_IM2COL, 2, DENSE, false},
    {SWB_IM2COL, 3, DENSE, false},
    {SWB_COL2IM, 1, DENSE, false},
    {SWB_COL2IM, 2, DENSE, false},
    {SWB_MATMUL, 0, DENSE, false},
    {SWB_MATMUL, 2, DENSE, false}, /* with slices */
    {SWB_CONV_TRANSPOSE, 2, DEPTHWISE, false},
    {SWB_CONV_BACKWARD_DATA, 2, DENSE, false},
    {SWB_CONV_BACKWARD_WEIGHTS, 1, DENSE, false},
    {SWB_CONV_BACKWARD_WEIGHTS, 2, DENSE, false},
    {SWB_CONV_BACKWARD_WEIGHTS, 2, DEPTHWISE, false},
    {SWB_CONV_BACKWARD_WEIGHTS, 3, GROUPED, false},
    {SWB_COL2IM, 3, DENSE, false},
    {SWB_CONV, 2, DENSE, true},
    {SWB_CONV, 2, DEPTHWISE, true},
    {SWB_MATMUL, 0, DENSE, true},
    {SWB_MATMUL, 2, DENSE, true},
    {SWB_MATMUL_ID, 0, DENSE, false},
    {SWB_MATMUL_ID, 0, DENSE, true},
};

/* Next to a power of two, or prime. */
static int64_t awkward_size(generator *g, int64_t max) {
    static const int64_t choices[] = {7,  9,  13, 15, 17, 23,  31,  32,
                                      33, 37, 63, 65, 67, 127, 129, 257};
    int count = COUNT_OF(choices);
    while (choices[count - 1] > max) count--;
    return choices[draw(g, 0, count - 1)];
}

void draw_distinct(generator *g, int64_t *values, int64_t low) {
    int64_t first = draw(g, 0, 2), step = draw(g, 1, 2);
    for (int a = 0; a < SWB_MAX_SPATIAL; a++) values[a] = low + (first + a * step) % 3;
}

drawn_sizes draw_sizes(int rank, shape_trait trait, generator *g) {
    drawn_sizes s = {.batch = trait == SHAPE_BATCHED || chance(g, 35) ? draw(g, 2, 3) : 1};
    do {
        s.inputs = draw(g, 2, 6);
        s.outputs = draw(g, 2, 7);
    } while (s.inputs == s.outputs || s.inputs == s.batch || s.outputs == s.batch);
    draw_distinct(g, s.in, rank == 3 ? 2 : draw(g, 4, 8));
    if (trait == SHAPE_CUBE) s.inputs = s.in[0] = s.in[1] = s.in[2] = draw(g, 4, 5);
    if (trait == SHAPE_REDUCTION_TAILS) s.inputs = awkward_size(g, rank == 3 ? 67 : 257);
    if (trait == SHAPE_OUTPUT_TAILS) {
        /* The output channels get the tail, or the last spatial axis, or the one before it. */
        const int64_t which = draw(g, 0, 2), size = awkward_size(g, 129);
        if (which == 0) s.outputs = size;
        else s.in[larger(rank - which, 0)] = size;
    }
    if (trait == SHAPE_UNIT_AXES) {
        if (chance(g, 50)) s.inputs = 1;
        else s.outputs = 1;
    }
    return s;
}

swb_problem draw_until_valid(problem_request request, input_drawer *draw_inputs, generator *g) {
    text error = {0};
    swb_problem p;
    do {
        p = blank_problem(request.kind.op);
        draw_inputs(&p, request, g);
    } while (!add_output(&p, request.types.y, &error) || !tensor_elements(&p.operand[SWB_Y]));
    text_free(&error);
    return p;
}

swb_problem unit_problem(swb_op op, swb_type type, int rank) {
    static const int64_t ones[SWB_MAX_RANK] = {1, 1, 1, 1, 1};
    swb_problem p = blank_problem(op);
    p.operand[SWB_X] = packed_tensor(type, rank, ones);
    if (has_weights(&p)) p.operand[SWB_W] = p.operand[SWB_X];
    return p;
}

bool pack_and_add_output(swb_problem *p, swb_type type) {
    tensor_pack(&p->operand[SWB_X]);
    tensor_pack(&p->operand[SWB_W]);
    text error = {0};
    const bool valid = add_output(p, type, &error);
    text_free(&error);
    return valid;
}

static void draw_epilogue(swb_problem *p, generator *g) {
    const swb_type weights = p->operand[SWB_W].type;
    const swb_type own_type = is_float(weights) ? weights : p->operand[SWB_Y].type;
    if (chance(g, 70)) add_bias(p, chance(g, 75) ? SWB_F32 : own_type);
    if (chance(g, 40)) {
        p->operand[SWB_RESIDUAL] = p->operand[SWB_Y];
        p->residual_is_y = chance(g, 50);
    }
    if (op_of(p)->takes_activation && chance(g, 50)) draw_activation(p, false, g);
}

swb_problem draw_problem(op_kind kind, shape_trait trait, type_set types, generator *g) {
    swb_problem p = op_table[kind.op]->draw((problem_request){kind, trait, types}, g);
    if (trait == SHAPE_EPILOGUE && takes_operand(op_of(&p), SWB_BIAS)) draw_epilogue(&p, g);
    return p;
}
