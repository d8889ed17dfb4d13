#include "cases/layouts.h"

#include <stdlib.h>
#include <strings.h>

#include "cases/own_form.h"

const char *const layout_names[LAYOUT_CLASSES] = {
    "packed",          "channels-last", "permuted",  "padded-rows", "padded-planes",
    "padded-channels", "offset",        "window",    "misaligned",  "unaligned",
    "stepped",         "reversed",      "odd-units", "broadcast",   "overlapping"};

/* Widens the step of one axis by `gap` bytes, and moves the slower axes along. */
static void add_gap(swb_tensor *t, int axis, int64_t gap) {
    if (axis < 0) return;
    t->stride[axis] += gap;
    for (int a = axis - 1; a >= 0; a--)
        t->stride[a] = capped_product(t->stride[a + 1], larger(stored_extent(t, a + 1), 1));
}

/* An axis with more than one element, if there is any. */
static int long_axis(const swb_tensor *t, generator *g) {
    int axis = (int)draw(g, 0, t->rank - 1);
    for (int tries = 0; tries < t->rank && stored_extent(t, axis) < 2; tries++)
        axis = (axis + 1) % t->rank;
    return axis;
}

static void permute(swb_tensor *t, generator *g) {
    for (int tries = 0; tries < 8 && tensor_is_packed(t); tries++) {
        int order[SWB_MAX_RANK] = {0, 1, 2, 3, 4};
        /* Half keep their rows contiguous, since many kernels accept nothing else. */
        for (int i = t->rank - 1 - chance(g, 50); i > 0; i--) {
            int other = (int)draw(g, 0, i), kept = order[i];
            order[i] = order[other];
            order[other] = kept;
        }
        tensor_pack_in_order(t, order);
    }
}

static void pad_channels(swb_tensor *t, generator *g) {
    if (t->rank < 2) return;
    int64_t spare = draw(g, 1, 5) * (t->rank == 2 ? type_length(t->type) : 1);
    t->extent[1] += spare;
    tensor_pack_channels_last(t);
    t->extent[1] -= spare;
}

static void arrange(swb_tensor *t, layout_class layout, generator *g) {
    const int64_t element = type_bytes(t->type);
    const int last = t->rank - 1, axis = long_axis(t, g);
    switch (layout) {
    case LAYOUT_CHANNELS_LAST: tensor_pack_channels_last(t); break;
    case LAYOUT_PERMUTED: permute(t, g); break;
    case LAYOUT_PADDED_ROWS: add_gap(t, last - 1, element * draw(g, 1, 8)); break;
    case LAYOUT_PADDED_PLANES:
        if (last >= 2) {
            int outer = (int)draw(g, 0, last - 2);
            add_gap(t, outer, draw(g, 1, 3) * (chance(g, 50) ? t->stride[outer + 1] : element));
        }
        break;
    case LAYOUT_PADDED_CHANNELS: pad_channels(t, g); break;
    case LAYOUT_OFFSET: t->offset = 256 * draw(g, 1, 3); break;
    case LAYOUT_CROPPED:
        for (int a = last - 1; a >= 0; a--) add_gap(t, a, t->stride[a + 1] * draw(g, 1, 2));
        t->offset = chance(g, 50) ? 256 : element * draw(g, 1, 40);
        break;
    case LAYOUT_MISALIGNED:
    case LAYOUT_UNALIGNED:
        t->offset = layout == LAYOUT_MISALIGNED ? element : 1;
        if (chance(g, 50)) add_gap(t, last - 1, t->offset);
        break;
    case LAYOUT_STEPPED: {
        int stepped = chance(g, 60) ? last : axis;
        add_gap(t, stepped, capped_product(t->stride[stepped], draw(g, 1, 2)));
        break;
    }
    case LAYOUT_REVERSED: t->stride[axis] = -t->stride[axis]; break;
    case LAYOUT_ODD_UNITS:
        for (int a = 0; a < t->rank; a++)
            if (stored_extent(t, a) == 1)
                t->stride[a] = element * (chance(g, 50) ? 1 : draw(g, 2, 999));
        break;
    case LAYOUT_BROADCAST: {
        int64_t extent = t->extent[axis];
        t->extent[axis] = 1;
        tensor_pack(t);
        t->extent[axis] = extent;
        t->stride[axis] = 0;
        break;
    }
    case LAYOUT_OVERLAPPING:
        t->stride[axis] = larger(t->stride[axis] / element / 2, 1) * element;
        break;
    default: break;
    }
}

void set_layout(swb_problem *p, swb_operand operand, layout_class layout, generator *g) {
    swb_tensor *t = &p->operand[operand];
    if (!t->rank) return;
    tensor_pack(t);
    t->offset = 0;
    if (!is_output(p, (int)operand) || layout < LAYOUT_BROADCAST) arrange(t, layout, g);
    if (p->residual_is_y) p->operand[SWB_RESIDUAL] = p->operand[SWB_Y];
}

void end_operands_on_lines(swb_problem *p) {
    for (swb_tensor *t = p->operand; t < p->operand + OPERAND_COUNT; t++)
        t->offset = rounded_up(tensor_span(t), 64) - tensor_span(t);
}

static void add_variant(case_list *list, const test_case *c, layout_class layout,
                        unsigned operands) {
    char *form = call_string(&c->now);
    generator g = {.seed = hash_string(form) + layout};
    free(form);
    test_case variant = copy_case(c);
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (operands >> o & 1) set_layout(&variant.now.problem, (swb_operand)o, layout, &g);
    text error = {0};
    /* Gaps can make a case overflow that was far past any memory limit already. */
    if (!check_problem(&variant.now.problem, &error)) variant.now = c->now;
    text_free(&error);
    add_case(list, variant);
}

bool add_layout_variants(case_list *list, const test_case *c, const char *name) {
    const unsigned every = (1U << OPERAND_COUNT) - 1;
    unsigned images = 1U << SWB_X | 1U << output_images(&c->now.problem);
    if (images & 1U << SWB_Y) images |= 1U << SWB_RESIDUAL;
    int layout = index_of(name, layout_names, LAYOUT_CLASSES);
    if (!strcasecmp(name, "nchw")) {
        add_variant(list, c, LAYOUT_PACKED, every);
    } else if (!strcasecmp(name, "nhwc")) {
        add_variant(list, c, LAYOUT_CHANNELS_LAST, images);
    } else if (layout >= 0) {
        add_variant(list, c, (layout_class)layout, images);
    } else if (!strcasecmp(name, "all")) {
        /* x alone as well, since a backend that declines a strided w or y would see none. */
        for (layout = 0; layout < LAYOUT_CLASSES; layout++) {
            add_variant(list, c, (layout_class)layout, every);
            if (layout != LAYOUT_PACKED) add_variant(list, c, (layout_class)layout, 1U << SWB_X);
        }
    } else {
        return false;
    }
    return true;
}
