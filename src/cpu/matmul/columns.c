#include "cpu/matmul/columns.h"

#include <string.h>

#include "core/matmul.h"

/* The table holds the batches, then the columns in their order, then a count for each expert. */
static int64_t *sorted_columns(const sw_job *job, const sw_batching *b) {
    return (int64_t *)((sw_batch *)job->shared + b->batches);
}

static int64_t matrix_count(const sw_conv *conv) {
    return conv->w_extent[SW_D] * conv->w_extent[SW_H];
}

sw_batching sw_plan_batches(const sw_conv *conv, int64_t widest, int64_t granule) {
    const int64_t matrices = matrix_count(conv), columns = conv->pixels;
    const int64_t each = sw_ceil_div(columns, matrices), cuts = sw_ceil_div(each, widest);
    sw_batching b = {.granule = granule, .usual = sw_ceil_div(each, cuts)};
    if (conv->op == SW_OP_MATMUL) {
        b.widest = sw_min(sw_round_up(b.usual, granule), each);
        b.batches = matrices * sw_ceil_div(each, b.widest);
        b.slots = sw_times(b.batches, sw_round_up(b.widest, granule));
        return b;
    }
    b.widest = sw_min(widest, columns);
    b.batches = sw_min(columns, matrices + columns / b.widest);
    b.slots = sw_plus(columns, sw_times(b.batches, granule - 1));
    int64_t words =
        sw_plus(sw_times(b.batches, sizeof(sw_batch) / sizeof(int64_t)), columns + matrices);
    b.table_floats = sw_round_up(sw_times(words, 2), SW_LINE_FLOATS);
    return b;
}

void sw_sort_columns(const sw_job *job, const sw_batching *b) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->op == SW_OP_MATMUL) return;
    sw_batch *batch = job->shared;
    int64_t *sorted = sorted_columns(job, b), *next = sorted + conv->pixels, at[SW_AXES] = {0};
    memset(job->shared, 0, (size_t)b->table_floats * sizeof(float));
    do next[sw_expert_at(conv, job->ids, at)]++;
    while (sw_next_index(at, conv->y_extent, SW_AXES));
    for (int64_t expert = 0, first = 0, slot = 0; expert < matrix_count(conv); expert++) {
        const int64_t end = first + next[expert];
        for (next[expert] = first; first < end; batch++) {
            *batch = (sw_batch){expert, first, sw_min(b->widest, end - first), slot};
            first += batch->count;
            slot += sw_round_up(batch->count, b->granule);
        }
    }
    for (int64_t column = 0; column < conv->pixels; column++) {
        sorted[next[sw_expert_at(conv, job->ids, at)]++] = column;
        sw_next_index(at, conv->y_extent, SW_AXES);
    }
}

sw_batch sw_batch_at(const sw_job *job, const sw_batching *b, int64_t index) {
    const sw_conv *conv = &job->plan->conv;
    if (conv->op == SW_OP_MATMUL_ID) return ((const sw_batch *)job->shared)[index];
    const int64_t cuts = b->batches / matrix_count(conv), first = index % cuts * b->widest;
    return (sw_batch){index / cuts, first,
                      sw_min(b->widest, conv->pixels / matrix_count(conv) - first),
                      index * sw_round_up(b->widest, b->granule)};
}

const char *sw_batch_weights(const sw_job *job, const sw_batch *batch) {
    const sw_conv *conv = &job->plan->conv;
    return job->w + (batch->matrix / conv->w_extent[SW_H] * conv->w.stride[SW_D] +
                     batch->matrix % conv->w_extent[SW_H] * conv->w.stride[SW_H]);
}

int64_t sw_locate_column(const sw_job *job, const sw_batching *b, const sw_batch *batch,
                         int64_t column, int64_t at[SW_AXES]) {
    const sw_conv *conv = &job->plan->conv;
    const bool sorted = conv->op == SW_OP_MATMUL_ID;
    const int64_t number =
        sorted ? sorted_columns(job, b)[batch->first + column] : batch->first + column;
    int64_t slice = number / conv->y_extent[SW_W], matrix = batch->matrix;
    at[SW_N] = at[SW_D] = 0;
    at[SW_H] = slice;
    at[SW_W] = number % conv->y_extent[SW_W];
    if (sorted) return 1;
    for (int a = SW_H; a > SW_N; a--) {
        const int64_t sharing = conv->y_extent[a] / conv->w_extent[a];
        at[a] = matrix % conv->w_extent[a] * sharing + slice % sharing;
        matrix /= conv->w_extent[a];
        slice /= sharing;
    }
    return sw_min(conv->y_extent[SW_W] - at[SW_W], batch->count - column);
}
