/* Attention without a mask, softmax(scale Q K') V, as one step that never stores the matrix of
 * scores. It stands for FLASH_ATTN_EXT, or for the chain MUL_MAT, SCALE, SOFT_MAX, MUL_MAT.
 *
 * The method is that of Dao et al., "FlashAttention" (2022). A thread takes a block of queries
 * through the keys, a chunk at a time, with two small matmuls and an online softmax between them.
 * The queries are the matmuls' w, so each is a lane: the softmax then adds nothing across lanes,
 * and K and V are read where they lie. */
#ifndef PLUGIN_ATTENTION_H
#define PLUGIN_ATTENTION_H

#include "graph.h"
#include "workshop.h"

typedef struct {
    const tensor *q, *k, *v, *y;
    size_t v_channel, v_key; /* strides, since the two forms order V's axes differently */
    size_t y_query, y_head;
    int64_t channels; /* of V */
    float scale;
    bool through_copy; /* y lies over an input */
    /* For a whole chunk of keys, and for the last. */
    const sw_plan *scores[2], *sums[2];
} attention;

/* Gives the last node of the attention that begins at node `first`, or -1. */
int claim_attention(const graph *g, int first, workshop *shop, attention *a);
enum ggml_status run_attention(const attention *a, workshop *shop);

#endif
