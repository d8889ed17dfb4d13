/* Picking cases of every syntax out of a list, a log or a pasted report. */
#ifndef VERIFY_CASES_SCAN_H
#define VERIFY_CASES_SCAN_H

#include "cases/benchdnn_form.h"

/* With no option set. */
benchdnn_state fresh_scan(void);

/* These begin with the options of `from`, which may be NULL, and leave it as it was. A file's error
 * starts with "path:line: ". */
bool scan_file(const char *path, const benchdnn_state *from, harvest *h, text *error);
/* Text that holds no case is an error. */
bool scan_argument(const char *argument, const benchdnn_state *from, harvest *h, text *error);

#endif
