/* Stacks that take turns on one thread. */
#ifndef SW_CUDA_HOST_FIBER_H
#define SW_CUDA_HOST_FIBER_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

/* All zeros stands for the thread's own stack. */
typedef struct {
    jmp_buf resume;
    void (*body)(void);
    bool fresh;
    void *stack, *sanitizer_stack;
    size_t bytes;
    ucontext_t context;
} sw_fiber;

/* The next switch to it will call `body`, which must not return. False if memory ran out. */
bool sw_start_fiber(sw_fiber *fiber, void (*body)(void));

void sw_switch_fiber(sw_fiber *from, sw_fiber *to);

#endif
