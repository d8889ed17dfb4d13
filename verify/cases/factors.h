/* What multiplies and shifts a problem's operands: the gate, scales and zero points, and the
 * residual's place in the epilogue. The parser, the printer, the shrinker and the diagnosis all
 * read one table of them. */
#ifndef VERIFY_CASES_FACTORS_H
#define VERIFY_CASES_FACTORS_H

#include "cases/case.h"

/* The scale comes last, since the others may need it. */
typedef enum {
    X_ZERO_POINT,
    W_ZERO_POINT,
    RESIDUAL_ZERO_POINT,
    Y_ZERO_POINT,
    RESIDUAL_SCALE,
    Y_SCALE,
    RESIDUAL_LAST,
    THE_GATE,
    THE_SCALE /* of 8-bit sums; PReLU's slopes count as part of the activation */
} factor_kind;
enum { FACTORS = THE_SCALE + 1 };

const char *factor_words(factor_kind f); /* "x's zero point" */
bool has_factor(const swb_problem *p, factor_kind f);
int first_factor(const swb_problem *p); /* -1 if it has none */

/* Removes whatever needs it too. */
void remove_factor(swb_problem *p, factor_kind f);
void remove_operand(swb_problem *p, swb_operand o);

/* Each adds a packed operand, for x and y as they are. */
void add_scale(swb_problem *p, swb_type type);
void add_gate(swb_problem *p, swb_type type);

bool check_factors(const swb_problem *p, text *error);

/* The keys of our own form for those that are numbers, such as x-zero-point. -1 for any other. */
int find_factor_key(const char *word, size_t length);
bool parse_factor(swb_problem *p, factor_kind f, const char *value, text *error);
void print_factors(text *line, const swb_problem *p);

#endif
