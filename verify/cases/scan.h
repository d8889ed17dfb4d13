/* Picking cases of every syntax out of a list, a log or a pasted report. */
#ifndef VERIFY_CASES_SCAN_H
#define VERIFY_CASES_SCAN_H

#include "cases/benchdnn_form.h"

/* With no option set. */
benchdnn_state fresh_scan(void);

/* An error starts with "source:line: ", unless `source` is NULL. */
bool scan_text(const char *contents, const char *source, harvest *h, text *error);

/* These begin with the options of `from`, which may be NULL, and leave it as it was. */
bool scan_file(const char *path, const benchdnn_state *from, harvest *h, text *error);
/* Text that holds no case is an error. */
bool scan_argument(const char *argument, const benchdnn_state *from, harvest *h, text *error);

#endif
