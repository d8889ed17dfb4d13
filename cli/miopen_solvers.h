/* MIOpen's solver ids, and the families of ours that they stand for. */
#ifndef CLI_MIOPEN_SOLVERS_H
#define CLI_MIOPEN_SOLVERS_H

#include "base/numbers.h"
#include "base/text.h"

enum { MIOPEN_IMPLICIT_GEMM = 5 };

/* MIOpen's nearest solver for a family of ours, and its other ids of that kind. */
typedef struct {
    const char *family, *name, *other_ids;
    int id, algorithm;
} miopen_solver;

const miopen_solver *nearest_miopen_solver(const char *ours);

/* Our name for -S, or NULL for the fastest. */
bool wanted_solver(const char *given, const char **wanted, text *error);

#endif
