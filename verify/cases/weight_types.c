/* Most of these are shaped as a model's are: packed, with rows in multiples of 8 or 16. Only such
 * weights reach the kernels that repack them, and those have one path for single columns and
 * another for groups of four. The rest cross tiles on one axis at a time, or have hard data. */
#include "cases/weight_types.h"

#include "cases/dimensions.h"

enum { SHORTEST_ROW = 256, USED = 2 };

typedef struct {
    int64_t m, n;
    int64_t k;       /* in units of 256; if it is negative, so many and one more block */
    int64_t experts; /* of a matmul-id, or 0 */
    data_kind data;
    int x_scale, w_scale;
} shape;

static call call_of(swb_type type, shape s, uint32_t policy) {
    const int64_t unit = rounded_up(SHORTEST_ROW, type_length(type));
    const int64_t k = magnitude_of(s.k) * unit + (s.k < 0 ? type_length(type) : 0);
    swb_problem p = blank_problem(s.experts ? SWB_MATMUL_ID : SWB_MATMUL);
    p.policy = policy;
    p.operand[SWB_X] = packed_tensor(SWB_F32, 4, (int64_t[]){1, 1, s.n, k});
    p.operand[SWB_W] = packed_tensor(type, 4, (int64_t[]){1, 1, s.m, k});
    if (s.experts) {
        p.operand[SWB_X] = packed_tensor(SWB_F32, 3, (int64_t[]){s.n, s.n % 2 ? USED : 1, k});
        p.operand[SWB_W] = packed_tensor(type, 3, (int64_t[]){s.experts, s.m, k});
        p.operand[SWB_IDS] = packed_tensor(SWB_I32, 2, (int64_t[]){s.n, USED});
    }
    text error = {0};
    add_output(&p, SWB_F32, &error);
    text_free(&error);
    return (call){.problem = p, .data = s.data, .x_scale = s.x_scale, .w_scale = s.w_scale};
}

static void add_views(case_list *list, swb_type type) {
    const call plain = call_of(type, (shape){.m = 32, .n = 4, .k = 1}, SWB_ALLOW_INT8);
    call c = plain;
    for (int a = 0; a < 3; a++) c.problem.operand[SWB_X].stride[a] *= 2;
    add_case(list, (test_case){.now = c});
    for (int a = 0; a < 2; a++) {
        c = plain;
        if (set_dimension(&c.problem, DIM_REPEATS + a, 2 + a))
            add_case(list, (test_case){.now = c});
    }
}

/* More slices than a byte can count, and ids that are the first columns of a wide table, as they
 * are after ggml's top-k. */
static void add_many_matrices(case_list *list, swb_type type) {
    call c = call_of(type, (shape){.m = 2, .n = 1, .k = 1}, SWB_ALLOW_INT8);
    for (int a = 0; a < 2; a++) {
        call sliced = c;
        sliced.problem.operand[SWB_X].extent[a] = sliced.problem.operand[SWB_W].extent[a] = 261;
        for (int o = SWB_X; o <= SWB_W; o++) tensor_pack(&sliced.problem.operand[o]);
        if (refits(&sliced.problem)) add_case(list, (test_case){.now = sliced});
    }
    c = call_of(type, (shape){.m = 3, .n = 61, .k = 1, .experts = 300}, SWB_ALLOW_INT8);
    c.problem.operand[SWB_IDS].stride[0] = 300 * type_bytes(SWB_I32);
    add_case(list, (test_case){.now = c});
}

static void add_type(case_list *list, swb_type type) {
    /* clang-format off */
    static const shape shapes[] = {
        {.m = 16, .n = 1, .k = 2}, {.m = 32, .n = 4, .k = 1}, {.m = 48, .n = 7, .k = 3},
        {.m = 24, .n = 18, .k = 2}, {.m = 7, .n = 3, .k = 1},
        {.m = 16, .n = 1, .k = 2, .experts = 4}, {.m = 48, .n = 7, .k = 3, .experts = 4},
        {.m = 67, .n = 1, .k = 1}, {.m = 133, .n = 2, .k = 1}, {.m = 517, .n = 5, .k = 1},
        {.m = 3, .n = 35, .k = 1}, {.m = 5, .n = 133, .k = 1}, {.m = 2, .n = 261, .k = 1},
        {.m = 5, .n = 2, .k = -4}, {.m = 8, .n = 1, .k = 16}, {.m = 3, .n = 9, .k = -8},
        {.m = 4, .n = 3, .k = 43}, {.m = 2, .n = 1, .k = -112}, {.m = 35, .n = 35, .k = -4},
        {.m = 3, .n = 19, .k = 1, .experts = 300}, {.m = 5, .n = 70, .k = 1, .experts = 3},
        {.m = 8, .n = 9, .k = 1, .experts = 5, .data = DATA_SAME_IDS},
        {.m = 8, .n = 1, .k = 3, .data = DATA_ZEROS}, {.m = 9, .n = 9, .k = 1, .data = DATA_ZEROS},
        {.m = 8, .n = 5, .k = 2, .data = DATA_POSITIVE}, {.m = 8, .n = 5, .k = 2, .data = DATA_NEGATIVE},
        {.m = 24, .n = 1, .k = 1, .data = DATA_EXTREME}, {.m = 24, .n = 9, .k = 1, .data = DATA_EXTREME},
        {.m = 8, .n = 4, .k = 4, .data = DATA_EXTREME},
        {.m = 8, .n = 5, .k = 1, .x_scale = 12}, {.m = 8, .n = 5, .k = 1, .x_scale = -6},
        {.m = 8, .n = 5, .k = 1, .w_scale = -16}};
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const bool scales_are_f16 =
            !is_borrowed(type) && !is_rotated(type) && has_f16_scales(block_format_of(type));
        if (shapes[i].w_scale && !scales_are_f16) continue;
        add_case(list, (test_case){.now = call_of(type, shapes[i], SWB_ALLOW_INT8)});
    }
    add_views(list, type);
    add_many_matrices(list, type);
}

call weight_type_call(swb_type type, bool by_id) {
    return call_of(type, (shape){.m = 3, .n = 3, .k = 1, .experts = by_id ? 2 : 0}, SWB_ALLOW_INT8);
}

void add_weight_type_cases(case_list *list) {
    for (int i = 0, type; (type = decodable_type(i)) >= 0; i++) add_type(list, (swb_type)type);
}
