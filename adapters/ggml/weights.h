/* A matmul's w in a buffer of ggml's own on the host: repacked, or in several copies that timed
 * runs take in turn. */
#ifndef ADAPTERS_GGML_WEIGHTS_H
#define ADAPTERS_GGML_WEIGHTS_H

#include "ggml/graph.h"

typedef struct {
    void *buffer_type; /* NULL if w stays in the verifier's memory */
    void *buffer;
    int64_t copies, turn;
    size_t step;
} weight_store;

/* The first of the device's extra buffer types in which it can run the graph, or NULL. */
void *find_repacking(void *device, const ggml_graph *g);

size_t stored_bytes(const weight_store *s, const tensor *w);
bool store_weights(weight_store *s, tensor *w, const char *data, size_t bytes);
void take_next_copy(weight_store *s, tensor *w);

#endif
