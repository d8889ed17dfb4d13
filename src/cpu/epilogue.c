#include "cpu/epilogue.h"

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/interleave.h"
#include "cpu/row_order.h"

enum { EMITTED_CHANNELS = 256 }; /* whose factors are widened at once */

char *sw_output_address(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    return job->y + sw_box_offset(&job->plan->problem.y, at);
}

static const char *residual_address(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    return problem->has_residual ? job->residual + sw_box_offset(&problem->residual, at) : NULL;
}

/* A NULL operand gives zeros. */
static const float *load_channels(const sw_job *job, const char *operand, const sw_strides *strides,
                                  int64_t first, int64_t count, float *to) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_kernels *kernels = sw_kernels_of(job->plan);
    const int64_t step = strides->stride[SW_C];
    if (!operand) {
        memset(to, 0, (size_t)count * sizeof *to);
    } else if (problem->phases.count > 1 || strides->type == SW_I32 || count < kernels->lanes) {
        for (int64_t i = 0; i < count; i++)
            to[i] = (float)sw_load_wide(strides->type,
                                        operand + sw_output_channel(problem, first + i) * step);
    } else if (strides->type == SW_F32 && step == 4 && count % SW_MAX_LANES == 0 &&
               (uintptr_t)operand % sizeof(float) == 0) {
        return (const float *)(const void *)operand + first;
    } else {
        sw_copy_box(kernels, (int64_t[]){1, 1, 1, 1, count}, to,
                    &(sw_strides){SW_F32, {[SW_C] = 4}}, operand + first * step, strides);
    }
    for (int64_t i = count; i < sw_round_up(count, SW_MAX_LANES); i++) to[i] = 0;
    return to;
}

const float *sw_load_bias(const sw_job *job, int64_t first, int64_t count, float *to) {
    const sw_problem_desc *problem = &job->plan->problem;
    if (!problem->has_bias || problem->integer) return NULL;
    return load_channels(job, job->bias, &problem->bias, first, count, to);
}

/* Integer sums that go to y as they are can be moved as f32 is. */
static bool stores_bare_integers(const sw_problem_desc *problem) {
    return problem->y.type == SW_I32 && !problem->has_bias && !problem->has_residual &&
           !problem->activation.kind && !problem->has_factor;
}

/* The kernels finish in f32, which is not exact on integers, and have no conversions for int32. */
static bool needs_f64(const sw_problem_desc *problem) {
    return problem->integer && !stores_bare_integers(problem) &&
           (!problem->has_factor || problem->y.type == SW_I32 || problem->residual.type == SW_I32);
}

static sw_epilogue epilogue_without_channels(const sw_problem_desc *problem) {
    return (sw_epilogue){.activation = problem->activation,
                         .rescaling = problem->rescaling,
                         .y_type = stores_bare_integers(problem) ? SW_F32 : problem->y.type,
                         .residual_type = problem->residual.type};
}

static sw_epilogue epilogue_for(const sw_job *job, int64_t first, int64_t count, float *scratch) {
    const sw_problem_desc *problem = &job->plan->problem;
    sw_epilogue e = epilogue_without_channels(problem);
    if (!problem->has_factor) return e;
    *(problem->integer ? &e.scale : &e.slope) =
        load_channels(job, job->factor, &problem->factor, first, count, scratch);
    if (problem->integer)
        e.bias = load_channels(job, job->bias, &problem->bias, first, count,
                               scratch + sw_channel_floats(count) / 2);
    return e;
}

bool sw_can_store_directly(const sw_problem_desc *problem, int axis) {
    const sw_epilogue e = epilogue_without_channels(problem);
    for (int a = 0; a < SW_BOX_AXES && problem->has_residual; a++)
        if (problem->residual.stride[a] != problem->y.stride[a]) return false;
    return sw_is_simple(&e) && problem->y.stride[axis] == sizeof(float) && !problem->integer &&
           problem->phases.count == 1;
}

sw_direct_store sw_direct_store_at(const sw_job *job, const int64_t at[SW_BOX_AXES]) {
    const sw_problem_desc *problem = &job->plan->problem;
    return (sw_direct_store){problem->activation, problem->rescaling.residual_scale,
                             residual_address(job, at)};
}

bool sw_can_finish_rows(const sw_problem_desc *problem) {
    const sw_strides *y = &problem->y, *residual = &problem->residual;
    return problem->phases.count == 1 && !needs_f64(problem) &&
           y->stride[SW_C] == sw_type_size(y->type) &&
           (!problem->has_residual || residual->stride[SW_C] == sw_type_size(residual->type));
}

