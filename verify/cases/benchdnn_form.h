/* benchdnn's problem descriptors, the options around them, and ONEDNN_VERBOSE lines. */
#ifndef VERIFY_CASES_BENCHDNN_FORM_H
#define VERIFY_CASES_BENCHDNN_FORM_H

#include "cases/harvest.h"

enum { OPTION_LENGTH = 96 };

/* Options stay in force from line to line, as in a batch file. Zeroed, none is set. */
typedef struct {
    char driver[OPTION_LENGTH], direction[OPTION_LENGTH], types[OPTION_LENGTH];
    char bias_type[OPTION_LENGTH], tag[3][OPTION_LENGTH], batch[OPTION_LENGTH];
    char refused[OPTION_LENGTH]; /* an option that changes the result and that we lack */
} benchdnn_options;

/* Reads the options and descriptors among a line's words, and ignores the rest. */
bool parse_benchdnn_line(const char *line, benchdnn_options *options, harvest *h, text *error);

/* `line` starts at the marker, such as onednn_verbose. */
bool parse_verbose_line(const char *line, harvest *h, text *error);

#endif
