/* Each op as contractions. */
#ifndef SW_GPU_OPS_H
#define SW_GPU_OPS_H

#include "gpu/cut.h"

/* Adds the launches of a whole problem. */
void sw_add_problem(sw_builder *b, const sw_conv *conv, const sw_method *method);

#endif
