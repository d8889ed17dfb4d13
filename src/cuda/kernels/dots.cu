/* The kernel for few columns. Generating text spends its time on one, with a few weight types. */
#include "cuda/kernels/variant.cuh"

template <class Shape, class Choices> struct dots {
#include "cuda/kernels/members.cuh"
#include "gpu/kernels/dots.glsl"
};

template <uint COUNT, class Choices> static sw_variant columns() {
    return variant<dots<sized<64, 4, COUNT>, Choices>>(SW_DOTS);
}

template <uint W> using by_f32 = of_types<SW_GPU_F32, W, SW_READ_WINDOWS, 0>;

const sw_variant sw_dots_variants[] = {
    columns<1, by_f32<SW_GPU_F16>>(),
    columns<1, by_f32<SW_GPU_Q4_0>>(),
    columns<1, by_f32<SW_GPU_Q8_0>>(),
    columns<1, by_f32<SW_GPU_Q4_K>>(),
    columns<1, by_f32<SW_GPU_Q6_K>>(),
    columns<1, choosing<>>(),
    columns<4, choosing<>>(),
    columns<8, choosing<>>(),
    {},
};
