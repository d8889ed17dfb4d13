/* One task: transform a block's input, then multiply and transform back one band at a time. */
#include <assert.h>
#include <string.h>

#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/tiled/tiled.h"

typedef struct {
    sw_segment *segments;
    int64_t segment_count, tiles, group;
} block;

/* Tiles that interleave stay together. */
static int64_t block_start(const sw_tiled *t, int64_t index) {
    int64_t tile = sw_part_start(t->tiles, t->blocks, index);
    return tile - tile % t->axis[SW_W].tiles % t->interleaved;
}

/* Tiles are numbered with the last axis fastest. A block's are cut at the end of each row, and then
 * evenly into segments that fit the window. */
static void list_segments(const sw_tiled *t, int64_t index, block *b) {
    const int64_t start = block_start(t, index), row_tiles = t->axis[SW_W].tiles;
    b->tiles = block_start(t, index + 1) - start;
    assert(b->tiles * SW_SLAB <= t->slab_pitch);
    for (int64_t tile = 0; tile < b->tiles;) {
        sw_segment *s = &b->segments[b->segment_count++];
        int64_t rest = start + tile, left = sw_min(b->tiles - tile, row_tiles - rest % row_tiles);
        for (int a = SW_W; a >= SW_N; rest /= t->axis[a--].tiles) {
            const sw_tiled_axis *axis = &t->axis[a];
            int64_t i = rest % axis->tiles;
            s->first[a] = (i - i % axis->out_step) * axis->transform.outputs + i % axis->out_step;
        }
        int64_t share = sw_ceil_div(left, sw_ceil_div(left, t->segment_tiles));
        s->tile = tile;
        tile += s->tiles = sw_min(sw_round_up(share, t->interleaved), left);
    }
}

/* Takes the next step of a walk over slabs and segments that follows the operand's memory. */
static bool next_piece(const block *b, int64_t slabs, bool channels_last, int64_t *slab,
                       int64_t *segment) {
    int64_t *inner = channels_last ? slab : segment, *outer = channels_last ? segment : slab;
    if (++*inner < (channels_last ? slabs : b->segment_count)) return true;
    *inner = 0;
    return ++*outer < (channels_last ? b->segment_count : slabs);
}

/* One chunk of K, from `row` of the packed weights on, for each panel of the band that starts at
 * the output channel `channel`. */
static void multiply_chunk(const sw_job *job, sw_gemm *gemm, float *products, int64_t group,
                           int64_t channel, int64_t row) {
    const sw_plan *plan = job->plan;
    const sw_tiled *t = plan->state;
    const int64_t outputs = sw_min(SW_BAND, plan->problem.out_channels - channel),
                  lanes = sw_kernels_of(plan)->lanes;
    const float *weights = job->packed + sw_panel_offset(plan, group, channel),
                *end = job->packed + sw_packed_floats(plan);
    for (int64_t i = 0; i < outputs; i += sw_kernels_of(plan)->panel) {
        gemm->n = sw_round_up(sw_min(sw_kernels_of(plan)->panel, outputs - i), lanes);
        gemm->b = weights + i * t->kept * t->slabs * t->slab_depth + row * gemm->n;
        gemm->c = (char *)(products + i / SW_SLAB * t->slab_pitch + i % SW_SLAB);
        const float *next = gemm->b + gemm->k * gemm->n;
        gemm->upcoming = next;
        gemm->upcoming_bytes = sw_min(gemm->k * gemm->n, end - next) * 4;
        sw_kernels_of(plan)->gemm_slabs(gemm);
    }
}

/* For each point, K runs over each stretch of parts that are kept, a chunk at a time. */
static void multiply_band(const sw_job *job, float *scratch, const block *b, int64_t channel) {
    const sw_tiled *t = job->plan->state;
    sw_gemm gemm = {.m = b->tiles,
                    .slab_depth = t->slab_depth,
                    .a_pitch = t->slab_pitch,
                    .c_pitch = t->slab_pitch * 4};
    if (t->compact) {
        sw_compact_multiply(job, scratch, b->group, channel, gemm);
        return;
    }
    for (int64_t point = 0; point < t->points; point++) {
        const int32_t *weight_slot = t->weight_slot + point * t->parts;
        const float *inputs = scratch + t->inputs_at + point * t->input_pitch;
        gemm.accumulate = false;
        for (int64_t part = 0, end; part < t->parts; part = end + 1) {
            for (end = part; end < t->parts && weight_slot[end] >= 0;) end++;
            for (int64_t slab = 0, slabs = (end - part) * t->slabs; slab < slabs;
                 slab += t->chunk) {
                gemm.a = inputs + (part * t->slabs + slab) * t->slab_pitch;
                gemm.k = sw_min(t->chunk, slabs - slab) * t->slab_depth;
                multiply_chunk(job, &gemm, scratch + t->products_at + point * t->product_pitch,
                               b->group, channel,
                               (weight_slot[part] * t->slabs + slab) * t->slab_depth);
                gemm.accumulate = true;
            }
        }
        assert(gemm.accumulate); /* the first part is full, so no point is left unwritten */
    }
}

static void scatter_band(const sw_job *job, float *scratch, const block *b, int64_t channel) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_tiled *t = job->plan->state;
    int64_t outputs = sw_min(SW_BAND, problem->out_channels - channel),
            first = b->group * problem->out_channels + channel;
    float widened[SW_BAND];
    const float *bias = sw_load_bias(job, first, outputs, widened);
    int64_t slab = 0, segment = 0;
    do {
        sw_tiled_scatter(job, scratch, &b->segments[segment],
                         scratch + t->products_at + slab * t->slab_pitch, first + slab * SW_SLAB,
                         sw_min(SW_SLAB, outputs - slab * SW_SLAB),
                         bias ? bias + slab * SW_SLAB : NULL);
    } while (next_piece(b, sw_ceil_div(outputs, SW_SLAB), sw_is_channels_last(&problem->y), &slab,
                        &segment));
}

void sw_tiled_run(const sw_job *job, float *scratch, int64_t task) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_tiled *t = job->plan->state;
    block b = {.segments = (void *)(scratch + t->segments_at),
               .group = task / t->ranges / t->blocks};
    list_segments(t, task / t->ranges % t->blocks, &b);
    if (!b.tiles) return;
    /* Unused lanes go through the transforms too, where an old subnormal would be slow. */
    if (t->slab_depth < SW_SLAB)
        memset(scratch + t->window_at, 0, (size_t)t->window_floats * sizeof(float));
    int64_t slab = 0, segment = 0;
    do sw_tiled_gather(job, scratch, &b.segments[segment], b.group, slab);
    while (next_piece(&b, t->slabs, sw_is_channels_last(&problem->x), &slab, &segment));

    const int64_t bands = sw_ceil_div(problem->out_channels, SW_BAND), range = task % t->ranges;
    for (int64_t band = sw_part_start(bands, t->ranges, range);
         band < sw_part_start(bands, t->ranges, range + 1); band++) {
        multiply_band(job, scratch, &b, band * SW_BAND);
        scatter_band(job, scratch, &b, band * SW_BAND);
    }
}
