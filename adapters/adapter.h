/* What our own adapters share. Yours needs only stridewise/backend.h. */
#ifndef ADAPTERS_ADAPTER_H
#define ADAPTERS_ADAPTER_H

#include <stdbool.h>
#include <stdio.h>
#include <stridewise/backend.h>

#define ANSWER(report, status, ...) (snprintf((report)->message, SWB_TEXT, __VA_ARGS__), (status))
#define DECLINE(report, ...) ANSWER(report, SWB_UNSUPPORTED, __VA_ARGS__)

static inline char *origin_of(const swb_problem *p, const swb_buffers *b, swb_operand o) {
    return p->operand[o].rank ? b->data[o] + p->operand[o].offset : NULL;
}

static inline bool is_matmul_op(swb_op op) { return op == SWB_MATMUL || op == SWB_MATMUL_ID; }

static inline bool is_convolution_op(swb_op op) {
    return op == SWB_CONV || op == SWB_CONV_TRANSPOSE || op == SWB_CONV_BACKWARD_DATA ||
           op == SWB_CONV_BACKWARD_WEIGHTS;
}

/* Libraries that count strides in elements, without a sign, cannot be told of any other layout. */
static inline swb_status decline_odd_bytes(const swb_problem *p, const char *library,
                                           swb_report *report) {
    for (const swb_tensor *t = p->operand; t < p->operand + SWB_MAX_OPERANDS; t++)
        for (int a = 0; a < t->rank; a++) {
            if (!t->extent[a]) return DECLINE(report, "an operand is empty");
            if (t->stride[a] < 0) return DECLINE(report, "%s has no negative strides", library);
            if (t->stride[a] % t->block_bytes || t->offset % t->block_bytes)
                return DECLINE(report, "%s needs elements aligned to their size", library);
        }
    return SWB_OK;
}

const swb_backend *stridewise_adapter(bool gpu); /* the argument then names the device */
const swb_backend *ggml_adapter(void);

/* For the GPU benchmarks. */
void stridewise_adapter_pack_on_gpu(void);    /* filters are then packed once, in `upload` */
void stridewise_adapter_use_host_clock(void); /* runs then do not read the device's */
const struct sw_plan *stridewise_adapter_plan(const void *plan);

#endif
