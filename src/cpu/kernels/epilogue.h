/* The epilogue, as the micro-kernels are told it. */
#ifndef SW_CPU_KERNELS_EPILOGUE_H
#define SW_CPU_KERNELS_EPILOGUE_H

#include "core/activations.h"
#include "core/rescaling.h"
#include "core/types.h"

typedef struct {
    sw_activation_desc activation;
    sw_rescaling rescaling;
    sw_type y_type, residual_type; /* any but SW_I32 */
    /* One value for each channel, to be read in whole vectors. With a scale the sums are int32, and
     * there is a bias. Sums in f32 have had theirs. */
    const float *scale, *bias, *slope;
} sw_epilogue;

static inline bool sw_only_clamps(const sw_epilogue *e) {
    const sw_activation kind = e->activation.kind;
    return !kind || kind == SW_ACTIVATION_RELU || kind == SW_ACTIVATION_CLAMP;
}

/* In f32 throughout, with at most a residual and then a clamp. */
static inline bool sw_is_simple(const sw_epilogue *e) {
    return e->y_type == SW_F32 && e->residual_type == SW_F32 && !e->scale &&
           !e->rescaling.residual_last && sw_only_clamps(e);
}

typedef enum { SW_ALONG_COLUMNS, SW_ALONG_ROWS, SW_ONE_CHANNEL } sw_channel_direction;

/* y[row][column] = the epilogue of sums[row][column]. Sums are read in whole vectors, but the
 * residual and y are touched only up to `columns`. y may be the sums or the residual. */
typedef struct {
    sw_epilogue epilogue;
    sw_channel_direction channels;
    int64_t rows, columns;
    const float *sums;
    const char *residual; /* may be NULL */
    char *y;
    int64_t sums_pitch, residual_pitch, y_pitch;
    /* If not 0, what lies so many bytes further on is fetched into cache, for a later call. */
    int64_t residual_ahead, y_ahead;
} sw_finish;

static inline void sw_skip_channels(sw_epilogue *e, int64_t count) {
    if (e->scale) e->scale += count;
    if (e->bias) e->bias += count;
    if (e->slope) e->slope += count;
}

/* Some rows and columns of a whole whose channels run along its columns, and their sums. */
static inline sw_finish sw_finish_part(const sw_finish *whole, int64_t row, int64_t rows,
                                       int64_t column, int64_t columns, const float *sums,
                                       int64_t sums_pitch) {
    sw_finish part = *whole;
    sw_skip_channels(&part.epilogue, column);
    part.rows = rows;
    part.columns = columns;
    part.sums = sums;
    part.sums_pitch = sums_pitch;
    part.y += row * part.y_pitch + column * sw_type_size(part.epilogue.y_type);
    if (part.residual)
        part.residual +=
            row * part.residual_pitch + column * sw_type_size(part.epilogue.residual_type);
    return part;
}

#endif
