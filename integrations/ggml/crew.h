/* Our parallel-for on ggml's own threads. All of them enter each node: the first runs the plan, and
 * the rest wait for its offers. It takes back any that is not accepted, so none is relied on. */
#ifndef PLUGIN_CREW_H
#define PLUGIN_CREW_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    _Alignas(64) atomic_int state;
    void (*body)(void *argument, int worker);
    void *argument;
} seat;

typedef struct {
    seat *seats;
    int threads, capacity;
} crew;

bool crew_resize(crew *c, int threads);

/* An sw_parallel_for, for up to c->threads workers. */
void crew_run(void *user, int workers, void (*body)(void *argument, int worker), void *argument);

void crew_serve(const crew *c, int worker, const atomic_bool *done);

#endif
