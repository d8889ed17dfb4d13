#include "runner.h"

#include "choice.h"
#include "fuse.h"
#include "log.h"
#include "report.h"
#include "step.h"
#include "upsampling.h"

struct runner {
    ggml_backend_t cpu;
    ggml_threadpool_t pool;
    int threads, pool_threads;
    workshop shop;
    tensor **nodes;
    step *steps;
    int capacity;   /* of both */
    tally all, now; /* of its graphs, and of the current one */
};

runner *create_runner(void) {
    runner *r = calloc(1, sizeof *r);
    if (r) r->cpu = ggml_backend_dev_init(host.cpu, NULL);
    if (!r || !r->cpu) {
        free(r);
        return NULL;
    }
    r->threads = host.default_threads;
    r->shop.one_thread.threads = 1;
    return r;
}

static void free_pool(ggml_threadpool_t pool) {
    if (pool) ((void (*)(ggml_threadpool_t))cpu_function("ggml_threadpool_free"))(pool);
}

void free_runner(runner *r) {
    const tally *t = &r->all;
    if (t->nodes_replaced + t->nodes_left)
        log_comment("ours=%ld fused=%ld replaced=%ld left=%ld packed=%ld cache=%zu attentions=%ld "
                    "passes=%ld",
                    t->convolutions + t->matmuls, t->chains, t->nodes_replaced, t->nodes_left,
                    r->shop.weights.packings, r->shop.weights.bytes, t->attentions, t->passes);
    ggml_backend_free(r->cpu);
    free_pool(r->pool);
    free_workshop(&r->shop);
    free(r->nodes);
    free(r->steps);
    free(r);
}

void set_threads(runner *r, int threads) {
    r->threads = threads > 0 ? threads : host.default_threads;
}
ggml_backend_t cpu_backend_of(const runner *r) { return r->cpu; }

/* Without a pool, a ggml that lacks OpenMP starts its threads anew for each graph. */
static void grow_pool(runner *r) {
    any_function *create = cpu_function("ggml_threadpool_new"),
                 *attach = cpu_function("ggml_backend_cpu_set_threadpool");
    if (!create || !attach) return;
    struct ggml_threadpool_params wanted = ggml_threadpool_params_default(r->threads);
    ggml_threadpool_t pool =
        ((ggml_threadpool_t(*)(struct ggml_threadpool_params *))create)(&wanted);
    ((void (*)(ggml_backend_t, ggml_threadpool_t))attach)(r->cpu, pool);
    free_pool(r->pool);
    r->pool = pool;
    r->pool_threads = r->threads;
}

static bool reserve_nodes(runner *r, int nodes) {
    if (r->threads != r->shop.pool.threads) {
        if (!thread_pool_resize(&r->shop.pool, r->threads)) return false;
        if (r->threads > r->pool_threads) grow_pool(r);
        ((ggml_backend_set_n_threads_t)cpu_function("ggml_backend_set_n_threads"))(r->cpu,
                                                                                   r->threads);
    }
    if (nodes <= r->capacity) return true;
    free(r->nodes);
    free(r->steps);
    r->nodes = malloc((size_t)nodes * sizeof(tensor *));
    r->steps = malloc((size_t)nodes * sizeof *r->steps);
    r->capacity = r->nodes && r->steps ? nodes : 0;
    return r->capacity;
}

/* The convolution, or its im2col, that alone reads an upsampled image. */
static const tensor *follow_upsampling(const graph *g, int *index) {
    const tensor *node = follow(g, index, GGML_OP_IM2COL, 1);
    return node ? node : follow(g, index, GGML_OP_CONV_2D, 1);
}

static int claim_planned(runner *r, const graph *g, int first, step *s) {
    const bool upsamples = doubles_by_nearest(g->nodes[first]);
    int last = first;
    const tensor *node = upsamples ? follow_upsampling(g, &last) : g->nodes[first];
    work *w = &s->work;
    if (!node || !describe(node, w)) return -1;
    const bool readable = has_readable_operands(node),
               chain = readable && fuse_columns(g, &last, w);
    log_problem(&w->problem, !chain);
    if (!readable) return -1;
    if (!host.take_all && !is_faster_here(node, &w->problem) &&
        ggml_backend_dev_supports_op(host.cpu, node))
        return -1;
    fuse_epilogue(g, &last, w, chain || upsamples);
    s->unwidened.rank = 0;
    if (upsamples && !absorb_upsampling(g->nodes[first], w, &s->unwidened)) return -1;
    s->plan = plan_for(&r->shop.plans, &w->problem, &r->shop.pool);
    if (!s->plan) return -1;
    s->copies_x = (chain || upsamples) && overwrites(w, X);
    ++*(is_matmul(w->problem.op) ? &r->now.matmuls : &r->now.convolutions);
    r->now.chains += chain;
    return last;
}

/* Fills in a step for the work that begins at a node. Gives its last node, or -1. */
static int claim(runner *r, const graph *g, int first, step *s) {
    int last = -1;
    s->kind = ATTENTION;
    if (takes_chains()) last = claim_attention(g, first, &r->shop, &s->attention);
    r->now.attentions += last >= 0;
    if (last < 0 && takes_chains()) {
        s->kind = POINTWISE;
        last = claim_pointwise(g, first, &s->pointwise);
        r->now.passes += last >= 0;
    }
    if (last < 0) {
        s->kind = PLANNED;
        last = claim_planned(r, g, first, s);
    }
    s->shop = &r->shop;
    if (last >= 0) make_stand_in(s, g->nodes[last]);
    return last;
}

enum ggml_status run_graph(runner *r, const graph *g) {
    if (!reserve_nodes(r, g->n_nodes)) return GGML_STATUS_ALLOC_FAILED;
    trim_plans(&r->shop.plans);
    age_weights(&r->shop.weights);
    struct ggml_cgraph rewritten = *g;
    rewritten.nodes = r->nodes;
    rewritten.n_nodes = 0;
    step *next = r->steps;
    r->now = (tally){0};
    for (int i = 0, last = -1; i < g->n_nodes; i++) {
        if (!is_computed(g->nodes[i])) continue;
        if (i > last) {
            last = claim(r, g, i, next);
            r->nodes[rewritten.n_nodes++] = last < 0 ? g->nodes[i] : &next++->node;
        }
        r->now.nodes_replaced += i <= last;
        r->now.nodes_left += i > last;
    }
    add_tally(&r->all, &r->now);
    report_graph(&r->now);
    if (!rewritten.n_nodes) return GGML_STATUS_SUCCESS;
    r->shop.status = GGML_STATUS_SUCCESS;
    const enum ggml_status status = ggml_backend_graph_compute(r->cpu, &rewritten);
    return status != GGML_STATUS_SUCCESS ? status : r->shop.status;
}
