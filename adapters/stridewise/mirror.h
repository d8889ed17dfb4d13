/* The verifier's allocations and their guards, copied whole to a GPU and back. */
#ifndef ADAPTERS_STRIDEWISE_MIRROR_H
#define ADAPTERS_STRIDEWISE_MIRROR_H

#include <stridewise/backend.h>
#include <stridewise/stridewise.h>

/* The last is the workspace. */
enum { MIRRORED = SWB_GATE + 2 };

typedef struct {
    sw_context *context;
    void *allocation[MIRRORED];
    size_t bytes[MIRRORED];
    swb_buffers buffers; /* as the GPU addresses them */
} mirror;

sw_status send_buffers(mirror *m, const swb_problem *p, const swb_buffers *host,
                       size_t workspace_bytes, sw_error *error);
sw_status fetch_buffers(const mirror *m, const swb_buffers *host, sw_error *error);
void free_mirror(mirror *m);

#endif