void sw_move_finish(const sw_job *job, sw_finish *finish, const int64_t at[SW_BOX_AXES]) {
    finish->y = sw_output_address(job, at);
    finish->residual = residual_address(job, at);
}

sw_finish sw_finish_at(const sw_job *job, const int64_t at[SW_BOX_AXES], int64_t channels, int down,
                       float *scratch) {
    const sw_problem_desc *problem = &job->plan->problem;
    sw_finish finish = {.epilogue = epilogue_for(job, at[SW_C], channels, scratch),
                        .channels = SW_ALONG_COLUMNS,
                        .columns = channels,
                        .residual_pitch = problem->residual.stride[down],
                        .y_pitch = problem->y.stride[down]};
    sw_move_finish(job, &finish, at);
    return finish;
}

static double channel_value(const char *operand, const sw_strides *strides, int64_t channel) {
    return sw_load_wide(strides->type, operand + channel * strides->stride[SW_C]);
}

double sw_finish_one(const sw_job *job, const int64_t at[SW_BOX_AXES], double sum) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_rescaling *r = &problem->rescaling;
    sw_activation_desc activation = problem->activation;
    if (sw_requantizes(problem)) sum *= channel_value(job->factor, &problem->factor, at[SW_C]);
    else if (problem->has_factor)
        activation.alpha = (float)channel_value(job->factor, &problem->factor, at[SW_C]);
    if (problem->has_bias) sum += channel_value(job->bias, &problem->bias, at[SW_C]);
    if (!problem->has_residual) {
        sum = sw_activate(&activation, sum);
    } else {
        const double added = (sw_load_wide(problem->residual.type, residual_address(job, at)) -
                              r->residual_zero_point) *
                             r->residual_scale;
        sum = r->residual_last ? sw_activate(&activation, sum) + added
                               : sw_activate(&activation, sum + added);
    }
    return sw_requantizes(problem) ? sum * r->y_factor + r->y_zero_point : sum;
}

static void emit_in_f64(const sw_job *job, const int64_t first[SW_BOX_AXES],
                        const int64_t count[SW_BOX_AXES], const char *sums,
                        const sw_strides *strides) {
    const sw_problem_desc *problem = &job->plan->problem;
    const int inner = sw_is_channels_last(&problem->y) ? SW_C : SW_W;
    int64_t lines[SW_BOX_AXES], line[SW_BOX_AXES] = {0}, at[SW_BOX_AXES];
    for (int a = 0; a < SW_BOX_AXES; a++) lines[a] = a == inner ? 1 : count[a];
    do {
        for (int a = 0; a < SW_BOX_AXES; a++) at[a] = first[a] + line[a];
        const char *from = sums + sw_box_offset(strides, line);
        char *to = sw_output_address(job, at);
        for (int64_t i = 0; i < count[inner]; i++, at[inner]++)
            sw_store_wide(
                problem->y.type, to + i * problem->y.stride[inner],
                sw_finish_one(job, at, sw_load_wide(SW_I32, from + i * strides->stride[inner])));
    } while (sw_next_index(line, lines, SW_BOX_AXES));
}

/* The boxes that `finish` works on. */
typedef struct {
    const float *sums;
    const char *residual;
    char *y;
    sw_strides sums_strides, residual_strides, y_strides;
} boxes;

static sw_row_order order_of(const boxes *b, const int64_t *count, bool by_channel) {
    return sw_order_rows(
        count, (const sw_strides *[]){&b->y_strides, &b->sums_strides, &b->residual_strides},
        b->residual ? 3 : 2, by_channel);
}

static void finish_blocks(const sw_kernels *kernels, const boxes *b, const sw_row_order *order,
                          int64_t channel, const sw_epilogue *epilogue) {
    sw_finish f = {.channels = order->channels,
                   .rows = order->rows,
                   .columns = order->columns,
                   .sums_pitch = b->sums_strides.stride[order->down] / 4,
                   .residual_pitch = b->residual_strides.stride[order->down],
                   .y_pitch = b->y_strides.stride[order->down]};
    /* Short rows, far apart, are more than the hardware can see coming. */
    for (int a = 0; a < SW_BOX_AXES && order->columns <= SW_LINE_FLOATS; a++) {
        if (order->blocks[a] == 1) continue;
        f.y_ahead = b->y_strides.stride[a];
        f.residual_ahead = b->residual ? b->residual_strides.stride[a] : 0;
    }
    int64_t at[SW_BOX_AXES] = {0};
    do {
        const int64_t place[] = {at[SW_N], at[SW_D], at[SW_H], at[SW_W], channel + at[SW_C]};
        f.epilogue = *epilogue;
        f.epilogue.y_type = b->y_strides.type;
        f.epilogue.residual_type = b->residual_strides.type;
        sw_skip_channels(&f.epilogue, at[SW_C]);
        f.sums = b->sums + sw_box_offset(&b->sums_strides, place) / 4;
        f.y = b->y + sw_box_offset(&b->y_strides, place);
        if (b->residual) f.residual = b->residual + sw_box_offset(&b->residual_strides, place);
        kernels->finish(&f);
    } while (sw_next_index(at, order->blocks, SW_BOX_AXES));
}

