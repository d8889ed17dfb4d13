/* Joining nodes into one problem: im2col and its matmul, then a reordering copy, a bias, a residual
 * and an activation. Only views may lie between them, and nothing else may read a middle result. */
#ifndef PLUGIN_FUSE_H
#define PLUGIN_FUSE_H

#include "work.h"

bool is_computed(const tensor *node);

/* Each takes the work that ends at node `*last`, and moves both on. */
bool fuse_columns(const struct ggml_cgraph *graph, int *last, work *w);
void fuse_epilogue(const struct ggml_cgraph *graph, int *last, work *w, bool x_may_be_copied);

/* ggml's allocator gives an operand's memory away after the node that reads it, so a later node's
 * output may lie over it. */
bool overwrites(const work *w, int operand);

#endif
