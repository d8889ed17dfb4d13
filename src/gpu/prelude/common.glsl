/* What every general kernel builds on, in order. These files keep to what GLSL shares with C++.
 * vulkan/shader.comp and cuda/prelude/members.cuh have what each API defines before them. */
#include "gpu/prelude/coordinates.glsl"

#include "gpu/prelude/elements.glsl"

#include "gpu/prelude/blocks.glsl"

#include "gpu/prelude/dequantize.glsl"
#include "gpu/prelude/epilogue.glsl"
#include "gpu/prelude/experts.glsl"
