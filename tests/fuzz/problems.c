/* Draws a consistent problem, damages it, and plans it. A small one that is accepted is also run,
 * on allocations no larger than its operands. */
#include <stdbool.h>
#include <stridewise/stridewise.h>
#include <string.h>

#include "fuzz.h"

enum { X, W, Y, BIAS, RESIDUAL, IDS, FACTOR, GATE, OPERANDS, LARGEST_RUN = 1 << 13 };

static const uint8_t *input, *input_end;
static sw_layout layouts[OPERANDS];

static int byte(void) { return input < input_end ? *input++ : 0; }

/* Mostly small; otherwise near a power of two, of either sign. */
static int64_t number(void) {
    const int kind = byte();
    if (kind < 224) return (kind + 1) % 12;
    const uint64_t size = (UINT64_C(1) << byte() % 64) + (uint64_t)(kind % 4) - 2;
    return (int64_t)(kind & 4 ? -size : size);
}

static int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }
static int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

static const sw_layout *shape(int operand, int rank, const int64_t *extent) {
    const int kind = byte();
    const sw_type type =
        operand == IDS ? SW_I32 : (sw_type)(kind < 128 ? kind / 2 % 3 : kind / 2 % 40);
    layouts[operand] = (kind & 1 ? sw_layout_channels_last : sw_layout_packed)(type, rank, extent);
    return &layouts[operand];
}

static void draw_matmul(sw_problem *p) {
    const int64_t n = number(), m = number(), k = times(number(), byte() & 1 ? 64 : 1);
    const int64_t slices = number(), used = number();
    const bool experts = p->op == SW_OP_MATMUL_ID;
    const int64_t a = experts ? n : times(slices, used), b = experts ? used : n;
    p->x = shape(X, 3, (int64_t[]){a, b, k});
    p->w = shape(W, 3, (int64_t[]){slices, m, k});
    p->y = shape(Y, 3, (int64_t[]){a, b, m});
    if (experts) p->ids = shape(IDS, 2, (int64_t[]){n, used});
}

static void draw_convolution(sw_problem *p) {
    const int axes = 1 + byte() % 3, rank = axes + 2;
    const bool patches = p->op == SW_OP_IM2COL || p->op == SW_OP_COL2IM;
    const int64_t n = number(), groups = patches ? 1 : number(), c = number(), k = number();
    int64_t large[5] = {n, times(groups, c)}, small[5] = {n, times(groups, k)};
    int64_t filters[5] = {small[1], c}, columns[5] = {n}, patch = c;
    p->groups = groups;
    for (int a = 0; a < axes; a++) {
        const int64_t out = number(), taps = number();
        p->stride[a] = number();
        p->dilation[a] = number();
        p->pad_before[a] = plus(number(), -1);
        p->pad_after[a] = plus(number(), -1);
        const int64_t reach =
            plus(times(plus(out, -1), p->stride[a]), times(plus(taps, -1), p->dilation[a]));
        large[a + 2] = plus(plus(reach, 1), times(-1, plus(p->pad_before[a], p->pad_after[a])));
        small[a + 2] = columns[a + 1] = out;
        filters[a + 2] = taps;
        p->kernel[a] = patches ? taps : 0;
        patch = times(patch, taps);
    }
    columns[rank - 1] = patch;
    const int64_t *by_op[][3] = {{large, filters, small},
                                 {large, NULL, columns},
                                 {small, filters, large},
                                 {large, small, filters},
                                 {columns, NULL, large}};
    p->x = shape(X, rank, by_op[p->op][X]);
    p->w = patches ? NULL : shape(W, rank, by_op[p->op][W]);
    p->y = shape(Y, rank, by_op[p->op][Y]);
}

static void draw_factors(sw_problem *p, int channels) {
    const int which = byte();
    if (which & 1) {
        const sw_layout *factor = shape(FACTOR, 1, &p->y->extent[channels]);
        *(which & 2 ? &p->slope : &p->scale) = factor;
        if (p->slope) p->activation = SW_ACTIVATION_PRELU;
    }
    if (which & 4) p->gate = shape(GATE, 2, p->x->extent);
    if (which & 8) p->residual_scale = (double)number();
    if (which & 16) p->y_scale = (double)number();
    p->residual_last = which & 32;
    int32_t *const points[] = {&p->x_zero_point, &p->w_zero_point, &p->residual_zero_point,
                               &p->y_zero_point};
    for (int i = 0; i < 4 && which & 64; i++) *points[i] = (int32_t)((uint32_t)number() - 1);
}

