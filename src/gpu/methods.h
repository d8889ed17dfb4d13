/* The GPU kernels, as the planner sees them: how each is sized, and what it costs. */
#ifndef SW_GPU_METHODS_H
#define SW_GPU_METHODS_H

#include "gpu/contraction.h"
#include "gpu/device.h"

typedef struct {
    sw_gpu_kernel kernel;
    uint32_t shape[SW_SHAPE_WORDS];
    /* In one slice of a sum. The upper limit keeps a launch short, and within the 65,535 turns of
     * all its loops after which Mesa's software device stops a shader. */
    int64_t fewest_terms, most_terms;
    double threads_for_output;
} sw_method;

extern const sw_method sw_plain_method, sw_strips_method, sw_dots_method, sw_copy_method,
    sw_tile_methods[4], sw_pipelined_methods[3];

/* In a shape: a tile's rows, and what the pipelined kernel multiplies. */
enum { SW_SHAPE_ROWS = 1, SW_SHAPE_ELEMENT = 3 };

bool sw_method_fits(const sw_method *method, const sw_gpu_limits *limits);

/* Completes an encoded launch. Returns a rough count of instructions over all the device's threads.
 */
double sw_shape_launch(const sw_method *method, const sw_gpu_limits *limits, sw_launch *launch);

#endif
