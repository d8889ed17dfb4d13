/* The file of a program's distinct problems, in the syntax of `stridewise test -f`. */
#ifndef PLUGIN_LOG_H
#define PLUGIN_LOG_H

#include "work.h"

/* NULL, or why it failed. Until it is called, the others do nothing. */
const char *open_log(const char *path);

void log_problem(const problem *p, bool with_output_layout);
__attribute__((format(printf, 1, 2))) void log_comment(const char *format, ...);

#endif
