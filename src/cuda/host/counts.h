/* Counting what a launch would do to a GPU's memory system, since it cannot be timed.
 *
 * A block fetches a 32-byte sector once for each interval between barriers in which it reads any
 * byte of it. That supposes a cache that holds one interval's loads and no more. It needs the
 * different bytes that it reads in its whole run.
 *
 * Shared memory has 32 banks of one word. A warp's access is served 128 bytes at a time, which is
 * eight lanes of chunks or all 32 of words. Each further word that falls on one bank is a conflict.
 * Only ldmatrix, cp.async, load_shared and store_shared are seen. */
#ifndef SW_CUDA_HOST_COUNTS_H
#define SW_CUDA_HOST_COUNTS_H

#include "cuda/host/block.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Accesses to shared memory. Products read by ldmatrix or in chunks. */
enum {
    SW_WORD_READS,
    SW_CHUNK_READS,
    SW_WORD_WRITES,
    SW_CHUNK_WRITES,
    SW_MATRIX_READS,
    SW_KINDS_OF_ACCESS
};

/* Sums over the blocks that ran. */
typedef struct {
    unsigned blocks, sampled_blocks, threads;
    size_t shared_bytes;
    uint64_t fetched[2], needed[2];                                       /* bytes of x and of w */
    uint64_t accesses[SW_KINDS_OF_ACCESS], conflicts[SW_KINDS_OF_ACCESS]; /* by warps */
    uint64_t barriers;
} sw_host_counts;

/* From now on each launch runs no more than `sample` of its blocks, so its results are incomplete,
 * and then calls `report`. NULL ends that. */
void sw_host_count(void (*report)(const sw_host_counts *counts), unsigned sample);

/* Of the devices that are opened after it is set. */
extern int sw_host_multiprocessors;

/* For the running kernel. */
void sw_count_load(unsigned operand, const void *at, size_t bytes);
void sw_count_shared(const void *at, size_t bytes, int kind);

#pragma GCC visibility pop

/* For block.c. The first returns how many blocks to run. Conflicts are counted whenever each lane
 * of a warp has had its turn. */
unsigned sw_begin_counts(const struct sw_host_launch *launch);
void sw_count_block(void);
void sw_count_interval(void);
void sw_count_conflicts(void);
void sw_end_counts(void);

#ifdef __cplusplus
}
#endif

#endif
