/* What a backend's steps use in turn. */
#ifndef PLUGIN_WORKSHOP_H
#define PLUGIN_WORKSHOP_H

#include "plans.h"
#include "weights.h"

typedef struct {
    thread_pool pool, one_thread; /* the second is for plans that each thread runs by itself */
    plan_cache plans;
    weight_cache weights;
    char *workspace;
    size_t workspace_size;
    enum ggml_status status;
} workshop;

static inline size_t in_whole_lines(size_t bytes) { return (bytes + 63) / 64 * 64; }

/* NULL, after a message, if there is no memory. The old contents are lost. */
char *reserve_workspace(workshop *shop, size_t bytes);
void free_workshop(workshop *shop);

#endif
