/* A problem's activation with its parameters: parsed, printed, checked and drawn at random, all
 * from the table in oracle/activations.c. */
#ifndef VERIFY_CASES_ACTIVATION_H
#define VERIFY_CASES_ACTIVATION_H

#include "base/numbers.h"
#include "base/text.h"
#include "oracle/activations.h"

/* `value` is what follows act=, such as relu or clamp:0:6. */
bool parse_activation(const char *value, swb_problem *p, text *error);
void print_activation(text *line, const swb_problem *p);

/* Whether a convolution of 8-bit integers may have the problem's activation. */
bool check_8_bit_activation(const swb_problem *p, text *error);

/* Draws any activation but SWB_LINEAR that suits the problem, and its parameters. PReLU's slopes
 * are left for the caller to add. */
void draw_activation(swb_problem *p, bool rare_ones_too, generator *g);

/* With as few digits as read back the same. */
void print_exactly(text *line, double number);

void remove_activation(swb_problem *p);

#endif
