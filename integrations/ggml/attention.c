#include "attention.h"

#include <float.h>

#include "bytes.h"

/* With few queries most lanes would be empty, and ggml's dot products do better. */
enum { KEYS = 256, FEWEST_QUERIES = QUERIES / 2 };

static bool take_flash(const tensor *node, attention *a) {
    if (node->src[3] || node->src[4] || ggml_get_op_params_f32(node, 1) != 0 ||
        ggml_get_op_params_f32(node, 2) != 0)
        return false;
    const tensor *v = node->src[2];
    *a = (attention){.q = node->src[0],
                     .k = node->src[1],
                     .v = v,
                     .y = node,
                     .v_channel = v->nb[0],
                     .v_key = v->nb[1],
                     .y_query = node->nb[2],
                     .y_head = node->nb[1],
                     .channels = v->ne[0],
                     .scale = ggml_get_op_params_f32(node, 0)};
    return true;
}

static bool take_chain(const graph *g, int *last, attention *a) {
    const int first = *last;
    const tensor *scores = g->nodes[first], *scaled = follow(g, last, GGML_OP_SCALE, 0);
    const tensor *softmax = follow(g, last, GGML_OP_SOFT_MAX, 0);
    if (!softmax || softmax->src[1] || softmax->src[2] || must_end_chain(g, first, *last) ||
        (scaled && ggml_get_op_params_f32(scaled, 1) != 0))
        return false;
#ifdef HAS_GGML_HINT_NONE
    if (scores->op_params[1] != GGML_HINT_NONE) return false;
#endif
    const tensor *y = follow(g, last, GGML_OP_MUL_MAT, 1);
    if (!y) return false;
    const tensor *v = y->src[0];
    const float scale =
        ggml_get_op_params_f32(softmax, 0) * (scaled ? ggml_get_op_params_f32(scaled, 0) : 1);
    *a = (attention){.q = scores->src[1],
                     .k = scores->src[0],
                     .v = v,
                     .y = y,
                     .v_channel = v->nb[1],
                     .v_key = v->nb[0],
                     .y_query = y->nb[1],
                     .y_head = y->nb[2],
                     .channels = v->ne[1],
                     .scale = scale};
    return true;
}

/* y[n][query] = x[n][k] w[k][query], plus y itself if it `adds`. */
static const sw_plan *plan_product(workshop *shop, const tensor *x, int64_t n, int64_t k,
                                   size_t n_stride, size_t k_stride, bool adds) {
    const int64_t row = QUERIES * sizeof(float);
    problem p = {.op = SW_OP_MATMUL};
    p.layout[X] =
        layout_of(x->type, 2, (int64_t[]){n, k}, (int64_t[]){(int64_t)n_stride, (int64_t)k_stride});
    p.layout[W] = layout_of(GGML_TYPE_F32, 2, (int64_t[]){QUERIES, k}, (int64_t[]){4, row});
    p.layout[Y] = layout_of(GGML_TYPE_F32, 2, (int64_t[]){n, QUERIES}, (int64_t[]){row, 4});
    if (adds) p.layout[RESIDUAL] = p.layout[Y];
    return plan_for(&shop->plans, &p, &shop->one_thread);
}

int claim_attention(const graph *g, int first, workshop *shop, attention *a) {
    const tensor *node = g->nodes[first];
    int last = first;
    const bool taken = node->op == GGML_OP_FLASH_ATTN_EXT ? take_flash(node, a)
                       : node->op == GGML_OP_MUL_MAT      ? take_chain(g, &last, a)
                                                          : false;
    if (!taken || !has_readable_operands(node) || a->q->type != GGML_TYPE_F32 ||
        !is_packed_f32(a->y) || !is_float((sw_type)host.type[a->k->type]) ||
        !is_float((sw_type)host.type[a->v->type]) ||
        (a->q->ne[1] < FEWEST_QUERIES && !host.take_all))
        return -1;
    for (int i = 0; i < 2; i++) {
        const int64_t all = a->k->ne[1], keys = i ? (all - 1) % KEYS + 1 : MIN(all, KEYS);
        a->scores[i] = plan_product(shop, a->k, keys, a->k->ne[0], a->k->nb[1], a->k->nb[0], false);
        a->sums[i] = plan_product(shop, a->v, a->channels, keys, a->v_channel, a->v_key, true);
        if (!a->scores[i] || !a->sums[i]) return -1;
    }
    a->through_copy =
        share_memory(a->y, a->q) || share_memory(a->y, a->k) || share_memory(a->y, a->v);
    return last;
}

typedef struct {
    const attention *a;
    char *y, *scratch;
    size_t plan_bytes, scratch_bytes; /* of each thread */
    int64_t blocks, tasks;
    atomic_int_fast64_t next;
    atomic_bool failed;
} job;

