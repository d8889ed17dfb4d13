/* The case strings of ggml's test-backend-ops. */
#ifndef VERIFY_CASES_GGML_FORM_H
#define VERIFY_CASES_GGML_FORM_H

#include "cases/harvest.h"

bool is_ggml_op(const char *name); /* one that we parse */

/* `parameters` is what stands between the parentheses. */
bool parse_ggml_case(const char *op, const char *parameters, harvest *h, text *error);

/* The ggml op that comes closest, such as CONV_2D_DW. */
const char *ggml_op_name(const swb_problem *p);

/* The string that parses to this problem, or NULL if there is none. The caller frees it. */
char *ggml_case_string(const swb_problem *p);

#endif
