/* Reading a box of x into scratch, as the kernels multiply it: times its gate, less its zero point,
 * and in f32 or in one of the formats of cpu/words. Weights are put into words in the same way. */
#ifndef SW_CPU_INPUT_H
#define SW_CPU_INPUT_H

#include "cpu/cpu.h"

/* Zeros stand for plain f32. */
typedef struct {
    sw_word_format format;
    int offset;       /* added to each integer */
    uint32_t padding; /* the word that stands for no input */
} sw_encoding;

static inline int64_t sw_channels_in_word(sw_word_format format) {
    return format == SW_WORDS_F32 ? 1 : format == SW_WORDS_INT8 ? 4 : 2;
}

/* Some of x. Its strides may be multiples of x's own. */
typedef struct {
    const char *data;
    sw_strides strides;
    int64_t extent[SW_BOX_AXES];
    int64_t image, channel; /* of its first element */
} sw_input_box;

/* The strides of `to` are in bytes. Unless the format is f32, its channels are contiguous. */
void sw_read_input(const sw_job *job, const sw_input_box *box, const sw_encoding *encoding,
                   char *to, const sw_strides *strides);

/* The same for any operand, with neither gate nor zero point. Where the channels end inside a word,
 * the rest of it is left as it was. */
void sw_encode_box(const sw_kernels *kernels, const sw_encoding *encoding,
                   const int64_t extent[SW_BOX_AXES], char *to, const sw_strides *to_strides,
                   const char *from, const sw_strides *from_strides);

/* For solvers that pack 8-bit weights as f32. */
void sw_remove_w_zero_point(const sw_plan *plan, float *packed, int64_t count);

#endif