/* `first` is the output channel of the boxes' first. */
static void finish_by_channel(const sw_job *job, const boxes *b, int64_t first,
                              const int64_t *count) {
    float scratch[2 * EMITTED_CHANNELS];
    int64_t part[] = {count[SW_N], count[SW_D], count[SW_H], count[SW_W], 0};
    for (int64_t done = 0; done < count[SW_C]; done += EMITTED_CHANNELS) {
        part[SW_C] = sw_min(count[SW_C] - done, EMITTED_CHANNELS);
        const sw_epilogue epilogue = epilogue_for(job, first + done, part[SW_C], scratch);
        const sw_row_order order = order_of(b, part, true);
        finish_blocks(sw_kernels_of(job->plan), b, &order, done, &epilogue);
    }
}

static sw_strides spaced(sw_strides strides, const sw_outputs *outputs) {
    for (int a = 0; a < SW_AXES; a++)
        strides.stride[a] *= outputs->count[a] > 1 ? outputs->step[a] : 1;
    return strides;
}

/* From the sums straight to y, if the two and the residual are contiguous along one axis. */
static bool emit_in_one_pass(const sw_job *job, const sw_outputs *outputs, const float *sums) {
    const sw_problem_desc *problem = &job->plan->problem;
    const boxes b = {sums,
                     residual_address(job, outputs->first),
                     sw_output_address(job, outputs->first),
                     *outputs->scratch,
                     spaced(problem->residual, outputs),
                     spaced(problem->y, outputs)};
    const sw_row_order order = order_of(&b, outputs->count, problem->has_factor);
    if (order.columns < sw_kernels_of(job->plan)->lanes / 2) return false;
    const sw_epilogue epilogue = epilogue_without_channels(problem);
    if (problem->has_factor) finish_by_channel(job, &b, outputs->first[SW_C], outputs->count);
    else finish_blocks(sw_kernels_of(job->plan), &b, &order, 0, &epilogue);
    return true;
}

/* The residual is copied to lie as the sums do, and they are finished where they are. */
static void finish_in_place(const sw_job *job, const sw_outputs *outputs, float *sums,
                            float *spare) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_strides *strides = outputs->scratch;
    if (problem->has_residual) sw_read_outputs(outputs, spare, job->residual, &problem->residual);
    const boxes b = {sums,         problem->has_residual ? (const char *)spare : NULL,
                     (char *)sums, *strides,
                     *strides,     *strides};
    if (problem->has_factor) {
        finish_by_channel(job, &b, outputs->first[SW_C], outputs->count);
        return;
    }
    sw_row_order span = {.rows = 1, .columns = 1, .blocks = {1, 1, 1, 1, 1}};
    for (int a = 0; a < SW_BOX_AXES; a++)
        span.columns += (outputs->count[a] - 1) * strides->stride[a] / 4;
    const sw_epilogue epilogue = epilogue_without_channels(problem);
    finish_blocks(sw_kernels_of(job->plan), &b, &span, 0, &epilogue);
}

void sw_emit_spaced(const sw_job *job, const int64_t first[SW_BOX_AXES],
                    const int64_t count[SW_BOX_AXES], const int64_t step[SW_AXES], float *sums,
                    const sw_strides *strides, float *spare) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_outputs outputs = {job->plan, first, count, step, strides};
    if (problem->has_residual || problem->activation.kind || problem->has_factor) {
        if (problem->phases.count == 1 && emit_in_one_pass(job, &outputs, sums)) return;
        finish_in_place(job, &outputs, sums, spare);
    }
    sw_strides y = problem->y;
    y.type = epilogue_without_channels(problem).y_type;
    sw_write_outputs(&outputs, sums, job->y, &y);
}

void sw_emit(const sw_job *job, const int64_t first[SW_BOX_AXES], const int64_t count[SW_BOX_AXES],
             float *sums, const sw_strides *strides, float *spare) {
    if (needs_f64(&job->plan->problem)) emit_in_f64(job, first, count, (const char *)sums, strides);
    else sw_emit_spaced(job, first, count, (const int64_t[]){1, 1, 1, 1}, sums, strides, spare);
}
