/* Runs a graph on ggml's CPU backend, with each piece of our work put in as a custom op. So there
 * is one set of threads, and no hand-over between backends. */
#ifndef PLUGIN_RUNNER_H
#define PLUGIN_RUNNER_H

#include "graph.h"

typedef struct runner runner;

runner *create_runner(void);
void free_runner(runner *r);
void set_threads(runner *r, int threads);
ggml_backend_t cpu_backend_of(const runner *r);
enum ggml_status run_graph(runner *r, const graph *g);

#endif
