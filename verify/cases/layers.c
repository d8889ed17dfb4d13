#include "cases/layers.h"

#include "cases/factors.h"
#include "cases/layouts.h"
#include "cases/shapes.h"

enum { LAYERS = 360, EPILOGUES_OF_A_KIND = 12 };

#define ONE_OF(g, ...)                                                                             \
    ((const double[]){__VA_ARGS__}[draw(g, 0, COUNT_OF(((const double[]){__VA_ARGS__})) - 1)])

static swb_type draw_float_type(generator *g) {
    return chance(g, 80) ? SWB_F32 : chance(g, 50) ? SWB_F16 : SWB_BF16;
}

/* 0 unless the operand has 8 bits. */
static int draw_zero_point(const swb_tensor *t, int percent, generator *g) {
    if (!t->rank || type_bytes(t->type) != 1 || !chance(g, percent)) return 0;
    return (int)(lowest_integer(t->type) + ONE_OF(g, 0, 3, 114, 128, 128, 131, 255));
}

static void draw_requantization(swb_problem *p, generator *g) {
    const swb_tensor *t = p->operand;
    add_scale(p, draw_float_type(g));
    p->y_scale = ONE_OF(g, 0, 0, 0.25, 2, 0.0625, 0.047);
    p->y_zero_point = draw_zero_point(&t[SWB_Y], 50, g) / 2;
    p->residual_zero_point = draw_zero_point(&t[SWB_RESIDUAL], 50, g);
    if (t[SWB_RESIDUAL].rank) p->residual_scale = y_scale_of(p) * ONE_OF(g, 0.125, 0.25, 0.3);
}

void draw_any_epilogue(swb_problem *p, generator *g) {
    const bool integers = is_integer(p->operand[SWB_X].type);
    if (!op_of(p)->takes_activation) return;
    for (swb_operand o = SWB_BIAS; o <= SWB_RESIDUAL; o++) remove_operand(p, o);
    remove_activation(p);
    if (chance(g, 75)) add_bias(p, draw_float_type(g));
    if (chance(g, 45)) {
        p->operand[SWB_RESIDUAL] = p->operand[SWB_Y];
        p->residual_is_y = chance(g, 40);
    }
    if (integers) {
        p->x_zero_point = draw_zero_point(&p->operand[SWB_X], 60, g);
        p->w_zero_point = draw_zero_point(&p->operand[SWB_W], 25, g);
        if (chance(g, 85)) draw_requantization(p, g);
    } else {
        if (op_of(p)->filters == SWB_W && chance(g, 20)) add_gate(p, draw_float_type(g));
        if (p->operand[SWB_RESIDUAL].rank) p->residual_scale = ONE_OF(g, 0, 0, 0, 0.5, -2, 0.2);
    }
    if (chance(g, 80)) draw_activation(p, chance(g, 60), g);
    if (takes_slopes(p)) add_scale(p, draw_float_type(g));
    p->residual_last = p->operand[SWB_RESIDUAL].rank && p->activation &&
                       (!integers || requantizes(p)) && chance(g, 30);
}

static type_set draw_types(generator *g) {
    if (chance(g, 8)) return (type_set){SWB_BF16, SWB_BF16, chance(g, 50) ? SWB_BF16 : SWB_F32};
    if (chance(g, 70)) return (type_set){SWB_F32, draw_float_type(g), draw_float_type(g)};
    const swb_type x = chance(g, 60) ? SWB_U8 : SWB_I8;
    return (type_set){x, chance(g, 85) ? SWB_I8 : SWB_U8,
                      chance(g, 70)   ? x
                      : chance(g, 60) ? SWB_F32
                                      : SWB_I32};
}

/* Half of the channels are whole vectors of any width, and the rest leave a tail. */
static int64_t draw_channels(int64_t most, generator *g) {
    return chance(g, 50) ? 16 * draw(g, 1, most / 16) : draw(g, 16, most);
}

swb_problem draw_layer(generator *g) {
    const type_set types = draw_types(g);
    const bool depthwise = chance(g, 40);
    const int64_t taps =
        (int64_t)(depthwise ? ONE_OF(g, 1, 3, 3, 3, 5, 5, 7) : ONE_OF(g, 1, 1, 1, 1, 2, 3, 3));
    const int64_t most = !depthwise && taps > 1 ? 48 : chance(g, 15) ? 288 : 96;
    /* Some would-be depthwise layers have a few channels in each group, as ResNeXt's do. */
    const int64_t width = depthwise && taps == 3 && chance(g, 40) ? 1 << draw(g, 1, 4) : 1;
    const int64_t inputs = draw_channels(most, g) / width * width;
    const int64_t outputs = depthwise ? inputs : draw_channels(most, g), stride = 1 + chance(g, 30);
    swb_problem p = blank_problem(SWB_CONV);
    int64_t x[] = {1 + chance(g, 25), inputs, draw(g, 2, 7), draw(g, 2, most > 96 ? 9 : 20)};
    p.groups = depthwise ? inputs / width : 1;
    for (int a = 0; a < 2; a++) {
        p.stride[a] = stride;
        p.pad_before[a] = p.pad_after[a] = (taps - 1) / 2;
        /* TensorFlow's "same" puts less padding before a stride than after. */
        if (p.pad_before[a] && stride > 1 && chance(g, 40)) p.pad_before[a]--;
    }
    p.operand[SWB_X] = packed_tensor(types.x, 4, x);
    p.operand[SWB_W] =
        packed_tensor(types.w, 4, (int64_t[]){outputs, inputs / p.groups, taps, taps});
    pack_and_add_output(&p, types.y);
    if (types.x == SWB_F32 && chance(g, 5)) p.policy = SWB_ALLOW_BF16;
    const layout_class layout = chance(g, 20)   ? LAYOUT_PACKED
                                : chance(g, 80) ? LAYOUT_CHANNELS_LAST
                                                : LAYOUT_PADDED_CHANNELS;
    set_layout(&p, SWB_X, layout, g);
    set_layout(&p, SWB_Y, layout, g);
    draw_any_epilogue(&p, g);
    return p;
}

void add_layer_cases(case_list *list, uint64_t seed) {
    generator g = {.seed = random_at(seed, UINT64_MAX)};
    for (int i = 0; i < LAYERS; i++) {
        call c = {.problem = draw_layer(&g), .fence = i % 6 ? FENCE_NONE : FENCE_END};
        if (c.fence) end_operands_on_lines(&c.problem);
        add_case(list, (test_case){.now = c});
    }
    for (int k = 0; k < OP_KINDS; k++)
        for (int i = 0; i < EPILOGUES_OF_A_KIND && op_table[op_kinds[k].op]->takes_activation;
             i++) {
            const shape_trait trait = (shape_trait)draw(&g, 0, SHAPE_TRAITS - 1);
            const type_set types = {SWB_F32, SWB_F32, i % 4 ? SWB_F32 : SWB_F16};
            call c = {.problem = draw_problem(op_kinds[k], trait, types, &g)};
            draw_any_epilogue(&c.problem, &g);
            for (swb_operand o = SWB_SCALE; o <= SWB_GATE && i % 2; o++)
                set_layout(&c.problem, o, (layout_class)draw(&g, 0, LAYOUT_CLASSES - 1), &g);
            add_case(list, (test_case){.now = c});
        }
}
