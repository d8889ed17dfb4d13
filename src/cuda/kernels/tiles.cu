/* The portable tiles, for what the pipelined ones lack: integer sums, and experts. */
#include "cuda/kernels/variant.cuh"

template <class Shape, class Choices> struct tiles {
#include "cuda/kernels/members.cuh"
#include "gpu/kernels/tiles.glsl"
};

using low = sized<64, 16, 64, 16, 4, 4>;
using tall = sized<128, 64, 128, 16, 8, 8>;
using in_integers = unquantized<SW_INTEGER_SUMS, 1>;

const sw_variant sw_tiles_variants[] = {
    variant<tiles<low, in_integers>>(SW_TILES),
    variant<tiles<tall, in_integers>>(SW_TILES),
    variant<tiles<low, in_floats<>>>(SW_TILES),
    variant<tiles<tall, in_floats<>>>(SW_TILES),
    {},
};
