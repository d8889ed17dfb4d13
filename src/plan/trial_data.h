/* Made-up operands in a problem's own layouts, on which find times and checks its candidates. */
#ifndef SW_PLAN_TRIAL_DATA_H
#define SW_PLAN_TRIAL_DATA_H

#include "plan/solver.h"

typedef struct {
    sw_buffers buffers; /* without packed weights or a workspace */
    void *allocations[6];
} sw_trial_data;

/* Free it either way. False if memory ran out. */
bool sw_make_trial_data(sw_trial_data *data, const sw_conv *conv);
void sw_free_trial_data(sw_trial_data *data);

void sw_poison_output(const sw_trial_data *data, const sw_conv *conv);

/* Whether no output is NaN, and a sample agrees with a job on the naive solver. */
bool sw_output_agrees(const sw_job *naive, uint32_t roundings);

#endif
