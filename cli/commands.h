/* The commands. Each gives an exit status, and if it could not start, the reason in `error`. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "options.h"

/* lists.c: test, bench, support and find; report */
int run_list(const options *o, text *error);
int merge_reports(const options *o, text *error);

/* user_data.c: run and judge */
int run_on_user_data(const options *o, text *error);

/* miopen_driver.c: words[0] is conv, convfp16 or the like */
int run_miopen_driver(char *const *words, int count, text *error);

/* help.c */
void print_miopen_help(void);
void print_overview(FILE *stream);
void print_help(command c);

#endif
