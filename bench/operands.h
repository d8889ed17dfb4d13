/* Operands for the programs that time or count a run, and do not check its result. */
#ifndef BENCH_OPERANDS_H
#define BENCH_OPERANDS_H

#include <stdbool.h>
#include <stridewise/backend.h>

/* Also readies the problem for a backend. Returns false if there is no memory. */
bool make_operands(swb_problem *problem, swb_buffers *buffers);
void free_operands(swb_buffers *buffers);

#endif
