/* Convolution in f32 with the channels last, read where it lies, where each group lies within a
 * vector: depthwise layers, and those of ResNeXt and RegNet. It takes the filters that networks
 * use, and leaves the rest to depthwise.c and grouped.c.
 *
 * Packed weights are [vector of channels][row of the filter][swap][tap][lane], as sw_depthwise_row
 * explains. The last vector ends with the last channel. */
#include "core/element.h"
#include "core/phases.h"
#include "cpu/box.h"
#include "cpu/cost.h"
#include "cpu/epilogue.h"
#include "cpu/grid.h"
#include "cpu/solvers/solver.h"

enum { MAX_FILTER_ROWS = 64 };

typedef struct {
    sw_grid grid; /* its SW_C counts whole lines of channels, and the last part has any more */
    int64_t bias_at, channels_at;
} in_place;

static const char *reason_to_decline(const sw_plan *plan) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_axis *w = &problem->axis[SW_W];
    const int64_t width = problem->in_channels, lanes = sw_kernels_of(plan)->lanes;
    if (plan->solver->variant && (width != 1 || problem->out_channels != 1))
        return "a group has more than one input channel or output channel";
    if (!plan->solver->variant &&
        (width < 2 || lanes % width || problem->out_channels != width || w->taps != 3))
        return "it needs rows of 3 taps, and groups whose equal inputs and outputs divide a vector";
    if (problem->groups * width < lanes) return "the channels do not fill a vector";
    if (problem->x.type != SW_F32 || problem->x.stride[SW_C] != sizeof(float) ||
        problem->has_gate || !sw_can_finish_rows(problem))
        return "it needs x in f32 with no gate, and contiguous channels in x, y and the residual";
    const int64_t overhang = (w->out - 1) * w->stride + w->taps - w->pad - w->in;
    if (w->taps % 2 == 0 || w->taps > SW_MAX_RUN_TAPS || w->dilation > 1 ||
        w->stride > sw_min(w->taps, 2) || sw_max(w->pad, overhang) > w->taps / 2 ||
        problem->taps / w->taps > MAX_FILTER_ROWS)
        return "it needs rows of 1, 3, 5 or 7 taps with the usual padding, and a stride of 1 or 2";
    return NULL;
}

static sw_status plan_in_place(sw_plan *plan, sw_error *error) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_f32_tuning *tuning = sw_tuning_of(plan);
    const char *reason = reason_to_decline(plan);
    if (reason) return SW_FAIL(error, SW_UNSUPPORTED, "%s", reason);
    in_place *d = sw_allocate_state(plan, sizeof *d, 0, error);
    if (!d) return SW_OUT_OF_MEMORY;
    const int64_t all_channels = problem->groups * problem->in_channels,
                  products = problem->taps * problem->in_channels;
    int64_t extent[SW_BOX_AXES] = {[SW_C] = sw_max(all_channels / SW_LINE_FLOATS, 1)};
    for (int a = 0; a < SW_AXES; a++) extent[a] = problem->axis[a].out;
    /* The rows that a filter covers should stay in L2 until the outputs below have read them. */
    const int64_t lines = sw_min(extent[SW_C], tuning->in_place_channels / SW_LINE_FLOATS);
    const int64_t column = problem->taps / problem->axis[SW_W].taps * problem->axis[SW_W].stride *
                           lines * SW_LINE_BYTES;
    const int64_t pixels = sw_max(tuning->in_place_outputs / (lines * SW_LINE_FLOATS), 1);
    const int64_t width = sw_max(sw_l2_bytes_of(plan) / 2 / column, SW_LINE_FLOATS);
    d->grid = sw_grid_cut(extent, 1, sw_max(pixels, sw_min(width, extent[SW_W])), width, lines);
    /* A narrow image is shared out by channels, as the 1x1 layers around it will be. */
    sw_grid_balance(&d->grid, plan->threads, all_channels > problem->pixels);
    plan->tasks = sw_grid_tasks(&d->grid);

    const int64_t channels = (d->grid.largest[SW_C] + 1) * SW_LINE_FLOATS;
    const int64_t vectors = sw_ceil_div(all_channels, sw_kernels_of(plan)->lanes);
    d->bias_at = sw_reserve_floats(plan, channels);
    d->channels_at = sw_reserve_floats(plan, sw_channel_floats(channels));
    plan->pack_tasks = 1;
    sw_set_packed_floats(plan, sw_times(vectors * sw_kernels_of(plan)->lanes, products));
    plan->cost = (double)problem->pixels * (double)vectors *
                     (tuning->depthwise_tap * (double)products + tuning->depthwise_output) +
                 (double)problem->pixels / (double)extent[SW_W] * tuning->call;
    return SW_OK;
}

static void pack_depthwise_in_place(const sw_plan *plan, const char *w, float *packed,
                                    int64_t task) {
    (void)task;
    const sw_problem_desc *problem = &plan->problem;
    const int64_t lanes = sw_kernels_of(plan)->lanes, whole = problem->groups / lanes;
    int64_t extent[] = {whole, problem->axis[SW_D].taps, problem->axis[SW_H].taps,
                        problem->axis[SW_W].taps, lanes};
    const sw_strides to = sw_dense_strides(extent, true);
    sw_strides from = problem->w;
    from.stride[SW_N] = lanes * problem->w_group_stride;
    from.stride[SW_C] = problem->w_group_stride;
    sw_copy_box(sw_kernels_of(plan), extent, packed, &to, w, &from);
    extent[SW_N] = problem->groups % lanes != 0;
    sw_copy_box(sw_kernels_of(plan), extent, packed + whole * lanes * problem->taps, &to,
                w + sw_filter_offset(problem, problem->groups - lanes), &from);
}

