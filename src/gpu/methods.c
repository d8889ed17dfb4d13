#include "gpu/methods.h"

#include <math.h>
#include <string.h>

#include "core/arithmetic.h"
#include "gpu/encode.h"
#include "gpu/kernels/pipeline.h"

enum { THREADS, ROWS, COLUMNS, DEPTH, OWN_ROWS, OWN_COLUMNS };
enum { STRIP = 1, TAPS, STRIDE };
enum { MOST_TAPS = 7, SLICE_UNIT = 32, LARGE_WORK = 1 << 21 };

/* Instructions to take an index apart, to finish an output, and to start a launch. */
#define LOCATING 40.0
#define FINISHING 60.0
#define LAUNCHING 2000.0

#define TILES(rows, columns, own_rows, own_columns)                                                \
    {                                                                                              \
        SW_TILES, {(rows) / (own_rows) * ((columns) / (own_columns)),                              \
                   rows,                                                                           \
                   columns,                                                                        \
                   16,                                                                             \
                   own_rows,                                                                       \
                   own_columns},                                                                   \
            256, 8192, 1.0 / ((own_rows) * (own_columns))                                          \
    }

#define PIPELINED(threads, rows, columns)                                                          \
    {                                                                                              \
        SW_PIPELINED, {threads, rows, columns, SW_GPU_F32}, 256, 8192,                             \
            (double)(threads) / ((rows) * (columns))                                               \
    }

const sw_method sw_plain_method = {SW_PLAIN, {128}, 4096, 4096, 1},
                sw_strips_method = {SW_STRIPS, {128, 8, 1, 1}, 4096, 4096, 1.0 / 8},
                sw_dots_method = {SW_DOTS, {64, 4, 8}, 4096, 65536, 16},
                sw_copy_method = {SW_COPY, {128, 32}, 1, 1, 1},
                sw_tile_methods[] = {TILES(16, 64, 4, 4), TILES(32, 64, 4, 4), TILES(64, 128, 8, 8),
                                     TILES(128, 128, 8, 8)},
                sw_pipelined_methods[] = {PIPELINED(128, 32, 128), PIPELINED(128, 64, 64),
                                          PIPELINED(256, 128, 128)};

/* What each kernel lays out in shared memory. */
static uint32_t shared_words(sw_gpu_kernel kernel, const uint32_t *s) {
    const uint32_t note = SW_WINDOWS + 2;
    switch (kernel) {
    case SW_DOTS: return s[ROWS] * s[COLUMNS] * (s[THREADS] + 1);
    case SW_COPY: return s[ROWS] * (s[ROWS] + 1 + 2 * note);
    case SW_TILES:
        return s[DEPTH] * (s[ROWS] + s[COLUMNS] + 8) + s[ROWS] + note * (s[COLUMNS] + s[DEPTH]);
    case SW_PIPELINED:
        return (uint32_t)sw_max(SW_PIPELINE_WORDS(s[ROWS], s[COLUMNS]),
                                SW_OUTPUT_WORDS(s[ROWS], s[COLUMNS]));
    default: return 1;
    }
}

bool sw_method_fits(const sw_method *method, const sw_gpu_limits *limits) {
    return method->shape[THREADS] <= limits->threads &&
           4 * shared_words(method->kernel, method->shape) <= limits->shared_bytes;
}

