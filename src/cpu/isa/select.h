/* Choosing the tables of kernels at run time. */
#ifndef SW_CPU_ISA_SELECT_H
#define SW_CPU_ISA_SELECT_H

#include "cpu/blocks/interface.h"
#include "cpu/words/interface.h"

/* The widest table that this CPU runs, up to the one named (NULL: no limit). NULL if no table of
 * any architecture has that name. */
const sw_kernels *sw_kernels_up_to(const char *limit);

/* The best that this CPU runs, with vectors no wider than those of `kernels`. */
const sw_block_kernels *sw_block_kernels_for(const sw_kernels *kernels);

/* The same for words of one format, or NULL if there are none. */
const sw_word_kernels *sw_word_kernels_for(const sw_kernels *kernels, sw_word_format format);

/* Tells one model of CPU from another; 0 if unknown. */
unsigned sw_cpu_model(void);

#endif
