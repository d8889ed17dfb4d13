#include "gpu/encode.h"

#include "core/arithmetic.h"
#include "core/element.h"

_Static_assert(SW_GPU_I32 == SW_I32 && SW_GPU_Q2_K == SW_Q2_K && SW_GPU_TQ4_1S + 1 == SW_TYPES,
               "the kernels number the types alike");
_Static_assert(SW_GPU_GELU == SW_ACTIVATION_GELU, "and the activations");

typedef struct {
    uint32_t extent, step[SW_TRACKS];
} axis;

/* For each window of the kernel, the contraction's track, or 0. */
typedef int window_map[SW_TRACKS];

/* Granlund and Montgomery's division by multiplication. */
void sw_encode_divisor(uint32_t *words, uint32_t divisor) {
    uint32_t shift = 0;
    while (UINT64_C(1) << shift < divisor) shift++;
    words[0] = divisor;
    words[1] = (uint32_t)((((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1);
    words[2] = shift;
}

/* A window that nothing leaves needs no test, and passes one that is made anyway. */
static uint32_t encode_windows(const sw_contraction *c, int first, window_map map, uint32_t *word) {
    int next = first;
    for (int t = first; t < first + SW_WINDOWS; t++) {
        word[SW_LIMIT(t)] = 1;
        const sw_range all = sw_track_range(c, t), inside = sw_window_range(c, t);
        if (all.low == inside.low && all.high == inside.high) continue;
        word[SW_START(next)] = (uint32_t)(c->start[t] - inside.low);
        word[SW_LIMIT(next)] = (uint32_t)(inside.high - inside.low + 1);
        map[next++] = t;
    }
    return (uint32_t)(next - first);
}

/* Wraps round, since only addresses inside the windows are used. */
static uint64_t address_of(const sw_contraction *c, const int64_t *tracks, int operand) {
    uint64_t address = (uint64_t)tracks[operand];
    for (int w = 0; w < SW_WINDOWS; w++)
        address +=
            (uint64_t)tracks[sw_first_window(operand) + w] * (uint64_t)c->window_stride[operand][w];
    return sw_has(c, operand) ? address : 0;
}

static int64_t distance(uint32_t step) { return sw_abs((int32_t)step); }

static bool continues(const axis *inner, const axis *outer) {
    for (int t = 0; t < SW_TRACKS; t++)
        if (outer->step[t] != inner->step[t] * inner->extent) return false;
    return true;
}

/* Sorts the axes by their step in memory, and joins those that it can. */
static void encode_index(const sw_contraction *c, int index, const window_map map, uint32_t *word) {
    const int key = index != SW_TERMS ? SW_AT_Y : sw_has(c, SW_AT_X) ? SW_AT_X : SW_AT_W;
    axis axes[SW_INDEX_AXES] = {{.extent = 1}};
    int count = 0, rank = 0;
    for (int a = 0; a < SW_INDEX_AXES; a++) {
        const sw_gpu_axis *given = &c->axis[index][a];
        if (given->extent < 2 || (index == SW_GROUPS && a == SW_EXPERT_AXIS)) continue;
        axis next = {.extent = (uint32_t)given->extent};
        for (int t = 0; t < SW_AT_FIRST_TERM; t++)
            next.step[t] = t < SW_GPU_OPERANDS ? (uint32_t)address_of(c, given->step, t)
                           : map[t]            ? (uint32_t)given->step[map[t]]
                                               : 0;
        next.step[SW_AT_FIRST_TERM] = index == SW_GROUPS && a == SW_SLICE_AXIS;
        int at = count++;
        for (; at && distance(axes[at - 1].step[key]) > distance(next.step[key]); at--)
            axes[at] = axes[at - 1];
        axes[at] = next;
    }
    for (int a = 0; a < count; a++) {
        if (rank && continues(&axes[rank - 1], &axes[a])) axes[rank - 1].extent *= axes[a].extent;
        else axes[rank++] = axes[a];
    }
    word[SW_RANK(index)] = (uint32_t)rank;
    word[SW_COUNT(index)] =
        (uint32_t)(sw_count(c, index) /
                   (index == SW_GROUPS ? c->axis[index][SW_EXPERT_AXIS].extent : 1));
    for (int a = 0; a < sw_max(rank, 1); a++) {
        sw_encode_divisor(word + SW_AXIS_DIVISOR(index, a), axes[a].extent);
        memcpy(word + SW_AXIS_STEP(index, a, 0), axes[a].step, sizeof axes[a].step);
    }
}

static sw_binding bind(const sw_contraction *c, int operand, const uint32_t *word) {
    if (!sw_has(c, operand)) return (sw_binding){.alignment = 1};
    const sw_range span = sw_span(c, operand);
    const sw_type type = (sw_type)c->type[operand];
    const uint64_t start = address_of(c, c->start, operand);
    const uint32_t size =
        (uint32_t)(sw_is_quantized(type) ? 2 - sw_format_of(type).bytes % 2 : sw_type_size(type));
    uint32_t steps = (uint32_t)(start - (uint64_t)span.low);
    if (operand == SW_AT_W) steps |= word[SW_EXPERT_STEP] | word[SW_BLOCK_STEP];
    for (int i = 0; i < SW_INDICES; i++)
        for (int a = 0; a < SW_INDEX_AXES; a++) steps |= word[SW_AXIS_STEP(i, a, operand)];
    return (sw_binding){c->source[operand], span.low, span.high - span.low + 1, start,
                        steps % size ? 0 : size};
}

/* How far apart the elements are that neighbouring threads would touch. A short axis soon jumps. */
static int64_t scatter(const uint32_t *word, int index, int operand) {
    const uint32_t extent = word[SW_AXIS_DIVISOR(index, 0)];
    return extent == 1 ? INT64_MAX
                       : distance(word[SW_AXIS_STEP(index, 0, operand)]) * (extent < 8 ? 4 : 1);
}

static void choose_directions(const sw_contraction *c, uint32_t *word) {
    const int other = sw_count(c, SW_TERMS) == 1 ? SW_ROWS : SW_TERMS;
    word[SW_CHOICE(SW_X_ALONG_TERMS)] =
        scatter(word, other, SW_AT_X) < scatter(word, SW_COLUMNS, SW_AT_X);
    word[SW_CHOICE(SW_W_ALONG_TERMS)] =
        scatter(word, SW_TERMS, SW_AT_W) < scatter(word, SW_ROWS, SW_AT_W);
    int along = SW_COLUMNS;
    for (int i = SW_GROUPS; i < SW_COLUMNS; i++)
        if (scatter(word, i, SW_AT_Y) < scatter(word, along, SW_AT_Y)) along = i;
    word[SW_CHOICE(SW_Y_ALONG)] = (uint32_t)along;
}

void sw_encode(const sw_contraction *c, sw_launch *launch) {
    *launch = (sw_launch){0};
    uint32_t *word = launch->word;
    window_map map = {0};
    word[SW_CHOICE(SW_READ_WINDOWS)] = encode_windows(c, SW_AT_READ, map, word);
    word[SW_CHOICE(SW_LAND_WINDOWS)] = encode_windows(c, SW_AT_LAND, map, word);
    for (int i = 0; i < SW_INDICES; i++) encode_index(c, i, map, word);
    const sw_gpu_axis *experts = &c->axis[SW_GROUPS][SW_EXPERT_AXIS];
    word[SW_EXPERTS] = (uint32_t)sw_min(c->experts, INT64_C(1) << 31);
    word[SW_FIRST_EXPERT] = (uint32_t)sw_min(c->first_expert, INT64_C(1) << 31);
    word[SW_OWN_EXPERTS] = (uint32_t)experts->extent;
    word[SW_EXPERT_STEP] = (uint32_t)experts->step[SW_AT_W];
    word[SW_BLOCK_STEP] = sw_has_blocks(c) ? (uint32_t)c->block_step : 0;
    word[SW_SKIPPED_TERMS] = (uint32_t)c->skipped_terms;
    word[SW_SLICE_TERMS] =
        (uint32_t)sw_ceil_div(sw_count(c, SW_TERMS), c->axis[SW_GROUPS][SW_SLICE_AXIS].extent);
    word[SW_CLAMP_MIN] = sw_bits_of(c->clamp_min);
    word[SW_CLAMP_MAX] = sw_bits_of(c->clamp_max);
    word[SW_CHOICE(SW_ACTIVATION)] = c->activation;
    word[SW_CHOICE(SW_ADDS_TO_Y)] = c->adds_to_y;
    word[SW_CHOICE(SW_INTEGER_SUMS)] = c->integer;
    for (int o = 0; o < SW_GPU_OPERANDS; o++) {
        word[SW_CHOICE(o)] = c->type[o];
        launch->operand[o] = bind(c, o, word);
    }
    choose_directions(c, word);
}
