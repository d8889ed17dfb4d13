/* Winograd's minimal filtering on the tiled engine. A variant is named for the inputs along each
 * side of its tile; in a mixed one the larger is on the last axis that has a filter. */
#include "cpu/tiled/tiled.h"

typedef struct {
    sw_transform_kind others, last;
} variant;

static sw_status plan_winograd(sw_plan *plan, sw_error *error) {
    const variant *v = plan->runner->variant;
    sw_transform_kind kinds[SW_AXES] = {SW_IDENTITY};
    int filtered = 0;
    for (int a = SW_W; a > SW_N; a--)
        if (sw_phase_taps(&plan->conv.axis[a]) > 1) kinds[a] = filtered++ ? v->others : v->last;
    if (v->others != v->last && filtered < 2)
        return SW_FAIL(error, SW_UNSUPPORTED, "a mixed tile needs a filter on two axes");
    sw_status status = sw_tiled_plan(plan, kinds, error);
    return status || v->last == SW_WINOGRAD_4 ? status : sw_tiled_check_worth(plan, v->last, error);
}

#define WINOGRAD(suffix, others, last)                                                             \
    {                                                                                              \
        "winograd-" suffix, SW_OP_CONV, true, &(const variant){others, last}, plan_winograd,       \
            sw_tiled_pack, sw_tiled_run, NULL                                                      \
    }

const sw_solver sw_winograd[] = {
    WINOGRAD("4", SW_WINOGRAD_4, SW_WINOGRAD_4), WINOGRAD("4x6", SW_WINOGRAD_4, SW_WINOGRAD_6),
    WINOGRAD("6", SW_WINOGRAD_6, SW_WINOGRAD_6), WINOGRAD("6x8", SW_WINOGRAD_6, SW_WINOGRAD_8),
    WINOGRAD("8", SW_WINOGRAD_8, SW_WINOGRAD_8)};
