#include "gpu/launch.h"

#include "solver/children.h"

enum { MAX_LAUNCHES = 1 << 18 };

typedef struct {
    const sw_launch *launch;
    double cost;
} request;

uint32_t sw_alignment_at(const sw_launch *launch, const uint64_t address[SW_GPU_OPERANDS]) {
    uint32_t bits = SW_ELEMENTS_ALIGNED;
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        const sw_binding *operand = &launch->operand[o];
        if (!operand->bytes) continue;
        if (!operand->alignment || address[o] % operand->alignment) return 0;
        if (operand->wide && address[o] % operand->wide == 0) bits |= SW_WIDE(o);
    }
    return bits;
}

static sw_status plan_launch(sw_plan *plan, sw_error *error) {
    const request *wanted = plan->argument;
    sw_launch *launch = sw_allocate_state(plan, sizeof *launch, 0, error);
    if (!launch) return SW_OUT_OF_MEMORY;
    *launch = *wanted->launch;
    plan->tasks = plan->launches = 1;
    plan->cost = wanted->cost;
    return SW_OK;
}

sw_status sw_add_launch(sw_plan *parent, const sw_launch *launch, const sw_views *views,
                        double cost, sw_error *error) {
    static const sw_solver leaf = {.name = "launch", .plan = plan_launch};
    if (parent->launches >= MAX_LAUNCHES)
        return SW_FAIL(error, SW_UNSUPPORTED, "it would take over %d launches", MAX_LAUNCHES);
    const sw_child_request child = {.problem = &parent->problem,
                                    .solver = &leaf,
                                    .argument = &(request){launch, cost},
                                    .views = *views};
    return sw_add_child(parent, &child, error);
}
