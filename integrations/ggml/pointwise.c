#include "pointwise.h"

#include <math.h>

#include "fuse.h"

enum { SHORTEST_RUN = 16, TASK_FLOATS = 16384 };

/* One pass can write y over an input only if each element replaces its own. */
static bool may_write(const tensor *y, const tensor *input) {
    return !input || !share_memory(y, input) ||
           (y->data == input->data && ggml_are_same_shape(y, input) &&
            ggml_are_same_stride(y, input));
}

static bool is_by_channel(const tensor *node) {
    const tensor *x = node->src[0], *by = node->src[1];
    return by->type == GGML_TYPE_F32 && by->ne[0] * by->ne[1] == 1 && by->ne[2] == x->ne[2] &&
           (by->ne[3] == 1 || by->ne[3] == x->ne[3]);
}

/* Adds a node to a channel chain, if it comes in that place. */
static bool extend(pointwise *p, const tensor *node) {
    if (p->activation || !is_packed_f32(node)) return false;
    if (node->op == GGML_OP_GROUP_NORM && !p->y) p->norm = node;
    else if (node->op == GGML_OP_MUL && !p->gain && !p->offset && is_by_channel(node))
        p->gain = node->src[1];
    else if (node->op == GGML_OP_ADD && !p->offset && is_by_channel(node)) p->offset = node->src[1];
    else if (p->y && activation_of(node) == SW_ACTIVATION_SILU) p->activation = SW_ACTIVATION_SILU;
    else return false;
    p->y = node;
    return may_write(node, p->x) && !(p->gain && share_memory(node, p->gain)) &&
           !(p->offset && share_memory(node, p->offset));
}

static int claim_channel_chain(const graph *g, int first, pointwise *p) {
    const tensor *node = g->nodes[first];
    pointwise longer = {.x = node->src[0]};
    int last = -1;
    if (!is_packed_f32(longer.x) || node->ne[0] * node->ne[1] < SHORTEST_RUN) return -1;
    for (int index = first; node && extend(&longer, node);) {
        *p = longer;
        last = index;
        int ahead = index;
        node = must_end_chain(g, first, last) ? NULL : next_node(g, &ahead);
        if (node) node = follow(g, &index, node->op, 0);
    }
    return last;
}

static bool has_f32_rows(const tensor *t) {
    return t->type == GGML_TYPE_F32 && t->nb[0] == sizeof(float);
}

static int claim_gated_chain(const graph *g, int first, pointwise *p) {
    const tensor *head = g->nodes[first];
    int last = first;
    const tensor *unary = head->op == GGML_OP_CONT ? follow(g, &last, GGML_OP_UNARY, 0) : head;
    if (!unary || must_end_chain(g, first, last)) return -1;
    *p = (pointwise){.x = head->src[0], .activation = activation_of(unary)};
    if (p->activation != SW_ACTIVATION_SILU && p->activation != SW_ACTIVATION_GELU_TANH) return -1;
    for (int side = 0; side < 2 && !p->y; side++)
        if ((p->y = follow(g, &last, GGML_OP_MUL, side))) p->value = p->y->src[!side];
    if (!p->y) return -1;
    const tensor *const all[] = {p->x, p->value, p->y, unary};
    for (int i = 0; i < 4; i++)
        if (!has_f32_rows(all[i]) || !ggml_are_same_shape(all[i], p->y)) return -1;
    return p->y->ne[0] >= SHORTEST_RUN && may_write(p->y, p->x) && may_write(p->y, p->value) ? last
                                                                                             : -1;
}

int claim_pointwise(const graph *g, int first, pointwise *p) {
    const tensor *node = g->nodes[first];
    const bool gated = node->op == GGML_OP_CONT || node->op == GGML_OP_UNARY,
               by_channel = node->op == GGML_OP_GROUP_NORM || node->op == GGML_OP_MUL ||
                            node->op == GGML_OP_ADD;
    if (!(gated || by_channel) || !has_readable_operands(node)) return -1;
    return (gated ? claim_gated_chain : claim_channel_chain)(g, first, p);
}

typedef struct {
    const pointwise *p;
    int64_t each, tasks; /* rows or channels in a task, and all the tasks */
    atomic_int_fast64_t next;
} job;

static float *row_of(const tensor *t, int64_t i1, int64_t i2, int64_t i3) {
    return (float *)((char *)t->data + (size_t)i1 * t->nb[1] + (size_t)i2 * t->nb[2] +
                     (size_t)(i3 % t->ne[3]) * t->nb[3]);
}

static void gate_rows(const job *j, int64_t task) {
    const pointwise *p = j->p;
    const int64_t *ne = p->y->ne, end = MIN((task + 1) * j->each, ggml_nrows(p->y));
    for (int64_t row = task * j->each; row < end; row++) {
        const int64_t i1 = row % ne[1], i2 = row / ne[1] % ne[2], i3 = row / ne[1] / ne[2];
        host.loops->gate(row_of(p->y, i1, i2, i3), row_of(p->value, i1, i2, i3),
                         row_of(p->x, i1, i2, i3), ne[0], p->activation);
    }
}

/* A task is one group of a norm. */
static void normalize_channels(const job *j, int64_t task) {
    const pointwise *p = j->p;
    const int64_t *ne = p->y->ne, plane = ne[0] * ne[1], in_an_image = j->tasks / ne[3];
    const int64_t image = task / in_an_image, first = task % in_an_image * j->each,
                  end = MIN(first + j->each, ne[2]);
    float mean = 0, scale = 1;
    if (p->norm) {
        const moments m = host.loops->measure(row_of(p->x, 0, first, image), (end - first) * plane);
        mean = (float)m.mean;
        scale =
            (float)(1 / sqrt(fmax(m.squares / m.count, 0) + ggml_get_op_params_f32(p->norm, 1)));
    }
    for (int64_t c = first; c < end; c++)
        host.loops->normalize(row_of(p->y, 0, c, image), row_of(p->x, 0, c, image), plane, mean,
                              p->gain ? scale * *row_of(p->gain, 0, c, image) : scale,
                              p->offset ? *row_of(p->offset, 0, c, image) : 0, p->activation);
}

static void take_tasks(void *argument, int worker) {
    job *j = argument;
    (void)worker;
    for (int64_t task; (task = atomic_fetch_add(&j->next, 1)) < j->tasks;)
        (j->p->value ? gate_rows : normalize_channels)(j, task);
}

static int64_t divided_up(int64_t count, int64_t by) { return (count + by - 1) / by; }

void run_pointwise(const pointwise *p, workshop *shop) {
    const int64_t *ne = p->y->ne;
    job j = {.p = p};
    j.each = p->norm ? divided_up(ne[2], p->norm->op_params[0])
                     : divided_up(TASK_FLOATS, p->value ? ne[0] : ne[0] * ne[1]);
    j.tasks = p->value ? divided_up(ggml_nrows(p->y), j.each) : divided_up(ne[2], j.each) * ne[3];
    thread_pool_run(&shop->pool, (int)MIN(shop->pool.threads, j.tasks), take_tasks, &j);
}
