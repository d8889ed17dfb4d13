/* The columns of a matmul, in batches that share a matrix of weights. Slices of x that share one
 * count as further columns. In a matmul-id the batches follow from the ids, so each run sorts them
 * into the start of its shared workspace. */
#ifndef SW_CPU_MATMUL_COLUMNS_H
#define SW_CPU_MATMUL_COLUMNS_H

#include "plan/solver.h"

typedef struct {
    int64_t widest, granule; /* of a batch, and what its room is rounded up to */
    int64_t batches, slots;  /* at most; a slot is the room for one column */
    int64_t usual;           /* columns in a batch */
    int64_t table_floats;
} sw_batching;

typedef struct {
    int64_t matrix, first, count, slot; /* `count` is 0 past the last batch */
} sw_batch;

sw_batching sw_plan_batches(const sw_conv *conv, int64_t widest, int64_t granule);
void sw_sort_columns(const sw_job *job, const sw_batching *b);
sw_batch sw_batch_at(const sw_job *job, const sw_batching *b, int64_t index);

const char *sw_batch_weights(const sw_job *job, const sw_batch *batch);

/* Where a batch's column lies in y. Returns how many from it on are neighbours along SW_W. */
int64_t sw_locate_column(const sw_job *job, const sw_batching *b, const sw_batch *batch,
                         int64_t column, int64_t at[SW_AXES]);

#endif
