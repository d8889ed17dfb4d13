/* What the plug-in has done, and telling the user if STRIDEWISE_GGML_REPORT asks for it. */
#ifndef PLUGIN_REPORT_H
#define PLUGIN_REPORT_H

typedef struct {
    long convolutions, matmuls, attentions, passes;
    long chains; /* of im2col and matmul, among the convolutions */
    long nodes_replaced, nodes_left;
} tally;

void add_tally(tally *sum, const tally *more);

void report_loaded(void);
/* Adds a graph to what is reported as the program ends. */
void report_graph(const tally *graph);
/* The plug-in is preloaded, and waits for the program to load it as a backend. */
void report_waiting(void);

#endif
