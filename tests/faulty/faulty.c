/* A backend with one deliberate mistake, named by the environment variable MISTAKE. The verifier
 * sees only what it computes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"
#include "kernel.h"
#include "oracle/blocks.h"
#include "oracle/number.h"

static const char *mistake;
static const swb_problem *asked;
static bool second_solver;
static char *host_copy; /* of w */

static bool makes(const char *name) { return !strcmp(mistake, name); }

static void pack(swb_tensor *t) {
    int64_t step = t->block_bytes;
    for (int a = t->rank - 1; a >= 0; step *= t->extent[a], a--) t->stride[a] = step;
}

static bool is_packed(const swb_tensor *t) {
    swb_tensor packed = *t;
    pack(&packed);
    return !memcmp(packed.stride, t->stride, sizeof t->stride);
}

static bool is_channels_last(const swb_tensor *t) {
    return t->stride[1] == t->block_bytes && t->stride[3] == t->stride[1] * t->extent[1] &&
           t->stride[2] == t->stride[3] * t->extent[3] &&
           t->stride[0] == t->stride[2] * t->extent[2];
}

static void exchange(int64_t *values) {
    int64_t kept = values[0];
    values[0] = values[1];
    values[1] = kept;
}

static void misread_layouts(swb_problem *p) {
    swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W], *y = &p->operand[SWB_Y];
    if (makes("x-rows-packed")) x->stride[2] = x->stride[3] * x->extent[3];
    if (makes("im2col-by-extents")) pack(x);
    if (makes("gradient-rows-packed") || makes("matmul-rows-packed"))
        w->stride[2] = w->stride[3] * (w->extent[3] / w->block_length);
    if (makes("y-packed")) pack(y);
    if (makes("offset-dropped") && x->offset % 256 == 0 && x->stride[0] > 0 && x->stride[1] > 0 &&
        x->stride[2] > 0 && x->stride[3] > 0)
        x->offset = 0;
    if (makes("channels-last-as-planar") && is_channels_last(x)) pack(x);
    if (makes("batch-stride-never-zero") && !x->stride[0])
        x->stride[0] = x->stride[1] * x->extent[1];
    if (makes("address-rounded-down")) x->offset &= ~INT64_C(15);
    if (makes("int8-always-signed")) x->type = SWB_I8;
    if (makes("f16-as-bf16") && w->type == SWB_F16) w->type = SWB_BF16;
    for (swb_tensor *t = x; t <= y && makes("all-as-f32"); t++) {
        for (int a = 0; a < t->rank; a++) t->stride[a] *= 4 / t->block_bytes;
        t->type = SWB_F32;
    }
    if (makes("channels-before-images") && is_packed(y)) {
        y->stride[0] = y->stride[1];
        y->stride[1] *= y->extent[0];
    }
    for (int a = 2; a < w->rank && makes("true-convolution"); a++) {
        w->offset += (w->extent[a] - 1) * w->stride[a];
        w->stride[a] = -w->stride[a];
    }
}

/* A cached graph is matched by its extents and geometry, but not its types and strides. */
static void replay_earlier_call(swb_problem *p) {
    static swb_problem cached, cached_key;
    swb_problem key = *p;
    for (swb_tensor *t = key.operand; t < key.operand + SWB_MAX_OPERANDS; t++) {
        t->type = SWB_F32;
        t->block_bytes = 4;
        memset(t->type_name, 0, sizeof t->type_name);
        pack(t);
    }
    if (memcmp((char *)&key, (char *)&cached_key, sizeof key) != 0) cached = *p;
    cached_key = key;
    *p = cached;
}

static flaws flaws_of(const swb_problem *p) {
    static uint64_t luck = 1;
    luck = luck * 6364136223846793005U + 1442695040888963407U;
    bool racing = makes("lost-update") || (makes("barrier-in-a-branch") && second_solver);
    return (flaws){.padding_is_memory = makes("padding-from-memory"),
                   .padding_is_edge = makes("padding-from-edge"),
                   .one_group = makes("one-group"),
                   .repeats_by_remainder = makes("matmul-repeats-by-remainder"),
                   .adds_to_y = makes("adds-to-y"),
                   .adds_workspace = makes("workspace-not-cleared"),
                   .reads_past_x = makes("reads-past-x"),
                   .offsets_in_32_bits = makes("offsets-in-32-bits"),
                   .saturates_pairs = makes("int8-pairs-in-16-bits"),
                   .rounds_x = makes("matmul-x-in-8-bits") && p->operand[SWB_W].block_length > 1,
                   .sums_one_image = makes("gradient-of-one-image"),
                   .adds_to_bias_gradient = makes("gradient-added-to-bias"),
                   .flushes_subnormals = makes("flushes-subnormals"),
                   .operand_bits = makes("narrow-operands") ? 11 : 0,
                   .sum_bits = makes("narrow-sums") ? 11 : 0,
                   .sums_overflow = makes("sums-overflow"),
                   .channel_block = makes("channels-in-fours") ? 4 : 0,
                   .column_block = makes("columns-in-eights") ? 8 : 0,
                   .max_images = makes("first-image-only"),
                   .max_channels = makes("grid-of-65535") ? 65535 : 0,
                   .short_sum = (racing && (luck >> 40) % 8 == 0) ||
                                (makes("three-threads") && p->threads == 3)};
}

