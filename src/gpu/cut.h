/* Cutting a contraction into launches that a device can take. */
#ifndef SW_GPU_CUT_H
#define SW_GPU_CUT_H

#include "gpu/methods.h"

/* After a failure, further calls do nothing. */
typedef struct {
    const sw_gpu_limits *limits;
    int64_t most_workspace, workspace;
    sw_launch *launches;
    int count, capacity;
    double cost;
    sw_status status;
    sw_error *error;
} sw_builder;

void sw_add_contraction(sw_builder *b, const sw_contraction *c, const sw_method *method);

#endif
