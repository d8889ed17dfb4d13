/* The traits of every element type, as one table that C, CUDA and GLSL all read.
 *
 * A quantized type stores blocks of weights. Each is unpacked to whole-number codes, with
 *     weight = scale * (code - zero) + minimum
 * and a scale for each 32 weights, or for each 16 in an SW_SCALE_PER_16 type. Any other type counts
 * as a block of one element. */
#ifndef SW_CORE_TYPE_TABLE_H
#define SW_CORE_TYPE_TABLE_H

#define SW_INTEGER 1
#define SW_QUANTIZED 2
#define SW_SCALE_PER_16 4
#define SW_HAS_MINIMUM 8
#define SW_SIGNED_BYTES 16 /* the codes fill a byte, and an instruction set chooses their zero */
#define SW_ROTATED 32      /* the codes pick centroids, and hold for a Hadamard transform of x */
#define SW_CODEBOOK 64     /* the block holds numbers of entries in core/codebook_entries.h */

/* A row gives the enumerator without its prefix, ggml's name, the enumerator's value, the weights
 * and the bytes in a block, the zero, the largest code, and the flags. */
#define SW_ELEMENT_TYPES(X)                                                                        \
    X(F32, f32, 0, 1, 4, 0, 0, 0)                                                                  \
    X(F16, f16, 1, 1, 2, 0, 0, 0)                                                                  \
    X(BF16, bf16, 2, 1, 2, 0, 0, 0)                                                                \
    X(I8, i8, 3, 1, 1, 0, 0, SW_INTEGER)                                                           \
    X(U8, u8, 4, 1, 1, 0, 0, SW_INTEGER)                                                           \
    X(I32, i32, 5, 1, 4, 0, 0, SW_INTEGER)

#define SW_QUANTIZED_TYPES(X)                                                                      \
    X(Q4_0, q4_0, 6, 32, 18, 8, 15, SW_QUANTIZED)                                                  \
    X(Q4_1, q4_1, 7, 32, 20, 0, 15, SW_QUANTIZED | SW_HAS_MINIMUM)                                 \
    X(Q5_0, q5_0, 8, 32, 22, 16, 31, SW_QUANTIZED)                                                 \
    X(Q5_1, q5_1, 9, 32, 24, 0, 31, SW_QUANTIZED | SW_HAS_MINIMUM)                                 \
    X(Q8_0, q8_0, 10, 32, 34, 0, 255, SW_QUANTIZED | SW_SIGNED_BYTES)                              \
    X(Q1_0, q1_0, 11, 128, 18, 1, 2, SW_QUANTIZED)                                                 \
    X(Q2_0, q2_0, 12, 64, 18, 1, 3, SW_QUANTIZED)                                                  \
    X(Q2_K, q2_K, 13, 256, 84, 0, 3, SW_QUANTIZED | SW_SCALE_PER_16 | SW_HAS_MINIMUM)              \
    X(Q3_K, q3_K, 14, 256, 110, 4, 7, SW_QUANTIZED | SW_SCALE_PER_16)                              \
    X(Q4_K, q4_K, 15, 256, 144, 0, 15, SW_QUANTIZED | SW_HAS_MINIMUM)                              \
    X(Q5_K, q5_K, 16, 256, 176, 0, 31, SW_QUANTIZED | SW_HAS_MINIMUM)                              \
    X(Q6_K, q6_K, 17, 256, 210, 32, 63, SW_QUANTIZED | SW_SCALE_PER_16)                            \
    X(IQ4_NL, iq4_nl, 18, 32, 18, 0, 255, SW_QUANTIZED | SW_SIGNED_BYTES)                          \
    X(IQ4_XS, iq4_xs, 19, 256, 136, 0, 255, SW_QUANTIZED | SW_SIGNED_BYTES)                        \
    X(TQ1_0, tq1_0, 20, 256, 54, 1, 2, SW_QUANTIZED)                                               \
    X(TQ2_0, tq2_0, 21, 256, 66, 1, 3, SW_QUANTIZED)                                               \
    X(MXFP4, mxfp4, 22, 32, 17, 12, 24, SW_QUANTIZED)                                              \
    X(NVFP4, nvfp4, 23, 64, 36, 12, 24, SW_QUANTIZED | SW_SCALE_PER_16)                            \
    X(TQ3_1S, tq3_1s, 24, 32, 16, 0, 7, SW_QUANTIZED | SW_SCALE_PER_16 | SW_ROTATED)               \
    X(TQ4_1S, tq4_1s, 25, 32, 20, 0, 15, SW_QUANTIZED | SW_SCALE_PER_16 | SW_ROTATED)              \
    X(IQ1_S, iq1_s, 26, 256, 50, 9, 18, SW_QUANTIZED | SW_CODEBOOK)                                \
    X(IQ1_M, iq1_m, 27, 256, 56, 9, 18, SW_QUANTIZED | SW_CODEBOOK | SW_SCALE_PER_16)              \
    X(IQ2_XXS, iq2_xxs, 28, 256, 66, 43, 86, SW_QUANTIZED | SW_CODEBOOK)                           \
    X(IQ2_XS, iq2_xs, 29, 256, 74, 43, 86, SW_QUANTIZED | SW_CODEBOOK | SW_SCALE_PER_16)           \
    X(IQ2_S, iq2_s, 30, 256, 82, 43, 86, SW_QUANTIZED | SW_CODEBOOK | SW_SCALE_PER_16)             \
    X(IQ3_XXS, iq3_xxs, 31, 256, 98, 31, 62, SW_QUANTIZED | SW_CODEBOOK)                           \
    X(IQ3_S, iq3_s, 32, 256, 110, 15, 30, SW_QUANTIZED | SW_CODEBOOK)

/* Floats that are only ever read, as a matmul's w. */
#define SW_WEIGHT_FLOAT_TYPES(X) X(F8_E4M3, f8_e4m3, 33, 1, 1, 0, 0, 0)

#define SW_TYPE_TABLE(X) SW_ELEMENT_TYPES(X) SW_QUANTIZED_TYPES(X) SW_WEIGHT_FLOAT_TYPES(X)

/* The first entry of each codebook in core/codebook_entries.h, and the 32-bit words of them all. */
#define SW_IQ2_XXS_ENTRIES 0
#define SW_IQ2_XS_ENTRIES 256
#define SW_IQ2_S_ENTRIES 768
#define SW_IQ3_XXS_ENTRIES 1792
#define SW_IQ3_S_ENTRIES 2048
#define SW_IQ1_ENTRIES 2560
#define SW_CODEBOOK_WORDS 2304

#endif
