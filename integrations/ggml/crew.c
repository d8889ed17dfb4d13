#include "crew.h"

#include <sched.h>
#include <stdlib.h>

enum { IDLE, OFFERED, TAKEN };
enum { SPINS_BEFORE_YIELDING = 2000 };

bool crew_resize(crew *c, int threads) {
    if (threads > c->capacity) {
        seat *seats = aligned_alloc(_Alignof(seat), (size_t)threads * sizeof *seats);
        if (!seats) return false;
        for (int i = 0; i < threads; i++) atomic_init(&seats[i].state, IDLE);
        free(c->seats);
        c->seats = seats;
        c->capacity = threads;
    }
    c->threads = threads;
    return true;
}

/* Yielding matters when there are more threads than cores. */
static void wait_briefly(int *spins) {
    if (*spins == SPINS_BEFORE_YIELDING) {
        sched_yield();
        return;
    }
    ++*spins;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static bool accept_offer(seat *s, int worker) {
    int state = atomic_load_explicit(&s->state, memory_order_relaxed);
    if (state != OFFERED || !atomic_compare_exchange_strong(&s->state, &state, TAKEN)) return false;
    s->body(s->argument, worker);
    atomic_store_explicit(&s->state, IDLE, memory_order_release);
    return true;
}

void crew_run(void *user, int workers, void (*body)(void *, int), void *argument) {
    seat *seats = ((const crew *)user)->seats;
    for (int i = 1; i < workers; i++) {
        seats[i].body = body;
        seats[i].argument = argument;
        atomic_store_explicit(&seats[i].state, OFFERED, memory_order_release);
    }
    body(argument, 0);
    for (int i = 1; i < workers; i++) accept_offer(&seats[i], i);
    for (int i = 1, spins = 0; i < workers; i++)
        while (atomic_load_explicit(&seats[i].state, memory_order_acquire) != IDLE)
            wait_briefly(&spins);
}

void crew_serve(const crew *c, int worker, const atomic_bool *done) {
    for (int spins = 0; worker < c->threads && !atomic_load_explicit(done, memory_order_acquire);) {
        if (accept_offer(&c->seats[worker], worker)) spins = 0;
        else wait_briefly(&spins);
    }
}
