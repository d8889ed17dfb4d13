#include "core/activations.h"

#include <float.h>
#include <math.h>

#include "core/status.h"

#define CHECK_ROW(id, number, ...)                                                                 \
    _Static_assert(SW_ACTIVATION_##id == (number) && SW_ACTIVATION_ROW_##id == (number),           \
                   "the table follows sw_activation");
SW_ACTIVATION_TABLE(CHECK_ROW)

int sw_activation_flags(sw_activation kind) {
#define FLAGS(id, number, flags, definition) flags,
    static const int flags[SW_ACTIVATIONS] = {SW_ACTIVATION_TABLE(FLAGS)};
    return flags[kind];
}

sw_status sw_read_activation(sw_activation_desc *activation, const sw_problem *given,
                             sw_error *error) {
    if ((unsigned)given->activation >= SW_ACTIVATIONS)
        return SW_UNKNOWN(error, "", "activation", given->activation);
    *activation = (sw_activation_desc){.kind = given->activation, .beta = INFINITY};
    const int flags = sw_activation_flags(given->activation);
    if (flags & SW_TAKES_BOUNDS) {
        if (!(given->clamp_min <= given->clamp_max))
            return SW_FAIL(error, SW_INVALID,
                           "clamp_min must not be above clamp_max, and neither may be NaN");
        activation->alpha = given->clamp_min;
        activation->beta = given->clamp_max;
    }
    if (flags & SW_TAKES_ALPHA) {
        if (!(fabs(given->activation_alpha) <= FLT_MAX))
            return SW_FAIL(error, SW_INVALID, "activation_alpha must be finite in f32");
        activation->alpha = (float)given->activation_alpha;
    }
    return SW_OK;
}

double sw_activate(const sw_activation_desc *activation, double x) {
    const double alpha = activation->alpha, beta = activation->beta;
#define DEFINITION(id, number, flags, definition)                                                  \
    case SW_ACTIVATION_##id: return definition;
    /* NOLINTNEXTLINE(bugprone-branch-clone): PReLU is leaky ReLU with an alpha for each channel. */
    switch (activation->kind) { SW_ACTIVATION_TABLE(DEFINITION) }
    return x;
}
