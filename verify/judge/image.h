/* An image: the watched bytes of one allocation, with its gaps and guard bands. Of a sparse span
 * only the pages near elements are watched. Offsets count from the start of the allocation. */
#ifndef VERIFY_JUDGE_IMAGE_H
#define VERIFY_JUDGE_IMAGE_H

#include "cases/tensor.h"

enum { GUARD_BYTES = 4096 };

/* FILL_NAN is a NaN in every type at every alignment. FILL_FINITE differs from place to place. */
typedef enum { FILL_NAN, FILL_FINITE, FILL_ZERO } fill;

typedef struct {
    int64_t start, bytes;
    char *data;
} region;

typedef struct {
    region *regions;
    int64_t count;
} image;

typedef struct {
    int64_t bytes, first, last;
} difference;

void fill_bytes(char *to, int64_t bytes, fill pattern);

int64_t watched_bytes(const swb_tensor *t);

image image_for(const swb_tensor *t, int64_t guard, fill inside, fill guards);
image image_of_bytes(const char *bytes, int64_t count);
image image_copy(const image *original);
void image_free(image *m);

/* NULL unless all these bytes are watched. */
char *image_at(const image *m, int64_t offset, int64_t bytes);

/* Values are dense, in logical order. What lies outside the image reads as NaN. */
void image_write(image *m, const swb_tensor *t, const double *values);
void image_write_blocks(image *m, const swb_tensor *t,
                        const char *blocks); /* for a quantized type */
void image_read(const image *m, const swb_tensor *t, int64_t origin, double *values);

void image_store(const image *m, char *allocation);
void image_load(image *m, const char *allocation);
difference image_difference(const image *m, const char *allocation);

/* As image_difference, leaving out the tensor's own elements. */
difference image_difference_around(const image *m, const char *allocation, const swb_tensor *t);

#endif
