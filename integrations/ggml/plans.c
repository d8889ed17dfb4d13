#include "plans.h"

#include "bytes.h"

enum { MAX_PLANS = 4096, USUAL_WORKSPACE_LIMIT = 256 << 20 };

struct kept_plan {
    struct kept_plan *next;
    problem problem;
    int threads;
    sw_plan *plan;
};

/* Not `prepacked`, though it may be given packed weights: one plan then serves with and without
 * them, and a result does not depend on what is cached. */
static sw_plan *make_plan(const problem *p, thread_pool *pool) {
    const sw_layout *present[OPERANDS];
    for (int o = 0; o < OPERANDS; o++) present[o] = p->layout[o].rank ? &p->layout[o] : NULL;
    sw_problem ours = {.size = sizeof ours,
                       .op = p->op,
                       .policy = p->policy,
                       .x = present[X],
                       .w = present[W],
                       .y = present[Y],
                       .bias = present[BIAS],
                       .residual = present[RESIDUAL],
                       .ids = present[IDS],
                       .groups = p->groups,
                       .activation = p->activation,
                       .activation_alpha = fp32_from_bits((uint32_t)p->alpha_bits),
                       .residual_last = p->residual_last};
    memcpy(ours.stride, p->stride, sizeof ours.stride);
    memcpy(ours.dilation, p->dilation, sizeof ours.dilation);
    memcpy(ours.pad_before, p->pad_before, sizeof ours.pad_before);
    memcpy(ours.pad_after, p->pad_after, sizeof ours.pad_after);
    if (!present[W]) memcpy(ours.kernel, p->kernel, sizeof ours.kernel);
    const sw_context_options threads = {.size = sizeof threads,
                                        .threads = pool->threads,
                                        .parallel_for = thread_pool_run,
                                        .user = pool,
                                        .find_db = ""};
    sw_context *context;
    sw_plan *plan = NULL;
    if (sw_context_create(&threads, &context, NULL)) return NULL;
    sw_plan_create(context, &ours, NULL, &plan, NULL);
    if (is_convolution(p->op) && sw_plan_workspace_size(plan) > USUAL_WORKSPACE_LIMIT) {
        const sw_plan_options limited = {.size = sizeof limited,
                                         .workspace_limit = USUAL_WORKSPACE_LIMIT};
        sw_plan *smaller = NULL;
        sw_plan_create(context, &ours, &limited, &smaller, NULL);
        const bool better = smaller && strcmp(sw_plan_solver(smaller), "naive") != 0;
        sw_plan_destroy(better ? plan : smaller);
        if (better) plan = smaller;
    }
    sw_context_destroy(context);
    return plan;
}

bool can_be_planned(const problem *p) {
    sw_plan *plan = make_plan(p, &(thread_pool){.threads = 1});
    const bool made = plan;
    sw_plan_destroy(plan);
    return made;
}

const sw_plan *plan_for(plan_cache *cache, const problem *p, thread_pool *pool) {
    const uint64_t hash = hash_bytes(p->layout, sizeof(sw_layout[W + 1]), p->op);
    struct kept_plan **bucket = &cache->buckets[hash % PLAN_BUCKETS], *kept;
    for (kept = *bucket; kept; kept = kept->next)
        if (kept->threads == pool->threads && !memcmp(&kept->problem, p, sizeof *p))
            return kept->plan;
    kept = malloc(sizeof *kept);
    if (!kept) return NULL;
    *kept = (struct kept_plan){*bucket, *p, pool->threads, make_plan(p, pool)};
    *bucket = kept;
    cache->count++;
    return kept->plan;
}

void trim_plans(plan_cache *cache) {
    if (cache->count > MAX_PLANS) free_plans(cache);
}

void free_plans(plan_cache *cache) {
    for (int i = 0; i < PLAN_BUCKETS; i++)
        for (struct kept_plan *kept; (kept = cache->buckets[i]); free(kept)) {
            cache->buckets[i] = kept->next;
            sw_plan_destroy(kept->plan);
        }
    cache->count = 0;
}
