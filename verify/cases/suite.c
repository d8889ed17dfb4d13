#include "cases/suite.h"

#include "cases/layers.h"
#include "cases/layouts.h"
#include "cases/shapes.h"
#include "cases/tiles.h"
#include "cases/weight_types.h"

static const type_set type_sets[] = {
    {SWB_F32, SWB_F32, SWB_F32},  {SWB_F32, SWB_F16, SWB_F32},    {SWB_F32, SWB_F16, SWB_F16},
    {SWB_F16, SWB_F16, SWB_F16},  {SWB_F16, SWB_F16, SWB_F32},    {SWB_F16, SWB_F32, SWB_F32},
    {SWB_F32, SWB_BF16, SWB_F32}, {SWB_BF16, SWB_BF16, SWB_BF16},
};
enum { COMMON_TYPE_SETS = 3 };

typedef struct {
    case_list *list;
    generator g;
    op_kind kind;
} builder;

static const op_descriptor *op_built(const builder *b) { return op_table[b->kind.op]; }

/* Models keep their weights in f16. An op that only copies x makes f16 of its output. */
static type_set half_types(const builder *b) { return type_sets[op_built(b)->only_copies ? 2 : 1]; }

static type_set common_types(builder *b) {
    return chance(&b->g, 50) ? type_sets[0] : half_types(b);
}

static call draw_call(builder *b, shape_trait trait, type_set types) {
    return (call){.problem = draw_problem(b->kind, trait, types, &b->g)};
}

static void add_call(builder *b, call c) { add_case(b->list, (test_case){.now = c}); }

static void add_with_layout(builder *b, shape_trait trait, type_set types, swb_operand operand,
                            layout_class layout) {
    if (operand >= SWB_IDS && !takes_operand(op_built(b), (int)operand)) return;
    call c = draw_call(b, layout == LAYOUT_ODD_UNITS && !trait ? SHAPE_UNIT_AXES : trait, types);
    swb_problem *p = &c.problem;
    if (!takes_operand(op_built(b), (int)operand)) return;
    if (operand == SWB_BIAS) add_bias(p, SWB_F32);
    if (operand == SWB_RESIDUAL) p->operand[operand] = p->operand[SWB_Y];
    set_layout(p, operand, layout, &b->g);
    add_call(b, c);
}

/* Each pair of trait, types and layout class, with one operand at a time out of the ordinary. */
static void add_pairs(builder *b) {
    for (int trait = 0; trait < SHAPE_TRAITS; trait++) {
        for (int t = 0; t < COUNT_OF(type_sets); t++)
            add_call(b, draw_call(b, (shape_trait)trait, type_sets[t]));
        for (int layout = 1; layout < LAYOUT_CLASSES; layout++)
            add_with_layout(b, (shape_trait)trait, common_types(b),
                            (swb_operand)((trait + layout) % 3), (layout_class)layout);
    }
    for (int layout = 1; layout < LAYOUT_CLASSES; layout++) {
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            for (int t = 0; t < (operand <= SWB_Y ? COMMON_TYPE_SETS : 1); t++)
                add_with_layout(b, t ? SHAPE_PLAIN : SHAPE_BATCHED, type_sets[t],
                                (swb_operand)operand, (layout_class)layout);
        for (int t = COMMON_TYPE_SETS; t < COUNT_OF(type_sets); t++)
            add_with_layout(b, SHAPE_PLAIN, type_sets[t], (swb_operand)((t + layout) % 3),
                            (layout_class)layout);
    }
}

static void pack_taps_first(swb_tensor *w) {
    int order[SWB_MAX_RANK] = {0};
    for (int i = 0; i < w->rank; i++) order[i] = i + 2 < w->rank ? i + 2 : w->rank - 1 - i;
    tensor_pack_in_order(w, order);
}

/* Channels last throughout, as frameworks have it, with the weights in each usual order. */
static void add_channels_last(builder *b) {
    for (int trait = 0; trait < SHAPE_TRAITS && op_built(b)->has_window; trait++) {
        call c = draw_call(b, (shape_trait)trait, common_types(b));
        const swb_operand images = output_images(&c.problem);
        swb_tensor *w = &c.problem.operand[images == SWB_Y ? SWB_W : SWB_Y];
        set_layout(&c.problem, SWB_X, LAYOUT_CHANNELS_LAST, &b->g);
        set_layout(&c.problem, images, LAYOUT_CHANNELS_LAST, &b->g);
        if (trait % 3 == 1) tensor_pack_channels_last(w);
        if (trait % 3 == 2) pack_taps_first(w);
        if (c.problem.residual_is_y) c.problem.operand[SWB_RESIDUAL] = c.problem.operand[SWB_Y];
        add_call(b, c);
    }
}

