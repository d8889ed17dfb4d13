/* The cases that a command line asks for. */
#ifndef CLI_SELECTION_H
#define CLI_SELECTION_H

#include "options.h"

/* `notes` gets lines on what was found and what was left out. Free the list either way. */
bool select_cases(const options *o, case_list *cases, text *notes, text *error);

#endif
