/* What the parsers have found so far. */
#ifndef VERIFY_CASES_HARVEST_H
#define VERIFY_CASES_HARVEST_H

#include "base/string_map.h"
#include "cases/case.h"

/* In bytes, and in the cases that one descriptor's option lists multiply to. */
enum { LONGEST_LINE = 1 << 20, LONGEST_CASE = 8192, MOST_VARIANTS = 4096 };
#define FAIL_TOO_LONG(error) FAIL(error, "the case is longer than %d bytes", LONGEST_CASE)

typedef struct {
    case_list cases;
    int64_t batch;                /* if not 0, it replaces that of each case found */
    int64_t repeats, descriptors; /* the second counts benchdnn's */
    string_map seen;
    string_map out_of_scope; /* what the cases that we cannot check are, and how many of each */
    int64_t mentions;        /* all of the above, so a caller can tell whether a line held any */
} harvest;

/* Takes over the case, unless one with this key came before. A NULL key means its own form and
 * name. */
void harvest_case(harvest *h, test_case c, const char *key);

/* A case for each direction in the mask, with copies of the strings. */
void harvest_directions(harvest *h, const swb_problem *forward, unsigned directions,
                        const char *given, const char *name);

/* Always true, since such a case is no error. */
PRINTF_LIKE(2) bool harvest_out_of_scope(harvest *h, const char *format, ...);

/* "12 ADD, 3 MUL_MAT with q4_0", most frequent first. Returns their total. */
int64_t describe_out_of_scope(const harvest *h, text *description);

void free_harvest(harvest *h);

#endif
