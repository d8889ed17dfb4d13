/* The ways in which a kernel might misread, or miswrite, one operand's bytes. */
#ifndef VERIFY_DIAGNOSE_MISREADINGS_H
#define VERIFY_DIAGNOSE_MISREADINGS_H

#include "cases/case.h"
#include "judge/verdict.h"

typedef struct {
    swb_tensor tensor; /* as the kernel sees it; its offset is the origin */
    fault fault;
    char words[224];
} misreading;

typedef struct {
    misreading *items; /* the caller frees them */
    int count;
} misreadings;

/* No two address the same bytes; the plainer account of them is kept. */
misreadings list_misreadings(const swb_problem *p, swb_operand operand);

#endif
