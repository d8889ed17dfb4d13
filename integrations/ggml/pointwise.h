/* Chains of cheap ops that ggml runs in a slow pass each, as one pass.
 *
 * A channel chain is GROUP_NORM, MUL and ADD by a number for each channel, and SILU, of which any
 * may be missing. A gated chain is GELU or SILU and then MUL, perhaps after a CONT. */
#ifndef PLUGIN_POINTWISE_H
#define PLUGIN_POINTWISE_H

#include "graph.h"
#include "workshop.h"

typedef struct {
    const tensor *x, *y;
    const tensor *norm, *gain, *offset; /* of a channel chain; each may be NULL */
    const tensor *value;                /* of a gated chain, whose x is the gate */
    sw_activation activation;
} pointwise;

/* Gives the last node of the chain that begins at node `first`, or -1. */
int claim_pointwise(const graph *g, int first, pointwise *p);
void run_pointwise(const pointwise *p, workshop *shop);

#endif
