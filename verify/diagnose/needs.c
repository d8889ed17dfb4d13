/* The shrinker drops whatever a failure does not need, so its result can be told in words. */
#include "cases/dimensions.h"
#include "diagnose/context.h"

enum { MAX_FEATURES = 10 + FACTORS + OPERAND_COUNT };

typedef struct {
    const char *name;
    bool present;
} feature;

static bool differs(const int64_t *values, int count, int64_t usual) {
    for (int a = 0; a < count; a++)
        if (values[a] != usual) return true;
    return false;
}

static void list_features(const call *c, feature list[MAX_FEATURES]) {
    static const char *const layouts[OPERAND_COUNT] = {"the layout of x",
                                                       "the layout of w",
                                                       "the layout of y",
                                                       "the layout of the bias",
                                                       "the layout of the residual",
                                                       "the layout of ids",
                                                       "the layout of the scale",
                                                       "the layout of the gate"};
    const swb_problem *p = &c->problem;
    const int rank = spatial_rank(p);
    const feature features[] = {
        {"a bias", p->operand[SWB_BIAS].rank},
        {"a residual", p->operand[SWB_RESIDUAL].rank},
        {"the activation", p->activation},
        {"groups", p->groups > 1},
        {"a stride", differs(p->stride, rank, 1)},
        {"dilation", differs(p->dilation, rank, 1)},
        {"padding", differs(p->pad_before, rank, 0) || differs(p->pad_after, rank, 0)},
        {"a batch", get_dimension(p, DIM_BATCH) > 1},
        {"this kind of data", c->data},
        {"scaled data", c->x_scale || c->w_scale}};
    memcpy(list, features, sizeof features);
    list += COUNT_OF(features);
    for (factor_kind f = 0; (int)f < FACTORS; f++)
        *list++ = (feature){factor_words(f), has_factor(p, f)};
    for (int o = 0; o < OPERAND_COUNT; o++)
        *list++ = (feature){layouts[o], has_allocation(p, o) && !is_plain(&p->operand[o])};
}

static void add_names(text *t, const char *const *names, int count, const char *last_joint) {
    for (int i = 0; i < count; i++)
        text_add(t, "%s%s", !i ? "" : i + 1 < count ? ", " : last_joint, names[i]);
}

static void describe_sizes(text *t, const diagnosis_context *ctx) {
    const swb_problem *p = &ctx->call.problem;
    int listed = 0;
    for (int i = 0; i < DIM_COUNT; i++) {
        const int64_t value = get_dimension(p, i),
                      step = i == DIM_INPUTS ? type_length(p->operand[SWB_W].type) : 1;
        call smaller_one = ctx->call;
        if (value <= step || !set_dimension(&smaller_one.problem, i, value - step) ||
            !passes(ctx, &smaller_one))
            continue;
        text_add(t, listed++ ? ", and from " : " It fails from ");
        op_of(p)->dimensions->describe(t, p, i, value);
        /* "3 rows (2 pass)" counts things, and "k = 3 (2 passes)" names a value. */
        text_add(t, " (%s pass%s)", grouped(value - step).digits,
                 value - step == 1 || !has_window(p) ? "es" : "");
    }
    if (listed) text_add(t, ".");
}

void describe_needs(text *t, worker *w, const char *solver, const call *original,
                    const call *shrunk) {
    const diagnosis_context ctx = {
        .worker = w, .solver = solver, .call = *shrunk, .verdict = WRONG};
    feature before[MAX_FEATURES], after[MAX_FEATURES];
    list_features(original, before);
    list_features(shrunk, after);
    const char *names[2][MAX_FEATURES];
    int counts[2] = {0};
    for (int i = 0; i < MAX_FEATURES; i++)
        if (before[i].present) names[after[i].present][counts[after[i].present]++] = before[i].name;
    if (counts[1]) text_add(t, " It needs ");
    add_names(t, names[1], counts[1], " and ");
    if (counts[0]) text_add(t, counts[1] ? ", and not " : " It does not need ");
    add_names(t, names[0], counts[0], " or ");
    if (counts[0] || counts[1]) text_add(t, ".");
    describe_sizes(t, &ctx);
}
