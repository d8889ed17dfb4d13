#include "graph.h"

#include "work.h"

bool is_computed(const tensor *node) {
#ifdef HAS_GGML_TENSOR_FLAG_COMPUTE
    if (!(node->flags & GGML_TENSOR_FLAG_COMPUTE)) return false;
#endif
    return !ggml_op_is_empty(node->op);
}

const tensor *next_node(const graph *g, int *index) {
    while (++*index < g->n_nodes)
        if (is_computed(g->nodes[*index])) return g->nodes[*index];
    return NULL;
}

static bool has_one_reader(const graph *g, const tensor *t) {
    if (t->flags & GGML_TENSOR_FLAG_OUTPUT || !g->use_counts) return false;
    const size_t slot = ggml_hash_find(&g->visited_hash_set, t);
    return slot != GGML_HASHSET_FULL && ggml_bitset_get(g->visited_hash_set.used, slot) &&
           g->use_counts[slot] == 1;
}

static bool leads_to(const graph *g, const tensor *view, const tensor *result) {
    while (view != result && has_one_reader(g, view) &&
           (view->op == GGML_OP_RESHAPE || view->op == GGML_OP_PERMUTE ||
            view->op == GGML_OP_TRANSPOSE))
        view = view->src[0];
    return view == result && has_one_reader(g, result);
}

int source_from(const graph *g, const tensor *node, const tensor *result) {
    for (int i = 0; node && i < 2 && node->src[i]; i++)
        if (leads_to(g, node->src[i], result)) return i;
    return -1;
}

const tensor *follow(const graph *g, int *index, enum ggml_op op, int source) {
    int next = *index;
    const tensor *result = g->nodes[*index], *node = next_node(g, &next);
    if (!node || node->op != op || node->src[source] != result || !has_one_reader(g, result) ||
        !has_readable_operands(node))
        return NULL;
    *index = next;
    return node;
}

bool must_end_chain(const graph *g, int first, int last) {
    const tensor *owner = g->nodes[last]->view_src;
    for (int i = first; owner && i < last; i++)
        if (g->nodes[i] == owner) return false;
    return owner;
}

bool share_memory(const tensor *a, const tensor *b) {
    const uintptr_t from = (uintptr_t)a->data, to = (uintptr_t)b->data;
    return from < to + ggml_nbytes(b) && to < from + ggml_nbytes(a);
}
