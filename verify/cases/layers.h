/* Cases like the layers of today's networks, for which libraries have kernels of their own. */
#ifndef VERIFY_CASES_LAYERS_H
#define VERIFY_CASES_LAYERS_H

#include "cases/case.h"

void add_layer_cases(case_list *list, uint64_t seed);

/* A 2-D convolution with a usual filter, enough channels for a vector, and any epilogue. */
swb_problem draw_layer(generator *g);

/* Replaces the epilogue by one that may have any activation, a gate, scales and zero points. */
void draw_any_epilogue(swb_problem *p, generator *g);

#endif
