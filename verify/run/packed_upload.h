/* A harness that copies a view's rows one after another, as ggml_backend_tensor_set does. The
 * kernel then reads them through the view's strides, and is blamed for what it finds. */
#ifndef VERIFY_RUN_PACKED_UPLOAD_H
#define VERIFY_RUN_PACKED_UPLOAD_H

#include "judge/image.h"

/* The bytes that such a harness writes from the tensor's origin on, as an image of its allocation.
 * Empty unless the tensor has whole rows with gaps between them. */
image packed_upload_of(const image *before, const swb_tensor *t);

void describe_packed_upload(text *out, const swb_tensor *t, const char *name);

#endif
