/* NumPy's .npy files. */
#ifndef VERIFY_ARRAYS_NPY_H
#define VERIFY_ARRAYS_NPY_H

#include "cases/tensor.h"

enum { NPY_MAX_RANK = 32 };

typedef struct {
    int rank;
    int64_t extent[NPY_MAX_RANK], count;
    int element_bytes; /* 2, 4 or 8 */
    double *values;    /* in C order; the caller frees them */
} npy_array;

bool is_npy(const text *bytes);
bool parse_npy(const text *bytes, npy_array *array, text *error);

/* NumPy has no bf16, so such a tensor is written as f32. */
void format_npy(text *out, const swb_tensor *t, const double *values);

#endif
