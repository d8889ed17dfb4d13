#include "cuda/host/counts.h"

#include <stdlib.h>

enum { SECTOR_BYTES = 32, BANKS = 32, COUNTED_OPERANDS = 2 };

int sw_host_multiprocessors = 16;

static void (*listener)(const sw_host_counts *counts);
static unsigned sample_size;
static sw_host_counts counts;
static uint32_t block, interval; /* numbered from 1 */

/* For each byte the last block that read it, and for each sector the last interval. */
static struct {
    uintptr_t base;
    uint32_t *bytes, *sectors;
} seen[COUNTED_OPERANDS];

/* What each lane has accessed in its turn. The accesses of one kind are matched into instructions
 * from the last backwards, since lanes differ in how many loads they do before the products. */
typedef struct {
    uint32_t word, words;
} access;

static struct lane {
    access *list;
    size_t count, room;
} lanes[SW_KINDS_OF_ACCESS][SW_WARP];

void sw_host_count(void (*report)(const sw_host_counts *counts), unsigned sample) {
    listener = report;
    sample_size = sample;
}

unsigned sw_begin_counts(const struct sw_host_launch *launch) {
    sw_host_now.counts = listener;
    if (!listener) return launch->blocks;
    counts = (sw_host_counts){
        .blocks = launch->blocks, .threads = launch->threads, .shared_bytes = launch->shared_bytes};
    block = interval = 0;
    for (int o = 0; o < COUNTED_OPERANDS; o++) {
        const size_t bytes = launch->arguments.bytes[o];
        seen[o].base = (uintptr_t)launch->arguments.base[o];
        seen[o].bytes = calloc(bytes + 1, sizeof(uint32_t));
        seen[o].sectors = calloc(bytes / SECTOR_BYTES + 2, sizeof(uint32_t));
    }
    return launch->blocks < sample_size ? launch->blocks : sample_size;
}

void sw_count_block(void) { counts.sampled_blocks = ++block; }

/* A block has one barrier fewer than it has intervals. */
void sw_count_interval(void) { counts.barriers = ++interval - block; }

void sw_count_load(unsigned operand, const void *at, size_t bytes) {
    if (operand >= COUNTED_OPERANDS) return;
    if (!seen[operand].bytes || !seen[operand].sectors) sw_host_fail("no memory to count loads");
    for (uintptr_t byte = (uintptr_t)at; byte < (uintptr_t)at + bytes; byte++) {
        uint32_t *reader = &seen[operand].bytes[byte - seen[operand].base],
                 *fetch = &seen[operand]
                               .sectors[byte / SECTOR_BYTES - seen[operand].base / SECTOR_BYTES];
        counts.needed[operand] += *reader != block;
        counts.fetched[operand] += *fetch != interval ? SECTOR_BYTES : 0;
        *reader = block;
        *fetch = interval;
    }
}

void sw_count_shared(const void *at, size_t bytes, int kind) {
    struct lane *own = &lanes[kind][sw_host_now.thread % SW_WARP];
    if (own->count == own->room) {
        access *longer = realloc(own->list, (2 * own->room + 1) * sizeof *longer);
        if (!longer) sw_host_fail("no memory to count accesses");
        own->list = longer;
        own->room = 2 * own->room + 1;
    }
    own->list[own->count++] =
        (access){(uint32_t)((const unsigned *)at - sw_host_now.shared), (uint32_t)bytes / 4};
}

static const access *from_last(const struct lane *l, size_t n) {
    return n < l->count ? &l->list[l->count - 1 - n] : NULL;
}

/* Among lanes that are served together, in their n-th access from the last. Those that name the
 * same words share one broadcast. */
static unsigned conflicts_among(const struct lane *first, unsigned count, size_t n) {
    unsigned load[BANKS] = {0}, most = 1;
    for (const struct lane *l = first; l < first + count; l++) {
        const access *own = from_last(l, n);
        for (const struct lane *earlier = first; earlier < l && own; earlier++)
            if (from_last(earlier, n) && from_last(earlier, n)->word == own->word) own = NULL;
        for (uint32_t i = 0; own && i < own->words; i++)
            if (++load[(own->word + i) % BANKS] > most) most++;
    }
    return most - 1;
}

void sw_count_conflicts(void) {
    for (int kind = 0; kind < SW_KINDS_OF_ACCESS; kind++) {
        struct lane *all = lanes[kind];
        const struct lane *longest = all;
        for (int l = 0; l < SW_WARP; l++)
            longest = all[l].count > longest->count ? &all[l] : longest;
        counts.accesses[kind] += longest->count;
        for (size_t n = 0; n < longest->count; n++) {
            const unsigned together = BANKS / from_last(longest, n)->words;
            for (unsigned l = 0; l < SW_WARP; l += together)
                counts.conflicts[kind] += conflicts_among(all + l, together, n);
        }
        for (int l = 0; l < SW_WARP; l++) all[l].count = 0;
    }
}

void sw_end_counts(void) {
    if (!listener) return;
    for (int o = 0; o < COUNTED_OPERANDS; o++) {
        free(seen[o].bytes);
        free(seen[o].sectors);
    }
    listener(&counts);
}
