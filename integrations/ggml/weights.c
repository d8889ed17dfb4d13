#include "weights.h"

#include "bytes.h"

enum { MAX_IDLE_GRAPHS = 8, ALIGNMENT = 64 };

struct kept_weights {
    struct kept_weights *next;
    const void *data;
    uint64_t format, hash;
    sw_layout layout;
    void *packed;
    size_t bytes;
    int idle_graphs;
};

static void drop_packed(weight_cache *cache, struct kept_weights *kept) {
    if (kept->packed) cache->bytes -= kept->bytes;
    free(kept->packed);
    kept->packed = NULL;
}

/* A full cache admits nothing new. Evicting the oldest would miss every time on a model that does
 * not fit. */
const void *packed_weights(weight_cache *cache, const sw_plan *plan, const work *w,
                           thread_pool *pool) {
    const sw_layout *layout = &w->problem.layout[W];
    const uint64_t format = sw_plan_weights_format(plan);
    const size_t bytes = (sw_plan_packed_size(plan) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    /* Such a plan reads w as it is, which costs it no more than hashing w would. */
    if (sw_plan_workspace_size(plan) < sw_plan_packed_size(plan)) return NULL;
    struct kept_weights *kept = cache->list;
    while (kept && (kept->data != w->data[W] || kept->format != format ||
                    memcmp(&kept->layout, layout, sizeof *layout) != 0))
        kept = kept->next;
    if (!(kept && kept->packed) && bytes > host.cache_bytes - cache->bytes) return NULL;

    const uint64_t hash = hash_together(pool, w->data[W], span_of(layout));
    if (!kept) {
        kept = malloc(sizeof *kept);
        if (!kept) return NULL;
        *kept =
            (struct kept_weights){cache->list, w->data[W], format, hash, *layout, .bytes = bytes};
        cache->list = kept;
    } else if (kept->hash != hash) {
        kept->hash = hash;
        drop_packed(cache, kept);
    } else if (!kept->packed && (kept->packed = aligned_alloc(ALIGNMENT, bytes))) {
        cache->bytes += bytes;
        cache->packings++;
        if (sw_plan_pack(plan, w->data[W], kept->packed, bytes, NULL)) drop_packed(cache, kept);
    }
    kept->idle_graphs = 0;
    return kept->packed;
}

static void free_idle(weight_cache *cache, int max_idle_graphs) {
    for (struct kept_weights **link = &cache->list, *kept; (kept = *link);) {
        if (kept->idle_graphs++ < max_idle_graphs) {
            link = &kept->next;
            continue;
        }
        *link = kept->next;
        drop_packed(cache, kept);
        free(kept);
    }
}

void age_weights(weight_cache *cache) { free_idle(cache, MAX_IDLE_GRAPHS); }
void free_weights(weight_cache *cache) { free_idle(cache, 0); }