/* A slice of the channels of such a tensor, which a test for "channels last" can take for the
 * whole. */
static void add_channel_slice(builder *b) {
    if (!op_built(b)->has_window || op_built(b)->filters == SWB_Y) return;
    call c = draw_call(b, SHAPE_BATCHED, type_sets[0]);
    swb_tensor *x = &c.problem.operand[SWB_X], *w = &c.problem.operand[SWB_W];
    set_layout(&c.problem, SWB_X, LAYOUT_CHANNELS_LAST, &b->g);
    set_layout(&c.problem, SWB_Y, LAYOUT_CHANNELS_LAST, &b->g);
    for (int a = 0; a < x->rank; a++) x->stride[a] *= x->stride[a] == type_bytes(x->type) ? 1 : 2;
    pack_taps_first(w);
    add_call(b, c);
}

static bool change_one_thing(builder *b, swb_problem *p, int what) {
    swb_tensor *w = &p->operand[SWB_W];
    int last = (int)larger(spatial_rank(p) - 1, 0);
    if (what == 0) {
        swb_tensor *changed = w->rank ? w : &p->operand[SWB_Y];
        changed->type = SWB_F16;
        tensor_pack(changed);
    } else if (what <= 1 + SWB_Y) {
        set_layout(p, (swb_operand)(what - 1), LAYOUT_PADDED_ROWS, &b->g);
    } else if (!has_window(p)) {
        return false;
    } else if (what == 4) {
        p->pad_before[last]++;
        p->pad_after[last]--;
    } else {
        p->dilation[last]++;
    }
    text error = {0};
    bool valid = refit(p, &error);
    text_free(&error);
    return valid;
}

/* A cache that leaves one attribute out of its key replays the first call for the second. */
static void add_sequences(builder *b) {
    for (int what = 0; what < 6; what++) {
        call first = draw_call(b, SHAPE_PLAIN, type_sets[0]), second = first;
        if (!change_one_thing(b, &second.problem, what)) continue;
        add_case(b->list, (test_case){second, duplicate(&first, 1, sizeof first), 1, NULL, NULL});
        add_case(b->list, (test_case){first, duplicate(&second, 1, sizeof first), 1, NULL, NULL});
    }
}

static void add_conditions(builder *b) {
    static const int thread_counts[] = {1, 2, 3, 4, 7}, scales[][2] = {{17, 0}, {9, 9}, {-130, 30}};
    for (int i = 0; i < COUNT_OF(thread_counts); i++) {
        call c = draw_call(b, SHAPE_OUTPUT_TAILS, type_sets[0]);
        c.problem.threads = thread_counts[i];
        c.repeats = i ? 8 : 0;
        add_call(b, c);
    }
    for (int i = 0; i < COUNT_OF(scales) && !b->kind.quantized; i++) {
        call c = draw_call(b, SHAPE_PLAIN, type_sets[0]);
        c.x_scale = scales[i][0];
        c.w_scale = has_weights(&c.problem) ? scales[i][1] : 0;
        add_call(b, c);
    }
    call subnormal = draw_call(b, SHAPE_PLAIN, half_types(b));
    if (has_weights(&subnormal.problem)) subnormal.w_scale = -17;
    else subnormal.x_scale = -17;
    if (!b->kind.quantized) add_call(b, subnormal);
    for (int trait = 0; trait < SHAPE_TRAITS; trait++) {
        call c = draw_call(b, (shape_trait)trait, common_types(b));
        c.fence = trait % 4 == 2 ? FENCE_START : FENCE_END;
        if (trait % 3 == 0) set_layout(&c.problem, SWB_X, LAYOUT_CHANNELS_LAST, &b->g);
        if (c.fence == FENCE_END) end_operands_on_lines(&c.problem);
        add_call(b, c);
    }
}

static void add_stretched(builder *b, int which, int64_t extent) {
    const problem_request request = {b->kind, SHAPE_PLAIN, type_sets[0]};
    call c = {0};
    if (op_built(b)->stretch(request, b->g, which, extent, &c.problem)) add_call(b, c);
}

/* Each axis in turn crosses 65,535, which is the limit of a GPU's grid and of a 16-bit index. */
static void add_extreme_extents(builder *b, bool full) {
    const int rank = op_built(b)->has_window ? b->kind.spatial + 2 : 4;
    for (int which = 0; which <= rank && b->kind.groups != GROUPED; which++)
        for (int64_t extent = 65535; extent <= 65537; extent++)
            if (full || extent == 65537 || which == rank - 1) add_stretched(b, which, extent);
}

