/* Backward-weights with few weights and many pixels, where sharing out the weights would leave
 * threads idle. The pixels are cut into slices along one axis, each slice's gradient goes to the
 * workspace, and a last step adds those up. The cut follows the problem alone, so the result does
 * not depend on the number of threads. */
#include "cpu/box.h"
#include "cpu/epilogue.h"
#include "cpu/solvers/gradient.h"
#include "cpu/solvers/solver.h"
#include "solver/children.h"

enum { MOST_SLICES = 16, MOST_WEIGHTS = 1 << 15, FEWEST_PIXELS = 2048 /* of a slice */ };

static int64_t weights_of(const sw_problem_desc *problem) {
    return sw_positions(problem->y_extent) * problem->y_extent[SW_C];
}

/* Each slice has its weights, and then its bias's gradient. */
static int64_t slice_pitch(const sw_problem_desc *problem) {
    return sw_round_up(weights_of(problem) + problem->y_extent[SW_N], SW_LINE_FLOATS);
}

static sw_strides slice_strides(const sw_problem_desc *problem) {
    return sw_dense_strides(problem->y_extent, true);
}

/* The slowest axis that is long enough, or else the longest. */
static int axis_to_cut(const sw_problem_desc *problem) {
    int longest = SW_N;
    for (int a = SW_D; a < SW_AXES && problem->axis[longest].out < MOST_SLICES; a++)
        if (problem->axis[a].out > problem->axis[longest].out) longest = a;
    return longest;
}

int64_t sw_count_slices(const sw_problem_desc *problem) {
    if (weights_of(problem) > MOST_WEIGHTS) return 1;
    const int64_t most =
        sw_min(problem->pixels / FEWEST_PIXELS, problem->axis[axis_to_cut(problem)].out);
    int64_t slices = 1;
    while (2 * slices <= sw_min(most, MOST_SLICES)) slices *= 2;
    return slices;
}

static sw_status plan_total(sw_plan *plan, sw_error *error) {
    (void)error;
    const int64_t pitch = slice_pitch(&plan->problem);
    sw_reserve_floats(plan, 4 * pitch + SW_LINE_FLOATS);
    plan->tasks = 1;
    plan->cost = (double)(pitch * sw_count_slices(&plan->problem));
    return SW_OK;
}

/* Its x is the slices' gradients. */
static void run_total(const sw_job *job, float *scratch, int64_t task) {
    (void)task;
    const sw_problem_desc *problem = &job->plan->problem;
    const int64_t pitch = slice_pitch(problem), weights = weights_of(problem);
    double *totals = (void *)scratch;
    float *sums = scratch + 2 * pitch, *spare = sums + pitch + SW_LINE_FLOATS;
    const int64_t count = weights + problem->has_bias_gradient * problem->y_extent[SW_N];
    const float *slice = (const void *)job->x;
    for (int64_t i = 0; i < count; i++) totals[i] = slice[i];
    for (int64_t left = sw_count_slices(problem) - 1; left; left--) {
        slice += pitch;
        for (int64_t i = 0; i < count; i++) totals[i] += slice[i];
    }
    if (problem->has_bias_gradient)
        sw_store_bias_gradient(job, 0, 1, problem->y_extent[SW_N], totals + weights);
    for (int64_t i = 0; i < weights; i++) sums[i] = (float)totals[i];
    const sw_strides strides = slice_strides(problem);
    sw_emit(job, (int64_t[SW_BOX_AXES]){0}, problem->y_extent, sums, &strides, spare);
}

static const sw_solver total = {.name = "total of slices",
                                .plan = plan_total,
                                .implementation = &(const sw_cpu_algorithm){.run = run_total}};

static sw_status add_slice(sw_plan *whole, sw_view to, int64_t index, sw_error *error) {
    sw_problem_desc part = whole->problem;
    const int a = axis_to_cut(&part);
    const int64_t slices = sw_count_slices(&part), extent = part.axis[a].out;
    const int64_t first = sw_part_start(extent, slices, index);
    part.w_extent[a] = part.axis[a].out = sw_part_start(extent, slices, index + 1) - first;
    part.pixels = part.pixels / extent * part.axis[a].out;
    part.axis[a].pad -= first * part.axis[a].stride;
    part.y = slice_strides(&part);
    part.bias = (sw_strides){SW_F32, {[SW_C] = 4}};
    part.residual = (sw_strides){SW_F32, {0}};
    part.has_residual = false;
    part.rescaling = (sw_rescaling){.residual_scale = 1, .y_factor = 1};
    part.activation = (sw_activation_desc){0};
    sw_child_request request = {.problem = &part,
                                .solver = whole->solver,
                                .argument = &slices,
                                .views = sw_own_views(),
                                .concurrent = true};
    request.views.of[SW_BUFFER_W].offset = first * part.w.stride[a];
    request.views.of[SW_BUFFER_Y] = request.views.of[SW_BUFFER_BIAS_GRADIENT] = to;
    request.views.of[SW_BUFFER_BIAS_GRADIENT].offset += 4 * weights_of(&part);
    return sw_add_child(whole, &request, error);
}

sw_status sw_plan_by_slices(sw_plan *plan, sw_error *error) {
    const int64_t slices = sw_count_slices(&plan->problem), bytes = 4 * slice_pitch(&plan->problem);
    const sw_view gradients = sw_reserve_temporary(plan, slices * bytes);
    sw_status status = SW_OK;
    for (int64_t i = 0; i < slices && !status; i++)
        status =
            add_slice(plan, (sw_view){gradients.buffer, gradients.offset + i * bytes}, i, error);
    sw_child_request request = {
        .problem = &plan->problem, .solver = &total, .views = sw_own_views()};
    request.views.of[SW_BUFFER_X] = gradients;
    return status ? status : sw_add_child(plan, &request, error);
}
