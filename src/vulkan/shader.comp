/* What gpu/prelude needs from Vulkan. It is compiled for each file of kernels, once for each set of
 * FEATURES that the kernel can use. vulkan/spirv.h numbers those. */
#version 450
#define FULL (FEATURES & 1)
#define SUBGROUPS (FEATURES & 2)
#define DOT_PRODUCT (FEATURES & 4)
#define MATRICES (FEATURES & 8)

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require
#if FULL
#extension GL_EXT_shader_16bit_storage : require
#endif
#if SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#if DOT_PRODUCT
#extension GL_EXT_integer_dot_product : require
#endif
#if MATRICES
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#endif

#include "gpu/prelude/parameters.h"

#define FUNCTION
#define PRECISE precise
#define UNROLLED [[unroll]]
#define ROLLED [[dont_unroll]]
#define PRIVATE(type, name, count) type name[count];
#define BY_TYPE_OF_W(with_floats, statement) { uint type = type_of(SW_AT_W); bool wide = is_wide(SW_AT_W); statement; }

layout(local_size_x_id = 0) in;
#define THREADS gl_WorkGroupSize.x

#define SW_SECTION SW_DEVICE_CODE
#define CONFIG(id, name) layout(constant_id = id) const uint name = 32;
#define VALUE(name) name

/* A kernel's config has the ids up to 5. These follow. */
CONFIG(6, S0) CONFIG(7, S1) CONFIG(8, S2) CONFIG(9, S3) CONFIG(10, S4)
CONFIG(11, S5) CONFIG(12, S6) CONFIG(13, S7) CONFIG(14, S8) CONFIG(15, S9)
CONFIG(16, S10) CONFIG(17, S11) CONFIG(18, S12) CONFIG(19, S13) CONFIG(20, S14)
CONFIG(21, SHARED_WORDS)

uint compiled_spec(uint which) {
    return uint[SW_SPECS](S0, S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11, S12, S13, S14)[which];
}

bool is_wide(uint operand) { return (compiled_spec(SW_SPEC_ALIGNED) & SW_WIDE(operand)) != 0; }
uint thread_index() { return gl_LocalInvocationID.x; }
uint workgroup_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

/* No subgroup size is assumed. Without subgroup arithmetic, each thread counts as a subgroup. Only
 * kernels whose sums are floats are compiled with it. */
#if SUBGROUPS
uint subgroup_count() { return gl_NumSubgroups; }
uint subgroup_index() { return gl_SubgroupID; }
bool leads_subgroup() { return subgroupElect(); }
uint subgroup_sum(uint sum) { return floatBitsToUint(subgroupAdd(uintBitsToFloat(sum))); }
#else
uint subgroup_count() { return THREADS; }
uint subgroup_index() { return thread_index(); }
bool leads_subgroup() { return true; }
uint subgroup_sum(uint sum) { return sum; }
#endif

#include "vulkan/prelude/buffers.glsl"
#include "vulkan/prelude/numbers.glsl"

#include "gpu/prelude/common.glsl"

#include "kernel_to_compile.glsl"

void main() {
    if (workgroup_index() < parameters.workgroups) run();
}
