/* The operators between a network's layers that are not convolutions: pools, norms and upsampling.
 * With them, sw.torch.optimize runs most networks in one call from Python. They are private to the
 * Python package, whose torch/_glue.py has the same declarations.
 *
 * Each has the signature of sw_plan_run. Its x and y are images in f32 whose channels are
 * contiguous, and no result depends on the number of threads. */
#ifndef PYTHON_GLUE_GLUE_H
#define PYTHON_GLUE_GLUE_H

#include <stridewise/stridewise.h>

#define SWG_API __attribute__((visibility("default")))

/* The loops are plain C, compiled once more for AVX2. */
#ifdef __x86_64__
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

enum { IMAGES, ROWS, COLUMNS, AXES };

typedef struct {
    int64_t extent[AXES], stride[AXES]; /* in floats */
} swg_images;

typedef struct {
    int64_t threads, channels;
    swg_images x, y;
    int64_t kernel[2], stride[2], pad[2]; /* of a pool. Upsampling has only the stride. */
    int64_t counts_padding;               /* in the divisor of an average */
    int64_t groups;
    double epsilon;
    const sw_plan *apply; /* a group norm's: y = activation(x * w + bias) on one image */
} swg_step;

typedef sw_status swg_function(const void *step, const sw_buffers *buffers, sw_error *error);

SWG_API swg_function swg_max_pool, swg_average_pool, swg_upsample, swg_mean;

/* w and the bias are contiguous, with a value for each channel. */
SWG_API swg_function swg_layer_norm, swg_group_norm;

/* The bytes that swg_mean and swg_group_norm need, aligned to 8. */
SWG_API size_t swg_workspace_size(const swg_step *step);

/* Calls each function in turn, until one fails. NULL stands for sw_plan_run. */
SWG_API sw_status swg_run(size_t count, swg_function *const *functions, const void *const *steps,
                          const sw_buffers *const *buffers, sw_error *error);

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t offset_of(const swg_images *images, int64_t image, int64_t row,
                                int64_t column) {
    return image * images->stride[IMAGES] + row * images->stride[ROWS] +
           column * images->stride[COLUMNS];
}

/* Another thread is woken only for this many elements. */
enum { ELEMENTS_FOR_A_THREAD = 16384 };

static inline int threads_for(const swg_step *step, const swg_images *images) {
    const int64_t *extent = images->extent;
    const int64_t elements = extent[IMAGES] * extent[ROWS] * extent[COLUMNS] * step->channels;
    return (int)larger(smaller(step->threads, elements / ELEMENTS_FOR_A_THREAD), 1);
}

#endif
