/* Picking cases of every syntax out of a list, a log or a pasted report. */
#ifndef VERIFY_CASES_SCAN_H
#define VERIFY_CASES_SCAN_H

#include "cases/harvest.h"

/* An error starts with "source:line: ", unless `source` is NULL. */
bool scan_text(const char *contents, const char *source, harvest *h, text *error);

bool scan_file(const char *path, harvest *h, text *error);

/* As scan_text, but text that holds no case is an error. */
bool scan_argument(const char *argument, harvest *h, text *error);

#endif
