/* What the general GPU kernels are told. C, CUDA and GLSL all read this file, and its structs are
 * laid out alike in C and under GLSL's std140. gpu/contraction.h explains the method. */
#ifndef SW_GPU_PRELUDE_PARAMETERS_H
#define SW_GPU_PRELUDE_PARAMETERS_H

#include "core/activation_table.h"
#include "core/type_table.h"

/* std140 pads each element of an array to 16 bytes, so GLSL sees words in fours. */
#ifdef VULKAN
#define uint32_t uint
#define SW_STRUCT(name) struct name
#define SW_WORDS(name, count) uvec4 name[(count) / 4]
#define SW_WORD(array, i) array[(i) / 4][(i) % 4]
#define SW_CONSTANT(name, value) const uint name = uint(value);
#else
#include <stdint.h>
#define SW_STRUCT(name)                                                                            \
    typedef struct name name;                                                                      \
    struct name
#define SW_WORDS(name, count) uint32_t name[count]
#define SW_WORD(array, i) (array)[i]
#ifdef __cplusplus
#define SW_CONSTANT(name, value) constexpr uint32_t name = (value);
#else
#define SW_CONSTANT(name, value) enum { name = (value) };
#endif
#endif

/* The dimensions of a batched GEMM. Each stands for up to four axes of the operands. */
#define SW_BATCH 0
#define SW_GEMM_M 1
#define SW_GEMM_N 2
#define SW_GEMM_K 3
#define SW_DIMENSIONS 4
#define SW_DIMENSION_AXES 4

/* The offsets that a step along an axis moves. The first are in bytes, one for each operand. */
#define SW_AT_X 0
#define SW_AT_W 1
#define SW_AT_Y 2
#define SW_AT_BIAS 3
#define SW_AT_RESIDUAL 4
#define SW_AT_IDS 5
#define SW_GPU_OPERANDS 6
#define SW_BOUNDED_AXES 3
/* Coordinates follow, for the spatial axes that can leave their bounds, with no gaps for others. */
#define SW_AT_INPUT 6    /* three coordinates in x. Out of their bounds, x is zero padding. */
#define SW_AT_OUTPUT 9   /* three in y. Out of their bounds, the output is cropped. */
#define SW_AT_FIRST_K 12 /* where this split of K begins */
#define SW_OFFSETS 13

/* Specialization constants: values that a kernel may be compiled for, and otherwise reads from its
 * parameters. The first are the operands' types, in the order above. */
#define SW_SPEC_ACTIVATION 6
#define SW_SPEC_INPUT_BOUNDS 7 /* how many of the three coordinates need a check */
#define SW_SPEC_OUTPUT_BOUNDS 8
#define SW_SPEC_ADDS_TO_Y 9 /* an earlier launch left part of the sum there */
#define SW_SPEC_INTEGER_SUMS 10
/* Which way neighbouring threads should go to coalesce their loads. */
#define SW_SPEC_X_ALONG_K 11
#define SW_SPEC_W_ALONG_K 12
#define SW_SPEC_Y_ALONG 13 /* the dimension along which y is densest */
#define SW_SPEC_ALIGNED 14 /* a set of the bits below */
#define SW_SPECS 15
#define SW_ANY 0xffffffffU         /* compiled for every value */
#define SW_ANY_ELEMENT 0xfffffffeU /* or for every type that is not quantized */

/* Every element lies on a multiple of its size. */
#define SW_ELEMENTS_ALIGNED 1U
/* That holds, and the operand has what the kernel's wide loads or stores need. Most of those move a
 * chunk, which is 16 aligned bytes. */
#define SW_WIDE(operand) (2U << (operand))
#define SW_CHUNK_BYTES 16

/* What the operand SW_AT_RESIDUAL is for. Vulkan may have no binding to spare, so the factor of
 * each channel takes the residual's place, and a problem that has both takes two passes. */
#define SW_ADDED_FIRST 0
#define SW_ADDED_LAST 1 /* after the activation */
#define SW_AS_SLOPE 2
/* Of integer sums. Without it, a sum that is requantized holds an f32's bits. */
#define SW_AS_SCALE 3

/* A kernel's sizes, which it is always compiled for: its threads, then up to five of its own. */
#define SW_CONFIG_WORDS 6

/* The code of a type or an activation carries its traits, so that a kernel needs no table. */
#define SW_LOG2(n) ((n) >= 256 ? 8 : (n) >= 128 ? 7 : (n) >= 64 ? 6 : (n) >= 32 ? 5 : 0)
#define SW_TYPE_CODE(number, weights, bytes, flags)                                                \
    ((number) | (flags) << 8 | (bytes) << 16 | SW_LOG2(weights) << 26)
#define SW_CODE_HAS(code, flag) (((code) >> 8 & (flag)) != 0)
#define SW_CODE_BYTES(code) ((code) >> 16 & 1023)
#define SW_CODE_LOG2_WEIGHTS(code) ((code) >> 26)

