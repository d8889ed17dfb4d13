/* What ggml looks for in a backend's library. */
#ifndef PLUGIN_DEVICE_H
#define PLUGIN_DEVICE_H

#include "host.h"

SW_API int ggml_backend_score(void);
SW_API ggml_backend_reg_t ggml_backend_init(void);

#endif
