/* Packed problems with seeded data, for tests of the library's contract. */
#ifndef TESTS_LIBRARY_FIXTURE_H
#define TESTS_LIBRARY_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stridewise/stridewise.h>

typedef struct {
    sw_layout x, w, y;
    sw_problem problem;
    float *x_data, *w_data;
    const int32_t *ids; /* not owned */
    size_t y_bytes;
} fixture;

/* A square kernel of odd size, padded so that y is as large as x. */
fixture *make_fixture(int64_t channels, int64_t outputs, int64_t groups, int64_t side,
                      int64_t kernel);
/* Its images are as large as each other, so any op that keeps their size fits it. */
fixture *as_op(fixture *f, sw_op op);
fixture *make_doubling(int64_t channels, int64_t side); /* transposed, with a stride of 2 */
fixture *make_matmul(int64_t columns, int64_t rows);    /* on q8_0 */
void free_fixture(fixture *f);

/* NULL if the solver declines. */
sw_plan *plan_on(const fixture *f, int threads, sw_plan_options options);

/* Runs the plan in a dirty, unaligned workspace. The caller frees y. `packed` may be NULL. */
float *run_plan(const fixture *f, const sw_plan *plan, const void *packed);

void assert_refused(sw_status status, sw_status expected, const sw_error *error, const char *words);

#endif
