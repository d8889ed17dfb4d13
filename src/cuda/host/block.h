/* Running a kernel's threads on the CPU, in as unkind an order as CUDA allows. */
#ifndef SW_CUDA_HOST_BLOCK_H
#define SW_CUDA_HOST_BLOCK_H

#include <stddef.h>

#include "cuda/arguments.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SW_WARP = 32, SW_MAX_THREADS = 1024, SW_POISON = 0xff /* a NaN in every float type */ };

struct sw_host_launch {
    void (*kernel)(const sw_cuda_arguments *arguments);
    unsigned blocks, threads;
    size_t shared_bytes;
    sw_cuda_arguments arguments;
    struct sw_host_launch *next; /* in a graph */
};

/* False, with a message, if the kernel broke a rule. One thread at a time may call it. */
bool sw_run_blocks(const struct sw_host_launch *launch, char *message, size_t size);

/* The rest is for the running kernel. */
#pragma GCC visibility push(default)

extern struct sw_host_place {
    unsigned block, thread;
    unsigned *shared;
    size_t shared_bytes;
    bool counts; /* see counts.h */
} sw_host_now;

/* Runs once the whole warp has come, on each lane's operands. */
typedef void sw_warp_instruction(void *const operands[SW_WARP]);

/* `line` tells one place in the source from another. */
void sw_host_barrier(int line);
void sw_host_in_warp(sw_warp_instruction *instruction, void *operands, int line);

/* A copy poisons its target at once, and lands when its own thread waits for it. */
void sw_host_copy_async(void *to, const void *from, size_t bytes); /* zeros from NULL */
void sw_host_commit(void);
void sw_host_wait(unsigned pending);

/* Ends the launch. */
__attribute__((noreturn)) void sw_host_fail(const char *rule);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
