/* What every kernel builds on, in order. */
#include "gpu/kernels/places.glsl"

#include "gpu/kernels/elements.glsl"

#include "gpu/kernels/blocks.glsl"
#include "gpu/kernels/epilogue.glsl"
#include "gpu/kernels/experts.glsl"
