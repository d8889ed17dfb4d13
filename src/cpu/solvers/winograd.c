/* Winograd's minimal filtering on the tiled engine, which cpu/tiled/tiled.h explains.
 *
 * A variant is named for the inputs along each side of its tile, m + r - 1, whatever the filter's
 * length r. So on a 3x3 filter, winograd-4 is F(2x2, 3x3), winograd-6 is F(4x4, 3x3) and winograd-8
 * is F(6x6, 3x3). In a mixed variant the larger size is on the last axis that has a filter. An axis
 * with one tap in each phase of its stride gets no transform, so on a 1x1 filter, or a 2x2 filter
 * with stride 2, winograd-4 is a plain GEMM.
 *
 * compact-winograd has the same tiles, and transforms the filters as it goes (tiled/compact.c). */
#include "cpu/solvers/solver.h"
#include "cpu/tiled/tiled.h"

typedef struct {
    sw_transform_kind others, last;
    bool compact;
} variant;

static sw_status plan_winograd(sw_plan *plan, sw_error *error) {
    const variant *v = plan->solver->variant;
    sw_transform_kind kinds[SW_AXES] = {SW_IDENTITY};
    int filtered = 0;
    for (int a = SW_W; a > SW_N; a--)
        if (sw_phase_taps(&plan->problem.axis[a]) > 1) kinds[a] = filtered++ ? v->others : v->last;
    if (v->others != v->last && filtered < 2)
        return SW_FAIL(error, SW_UNSUPPORTED, "a mixed tile needs a filter on two axes");
    sw_status status = sw_tiled_plan(plan, kinds, v->compact, error);
    return status || v->last == SW_WINOGRAD_4 ? status : sw_tiled_check_worth(plan, v->last, error);
}

static const sw_cpu_algorithm algorithm = {plan_winograd, sw_tiled_pack, sw_tiled_run};

#define WINOGRAD(suffix, others, last)                                                             \
    SW_CPU_SOLVER("winograd-" suffix, SW_CONVOLUTIONS, algorithm), .transform = true,              \
                                                                   .variant = &(const variant) {   \
        others, last, false                                                                        \
    }

const sw_solver sw_winograd_solvers[] = {
    {WINOGRAD("4", SW_WINOGRAD_4, SW_WINOGRAD_4)}, {WINOGRAD("4x6", SW_WINOGRAD_4, SW_WINOGRAD_6)},
    {WINOGRAD("6", SW_WINOGRAD_6, SW_WINOGRAD_6)}, {WINOGRAD("6x8", SW_WINOGRAD_6, SW_WINOGRAD_8)},
    {WINOGRAD("8", SW_WINOGRAD_8, SW_WINOGRAD_8)}, {0}};

static const sw_cpu_algorithm compact = {plan_winograd, sw_compact_pack, sw_tiled_run};

#define COMPACT(suffix, kind)                                                                      \
    SW_CPU_SOLVER("compact-winograd-" suffix, SW_OP_BIT(SW_OP_CONV), compact),                     \
        .transform = true, .variant = &(const variant) {                                           \
        kind, kind, true                                                                           \
    }

const sw_solver sw_compact_winograd_solvers[] = {
    {COMPACT("6", SW_WINOGRAD_6)}, {COMPACT("8", SW_WINOGRAD_8)}, {0}};
