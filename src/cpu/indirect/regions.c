#include "cpu/indirect/regions.h"

#include <string.h>

static sw_overlap taps_inside(const sw_axis *axis, int64_t output) {
    return sw_overlap_of(axis, output, 0, axis->dilation, axis->taps);
}

static void begin_at(const sw_axis *axes, const sw_block *block, sw_region *region, int a,
                     int64_t first) {
    const sw_axis *axis = &axes[a];
    const sw_overlap taps = taps_inside(axis, first);
    const int64_t limit = block->first[a] + block->count[a];
    int64_t end = first + 1;
    /* The interior lasts until the last tap leaves the image. */
    if (taps.count == axis->taps)
        end += (axis->in - 1 - taps.source - (axis->taps - 1) * axis->dilation) / axis->stride;
    for (; end < limit; end++) {
        const sw_overlap next = taps_inside(axis, end);
        if (next.skipped != taps.skipped || next.count != taps.count) break;
    }
    region->taps[a] = taps;
    region->outputs.first[a] = first;
    region->outputs.count[a] = sw_min(end, limit) - first;
}

sw_region sw_first_region(const sw_axis *axes, const sw_block *block, bool skips_padding) {
    sw_region region = {.outputs = *block};
    for (int a = 0; a < SW_AXES; a++) {
        if (skips_padding) begin_at(axes, block, &region, a, block->first[a]);
        else region.taps[a].count = axes[a].taps;
    }
    return region;
}

bool sw_next_region(const sw_axis *axes, const sw_block *block, sw_region *region) {
    for (int a = SW_W; a >= SW_N; a--) {
        const int64_t end = region->outputs.first[a] + region->outputs.count[a];
        if (end == block->first[a] + block->count[a]) continue;
        begin_at(axes, block, region, a, end);
        while (++a < SW_AXES) begin_at(axes, block, region, a, block->first[a]);
        return true;
    }
    return false;
}

int64_t sw_even_pixels(const sw_problem_desc *problem, const int64_t *count, int *down,
                       int64_t *calls) {
    int64_t pixels = 1;
    memcpy(calls, count, SW_AXES * sizeof *calls);
    for (int a = SW_W; a >= SW_N; a--) {
        if (count[a] == 1) continue;
        if (pixels == 1) *down = a;
        if (problem->y.stride[a] != pixels * problem->y.stride[*down] ||
            problem->residual.stride[a] != pixels * problem->residual.stride[*down])
            break;
        pixels *= count[a];
        calls[a] = 1;
    }
    return pixels;
}
