#include "cases/directions.h"

swb_operand forward_operand(const swb_problem *forward, direction d, swb_operand operand) {
    static const swb_operand sources[DIRECTIONS][SWB_Y + 1] = {
        {SWB_X, SWB_W, SWB_Y}, {SWB_Y, SWB_W, SWB_X}, {SWB_X, SWB_Y, SWB_W}, {SWB_X, SWB_Y, SWB_W}};
    if (operand > SWB_Y) return operand;
    bool exchanged = d == BACKWARD_WEIGHTS && is_transposed(forward) && operand != SWB_Y;
    return sources[d][exchanged ? SWB_W - operand : operand];
}

unsigned with_bias_gradient(const swb_problem *forward, unsigned directions) {
    bool backward = directions & ~(1U << FORWARD);
    bool brought = directions >> BACKWARD_WEIGHTS & 1 && !is_transposed(forward);
    return directions | (unsigned)(forward->operand[SWB_BIAS].rank && backward && !brought)
                            << BACKWARD_BIAS;
}

static swb_problem bias_gradient_of(const swb_problem *forward) {
    swb_problem p = blank_problem(SWB_CONV_BACKWARD_WEIGHTS);
    swb_tensor *x = &p.operand[SWB_X];
    *x = p.operand[SWB_W] = forward->operand[SWB_Y];
    p.operand[SWB_Y] = packed_tensor(x->type, x->rank, (int64_t[]){x->extent[1], 1, 1, 1, 1});
    p.operand[SWB_BIAS] = forward->operand[SWB_BIAS];
    x->extent[1] = 1;
    tensor_pack(x);
    return p;
}

swb_problem in_direction(const swb_problem *forward, direction d) {
    if (d == FORWARD) return *forward;
    if (d == BACKWARD_BIAS) return bias_gradient_of(forward);
    swb_problem p = *forward;
    for (swb_operand o = SWB_X; o <= SWB_Y; o++)
        p.operand[o] = forward->operand[forward_operand(forward, d, o)];
    if (d == BACKWARD_DATA || is_transposed(forward)) p.operand[SWB_BIAS] = (swb_tensor){0};
    p.op = d == BACKWARD_WEIGHTS    ? SWB_CONV_BACKWARD_WEIGHTS
           : is_transposed(forward) ? SWB_CONV
                                    : SWB_CONV_BACKWARD_DATA;
    if (p.op == SWB_CONV_BACKWARD_DATA) absorb_output_padding(&p);
    return p;
}
