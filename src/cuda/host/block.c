/* Each warp runs alone from one barrier to the next, in a new order each time, and each of its
 * lanes from one warp instruction to the next. So a thread that does not wait for a value seldom
 * finds it. The orders depend on nothing but the launch, so that a failure repeats. */
#include "cuda/host/block.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/host/counts.h"
#include "cuda/host/fiber.h"

enum { MAX_COPIES = 96, FINISHED = 0 };

typedef struct {
    void *to;
    const void *from;
    unsigned bytes, commit;
} copy;

typedef struct {
    int line;                         /* where it waits, or FINISHED */
    sw_warp_instruction *instruction; /* NULL at a barrier */
    unsigned copy_count, commits;
    sw_fiber fiber;
    copy copies[MAX_COPIES];
} thread;

struct sw_host_place sw_host_now;

static thread threads[SW_MAX_THREADS];
static unsigned started_threads;
static sw_fiber scheduler;
static const struct sw_host_launch *running;
static const char *broken_rule;
static uint32_t random_state;

/* Of the warp whose turn it is. */
static void *operands[SW_WARP];
static unsigned lane_step, lanes_left;

static unsigned random_below(unsigned count) {
    random_state = random_state * 1664525 + 1013904223;
    return (random_state >> 16) % count;
}

static void pass_on(int line, sw_warp_instruction *instruction) {
    const unsigned own = sw_host_now.thread;
    threads[own].line = line;
    threads[own].instruction = instruction;
    sw_host_now.thread = own / SW_WARP * SW_WARP + (own + lane_step) % SW_WARP;
    sw_switch_fiber(&threads[own].fiber,
                    --lanes_left ? &threads[sw_host_now.thread].fiber : &scheduler);
}

static void run_thread(void) {
    for (;;) {
        threads[sw_host_now.thread].copy_count = 0;
        running->kernel(&running->arguments);
        pass_on(FINISHED, NULL);
    }
}

void sw_host_barrier(int line) { pass_on(line, NULL); }

void sw_host_in_warp(sw_warp_instruction *instruction, void *own_operands, int line) {
    operands[sw_host_now.thread % SW_WARP] = own_operands;
    pass_on(line, instruction);
}

void sw_host_fail(const char *rule) {
    broken_rule = rule;
    for (;;) sw_switch_fiber(&threads[sw_host_now.thread].fiber, &scheduler);
}

void sw_host_copy_async(void *to, const void *from, size_t bytes) {
    thread *own = &threads[sw_host_now.thread];
    if (own->copy_count == MAX_COPIES) sw_host_fail("copies pile up without a wait");
    own->copies[own->copy_count++] = (copy){to, from, (unsigned)bytes, own->commits};
    memset(to, SW_POISON, bytes);
}

void sw_host_commit(void) { threads[sw_host_now.thread].commits++; }

void sw_host_wait(unsigned pending) {
    thread *own = &threads[sw_host_now.thread];
    const copy *c = own->copies;
    for (; own->copy_count && own->commits - c->commit > pending; own->copy_count--, c++) {
        if (c->from) memcpy(c->to, c->from, c->bytes);
        else memset(c->to, 0, c->bytes);
    }
    memmove(own->copies, c, own->copy_count * sizeof *c);
}

/* Whether these threads all wait at one place. If not, it notes the first that differs. */
static bool are_together(unsigned first, unsigned count, unsigned step) {
    const thread *leader = &threads[first];
    for (unsigned t = first; t < first + count && !broken_rule; t += step) {
        if (threads[t].line == leader->line && threads[t].instruction == leader->instruction)
            continue;
        sw_host_now.thread = t;
        broken_rule = leader->instruction || threads[t].instruction ? "a divergent warp instruction"
                                                                    : "a divergent barrier";
    }
    return !broken_rule;
}

static void run_warp(unsigned first) {
    for (;;) {
        sw_host_now.thread = first + random_below(SW_WARP);
        lane_step = 2 * random_below(SW_WARP / 2) + 1;
        lanes_left = SW_WARP;
        sw_switch_fiber(&scheduler, &threads[sw_host_now.thread].fiber);
        if (sw_host_now.counts) sw_count_conflicts();
        if (!are_together(first, SW_WARP, 1) || !threads[first].instruction) return;
        threads[first].instruction(operands);
    }
}

static void run_block(void) {
    const unsigned warps = running->threads / SW_WARP;
    memset(sw_host_now.shared, SW_POISON, sw_host_now.shared_bytes);
    if (sw_host_now.counts) sw_count_block();
    do {
        if (sw_host_now.counts) sw_count_interval();
        const unsigned first = random_below(warps), step = random_below(2) ? 1 : warps - 1;
        for (unsigned i = 0; i < warps && !broken_rule; i++)
            run_warp((first + i * step) % warps * SW_WARP);
    } while (are_together(0, running->threads, SW_WARP) && threads->line != FINISHED);
}

bool sw_run_blocks(const struct sw_host_launch *launch, char *message, size_t size) {
    running = launch;
    random_state = launch->blocks + launch->arguments.bytes[SW_AT_X];
    sw_host_now = (struct sw_host_place){.shared_bytes = launch->shared_bytes};
    while (started_threads < launch->threads &&
           sw_start_fiber(&threads[started_threads].fiber, run_thread))
        started_threads++;
    const bool ready = started_threads >= launch->threads &&
                       !posix_memalign((void **)&sw_host_now.shared, 16, launch->shared_bytes);
    broken_rule = ready ? NULL : "no memory";
    const unsigned blocks = sw_begin_counts(launch);
    /* Backwards, since no block may count on an earlier one. A sample is spread evenly. */
    for (unsigned i = blocks; i && !broken_rule; i--) {
        sw_host_now.block =
            (unsigned)((2 * (uint64_t)i - 1) * launch->blocks / (2 * (uint64_t)blocks));
        run_block();
    }
    sw_end_counts();
    free(sw_host_now.shared);
    if (!broken_rule) return true;
    snprintf(message, size, "%s, in thread %u of block %u", broken_rule, sw_host_now.thread,
             sw_host_now.block);
    started_threads = 0;
    return false;
}
