/* Made-up operands in a problem's own layouts, on which find times and checks its candidates. */
#ifndef SW_PLAN_TRIAL_DATA_H
#define SW_PLAN_TRIAL_DATA_H

#include "plan/solver.h"

typedef struct {
    char *host;
    void *device; /* a copy, for a GPU */
    size_t bytes, origin;
} sw_trial_operand;

typedef struct {
    const sw_context *context;
    sw_trial_operand operand[SW_FROM_WORKSPACE]; /* by sw_source */
    sw_buffers host,
        buffers; /* the second is for plans; neither has packed weights or a workspace */
} sw_trial_data;

/* Free it either way. */
sw_status sw_make_trial_data(sw_trial_data *data, const sw_context *context, const sw_conv *conv,
                             sw_error *error);
void sw_free_trial_data(sw_trial_data *data);

/* Before a run, and after it. */
sw_status sw_poison_output(const sw_trial_data *data, const sw_conv *conv, sw_error *error);
sw_status sw_fetch_output(const sw_trial_data *data, sw_error *error);

/* Whether no output is NaN, and a sample agrees with a job on the naive solver. */
bool sw_output_agrees(const sw_job *naive, uint32_t roundings);

#endif