static swb_status open_backend(const swb_options *options, void **state, swb_report *report) {
    (void)options;
    (void)state;
    mistake = getenv("MISTAKE") ? getenv("MISTAKE") : "";
    return ANSWER(report, SWB_OK, "%s", getenv("DESCRIPTION") ? getenv("DESCRIPTION") : "a kernel");
}

static const char *list_solver(void *state, swb_op op, int index) {
    (void)state;
    (void)op;
    return makes("barrier-in-a-branch") && index < 2 ? index ? "second" : "first" : NULL;
}

static swb_status plan(void *state, const swb_problem *p, const char *solver, void **result,
                       swb_report *report) {
    (void)state;
    (void)result;
    swb_op op = strstr(mistake, "im2col")     ? SWB_IM2COL
                : strstr(mistake, "matmul")   ? SWB_MATMUL
                : strstr(mistake, "gradient") ? SWB_CONV_BACKWARD_WEIGHTS

                                              : SWB_CONV;
    if (p->op != op || p->operand[SWB_X].rank != (op == SWB_IM2COL ? 5 : 4))
        return DECLINE(report, "not this op");
    if (is_integer(p->operand[SWB_X].type) != (strstr(mistake, "int8") != NULL))
        return DECLINE(report, "not these types");
    if (!scalar_format_of(p->operand[SWB_W].type) && !block_format_of(p->operand[SWB_W].type))
        return DECLINE(report, "not this type");
    if (p->activation || p->operand[SWB_RESIDUAL].rank || swb_has_factors(p))
        return DECLINE(report, "no epilogue");
    if (makes("declines-channels-last") && is_channels_last(&p->operand[SWB_X]))
        return DECLINE(report, "no channels-last input");
    asked = p;
    second_solver = solver && !strcmp(solver, "second");
    report->workspace_bytes = makes("workspace-not-cleared") ? 64 : 0;
    return SWB_OK;
}

/* A harness that writes the rows of a view as if they were packed. */
static swb_status upload(void *planned, const swb_buffers *buffers, swb_report *report) {
    (void)planned;
    (void)report;
    const swb_tensor *w = &asked->operand[SWB_W];
    if (makes("matmul-copied-packed")) {
        free(host_copy);
        host_copy =
            memcpy(malloc(buffers->bytes[SWB_W] + 1), buffers->data[SWB_W], buffers->bytes[SWB_W]);
    }
    int64_t row = w->extent[3] / w->block_length * w->stride[3];
    if (!(makes("matmul-uploaded-packed") || makes("matmul-copied-packed")) || row <= 0 ||
        w->stride[2] <= row)
        return SWB_OK;
    char *origin = origin_of(asked, buffers, SWB_W);
    for (int64_t i = 1; i < w->extent[2]; i++)
        memmove(origin + i * row, origin + i * w->stride[2], (size_t)row);
    return SWB_OK;
}

/* The same harness on the way back, where it hides what it did on the way in. */
static swb_status download(void *planned, const swb_buffers *buffers, swb_report *report) {
    (void)planned;
    (void)report;
    if (!makes("matmul-copied-packed")) return SWB_OK;
    memcpy(buffers->data[SWB_W], host_copy, buffers->bytes[SWB_W]);
    return SWB_OK;
}

static swb_status run(void *planned, const swb_buffers *buffers, swb_report *report) {
    (void)planned;
    (void)report;
    swb_problem p = *asked;
    if (p.stride[0] > 1 && makes("aborts")) {
        fprintf(stderr, "/src/deep/kernel.c:7: ASSERT(stride == 1) <b>&'\",= failed\n");
        abort();
    }
    for (volatile bool stuck = p.stride[0] > 1 && makes("hangs"); stuck;) {
    }
    misread_layouts(&p);
    if (makes("strides-exchanged")) exchange(p.stride);
    if (makes("no-dilation")) p.dilation[0] = p.dilation[1] = 1;
    if (makes("cached-graph")) replay_earlier_call(&p);
    flaws f = flaws_of(&p);
    compute(&p, buffers, &f);
    if (makes("writes-past-y")) buffers->data[SWB_Y][buffers->bytes[SWB_Y]] = 1;
    /* Nothing that a kernel is known to do. */
    if (makes("sign-of-one-output") && p.operand[SWB_Y].extent[0])
        origin_of(&p, buffers, SWB_Y)[p.operand[SWB_Y].block_bytes - 1] ^= (char)0x80;
    if (makes("one-output-off") && p.operand[SWB_Y].extent[0]) {
        char *first = origin_of(&p, buffers, SWB_Y);
        const swb_type type = p.operand[SWB_Y].type;
        if (type == SWB_F32) write_number(type, first, read_number(type, first) + 0.25);
    }
    return SWB_OK;
}

const swb_backend *swb_backend_v1(void) {
    static const swb_backend backend = {.size = sizeof backend,
                                        .version = SWB_VERSION,
                                        .open = open_backend,
                                        .solver = list_solver,
                                        .plan = plan,
                                        .upload = upload,
                                        .run = run,
                                        .download = download};
    return &backend;
}