/* SW_GPU_F32, SW_GPU_Q4_0, SW_GPU_RELU and so on. */
#define SW_GPU_TYPE(id, name, number, weights, bytes, zero, largest_code, flags)                   \
    SW_CONSTANT(SW_GPU_##id, SW_TYPE_CODE(number, weights, bytes, flags))
#define SW_GPU_ACTIVATION(id, number, flags, definition)                                           \
    SW_CONSTANT(SW_GPU_##id, (number) | (flags) << 8)
SW_TYPE_TABLE(SW_GPU_TYPE)
SW_ACTIVATION_TABLE(SW_GPU_ACTIVATION)

/* The type of an operand that is not there. An absent x or w counts as all ones. */
SW_CONSTANT(SW_GPU_ABSENT, 255)

/* An element is the form in which a kernel multiplies floats. It is a type, or one of these two.
 * cuda/kernels/halo_mma.cu explains the second, in which an f32 is three bf16 parts. */
SW_CONSTANT(SW_GPU_TF32, 254)
SW_CONSTANT(SW_GPU_BF16X3, 253)
#define SW_VALUES_IN_WORD(element) ((element) == SW_GPU_F32 || (element) == SW_GPU_TF32 ? 1U : 2U)
#define SW_PARTS(element) ((element) == SW_GPU_BF16X3 ? 3U : 1U)

/* Packed filters are a stream of steps for each block of 32 rows. A step has one tap's weights for
 * two chunks of channels, in one of these orders. kernels/pack_filters.c defines them. */
#define SW_BLOCK_ROWS 32
#define SW_STEP_BYTES 1024
#define SW_BY_ROW 0
#define SW_BY_EIGHTS 1
#define SW_BY_FRAGMENT 2

/* The kernels for quantized weights take K in groups of 32. kernels/prepare_columns.c puts x into
 * one of these forms for them, or else into a 16-bit element. */
#define SW_GROUP 32
#define SW_PLANES_OF_INT8 3
#define SW_PLANES_OF_F32 8

/* What a block of so many bytes is aligned to in a w that has SW_WIDE. w itself is aligned to at
 * least a word. */
#define SW_BLOCK_ALIGNMENT(bytes)                                                                  \
    ((bytes) % 16 == 0 ? 16U : (bytes) % 4 == 0 ? 4U : 2U - (bytes) % 2)

/* Vulkan's uniform buffer has the codebooks so many bytes after the parameters. As a constant in
 * the shader, a driver may copy all of them for each use. */
#define SW_CODEBOOKS_AT 4096

/* Divides by multiplication, for numbers below 2^31. sw_divisor_of makes one. */
SW_STRUCT(sw_divisor) { uint32_t value, multiplier, shift, unused; };

SW_STRUCT(sw_axis_parameters) {
    sw_divisor extent;
    SW_WORDS(step, 16); /* of each offset */
};

SW_STRUCT(sw_dimension_parameters) {
    sw_axis_parameters axis[SW_DIMENSION_AXES]; /* the fastest first */
    uint32_t rank, size;                        /* the axes in use, and their product */
    uint32_t unused, also_unused;
};

SW_STRUCT(sw_expert_parameters) {
    uint32_t total;        /* an id must be below this */
    uint32_t first, count; /* of those that this launch has */
    uint32_t w_step;
};

SW_STRUCT(sw_contraction_parameters) {
    sw_dimension_parameters dimension[SW_DIMENSIONS];
    SW_WORDS(start, 16); /* by offset, for the bounded coordinates only */
    SW_WORDS(limit, 16);
    SW_WORDS(spec, 16);
    sw_expert_parameters experts;

    /* The tile scheduler. A work item is a workgroup's or a thread's, as the kernel chooses. Its
     * number is taken apart into four, of which the first three have these extents. */
    sw_divisor grid[3];
    uint32_t work_items, workgroups;
    uint32_t grid_by_column; /* with ids: a workgroup stands for a column, and not an expert */

    uint32_t k_per_split;
    uint32_t block_step; /* the bytes from one block of a quantized w to the next */
    uint32_t skipped_k;  /* of the first block, where a launch has only part of one */
    float alpha, beta;   /* the activation's */

    uint32_t residual_role;
    uint32_t requantizes; /* integer sums are finished in f32 */
    uint32_t x_zero_point, w_zero_point;
    float residual_scale, residual_zero_point, y_factor, y_zero_point;

    /* Rows 8 i to 8 i + 7 lie along M's first axis, and are cropped together. */
    uint32_t rows_in_eights;
    uint32_t splits; /* of K */
    uint32_t unused, also_unused;
};

/* gpu/halo.h explains the rest. */
SW_STRUCT(sw_halo_axis) {
    sw_divisor positions; /* along this axis of a sheet */
    sw_divisor phases;    /* that the taps use */
    sw_divisor period;    /* tap t reads phase t % period */
    uint32_t outputs;     /* of the positions */
    uint32_t tap_shift;   /* in positions, from tap t to tap t + period */
    uint32_t unused, also_unused;
};

SW_STRUCT(sw_halo_parameters) {
    sw_halo_axis rows, columns;
    sw_divisor strips;
    sw_divisor plane; /* the positions of one phase of a patch */
    uint32_t slots;   /* of all its phases */
    uint32_t taps;    /* of the rows and the columns together */
    uint32_t turns;   /* slabs of channels, times the taps in depth */
    uint32_t tiles;
};

#endif