static void pack_grouped_in_place(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    (void)task;
    const sw_problem_desc *problem = &plan->problem;
    const int64_t lanes = sw_kernels_of(plan)->lanes, width = problem->in_channels;
    const int64_t channels = problem->groups * width;
    const int64_t extent[] = {problem->axis[SW_D].taps, problem->axis[SW_H].taps, width,
                              problem->axis[SW_W].taps};
    for (int64_t first = 0; first < channels; first += lanes) {
        const char *filters[SW_MAX_LANES];
        for (int64_t lane = 0; lane < lanes; lane++)
            filters[lane] = w + sw_filter_offset(problem, sw_min(first, channels - lanes) + lane);
        int64_t at[4] = {0};
        do {
            const int64_t tap =
                sw_position_offset(&problem->w, (int64_t[]){0, at[0], at[1], at[3]});
            for (int64_t lane = 0; lane < lanes; lane++) {
                const int64_t input = (lane ^ at[2]) & (width - 1);
                *packed++ = sw_load(problem->w.type,
                                    filters[lane] + (tap + input * problem->w.stride[SW_C]));
            }
        } while (sw_next_index(at, extent, 4));
    }
}

/* The rows of the filter that fall inside the image for a row of outputs. */
static int64_t list_rows(const sw_plan *plan, const int64_t *output, sw_filter_row *rows) {
    const sw_problem_desc *problem = &plan->problem;
    const sw_axis *depth = &problem->axis[SW_D], *height = &problem->axis[SW_H];
    const sw_overlap deep = sw_overlap_of(depth, output[SW_D], 0, depth->dilation, depth->taps),
                     high = sw_overlap_of(height, output[SW_H], 0, height->dilation, height->taps);
    const int64_t row_floats =
        problem->in_channels * problem->axis[SW_W].taps * sw_kernels_of(plan)->lanes;
    for (int64_t d = 0; d < deep.count; d++)
        for (int64_t h = 0; h < high.count; h++)
            *rows++ = (sw_filter_row){
                sw_position_offset(&problem->x,
                                   (int64_t[]){output[SW_N], deep.source + d * depth->dilation,
                                               high.source + h * height->dilation, 0}),
                ((deep.skipped + d) * height->taps + high.skipped + h) * row_floats};
    return deep.count * high.count;
}

static void run_in_place(const sw_job *job, float *scratch, int64_t task) {
    const sw_problem_desc *problem = &job->plan->problem;
    const sw_kernels *kernels = sw_kernels_of(job->plan);
    const in_place *d = job->plan->state;
    const sw_axis *w = &problem->axis[SW_W];
    sw_block block = sw_grid_block(&d->grid, task);
    const bool last = block.first[SW_C] + block.count[SW_C] == d->grid.extent[SW_C];
    const int64_t channel = block.first[SW_C] *= SW_LINE_FLOATS;
    const int64_t channels = last ? problem->groups * problem->in_channels - channel
                                  : block.count[SW_C] * SW_LINE_FLOATS;
    const int64_t products = problem->taps * problem->in_channels;
    sw_filter_row rows[MAX_FILTER_ROWS];
    sw_depthwise_row call = {
        .x = job->x + 4 * channel,
        .x_pitch = problem->x.stride[SW_W],
        .inputs = w->in,
        .pad = w->pad - block.first[SW_W] * w->stride,
        .taps = w->taps,
        .stride = w->stride,
        .group_channels = problem->in_channels,
        .rows = rows,
        .w = job->packed + channel * products,
        .bias = sw_load_bias(job, channel, channels, scratch + d->bias_at),
        .filter_floats = products * kernels->lanes,
        .out = sw_finish_at(job, block.first, channels, SW_W, scratch + d->channels_at)};
    call.out.rows = block.count[SW_W];
    int64_t at[SW_BOX_AXES] = {0}, output[SW_BOX_AXES];
    do {
        for (int a = 0; a < SW_BOX_AXES; a++) output[a] = block.first[a] + at[a];
        call.row_count = list_rows(job->plan, output, rows);
        sw_move_finish(job, &call.out, output);
        kernels->depthwise_row(&call);
    } while (sw_next_index(at, block.count, SW_W));
}

static const sw_cpu_algorithm depthwise = {plan_in_place, pack_depthwise_in_place, run_in_place},
                              grouped = {plan_in_place, pack_grouped_in_place, run_in_place};

/* The first has a variant, so that "depthwise" names it too. */
const sw_solver sw_in_place_solvers[] = {
    {SW_CPU_SOLVER("depthwise-in-place", SW_OP_BIT(SW_OP_CONV), depthwise),
     .variant = &(const bool){true}},
    {SW_CPU_SOLVER("grouped-in-place", SW_OP_BIT(SW_OP_CONV), grouped)},
    {0}};
