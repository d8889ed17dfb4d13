/* The kernels with little or no sharing of products: plain, depthwise and copy. */
#include "cuda/kernels/variant.cuh"

template <class Shape, class Choices> struct plain {
#include "cuda/kernels/members.cuh"
#include "gpu/kernels/plain.glsl"
};

template <class Shape, class Choices> struct depthwise_strips {
#include "cuda/kernels/members.cuh"
#include "gpu/kernels/strips.glsl"
};

template <class Shape, class Choices> struct copy {
#include "cuda/kernels/members.cuh"
#include "gpu/kernels/copy.glsl"
};

template <uint TYPE, uint ROW_TAPS, uint STEP> static sw_variant depthwise() {
    using choices = of_types<TYPE, TYPE, SW_AT_Y, TYPE, SW_LAND_WINDOWS, 0, SW_ADDS_TO_Y, 0>;
    return variant<depthwise_strips<sized<128, 8, ROW_TAPS, STEP>, choices>>(SW_STRIPS);
}

/* With one tap to a row, it takes every filter. */
static sw_variant any_depthwise() {
    sw_variant v = variant<depthwise_strips<sized<128, 8, 1, 1>, unquantized<>>>(SW_STRIPS);
    v.shape[2] = v.shape[3] = SW_ANY;
    return v;
}

const sw_variant sw_small_variants[] = {
    variant<plain<sized<128>, choosing<>>>(SW_PLAIN),
    depthwise<SW_GPU_F32, 3, 1>(),
    depthwise<SW_GPU_F32, 3, 2>(),
    depthwise<SW_GPU_F32, 7, 1>(),
    depthwise<SW_GPU_F16, 3, 1>(),
    depthwise<SW_GPU_F16, 3, 2>(),
    depthwise<SW_GPU_F16, 7, 1>(),
    any_depthwise(),
    variant<copy<sized<128, 32>, in_floats<>>>(SW_COPY),
    {},
};
