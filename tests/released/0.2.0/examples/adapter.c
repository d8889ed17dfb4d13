/* A whole adapter, for a small 2-D convolution. Put your own kernel in place of `convolve`.
 *
 *     cc -shared -fPIC $(pkg-config --cflags stridewise) adapter.c -o adapter.so
 *     stridewise test -b plugin:./adapter.so */
#include <stdio.h>
#include <stridewise/backend.h>
#include <string.h>

static char *element(const swb_problem *p, const swb_buffers *b, swb_operand o,
                     const int64_t i[4]) {
    const int64_t *stride = p->operand[o].stride;
    return b->data[o] + (p->operand[o].offset + i[0] * stride[0] + i[1] * stride[1] +
                         i[2] * stride[2] + i[3] * stride[3]);
}

static float convolve(const swb_problem *p, const swb_buffers *b, const int64_t out[4]) {
    const int64_t *in = p->operand[SWB_X].extent;
    float sum = 0, x, w;
    for (int64_t c = 0; c < in[1]; c++)
        for (int64_t kh = 0; kh < p->kernel[0]; kh++)
            for (int64_t kw = 0; kw < p->kernel[1]; kw++) {
                int64_t row = out[2] * p->stride[0] + kh * p->dilation[0] - p->pad_before[0];
                int64_t column = out[3] * p->stride[1] + kw * p->dilation[1] - p->pad_before[1];
                if (row < 0 || row >= in[2] || column < 0 || column >= in[3]) continue;
                memcpy(&x, element(p, b, SWB_X, (int64_t[]){out[0], c, row, column}), sizeof x);
                memcpy(&w, element(p, b, SWB_W, (int64_t[]){out[1], c, kh, kw}), sizeof w);
                sum += x * w;
            }
    return sum;
}

static swb_status plan(void *state, const swb_problem *p, const char *solver, void **result,
                       swb_report *report) {
    (void)state;
    (void)solver;
    const swb_tensor *t = p->operand;
    int plain = p->op == SWB_CONV && t[SWB_X].rank == 4 && p->groups == 1 && !p->activation;
    for (int o = 0; o < SWB_MAX_OPERANDS; o++)
        plain &= o <= SWB_Y ? t[o].type == SWB_F32 : !t[o].rank;
    if (!plain) {
        snprintf(report->message, sizeof report->message, "only plain 2-D convolution in f32");
        return SWB_UNSUPPORTED;
    }
    *result = (void *)p;
    return SWB_OK;
}

static swb_status run(void *planned, const swb_buffers *buffers, swb_report *report) {
    (void)report;
    const swb_problem *p = planned;
    const int64_t *extent = p->operand[SWB_Y].extent;
    for (int64_t i = 0; i < extent[0] * extent[1] * extent[2] * extent[3]; i++) {
        int64_t row = i / extent[3], plane = row / extent[2];
        int64_t out[] = {plane / extent[1], plane % extent[1], row % extent[2], i % extent[3]};
        float sum = convolve(p, buffers, out);
        memcpy(element(p, buffers, SWB_Y, out), &sum, sizeof sum);
    }
    return SWB_OK;
}

const swb_backend *swb_backend_v1(void) {
    static const swb_backend backend = {
        .size = sizeof backend, .version = SWB_VERSION, .plan = plan, .run = run};
    return &backend;
}
