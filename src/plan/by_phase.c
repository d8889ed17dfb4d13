/* Runs a transposed convolution on the forward solver whose name the plan bears. Each part gets a
 * plan of its own. They write different outputs, so all their tasks share one queue. */
#include <stdlib.h>

#include "plan/planner.h"
#include "plan/reduce.h"

extern const sw_solver sw_blank, sw_implicit_gemm;

enum { MOST_CROPPED_FOR_EACH_KEPT = 64, FEW_OUTPUTS = 1 << 16 };

/* A part's offsets, and where its share of the whole's tasks and packed weights begins. */
typedef struct {
    int64_t w, y, residual;
    int64_t task, pack_task, packed;
} place;

/* A shorter filter may not suit the variant that the longest one does. It then gets the next
 * variant, or else no transform, so that no choice depends on the image's size. */
static sw_status plan_part(const sw_plan *whole, const sw_conv *conv, bool longest, sw_plan *part,
                           sw_error *error) {
    if (!conv->has_w) return sw_plan_part(whole, conv, &sw_blank, part, error);
    sw_status status = sw_plan_part(whole, conv, whole->solver, part, error);
    if (status != SW_UNSUPPORTED || longest) return status;
    int index = 0;
    while (sw_solver_at(NULL, SW_OP_CONV, index++) != whole->solver) continue;
    const sw_solver *next = sw_solver_at(NULL, SW_OP_CONV, index);
    if (next && next->plan == whole->solver->plan)
        status = sw_plan_part(whole, conv, next, part, error);
    return status == SW_UNSUPPORTED ? sw_plan_part(whole, conv, &sw_implicit_gemm, part, error)
                                    : status;
}

static void add_part(sw_plan *plan, const sw_part *part) {
    const sw_plan *own = &plan->parts[plan->part_count];
    ((place *)plan->state)[plan->part_count++] =
        (place){part->w_offset, part->y_offset,   part->residual_offset,
                plan->tasks,    plan->pack_tasks, plan->packed_floats};
    plan->tasks += own->tasks;
    plan->pack_tasks += own->pack_tasks;
    plan->packed_floats =
        sw_plus(plan->packed_floats, sw_round_up(own->packed_floats, SW_LINE_FLOATS));
    plan->scratch_floats = sw_max(plan->scratch_floats, own->scratch_floats);
    plan->cycles += own->cycles;
    if (part->conv.has_w)
        plan->format = sw_hash_numbers(plan->format,
                                       (int64_t[]){(int64_t)own->format, (int64_t)part->order}, 2);
}

static bool is_wasteful(const sw_conv *whole, const sw_part *parts, int count) {
    int64_t outputs = 0;
    for (int i = 0; i < count; i++)
        outputs = sw_plus(outputs, sw_times(parts[i].conv.pixels, parts[i].conv.phases.count));
    return (outputs > FEW_OUTPUTS && outputs / MOST_CROPPED_FOR_EACH_KEPT > whole->pixels) ||
           sw_times(outputs, whole->groups * whole->out_channels) >= SW_TOO_LARGE;
}

static sw_status plan_by_phase(sw_plan *plan, sw_error *error) {
    const bool separate = *(const bool *)plan->runner->variant;
    const int count = sw_split_by_phase(&plan->conv, separate, NULL);
    if (count < 1) return SW_FAIL(error, SW_UNSUPPORTED, "the stride times the dilation overflows");
    if (!sw_allocate_state(plan, (size_t)count * sizeof(place), 0, error)) return SW_OUT_OF_MEMORY;
    sw_part *parts = malloc((size_t)count * sizeof *parts);
    plan->parts = malloc((size_t)count * sizeof *plan->parts);
    sw_status status = SW_OK;
    if (parts && plan->parts) sw_split_by_phase(&plan->conv, separate, parts);
    else status = SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a plan");
    if (!status && is_wasteful(&plan->conv, parts, count))
        status =
            SW_FAIL(error, SW_UNSUPPORTED, "nearly all outputs of its phases would be cropped");
    for (int i = 0; i < count && !status; i++) {
        status = plan_part(plan, &parts[i].conv, i == 0, &plan->parts[i], error);
        if (!status) add_part(plan, &parts[i]);
    }
    free(parts);
    return status;
}

static void pack_by_phase(const sw_plan *plan, const char *w, float *packed, int64_t task) {
    const place *places = plan->state;
    int i = plan->part_count - 1;
    while (places[i].pack_task > task) i--;
    const sw_plan *part = &plan->parts[i];
    part->runner->pack(part, w + places[i].w, packed + places[i].packed,
                       task - places[i].pack_task);
}

static void run_by_phase(const sw_job *whole, float *scratch, int64_t task) {
    const place *places = whole->plan->state;
    int i = whole->plan->part_count - 1;
    while (places[i].task > task) i--;
    sw_job job = *whole;
    job.plan = &whole->plan->parts[i];
    job.y += places[i].y;
    if (job.residual) job.residual += places[i].residual;
    job.packed += places[i].packed;
    job.plan->runner->run(&job, scratch, task - places[i].task);
}

const sw_solver sw_by_phase[] = {
    {"phases-merged", SW_OP_CONV_TRANSPOSE, false, &(const bool){false}, plan_by_phase,
     pack_by_phase, run_by_phase, NULL},
    {"phases-separate", SW_OP_CONV_TRANSPOSE, false, &(const bool){true}, plan_by_phase,
     pack_by_phase, run_by_phase, NULL}};
