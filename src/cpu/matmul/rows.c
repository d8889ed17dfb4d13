#include "cpu/matmul/rows.h"

#include <string.h>

#include "cpu/box.h"

/* TurboQuant's signs, then a Hadamard transform. It is orthonormal, so dot products keep their
 * value. */
static void rotate(float x[SW_GROUP]) {
    const uint32_t negated = 0x696B4B4A;
    const float inverse_root = 0.17677669529663688F;
    for (int i = 0; i < SW_GROUP; i++) x[i] *= negated >> i & 1 ? -inverse_root : inverse_root;
#pragma GCC unroll 5
    for (int stage = 0; stage < 5; stage++) {
        float next[SW_GROUP];
        for (ptrdiff_t i = 0; i < SW_GROUP / 2; i++) {
            next[i] = x[2 * i] + x[2 * i + 1];
            next[i + SW_GROUP / 2] = x[2 * i] - x[2 * i + 1];
        }
        memcpy(x, next, sizeof next);
    }
}

const float *sw_read_activations(const sw_job *job, const int64_t column[SW_AXES], int64_t first,
                                 int64_t count, float *to) {
    const sw_problem_desc *problem = &job->plan->problem;
    const bool rotated = sw_traits_of(problem->w.type).flags & SW_ROTATED;
    const char *x =
        job->x + (sw_position_offset(&problem->x, column) + first * problem->x.stride[SW_C]);
    if (problem->x.type == SW_F32 && problem->x.stride[SW_C] == 4 && (uintptr_t)x % 4 == 0 &&
        count % SW_UNIT == 0 && !rotated)
        return (const void *)x;
    sw_copy_box(sw_kernels_of(job->plan), (int64_t[]){1, 1, 1, 1, count}, to,
                &(sw_strides){.type = SW_F32, .stride[SW_C] = 4}, x, &problem->x);
    memset(to + count, 0, (size_t)(sw_round_up(count, SW_UNIT) - count) * sizeof *to);
    for (int64_t i = 0; rotated && i < count; i += SW_GROUP) rotate(to + i);
    return to;
}

bool sw_weights_are_contiguous(const sw_problem_desc *problem) {
    const sw_type_traits f = sw_traits_of(problem->w.type);
    return problem->w.stride[SW_C] == f.bytes || problem->matmul.k == f.length;
}

/* A block of zero bytes holds zeros, in every type. */
static void copy_blocks(const sw_problem_desc *problem, const char *w, int64_t count, sw_stage *s) {
    const sw_type_traits f = sw_traits_of(problem->w.type);
    const int64_t blocks = count / f.length;
    s->count = sw_round_up(count, SW_UNIT);
    for (int64_t row = 0; row < s->rows; row++) {
        for (int64_t i = 0; i < blocks; i++)
            memcpy(s->copy[row] + i * f.bytes,
                   w + (row * problem->w.stride[SW_W] + i * problem->w.stride[SW_C]),
                   (size_t)f.bytes);
        memset(s->copy[row] + blocks * f.bytes, 0,
               (size_t)((s->count / f.length - blocks) * f.bytes));
    }
}

void sw_stage_weights(const sw_problem_desc *problem, const char *w, int64_t rows, int64_t first,
                      int64_t count,
                      void (*use)(const sw_stage *piece, int64_t row, const void *argument),
                      const void *argument) {
    const int64_t length = sw_traits_of(problem->w.type).length, end = first + count;
    sw_stage s;
    s.w = w + first / length * problem->w.stride[SW_C];
    s.rows = rows;
    s.pitch = problem->w.stride[SW_W];
    s.first = first;
    s.count = sw_weights_are_contiguous(problem) ? count / SW_UNIT * SW_UNIT : 0;
    if (s.count) use(&s, 0, argument);
    s.w = s.copy[0];
    s.pitch = sizeof s.copy[0];
    for (s.first += s.count; s.first < end; s.first += SW_LONGEST_BLOCK)
        for (int64_t row = 0; row < rows; row += SW_STAGED_ROWS) {
            s.rows = sw_min(SW_STAGED_ROWS, rows - row);
            copy_blocks(
                problem,
                w + (row * problem->w.stride[SW_W] + s.first / length * problem->w.stride[SW_C]),
                sw_min(SW_LONGEST_BLOCK, end - s.first), &s);
            use(&s, row, argument);
        }
}

typedef struct {
    const sw_plan *plan;
    float *to;
    int64_t first, pitch;
} dequantization;

static void dequantize_piece(const sw_stage *s, int64_t row, const void *argument) {
    const dequantization *d = argument;
    sw_block_kernels_of(d->plan)->dequantize[d->plan->problem.w.type](
        &(sw_rows){.to = (char *)(d->to + row * d->pitch + (s->first - d->first)),
                   .from = s->w,
                   .rows = s->rows,
                   .columns = s->count,
                   .to_pitch = 4 * d->pitch,
                   .from_pitch = s->pitch});
}

void sw_read_weights(const sw_plan *plan, const char *w, int64_t rows, int64_t first, int64_t count,
                     float *to, int64_t pitch) {
    const sw_problem_desc *problem = &plan->problem;
    if (sw_is_quantized(problem->w.type))
        sw_stage_weights(problem, w, rows, first, count, dequantize_piece,
                         &(dequantization){plan, to, first, pitch});
    else
        sw_copy_box(sw_kernels_of(plan), (int64_t[]){1, 1, 1, rows, count}, to,
                    &(sw_strides){SW_F32, {[SW_W] = 4 * pitch, [SW_C] = 4}},
                    w + first * problem->w.stride[SW_C], &problem->w);
}
