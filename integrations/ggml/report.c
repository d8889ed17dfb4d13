#include "report.h"

#include <pthread.h>
#include <stdio.h>

#include "host.h"

/* Shared by all of a program's backends. */
static tally total;
static bool waiting, loaded;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_wanted(void) {
    const char *wanted = getenv("STRIDEWISE_GGML_REPORT");
    return wanted && *wanted && strcmp(wanted, "0") != 0;
}

void add_tally(tally *sum, const tally *more) {
    sum->convolutions += more->convolutions;
    sum->matmuls += more->matmuls;
    sum->attentions += more->attentions;
    sum->passes += more->passes;
    sum->chains += more->chains;
    sum->nodes_replaced += more->nodes_replaced;
    sum->nodes_left += more->nodes_left;
}

void report_waiting(void) { waiting = true; }

void report_loaded(void) {
    loaded = true;
    if (is_wanted())
        fprintf(stderr, "Stridewise %s is loaded into ggml %s, with its %s kernels.\n", SW_VERSION,
                ggml_version(), host.isa);
}

void report_graph(const tally *graph) {
    pthread_mutex_lock(&lock);
    add_tally(&total, graph);
    pthread_mutex_unlock(&lock);
}

__attribute__((destructor)) static void report_at_exit(void) {
    if (!is_wanted()) return;
    pthread_mutex_lock(&lock);
    const long nodes = total.nodes_replaced + total.nodes_left;
    if (nodes)
        fprintf(
            stderr,
            "Stridewise took %ld of %ld nodes, as %ld convolutions, %ld matmuls, %ld attentions "
            "and %ld pointwise passes.\n",
            total.nodes_replaced, nodes, total.convolutions, total.matmuls, total.attentions,
            total.passes);
    else if (loaded)
        fputs("Stridewise took nothing: the program ran no graph on its device. It may have chosen "
              "a GPU, or been told to use none.\n",
              stderr);
    else if (waiting && !host.was_asked)
        refuse("the program never loaded the backend that GGML_BACKEND_PATH names");
    pthread_mutex_unlock(&lock);
}
