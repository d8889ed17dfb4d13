/* The SPIR-V that the build compiles from shader.comp. */
#include "vulkan/state.h"

static const uint32_t plain[] = {
#include "shader_0_0.inc"
};
static const uint32_t plain_full[] = {
#include "shader_0_1.inc"
};
static const uint32_t strips[] = {
#include "shader_1_0.inc"
};
static const uint32_t strips_full[] = {
#include "shader_1_1.inc"
};
static const uint32_t dots[] = {
#include "shader_2_0.inc"
};
static const uint32_t dots_full[] = {
#include "shader_2_1.inc"
};
static const uint32_t copy[] = {
#include "shader_3_0.inc"
};
static const uint32_t copy_full[] = {
#include "shader_3_1.inc"
};
static const uint32_t tiles[] = {
#include "shader_4_0.inc"
};
static const uint32_t tiles_full[] = {
#include "shader_4_1.inc"
};

#define CODE(words)                                                                                \
    { VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, sizeof(words), words }
#define BOTH(name)                                                                                 \
    { CODE(name), CODE(name##_full) }

VkShaderModuleCreateInfo sw_shader_code(sw_gpu_kernel kernel, bool full) {
    static const VkShaderModuleCreateInfo code[][2] = {[SW_PLAIN] = BOTH(plain),
                                                       [SW_STRIPS] = BOTH(strips),
                                                       [SW_DOTS] = BOTH(dots),
                                                       [SW_COPY] = BOTH(copy),
                                                       [SW_TILES] = BOTH(tiles)};
    return code[kernel][full];
}
