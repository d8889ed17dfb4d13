#include "miopen_measure.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "arrays/operand_files.h"

#define MOST_OPERATIONS_IN_FULL 2e10

/* The driver's ranges, though not its very numbers. */
static double *draw_values(const swb_tensor *t, swb_operand o) {
    double *values = allocate(tensor_elements(t), sizeof *values),
           low = t->type == SWB_F16 ? -1.0 / 3 : -0.5;
    for (int64_t i = 0; i < tensor_elements(t); i++) {
        double unit = (double)random_at(o, (uint64_t)i) * 0x1p-64;
        values[i] = o == SWB_X   ? 0.01 * unit
                    : o == SWB_W ? 0.01 * (low + unit * (0.5 - low))
                                 : (double)(i % 8) + unit;
    }
    return values;
}

bool make_miopen_trial(trial *t, const miopen_command *m, text *error) {
    const swb_problem *p = &m->problem;
    begin_trial(t, &(call){.problem = *p},
                (recipe){.complete = operation_count(p) <= MOST_OPERATIONS_IN_FULL});
    t->varied = true;
    for (swb_operand o = SWB_X; o <= SWB_BIAS; o++) {
        if (o == SWB_Y || !p->operand[o].rank) continue;
        operand_file file = {0};
        if (m->files[o] && !read_operand(m->files[o], p, o, &file, error)) return false;
        t->values[o] = m->files[o] ? file.values : draw_values(&p->operand[o], o);
        image_free(&file.raw);
    }
    finish_trial(t);
    return true;
}

/* The caller frees it. NULL if the solver does not run. */
static double *output_of(const worker_settings *settings, const trial *t, const char *solver) {
    worker w = {.settings = *settings};
    outcome o;
    plan_call(&w, &t->call, solver, &o);
    if (o.verdict == PASS) run_trial(&w, t, &o);
    double *got = o.got;
    o.got = NULL;
    free_outcome(&o);
    worker_destroy(&w);
    return got;
}

double miopen_error(const worker_settings *settings, const trial *t, const char *solver) {
    double *got = output_of(settings, t, solver), squares = 0, largest = DBL_MIN, count = 0;
    if (!got) return NAN;
    for (int64_t index = 0; index < t->expected.stretches; index++) {
        stretch_of_row s = stretch_at(&t->expected, index);
        for (int64_t i = s.first; i < s.first + s.count; i++, count++) {
            double expected = t->expected.value[i];
            squares += (got[i] - expected) * (got[i] - expected);
            largest = fmax(largest, fmax(fabs(got[i]), fabs(expected)));
        }
    }
    free(got);
    return sqrt(squares / fmax(count, 1)) / largest;
}

double miopen_limit(swb_type type, bool implicit_gemm) {
    return (type == SWB_F32   ? 1.5e-6
            : type == SWB_F16 ? 8.2e-3
                              : 6.56e-2) *
           (implicit_gemm ? 10 : 1);
}

bool dump_buffers(const worker_settings *settings, const trial *t, const char *solver,
                  text *error) {
    static const char *const names[] = {"dump_in.bin", "dump_wei.bin", "dump_fwd_out_gpu.bin",
                                        "dump_bias.bin"};
    double *got = output_of(settings, t, solver);
    bool good = got || FAIL(error, "%s gave no output to dump", solver);
    for (int o = SWB_X; o <= SWB_BIAS && good; o++)
        if (t->call.problem.operand[o].rank)
            good = write_operand(names[o], &t->call.problem.operand[o],
                                 o == SWB_Y ? got : t->values[o], error);
    free(got);
    return good;
}
