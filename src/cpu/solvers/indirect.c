/* Indirect convolution, which cpu/indirect/indirect.h explains. A variant is named for what it
 * multiplies. 8-bit operands are widened for indirect-int16, and stay bytes for indirect-int8. */
#include "cpu/indirect/indirect.h"

#include "cpu/solvers/solver.h"

static sw_status plan_indirect(sw_plan *plan, sw_error *error) {
    return sw_indirect_plan_with(plan, *(const sw_word_format *)plan->solver->variant, error);
}

static const sw_cpu_algorithm algorithm = {plan_indirect, sw_indirect_pack, sw_indirect_run};

#define INDIRECT(suffix, ops, format)                                                              \
    SW_CPU_SOLVER("indirect-" suffix, ops, algorithm), .variant = &(const sw_word_format) { format }

const sw_solver sw_indirect_solvers[] = {{INDIRECT("f32", SW_CONVOLUTIONS, SW_WORDS_F32)},
                                         {INDIRECT("bf16", SW_CONVOLUTIONS, SW_WORDS_BF16)},
                                         {INDIRECT("int8", SW_OP_BIT(SW_OP_CONV), SW_WORDS_INT8)},
                                         {INDIRECT("int16", SW_OP_BIT(SW_OP_CONV), SW_WORDS_INT16)},
                                         {0}};
