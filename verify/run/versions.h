/* What a backend can know of, by the version of backend.h that it was built against. */
#ifndef VERIFY_RUN_VERSIONS_H
#define VERIFY_RUN_VERSIONS_H

#include "cases/case.h"

/* The name of an op, scalar type or activation of the problem that came after `version`, or NULL.
 */
const char *first_newer_than(int version, const swb_problem *p);

/* A quantized type that is newer than the backend becomes SWB_OTHER, and goes by its name. */
void name_newer_types(int version, swb_problem *p);

#endif
