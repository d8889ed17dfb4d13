/* A kernel's SPIR-V. The build compiles shader.comp for each file of kernels and each set of
 * features that it can use, and writes the list from spirv.c.in. */
#ifndef SW_VULKAN_SPIRV_H
#define SW_VULKAN_SPIRV_H

#include "gpu/launch.h"

enum {
    SW_WITH_FULL_BINDINGS = 1, /* a fifth storage buffer, and 16-bit stores */
    SW_WITH_SUBGROUPS = 2,     /* subgroup arithmetic */
    SW_WITH_DOT_PRODUCT = 4,
    SW_WITH_MATRICES = 8
};

typedef struct {
    uint32_t features;
    const uint32_t *words;
    size_t bytes;
} sw_spirv;

/* A device gets the first form whose features it has. The last has no words. */
struct sw_gpu_code {
    const sw_spirv *forms;
};

#endif
