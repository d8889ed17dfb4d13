/* Joining nodes into one problem: im2col and its matmul, then a reordering copy, a bias, a residual
 * and an activation. */
#ifndef PLUGIN_FUSE_H
#define PLUGIN_FUSE_H

#include "graph.h"
#include "work.h"

/* SW_ACTIVATION_NONE if the node is not one that the library has. */
sw_activation activation_of(const tensor *node);

/* Each takes the work that ends at node `*last`, and moves both on. */
bool fuse_columns(const graph *g, int *last, work *w);
void fuse_epilogue(const graph *g, int *last, work *w, bool x_may_be_copied);

/* As share_memory, for y and another operand. */
bool overwrites(const work *w, int operand);

#endif
