/* One of benchdnn's problem descriptors, under the options that are in force. */
#ifndef VERIFY_CASES_BENCHDNN_DESCRIPTOR_H
#define VERIFY_CASES_BENCHDNN_DESCRIPTOR_H

#include "cases/harvest.h"

enum { OPTION_LENGTH = 96 };

/* Zeroed, none is set. */
typedef struct {
    char driver[OPTION_LENGTH], direction[OPTION_LENGTH], types[OPTION_LENGTH];
    char bias_type[OPTION_LENGTH], tag[3][OPTION_LENGTH], batch[OPTION_LENGTH];
    char refused[OPTION_LENGTH]; /* the options in force that change the result and that we lack */
} benchdnn_options;

/* Two entries in a row, or one and the stump of another: not a word of ordinary prose. */
bool looks_like_descriptor(const char *word);

/* No option holds a list. */
bool parse_descriptor(const char *word, const benchdnn_options *o, harvest *h, text *error);

#endif
