/* Looking an activation up in core/activation_table.h. */
#ifndef SW_CORE_ACTIVATIONS_H
#define SW_CORE_ACTIVATIONS_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

#include "core/activation_table.h"

#define SW_ACTIVATION_ROW(id, ...) SW_ACTIVATION_ROW_##id,
enum { SW_ACTIVATION_TABLE(SW_ACTIVATION_ROW) SW_ACTIVATIONS };

typedef struct {
    sw_activation kind;
    float alpha, beta;
} sw_activation_desc;

int sw_activation_flags(sw_activation kind);

/* Whether it does no more than clamp, which costs a kernel two instructions at most. */
static inline bool sw_at_most_clamps(sw_activation kind) {
    return !kind || sw_activation_flags(kind) & SW_CLAMPS;
}

/* Checks a problem's activation and its parameters. */
sw_status sw_read_activation(sw_activation_desc *activation, const sw_problem *given,
                             sw_error *error);

double sw_activate(const sw_activation_desc *activation, double x);

#endif