static uint32_t parts_of(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

static uint32_t spread(sw_launch *l, uint32_t first, uint32_t second, uint32_t third,
                       uint32_t last) {
    const uint32_t counts[] = {first, second, third};
    for (int i = 0; i < 3; i++) sw_encode_divisor(&l->word[SW_SPREAD(i)], counts[i]);
    return l->word[SW_LAUNCH_COUNT] = first * second * third * last;
}

/* The order that spread_part reads. */
static uint32_t spread_threads(sw_launch *l, uint32_t columns) {
    uint32_t counts[SW_TERMS];
    const uint32_t along = l->word[SW_CHOICE(SW_Y_ALONG)];
    for (uint32_t i = 0; i < SW_TERMS; i++)
        counts[i == along  ? 0
               : i > along ? SW_TERMS - i
                           : SW_COLUMNS - i] = i == SW_COLUMNS ? columns : l->word[SW_COUNT(i)];
    return parts_of(spread(l, counts[0], counts[1], counts[2], 1), l->shape[THREADS]);
}

/* Only the device sees the ids, so a workgroup starts for each tile that an expert could need, or
 * for each column that could lead a tile if those are fewer. Returns the most that have work, as a
 * share. */
static double spread_tiles(sw_launch *l) {
    const uint32_t *s = l->shape, groups = l->word[SW_COUNT(SW_GROUPS)];
    const uint32_t columns = l->word[SW_COUNT(SW_COLUMNS)], experts = l->word[SW_OWN_EXPERTS];
    const uint32_t down = parts_of(l->word[SW_COUNT(SW_ROWS)], s[ROWS]),
                   across = parts_of(columns, s[COLUMNS]);
    const bool led = columns < experts * across;
    l->word[SW_LED_BY_COLUMNS] = led;
    l->word[SW_WORKGROUPS] =
        led ? spread(l, down, 1, columns, groups) : spread(l, down, across, experts, groups);
    return fmin(1, (floor((double)columns / s[COLUMNS]) + fmin(experts, columns)) /
                       (led ? columns : experts * across));
}

/* Whether the next output reads what the tap `stride` further on does. */
static bool slides(const uint32_t *word, uint32_t stride) {
    for (int t = 0; t < SW_AT_LAND; t = t ? t + 1 : SW_AT_READ)
        if (word[SW_AXIS_STEP(SW_COLUMNS, 0, t)] != stride * word[SW_AXIS_STEP(SW_TERMS, 0, t)])
            return false;
    return true;
}

static void choose_strip(sw_launch *l) {
    const uint32_t taps = l->word[SW_AXIS_DIVISOR(SW_TERMS, 0)];
    for (uint32_t stride = 1; stride <= 2 && stride < taps && taps <= MOST_TAPS; stride++) {
        if (!slides(l->word, stride)) continue;
        l->shape[TAPS] = taps;
        l->shape[STRIDE] = stride;
    }
}

static void round_slices(sw_launch *l, uint32_t unit) {
    const uint32_t terms = l->word[SW_SLICE_TERMS] = parts_of(l->word[SW_SLICE_TERMS], unit) * unit;
    for (int a = 0; a < SW_INDEX_AXES; a++)
        l->word[SW_AXIS_STEP(SW_GROUPS, a, SW_AT_FIRST_TERM)] *= terms;
}

/* Of one thread. Tensor cores do several products in the time of an instruction. */
static double pipelined_work(const uint32_t *s, double terms, double load) {
    const double own = (double)s[ROWS] * s[COLUMNS] / s[THREADS],
                 products = s[SW_SHAPE_ELEMENT] == SW_GPU_F32    ? 0.9
                            : s[SW_SHAPE_ELEMENT] == SW_GPU_TF32 ? 4
                                                                 : 8;
    return own * FINISHING / 4 + ceil(terms / SLICE_UNIT) * SLICE_UNIT *
                                     (own / products + load * (s[ROWS] + s[COLUMNS]) / s[THREADS]);
}

double sw_shape_launch(const sw_method *method, const sw_gpu_limits *limits, sw_launch *l) {
    uint32_t *s = memcpy(l->shape, method->shape, sizeof l->shape);
    const uint32_t groups = l->word[SW_COUNT(SW_GROUPS)], rows = l->word[SW_COUNT(SW_ROWS)],
                   columns = l->word[SW_COUNT(SW_COLUMNS)];
    const uint32_t width = l->word[SW_AXIS_DIVISOR(SW_COLUMNS, 0)];
    const double terms = l->word[SW_SLICE_TERMS], load = limits->software ? 24 : 8,
                 shared_load = limits->software ? 16 : 1;
    double work = 3 * LOCATING, share = 1; /* of a thread; of the workgroups that have any */
    l->kernel = method->kernel;
    l->large = (double)groups * rows * columns * fmax(terms, 8) >= LARGE_WORK;
    switch (l->kernel) {
    case SW_STRIPS:
        choose_strip(l);
        l->word[SW_WORKGROUPS] = spread_threads(l, columns / width * parts_of(width, s[STRIP]));
        work += terms / s[TAPS] * (LOCATING + load * ((s[STRIP] - 1) * s[STRIDE] + 2 * s[TAPS])) +
                s[STRIP] * (terms + FINISHING / 2);
        break;
    case SW_DOTS:
        if (columns == 1 || l->operand[SW_AT_IDS].bytes) s[COLUMNS] = 1;
        else if (columns <= 4) s[COLUMNS] = 4;
        l->word[SW_WORKGROUPS] =
            spread(l, parts_of(columns, s[COLUMNS]), parts_of(rows, s[ROWS]), groups, 1);
        work += ceil(terms / s[THREADS]) *
                    (LOCATING / 2 + load * (s[ROWS] + s[COLUMNS]) + s[ROWS] * s[COLUMNS]) +
                LOCATING * (s[ROWS] + s[COLUMNS]) + shared_load * s[THREADS];
        break;
    case SW_COPY:
        l->word[SW_WORKGROUPS] =
            spread(l, parts_of(rows, s[ROWS]), parts_of(columns, s[ROWS]), groups, 1);
        work += 3 * load * s[ROWS] * s[ROWS] / s[THREADS];
        break;
    case SW_TILES:
        share = spread_tiles(l);
        work += s[OWN_ROWS] * s[OWN_COLUMNS] * FINISHING +
                ceil(terms / s[DEPTH]) * s[DEPTH] *
                    (s[OWN_ROWS] * s[OWN_COLUMNS] + shared_load * (s[OWN_ROWS] + s[OWN_COLUMNS]) +
                     (load + 3 * shared_load) * (s[ROWS] + s[COLUMNS]) / s[THREADS]);
        break;
    case SW_PIPELINED:
        l->word[SW_WORKGROUPS] =
            spread(l, parts_of(rows, s[ROWS]), parts_of(columns, s[COLUMNS]), groups, 1);
        work += pipelined_work(s, terms, load);
        break;
    default:
        l->word[SW_WORKGROUPS] = spread_threads(l, columns);
        work += FINISHING + terms * (LOCATING + 2 * load);
    }
    l->shared_words = shared_words(l->kernel, s);
    round_slices(l, l->kernel == SW_STRIPS ? s[TAPS] : SLICE_UNIT);
    return work * fmax(share * l->word[SW_WORKGROUPS] * s[THREADS], limits->busy_threads) +
           LAUNCHING * limits->busy_threads;
}