static void damage(sw_problem *p) {
    sw_layout *l = &layouts[byte() % OPERANDS];
    const int what = byte(), axis = what / 8 % SW_MAX_RANK;
    const int64_t value = number();
    switch (what % 8) {
    case 0: l->extent[axis] = value; break;
    case 1: l->stride[axis] = value; break;
    case 2: l->stride[axis] = times(l->stride[axis], value); break;
    case 3: l->rank = (int)value; break;
    case 4: l->type = (sw_type)value; break;
    case 5: p->activation = (sw_activation)value; break;
    case 6: p->pad_after[axis % SW_MAX_SPATIAL] = value; break;
    default: p->op = (sw_op)value;
    }
}

/* Gives element 0 of zeroed memory that ends where the operand does, or NULL if that is large. */
static void *allocate_operand(const sw_layout *l, void **memory) {
    const sw_layout row = sw_layout_packed(l->type, 2, (int64_t[]){1, 256});
    const int64_t block_bytes = row.stride[1], block_length = 256 * block_bytes / row.stride[0];
    double before = 0, after = 0, elements = 1;
    for (int a = 0; a < l->rank; a++) {
        const int64_t steps = l->extent[a] / (a == l->rank - 1 ? block_length : 1) - 1;
        if (steps > 0)
            *(l->stride[a] < 0 ? &before : &after) += (double)steps * (double)l->stride[a];
        elements *= (double)(l->extent[a] + !l->extent[a]);
    }
    if (elements > LARGEST_RUN || after - before > 16 * LARGEST_RUN) return NULL;
    *memory = calloc(1, (size_t)(after - before) + (size_t)block_bytes);
    return (char *)*memory + (size_t)-before;
}

static void run_if_small(const sw_problem *p, const sw_plan *plan) {
    const sw_layout *given[] = {p->x,
                                p->w,
                                p->y,
                                p->bias ? p->bias : p->bias_gradient,
                                p->residual,
                                p->ids,
                                p->slope ? p->slope : p->scale,
                                p->gate};
    void *memory[OPERANDS] = {0}, *first[OPERANDS] = {0};
    bool small = sw_plan_workspace_size(plan) < 1 << 24;
    for (int o = 0; o < OPERANDS && small; o++)
        small = !given[o] || (first[o] = allocate_operand(given[o], &memory[o]));
    if (small) {
        sw_buffers b = {.size = sizeof b,
                        .x = first[X],
                        .w = first[W],
                        .y = first[Y],
                        .bias = p->bias ? first[BIAS] : NULL,
                        .bias_gradient = p->bias ? NULL : first[BIAS],
                        .residual = first[RESIDUAL],
                        .ids = first[IDS],
                        .slope = p->slope ? first[FACTOR] : NULL,
                        .scale = p->slope ? NULL : first[FACTOR],
                        .gate = first[GATE]};
        b.workspace = malloc(b.workspace_size = sw_plan_workspace_size(plan));
        const bool no_experts = p->ids && !p->w->extent[0];
        REQUIRE(!sw_plan_run(plan, &b, NULL) || no_experts);
        free(b.workspace);
    }
    for (int o = 0; o < OPERANDS; o++) free(memory[o]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static sw_context *context;
    const sw_context_options options = {.size = sizeof options, .threads = 1, .find_db = ""};
    REQUIRE(context || !sw_context_create(&options, &context, NULL));
    input = data;
    input_end = data + size;
    memset(layouts, 0, sizeof layouts);
    sw_problem p = {.size = sizeof p, .op = (sw_op)(byte() % (SW_OP_MATMUL_ID + 1))};
    const sw_plan_options wanted = {.size = sizeof wanted,
                                    .solver = sw_solver_name(context, p.op, byte() % 32)};
    const int extras = byte();
    p.policy = (uint32_t)extras >> 3;
    const bool matmul = p.op == SW_OP_MATMUL || p.op == SW_OP_MATMUL_ID;
    (matmul ? draw_matmul : draw_convolution)(&p);
    const int channels = matmul ? 2 : p.op != SW_OP_CONV_BACKWARD_WEIGHTS;
    if (extras & 1)
        *(channels ? &p.bias : &p.bias_gradient) = shape(BIAS, 1, &p.y->extent[channels]);
    if (extras & 2) p.residual = shape(RESIDUAL, p.y->rank, p.y->extent);
    if (extras & 4) draw_factors(&p, channels);
    while (input < input_end) damage(&p);

    sw_error error = {.size = sizeof error};
    sw_plan *plan;
    if (sw_plan_create(context, &p, &wanted, &plan, &error)) REQUIRE(!plan && *error.message);
    else run_if_small(&p, plan);
    sw_plan_destroy(plan);
    return 0;
}
