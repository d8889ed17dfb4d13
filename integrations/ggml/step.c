#include "step.h"

#include <stdio.h>

#include "bytes.h"
#include "upsampling.h"

enum { NO_EXPERT = -1 };

/* In ggml, an id of -1 gives a row of zeros. Such rows take expert 0 in `copy`, and are cleared
 * afterwards, when `copy` is NULL. */
static void handle_missing_experts(const work *w, char *copy) {
    const sw_layout *ids = &w->problem.layout[IDS], *y = &w->problem.layout[Y];
    for (int64_t token = 0; token < ids->extent[0]; token++)
        for (int64_t slot = 0; slot < ids->extent[1]; slot++) {
            const int64_t at = token * ids->stride[0] + slot * ids->stride[1];
            char *row = w->data[Y] + token * y->stride[0] + slot * y->stride[1];
            int32_t id;
            memcpy(&id, w->data[IDS] + at, sizeof id);
            if (copy) memcpy(copy + at, id == NO_EXPERT ? &(int32_t){0} : &id, sizeof id);
            else if (id == NO_EXPERT) memset(row, 0, (size_t)y->extent[2] * sizeof(float));
        }
}

static enum ggml_status run_planned(const step *s) {
    workshop *shop = s->shop;
    const work *w = &s->work;
    const size_t own = in_whole_lines(sw_plan_workspace_size(s->plan));
    const size_t copied = w->data[IDS]  ? span_of(&w->problem.layout[IDS])
                          : s->copies_x ? span_of(&w->problem.layout[X])
                                        : 0;
    const size_t widened = s->unwidened.rank ? span_of(&w->problem.layout[W]) : 0;
    if (!reserve_workspace(shop, own + widened + copied)) return GGML_STATUS_ALLOC_FAILED;
    char *filters = shop->workspace + own, *copy = filters + widened;
    sw_buffers buffers = {.size = sizeof buffers,
                          .x = s->copies_x ? copy : w->data[X],
                          .w = widened ? filters : w->data[W],
                          .y = w->data[Y],
                          .bias = w->data[BIAS],
                          .residual = w->data[RESIDUAL],
                          .ids = w->data[IDS] ? copy : NULL,
                          .workspace = shop->workspace,
                          .workspace_size = own};
    if (s->copies_x) copy_together(&shop->pool, copy, w->data[X], copied);
    if (w->data[IDS]) handle_missing_experts(w, copy);
    if (widened) widen_filters(&shop->pool, &s->unwidened, w->data[W], (float *)filters);
    else if (is_convolution(w->problem.op))
        buffers.packed_weights = packed_weights(&shop->weights, s->plan, w, &shop->pool);
    sw_error error = {.size = sizeof error};
    if (sw_plan_run(s->plan, &buffers, &error)) {
        fprintf(stderr, "Stridewise: %s\n", error.message);
        return GGML_STATUS_FAILED;
    }
    if (w->data[IDS]) handle_missing_experts(w, NULL);
    return GGML_STATUS_SUCCESS;
}

static enum ggml_status perform(const step *s) {
    if (s->kind == PLANNED) return run_planned(s);
    if (s->kind == ATTENTION) return run_attention(&s->attention, s->shop);
    run_pointwise(&s->pointwise, s->shop);
    return GGML_STATUS_SUCCESS;
}

static void enter(tensor *node, int thread, int threads, void *argument) {
    step *s = argument;
    (void)node, (void)threads;
    if (thread) {
        thread_pool_serve(&s->shop->pool, thread, &s->done);
        return;
    }
    if (s->shop->status == GGML_STATUS_SUCCESS) {
        const enum ggml_status status = perform(s);
        if (status != GGML_STATUS_SUCCESS) s->shop->status = status;
    }
    atomic_store_explicit(&s->done, true, memory_order_release);
}

void make_stand_in(step *s, const tensor *last) {
    const struct ggml_custom_op_params call = {enter, GGML_N_TASKS_MAX, s};
    memset(s, 0, offsetof(step, kind));
    memcpy(&s->node, last, offsetof(tensor, name));
    s->node.op = GGML_OP_CUSTOM;
    memcpy(s->node.op_params, &call, sizeof call);
    atomic_init(&s->done, false);
}