/* Several heads of the queries may share one of K and V. */
static const char *head_of(const tensor *t, const tensor *q, int64_t head, int64_t batch) {
    return (const char *)t->data + (size_t)(head / (q->ne[2] / t->ne[2])) * t->nb[2] +
           (size_t)(batch / (q->ne[3] / t->ne[3])) * t->nb[3];
}

static void load_queries(const attention *a, const char *from, int64_t count, float *to) {
    if (count < QUERIES) memset(to, 0, (size_t)a->q->ne[0] * QUERIES * sizeof *to);
    for (int64_t query = 0; query < count; query++, from += a->q->nb[1])
        for (int64_t i = 0; i < a->q->ne[0]; i++)
            to[i * QUERIES + query] = a->scale * *(const float *)(from + (size_t)i * a->q->nb[0]);
}

static void store_outputs(const attention *a, const float *sums, const softmax_so_far *softmax,
                          int64_t count, char *to) {
    for (int64_t query = 0; query < count; query++, to += a->y_query) {
        const float share = 1 / softmax->total[query];
        for (int64_t i = 0; i < a->channels; i++)
            ((float *)to)[i] = sums[i * QUERIES + query] * share;
    }
}

static bool attend(const job *j, char *scratch, int64_t task) {
    const attention *a = j->a;
    const int64_t first = task % j->blocks * QUERIES, count = MIN(QUERIES, a->q->ne[1] - first),
                  head = task / j->blocks % a->q->ne[2], batch = task / j->blocks / a->q->ne[2];
    float *queries = (float *)(scratch + j->plan_bytes), *sums = queries + a->q->ne[0] * QUERIES,
          *scores = sums + a->channels * QUERIES;
    load_queries(a, head_of(a->q, a->q, head, batch) + (size_t)first * a->q->nb[1], count, queries);
    memset(sums, 0, (size_t)a->channels * QUERIES * sizeof *sums);
    softmax_so_far softmax = {{0}, {0}};
    for (int i = 0; i < QUERIES; i++) softmax.largest[i] = -FLT_MAX;

    sw_buffers scoring = {.size = sizeof scoring,
                          .workspace = scratch,
                          .workspace_size = j->plan_bytes},
               summing = scoring;
    scoring.w = queries;
    summing.w = scoring.y = scores;
    summing.residual = summing.y = sums;
    for (int64_t key = 0, all = a->k->ne[1]; key < all; key += KEYS) {
        const bool last = key + KEYS >= all;
        scoring.x = head_of(a->k, a->q, head, batch) + (size_t)key * a->k->nb[1];
        summing.x = head_of(a->v, a->q, head, batch) + (size_t)key * a->v_key;
        if (sw_plan_run(a->scores[last], &scoring, NULL)) return false;
        host.loops->add_keys(&softmax, scores, MIN(KEYS, all - key), sums, a->channels);
        if (sw_plan_run(a->sums[last], &summing, NULL)) return false;
    }
    store_outputs(a, sums, &softmax, count,
                  j->y + (size_t)first * a->y_query + (size_t)head * a->y_head +
                      (size_t)batch * a->y->nb[3]);
    return true;
}

static void take_tasks(void *argument, int worker) {
    job *j = argument;
    for (int64_t task; (task = atomic_fetch_add(&j->next, 1)) < j->tasks;)
        if (!attend(j, j->scratch + (size_t)worker * j->scratch_bytes, task)) j->failed = true;
}

enum ggml_status run_attention(const attention *a, workshop *shop) {
    job j = {.a = a, .blocks = (a->q->ne[1] + QUERIES - 1) / QUERIES};
    j.tasks = j.blocks * a->q->ne[2] * a->q->ne[3];
    for (int i = 0; i < 2; i++) {
        j.plan_bytes = MAX(j.plan_bytes, in_whole_lines(sw_plan_workspace_size(a->scores[i])));
        j.plan_bytes = MAX(j.plan_bytes, in_whole_lines(sw_plan_workspace_size(a->sums[i])));
    }
    j.scratch_bytes =
        j.plan_bytes + (size_t)(a->q->ne[0] + a->channels + KEYS) * QUERIES * sizeof(float);
    const int threads = (int)MIN(shop->pool.threads, j.tasks);
    const size_t own = (size_t)threads * j.scratch_bytes,
                 copied = a->through_copy ? ggml_nbytes(a->y) : 0;
    j.scratch = reserve_workspace(shop, own + copied);
    if (!j.scratch) return GGML_STATUS_ALLOC_FAILED;
    j.y = copied ? j.scratch + own : a->y->data;
    thread_pool_run(&shop->pool, threads, take_tasks, &j);
    if (copied) copy_together(&shop->pool, a->y->data, j.y, copied);
    return j.failed ? GGML_STATUS_FAILED : GGML_STATUS_SUCCESS;
}
