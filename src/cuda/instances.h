/* The forms in which a kernel is compiled, and which of them a launch gets. */
#ifndef SW_CUDA_INSTANCES_H
#define SW_CUDA_INSTANCES_H

#include "cuda/arguments.h"

typedef void sw_cuda_function(void);

/* It takes the launches that agree with its config and specialization constants. */
typedef struct {
    uint32_t config[SW_CONFIG_WORDS]; /* a word may be SW_ANY */
    uint32_t spec[SW_SPECS];
    sw_cuda_function *function;
} sw_cuda_instance;

struct sw_gpu_code {
    const sw_cuda_instance *instances; /* the most specialized first; the last has no function */
};

/* The first that takes the launch with this value of SW_SPEC_ALIGNED, or NULL. */
const sw_cuda_instance *sw_instance_for(const sw_launch *launch, uint32_t alignment);

#endif
