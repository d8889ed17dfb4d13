/* Following a chain of nodes through a graph. Only views may lie between two of them, and nothing
 * else may read a middle result. */
#ifndef PLUGIN_GRAPH_H
#define PLUGIN_GRAPH_H

#include "host.h"

typedef struct ggml_cgraph graph;

bool is_computed(const tensor *node);

/* Moves the index on to the next node that is computed. NULL if there is none. */
const tensor *next_node(const graph *g, int *index);

/* Which of a node's first two sources is all of `result`, rearranged, and the only way to it; or
 * -1. The node may be NULL. */
int source_from(const graph *g, const tensor *node, const tensor *result);

/* The next node, if it has this op and takes `result` as it is, as that source. The index then
 * moves on. */
const tensor *follow(const graph *g, int *index, enum ggml_op op, int source);

/* A node that writes in place into a tensor from outside the chain must have that effect, so the
 * chain ends with it. */
bool must_end_chain(const graph *g, int first, int last);

/* ggml's allocator gives a tensor's memory away after the node that reads it, so a later node's
 * output may lie over it. */
bool share_memory(const tensor *a, const tensor *b);

static inline bool is_packed_f32(const tensor *t) {
    return t->type == GGML_TYPE_F32 && ggml_is_contiguous(t);
}

#endif
