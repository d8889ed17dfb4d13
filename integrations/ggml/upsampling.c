#include "upsampling.h"

/* The new filters are made and packed on each run, which a small image cannot repay. */
enum { FEWEST_PIXELS = 4096 };

bool doubles_by_nearest(const tensor *node) {
    const tensor *x = node->src[0];
    return node->op == GGML_OP_UPSCALE && node->op_params[0] == GGML_SCALE_MODE_NEAREST &&
           has_readable_operands(node) && x->type == GGML_TYPE_F32 && node->ne[0] == 2 * x->ne[0] &&
           node->ne[1] == 2 * x->ne[1] && node->ne[2] == x->ne[2] && node->ne[3] == x->ne[3];
}

bool absorb_upsampling(const tensor *node, work *w, sw_layout *given) {
    const tensor *x = node->src[0];
    problem *p = &w->problem;
    if (p->op != SW_OP_CONV || p->layout[X].rank != 4 || p->groups > 1 ||
        !is_float(p->layout[W].type) ||
        (x->ne[0] * x->ne[1] * x->ne[3] < FEWEST_PIXELS && !host.take_all))
        return false;
    for (int a = 0; a < 2; a++)
        if (p->kernel[a] != 3 || p->stride[a] != 1 || p->dilation[a] != 1 ||
            p->pad_before[a] != 1 || p->pad_after[a] != 1)
            return false;
    *given = p->layout[W];
    p->op = SW_OP_CONV_TRANSPOSE;
    p->stride[0] = p->stride[1] = 2;
    p->kernel[0] = p->kernel[1] = 4;
    p->layout[W] =
        layout_of(GGML_TYPE_F32, 4, (int64_t[]){given->extent[1], given->extent[0], 4, 4},
                  (int64_t[]){64, 64 * given->extent[1], 16, 4});
    take_operand(w, X, x, 4);
    return true;
}

typedef struct {
    const sw_layout *given;
    const char *from;
    float *to;
    atomic_int_fast64_t next;
} job;

static float read_weight(sw_type type, const char *from) {
    return type == SW_F32   ? *(const float *)from
           : type == SW_F16 ? ggml_fp16_to_fp32(*(const ggml_fp16_t *)from)
                            : ggml_bf16_to_fp32(*(const ggml_bf16_t *)from);
}

static void widen_outputs(void *argument, int worker) {
    job *j = argument;
    const int64_t *stride = j->given->stride, inputs = j->given->extent[1];
    (void)worker;
    for (int64_t output; (output = atomic_fetch_add(&j->next, 1)) < j->given->extent[0];)
        for (int64_t input = 0; input < inputs; input++) {
            const char *filter = j->from + output * stride[0] + input * stride[1];
            float *to = memset(j->to + (output * inputs + input) * 16, 0, 16 * sizeof *to);
            for (int64_t row = 0; row < 3; row++)
                for (int64_t column = 0; column < 3; column++) {
                    const float weight =
                        read_weight(j->given->type, filter + row * stride[2] + column * stride[3]);
                    for (int i = 0; i < 4; i++)
                        to[(2 - row + i / 2) * 4 + 2 - column + i % 2] += weight;
                }
        }
}

void widen_filters(thread_pool *pool, const sw_layout *given, const char *from, float *to) {
    job j = {.given = given, .from = from};
    j.to = to;
    thread_pool_run(pool, pool->threads, widen_outputs, &j);
}
