/* A context only starts a fiber. Switching with one costs a system call, so jumps do the rest. */
#undef _FORTIFY_SOURCE /* which takes a jump to another stack for a fault */
#include "cuda/host/fiber.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

/* Not a whole number of pages, so that the tops do not compete for one set of the cache. */
enum { STACK_BYTES = 120000 };

static sw_fiber *leaving, *arriving;

static void leave(void) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&leaving->sanitizer_stack, arriving->stack, arriving->bytes);
#endif
}

static void arrive(void) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(arriving->sanitizer_stack, (const void **)&leaving->stack,
                                    &leaving->bytes);
#endif
}

static void begin(void) {
    arrive();
    arriving->fresh = false;
    arriving->body();
}

bool sw_start_fiber(sw_fiber *fiber, void (*body)(void)) {
    if (!fiber->stack) fiber->stack = malloc(STACK_BYTES);
    if (!fiber->stack || getcontext(&fiber->context)) return false;
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    fiber->bytes = STACK_BYTES;
    fiber->body = body;
    fiber->fresh = true;
    makecontext(&fiber->context, begin, 0);
    return true;
}

void sw_switch_fiber(sw_fiber *from, sw_fiber *to) {
    leaving = from;
    arriving = to;
    if (!_setjmp(from->resume)) {
        leave();
        if (arriving->fresh) setcontext(&arriving->context);
        _longjmp(arriving->resume, 1);
    }
    arrive();
}
