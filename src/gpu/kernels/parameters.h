/* What a GPU kernel is told, as 32-bit words. C, CUDA and GLSL read this file.
 *
 * Every op is a sum, y[group, row, column] = sum over terms of x * w, in which each of those four
 * indices stands for a few axes. A step along an axis moves each track by a fixed amount. A track
 * is an operand's address, or a coordinate that must stay inside a window. */
#ifndef SW_GPU_PARAMETERS_H
#define SW_GPU_PARAMETERS_H

#define SW_GROUPS 0
#define SW_ROWS 1
#define SW_COLUMNS 2
#define SW_TERMS 3
#define SW_INDICES 4
#define SW_INDEX_AXES 4

#define SW_AT_X 0
#define SW_AT_W 1
#define SW_AT_Y 2
#define SW_AT_BIAS 3
#define SW_AT_RESIDUAL 4
#define SW_AT_IDS 5
#define SW_GPU_OPERANDS 6
#define SW_WINDOWS 3
#define SW_AT_READ 6 /* outside these windows, x is zero */
#define SW_AT_LAND 9 /* outside these, there is no output */
#define SW_AT_FIRST_TERM 12
#define SW_TRACKS 13

/* A divisor is three words: itself, a multiplier and a shift. */
#define SW_AXIS_WORDS 16
#define SW_AXIS_DIVISOR(index, axis) ((index)*SW_INDEX_AXES * SW_AXIS_WORDS + (axis)*SW_AXIS_WORDS)
#define SW_AXIS_STEP(index, axis, track) (SW_AXIS_DIVISOR(index, axis) + 3 + (track))

#define SW_RANK(index) (256 + (index))
#define SW_COUNT(index) (260 + (index))
#define SW_START(track) (258 + (track)) /* of a window's coordinate */
#define SW_LIMIT(track) (264 + (track))
#define SW_SPREAD(i) (276 + 3 * (i)) /* three divisors that take a launch's index apart */
#define SW_LAUNCH_COUNT 285
#define SW_SLICE_TERMS 286
#define SW_CLAMP_MIN 287
#define SW_CLAMP_MAX 288
#define SW_EXPERTS 289
#define SW_FIRST_EXPERT 290 /* of those that this launch has */
#define SW_OWN_EXPERTS 291
#define SW_EXPERT_STEP 292
#define SW_BLOCK_STEP 293
#define SW_WORKGROUPS 294
#define SW_SKIPPED_TERMS 295  /* of the first block */
#define SW_LED_BY_COLUMNS 296 /* a workgroup stands for a column, not an expert */
#define SW_CHOICE(choice) (297 + (choice))
#define SW_PARAMETER_WORDS 312

/* Choices, which a kernel may also be compiled for. The first are the operands' types. */
#define SW_ACTIVATION 6
#define SW_READ_WINDOWS 7
#define SW_LAND_WINDOWS 8
#define SW_ADDS_TO_Y 9
#define SW_INTEGER_SUMS 10
#define SW_X_ALONG_TERMS 11 /* which way neighbouring threads should go */
#define SW_W_ALONG_TERMS 12
#define SW_Y_ALONG 13 /* an index */
#define SW_ALIGNED 14 /* every element lies on a multiple of its size */
#define SW_CHOICES 15
#define SW_ANY 255         /* compiled for every value */
#define SW_ANY_ELEMENT 256 /* or for every type that is not quantized */

/* sw_type's values. An absent x or w is all ones. */
#define SW_GPU_F32 0
#define SW_GPU_F16 1
#define SW_GPU_BF16 2
#define SW_GPU_I8 3
#define SW_GPU_U8 4
#define SW_GPU_I32 5
#define SW_GPU_Q4_0 6
#define SW_GPU_Q4_1 7
#define SW_GPU_Q5_0 8
#define SW_GPU_Q5_1 9
#define SW_GPU_Q8_0 10
#define SW_GPU_Q1_0 11
#define SW_GPU_Q2_0 12
#define SW_GPU_Q2_K 13
#define SW_GPU_Q3_K 14
#define SW_GPU_Q4_K 15
#define SW_GPU_Q5_K 16
#define SW_GPU_Q6_K 17
#define SW_GPU_IQ4_NL 18
#define SW_GPU_IQ4_XS 19
#define SW_GPU_TQ1_0 20
#define SW_GPU_TQ2_0 21
#define SW_GPU_MXFP4 22
#define SW_GPU_NVFP4 23
#define SW_GPU_TQ3_1S 24
#define SW_GPU_TQ4_1S 25
#define SW_GPU_ABSENT 254

#define SW_GPU_RELU 1
#define SW_GPU_CLAMP 2
#define SW_GPU_SILU 3
#define SW_GPU_GELU 4

/* The constants that size a kernel: its threads, then up to five of its own. */
#define SW_SHAPE_WORDS 6

#endif
