/* A context only starts a fiber. Switching with one costs a system call, so jumps do the rest. */
#undef _FORTIFY_SOURCE /* which takes a jump to another stack for a fault */
#include "cuda/host/fiber.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

/* Not a whole number of pages, so that the tops do not compete for one set of the cache. */
enum { STACK_BYTES = 120000 };

/* The compiler's own jumps are quicker, and ASan does not wipe the stack's red zones at each. */
#ifdef __x86_64__
#define MARK(place) __builtin_setjmp((void **)(place))
#define JUMP(place) __builtin_longjmp((void **)(place), 1)
#else
#define MARK(place) _setjmp(place)
#define JUMP(place) _longjmp(place, 1)
#endif

static sw_fiber *leaving, *arriving;

__attribute__((noinline, no_sanitize_address)) static void leave(void) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&leaving->sanitizer_stack, arriving->stack, arriving->bytes);
#endif
    if (arriving->fresh) setcontext(&arriving->context);
    JUMP(arriving->resume);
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
    free(fiber->stack);
    fiber->stack = malloc(STACK_BYTES);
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
    if (!MARK(from->resume)) leave();
    arrive();
}
