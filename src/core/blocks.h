/* The quantized types. Each is unpacked to whole-number codes, with
 *     weight = scale * (code - zero) + minimum
 * and a scale for each 32 weights, or for each 16 in a SW_FINE type. */
#ifndef SW_CORE_BLOCKS_H
#define SW_CORE_BLOCKS_H

#include <stdbool.h>
#include <stridewise/stridewise.h>

enum {
    SW_FINE = 1,
    SW_MINIMUM = 2,
    SW_SIGNED_BYTES = 4, /* the codes fill a byte, and an instruction set chooses their zero */
    SW_ROTATED = 8       /* the codes pick centroids, for activations that are rotated first */
};

/* Type, name, weights and bytes in a block, zero, largest code, traits. */
#define SW_BLOCK_TYPES(X)                                                                          \
    X(SW_Q4_0, q4_0, 32, 18, 8, 15, 0)                                                             \
    X(SW_Q4_1, q4_1, 32, 20, 0, 15, SW_MINIMUM)                                                    \
    X(SW_Q5_0, q5_0, 32, 22, 16, 31, 0)                                                            \
    X(SW_Q5_1, q5_1, 32, 24, 0, 31, SW_MINIMUM)                                                    \
    X(SW_Q8_0, q8_0, 32, 34, 0, 255, SW_SIGNED_BYTES)                                              \
    X(SW_Q1_0, q1_0, 128, 18, 1, 2, 0)                                                             \
    X(SW_Q2_0, q2_0, 64, 18, 1, 3, 0)                                                              \
    X(SW_Q2_K, q2_K, 256, 84, 0, 3, SW_FINE | SW_MINIMUM)                                          \
    X(SW_Q3_K, q3_K, 256, 110, 4, 7, SW_FINE)                                                      \
    X(SW_Q4_K, q4_K, 256, 144, 0, 15, SW_MINIMUM)                                                  \
    X(SW_Q5_K, q5_K, 256, 176, 0, 31, SW_MINIMUM)                                                  \
    X(SW_Q6_K, q6_K, 256, 210, 32, 63, SW_FINE)                                                    \
    X(SW_IQ4_NL, iq4_nl, 32, 18, 0, 255, SW_SIGNED_BYTES)                                          \
    X(SW_IQ4_XS, iq4_xs, 256, 136, 0, 255, SW_SIGNED_BYTES)                                        \
    X(SW_TQ1_0, tq1_0, 256, 54, 1, 2, 0)                                                           \
    X(SW_TQ2_0, tq2_0, 256, 66, 1, 3, 0)                                                           \
    X(SW_MXFP4, mxfp4, 32, 17, 12, 24, 0)                                                          \
    X(SW_NVFP4, nvfp4, 64, 36, 12, 24, SW_FINE)                                                    \
    X(SW_TQ3_1S, tq3_1s, 32, 16, 0, 7, SW_FINE | SW_ROTATED)                                       \
    X(SW_TQ4_1S, tq4_1s, 32, 20, 0, 15, SW_FINE | SW_ROTATED)

enum { SW_TYPES = SW_TQ4_1S + 1, SW_LONGEST_BLOCK = 256, SW_MOST_BYTES_OF_256 = 272 };

typedef struct {
    int length, bytes, zero, largest_code, traits;
} sw_block_format;

static inline bool sw_is_quantized(sw_type type) { return type >= SW_Q4_0; }

/* Any other type is a block of one element. */
static inline __attribute__((always_inline)) sw_block_format sw_format_of(sw_type type) {
#define SW_FORMAT_CASE(type, name, ...)                                                            \
    case type: return (sw_block_format){__VA_ARGS__};
    switch (type) {
        SW_BLOCK_TYPES(SW_FORMAT_CASE)
    case SW_F16:
    case SW_BF16: return (sw_block_format){.length = 1, .bytes = 2};
    case SW_I8:
    case SW_U8: return (sw_block_format){.length = 1, .bytes = 1};
    default: return (sw_block_format){.length = 1, .bytes = 4};
    }
}

#endif
