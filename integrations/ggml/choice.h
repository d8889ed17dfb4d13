/* Which work is ours. docs/ggml.md has the measurements behind the rules. */
#ifndef PLUGIN_CHOICE_H
#define PLUGIN_CHOICE_H

#include "work.h"

void learn_rival(void);

/* Whether attention and pointwise chains are ours. */
bool takes_chains(void);

/* Also true where ggml's CPU backend would abort on the strides. */
bool is_faster_here(const tensor *node, const problem *p);

/* Whether a matmul on these weights is ours however few its columns. */
bool is_always_faster_here(const problem *p);

#endif
