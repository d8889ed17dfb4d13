#include "run/versions.h"

#include "cases/factors.h"

const char *first_newer_than(int version, const swb_problem *p) {
    if (op_of(p)->since > version) return op_of(p)->name;
    if (activation_of(p)->since > version) return activation_of(p)->name;
    for (const swb_tensor *t = p->operand; t < p->operand + OPERAND_COUNT; t++)
        if (t->rank && !is_quantized(t->type) && type_since(t->type) > version)
            return type_name(t->type);
    return version < 1 && first_factor(p) >= 0 ? factor_words((factor_kind)first_factor(p)) : NULL;
}

void name_newer_types(int version, swb_problem *p) {
    swb_tensor *w = &p->operand[SWB_W];
    if (w->rank && is_quantized(w->type) && type_since(w->type) > version) w->type = SWB_OTHER;
}
