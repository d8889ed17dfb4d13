/* benchdnn's command lines and batch files, and ONEDNN_VERBOSE lines. */
#ifndef VERIFY_CASES_BENCHDNN_FORM_H
#define VERIFY_CASES_BENCHDNN_FORM_H

#include "cases/benchdnn_descriptor.h"

/* Options stay in force from line to line, and into and out of a batch file. */
typedef struct benchdnn_state {
    benchdnn_options options;
    const char *file; /* being read, or NULL */
    const struct benchdnn_state *includer;
    bool (*read_batch)(const char *path, struct benchdnn_state *from, harvest *h, text *error);
} benchdnn_state;

/* Reads the options and descriptors among a line's words, and ignores the rest. */
bool parse_benchdnn_line(const char *line, benchdnn_state *state, harvest *h, text *error);

/* Sets an option as our own command line gives it, where a bias has to be asked for. `value` is
 * NULL for one that takes none. */
bool set_benchdnn_option(const char *name, const char *value, benchdnn_state *state, harvest *h,
                         text *error);

/* `line` starts at the marker, such as onednn_verbose. */
bool parse_verbose_line(const char *line, harvest *h, text *error);

#endif
