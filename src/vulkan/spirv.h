/* A kernel's SPIR-V. The build compiles shader.comp for each file of kernels and each set of
 * features that it can use, and writes the list from spirv.c.in. */
#ifndef SW_VULKAN_SPIRV_H
#define SW_VULKAN_SPIRV_H

#include "gpu/launch.h"

#define SW_WITH_FULL_BINDINGS 1U /* a fifth storage buffer, and 16-bit stores */
#define SW_WITH_SUBGROUPS 2U     /* subgroup arithmetic */
#define SW_WITH_DOT_PRODUCT 4U
#define SW_WITH_MATRICES 8U

/* Whether the build's glslc and headers have any of these. */
#define SW_IS_BUILT(features) ((SW_BUILT_FEATURES & (features)) != 0)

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
