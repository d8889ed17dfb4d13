/* What a view or an epilogue costs. Times each f32 layer of a file packed and then with one change
 * at a time, run by run in turn, and gives the median ratio of the times.
 * Usage: views FILE [THREADS [nhwc]] */
#include <stdlib.h>
#include <stridewise/stridewise.h>
#include <string.h>

#include "base/os.h"
#include "forms/scan.h"

#define SECONDS_A_LAYER 1.5

enum { PACKED, PADDED, OFFSET, HALF_WEIGHTS, RELU, CLAMP, RESIDUAL, VIEWS };
enum { SPARE_IN_A_ROW = 3, MIN_ROUNDS = 15, MAX_ROUNDS = 2000 };

static const char *const changes[VIEWS] = {"",     "padded rows", "offset",  "f16 weights",
                                           "ReLU", "clamp",       "residual"};
static sw_layout (*dense_layout)(sw_type, int, const int64_t *) = sw_layout_packed;

typedef struct {
    sw_plan *plan;
    sw_buffers buffers;
    void *packed;
} view;

static sw_layout layout_of(const swb_tensor *t, int64_t spare) {
    swb_tensor wide = *t;
    wide.extent[t->rank - 1] += spare;
    sw_layout layout = dense_layout(SW_F32, t->rank, wide.extent);
    layout.extent[t->rank - 1] -= spare;
    return layout;
}

static void *aligned(size_t bytes) { return aligned_alloc(64, bytes / 64 * 64 + 128); }

static float *seeded(const swb_tensor *t) {
    int64_t count = tensor_rows(t) * (tensor_row_length(t) + SPARE_IN_A_ROW);
    float *values = aligned((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(random_at(0, (uint64_t)i) >> 40) * 0x1p-24F;
    return values;
}

/* Between 1/2 and 1. */
static uint16_t *seeded_halves(const swb_tensor *t) {
    uint16_t *values = aligned((size_t)tensor_elements(t) * sizeof *values);
    for (int64_t i = 0; i < tensor_elements(t); i++)
        values[i] = (uint16_t)(0x3800 | random_at(0, (uint64_t)i) >> 54);
    return values;
}

static view prepare(const sw_context *context, const swb_problem *p, float *const *data, int kind) {
    int64_t spare = kind == PADDED ? SPARE_IN_A_ROW : 0;
    sw_layout x = layout_of(&p->operand[SWB_X], spare), w = layout_of(&p->operand[SWB_W], 0),
              y = layout_of(&p->operand[SWB_Y], spare);
    if (kind == HALF_WEIGHTS) w = sw_layout_packed(SW_F16, w.rank, w.extent);
    sw_problem problem = {.size = sizeof problem, .x = &x, .w = &w, .y = &y, .groups = p->groups};
    for (int a = 0; a < spatial_rank(p); a++) {
        problem.stride[a] = p->stride[a];
        problem.dilation[a] = p->dilation[a];
        problem.pad_before[a] = p->pad_before[a];
        problem.pad_after[a] = p->pad_after[a];
    }
    if (kind == RELU) problem.activation = SW_ACTIVATION_RELU;
    if (kind == CLAMP) problem.activation = SW_ACTIVATION_CLAMP, problem.clamp_max = 6;
    if (kind == RESIDUAL) problem.residual = &y;
    view v;
    sw_error error = {.size = sizeof error};
    if (sw_plan_create(context, &problem,
                       &(sw_plan_options){.size = sizeof(sw_plan_options), .prepacked = 1}, &v.plan,
                       &error)) {
        fprintf(stderr, "views: %s\n", error.message);
        exit(2);
    }
    v.packed = aligned(sw_plan_packed_size(v.plan));
    void *halves = seeded_halves(&p->operand[SWB_W]);
    sw_plan_pack(v.plan, kind == HALF_WEIGHTS ? halves : data[SWB_W], v.packed,
                 sw_plan_packed_size(v.plan), NULL);
    free(halves);
    v.buffers = (sw_buffers){.size = sizeof v.buffers,
                             .x = data[SWB_X] + (kind == OFFSET),
                             .y = data[SWB_Y] + (kind == OFFSET),
                             .residual = kind == RESIDUAL ? data[SWB_RESIDUAL] : NULL,
                             .packed_weights = v.packed,
                             .workspace = aligned(sw_plan_workspace_size(v.plan)),
                             .workspace_size = sw_plan_workspace_size(v.plan)};
    return v;
}

static double time_warm(const view *v) {
    sw_plan_run(v->plan, &v->buffers, NULL);
    double start = os_seconds();
    sw_plan_run(v->plan, &v->buffers, NULL);
    return os_seconds() - start;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_layer(const sw_context *context, const test_case *c) {
    static double ratios[VIEWS][MAX_ROUNDS];
    float *data[SWB_RESIDUAL + 1] = {[SWB_RESIDUAL] = seeded(&c->now.problem.operand[SWB_Y])};
    view views[VIEWS];
    for (int o = SWB_X; o <= SWB_Y; o++) data[o] = seeded(&c->now.problem.operand[o]);
    for (int i = 0; i < VIEWS; i++) views[i] = prepare(context, &c->now.problem, data, i);
    size_t rounds = 0;
    for (double end = os_seconds() + SECONDS_A_LAYER;
         rounds < MIN_ROUNDS || (rounds < MAX_ROUNDS && os_seconds() < end); rounds++) {
        double packed = time_warm(&views[PACKED]);
        for (int i = PADDED; i < VIEWS; i++) ratios[i][rounds] = time_warm(&views[i]) / packed;
    }
    for (int i = 0; i < VIEWS; i++) {
        qsort(ratios[i], rounds, sizeof(double), ascending);
        sw_plan_destroy(views[i].plan);
        free(views[i].packed);
        free(views[i].buffers.workspace);
    }
    printf("%-24s", c->name ? c->name : "");
    for (int i = PADDED; i < VIEWS; i++) printf("   %s %.2f", changes[i], ratios[i][rounds / 2]);
    putchar('\n');
    for (int o = SWB_X; o <= SWB_RESIDUAL; o++) free(data[o]);
}

int main(int count, char **words) {
    parsed_case_list parsed = {0};
    scanner files = begin_scan(&parsed);
    text error = {0};
    int64_t threads = 1;
    sw_context *context;
    if (count < 2 || (count > 2 && !parse_integer(words[2], &threads)) ||
        !scan_file(&files, words[1], &error) ||
        (parsed.damaged && !FAIL(&error, "%s", parsed.damage[0])) ||
        sw_context_create(&(sw_context_options){.size = sizeof(sw_context_options),
                                                .threads = (int)threads,
                                                .find_db = ""},
                          &context, NULL)) {
        fprintf(stderr, "views: %s\n",
                error.length ? text_string(&error) : "usage: views FILE [THREADS [nhwc]]");
        return 2;
    }
    if (count > 3 && !strcmp(words[3], "nhwc")) dense_layout = sw_layout_channels_last;
    for (int64_t i = 0; i < parsed.cases.count; i++)
        if (parsed.cases.items[i].now.problem.op == SWB_CONV)
            time_layer(context, &parsed.cases.items[i]);
    sw_context_destroy(context);
    end_scan(&files);
    free_parsed_cases(&parsed);
    return 0;
}
