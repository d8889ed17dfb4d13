/* MIOpenDriver's own data, error measure and limits. */
#ifndef CLI_MIOPEN_MEASURE_H
#define CLI_MIOPEN_MEASURE_H

#include "cases/miopen_form.h"
#include "run/check.h"

/* Free the trial either way. */
bool make_miopen_trial(trial *t, const miopen_command *m, text *error);

/* RMS error over the largest magnitude. NaN if the solver does not run. */
double miopen_error(const worker_settings *settings, const trial *t, const char *solver);
double miopen_limit(swb_type type, bool implicit_gemm);

/* Writes the operands' raw bytes into the current folder. */
bool dump_buffers(const worker_settings *settings, const trial *t, const char *solver, text *error);

#endif
