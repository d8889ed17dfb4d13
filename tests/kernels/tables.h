/* Running one check on every kernel table that this machine can, and on AVX-512's through SIMDe. */
#ifndef TESTS_KERNELS_TABLES_H
#define TESTS_KERNELS_TABLES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cpu/isa/select.h"

typedef struct {
    const char *name;
    void (*check)(const sw_kernels *);
} kernel_test;

/* Each test runs many times on each table, from the same seed. Returns the exit status. */
int run_kernel_tests(const kernel_test *tests, int count);

const sw_block_kernels *draw_block_kernels(const sw_kernels *table);

/* One of the table's kernels for words, or NULL. The emulated table has AVX-VNNI's too. */
const sw_word_kernels *draw_word_kernels(const sw_kernels *table, sw_word_format format);

int64_t draw(int64_t low, int64_t high);

/* Whole numbers from -8 to 8, so that sums are exact in any order. Freed after each run. */
float *draw_floats(int64_t count);
float *copy_floats(const float *values, int64_t count);

#endif