static void add_empty(builder *b) {
    if (b->kind.groups == DENSE && b->kind.spatial == 2) add_stretched(b, 0, 0);
}

/* The slowest axis steps so far that its last slice lies past 2^31 or 2^32 bytes, or elements. */
static void add_huge_span(builder *b, call c, int operand, int power) {
    swb_tensor *t = &c.problem.operand[operand];
    int axis = 0;
    while (axis < t->rank && t->extent[axis] < 2) axis++;
    if (axis == t->rank) return;
    t->stride[axis] = rounded_up((INT64_C(1) << power) / (t->extent[axis] - 1), 4096) + 4096;
    for (int a = axis - 1; a >= 0; a--) t->stride[a] = t->stride[axis] * t->extent[axis];
    add_call(b, c);
}

static void add_huge_spans(builder *b) {
    for (int operand = SWB_X; operand <= SWB_Y; operand++)
        for (int power = 31; power <= 34; power++)
            add_huge_span(b, draw_call(b, SHAPE_BATCHED, type_sets[0]), operand, power);
}

void add_spans_in_place(case_list *list, uint64_t seed) {
    for (int k = 0; k < OP_KINDS; k++) {
        builder b = {list, {.seed = random_at(seed + 1, (uint64_t)k)}, op_kinds[k]};
        for (int operand = 0; operand <= SWB_IDS; operand++) {
            call c = draw_call(&b, SHAPE_BATCHED, type_sets[0]);
            c.only_in_place = true;
            add_huge_span(&b, c, operand, 32);
        }
    }
    const swb_type usual[] = {SWB_Q4_0, SWB_Q8_0, SWB_Q4_K};
    for (int i = 0; i < 2 * COUNT_OF(usual); i++) {
        builder b = {.list = list};
        call c = weight_type_call(usual[i / 2], i % 2);
        c.only_in_place = true;
        for (int operand = 0; operand < OPERAND_COUNT; operand++) add_huge_span(&b, c, operand, 32);
    }
}

void add_random_cases(case_list *list, int64_t count, uint64_t seed) {
    for (int64_t i = 0; i < count; i++) {
        builder b = {.list = list, .g.seed = random_at(~seed, (uint64_t)i)};
        generator *g = &b.g;
        b.kind = op_kinds[draw(g, 0, OP_KINDS - 1)];
        shape_trait trait =
            chance(g, 25) ? SHAPE_EVERYTHING : (shape_trait)draw(g, 0, SHAPE_TRAITS - 1);
        type_set types =
            chance(g, 70) ? common_types(&b) : type_sets[draw(g, 0, COUNT_OF(type_sets) - 1)];
        call c = draw_call(&b, trait, types);
        if (has_weights(&c.problem) && chance(g, 20)) add_bias(&c.problem, SWB_F32);
        /* What most backends decline comes from a generator of its own, and is seldom drawn. */
        generator rare = {.seed = random_at(g->seed, UINT64_MAX)};
        if (chance(&rare, 10)) draw_any_epilogue(&c.problem, &rare);
        if (chance(&rare, 5)) {
            add_call(&b, (call){.problem = draw_layer(&rare)});
            continue;
        }
        for (int o = 0; o < OPERAND_COUNT; o++)
            if (chance(o < SWB_SCALE ? g : &rare, 45))
                set_layout(&c.problem, (swb_operand)o, (layout_class)draw(g, 0, LAYOUT_CLASSES - 1),
                           g);
        if (chance(g, 10)) c.problem.threads = (int)draw(g, 1, 5);
        add_call(&b, c);
    }
}

void add_suite(case_list *list, bool full, uint64_t seed) {
    for (int round = 0; round < (full ? 4 : 1); round++)
        for (int k = 0; k < OP_KINDS; k++) {
            builder b = {list,
                         {.seed = random_at(seed, (uint64_t)round * OP_KINDS + (uint64_t)k)},
                         op_kinds[k]};
            add_pairs(&b);
            add_channels_last(&b);
            add_sequences(&b);
            add_conditions(&b);
            if (round) continue;
            add_extreme_extents(&b, full);
            add_empty(&b);
            add_channel_slice(&b);
            if (full) add_huge_spans(&b);
        }
    add_weight_type_cases(list);
    add_tile_cases(list, seed);
    add_layer_cases(list, seed);
    if (full) add_random_cases(list, 20000, seed);
}
