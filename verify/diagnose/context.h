/* The context of a diagnosis: one failure, and the means to run its twins. A twin is the failing
 * call with one thing changed. Each explain_ function looks for one family of faults, and fills in
 * the diagnosis only if it has evidence. */
#ifndef VERIFY_DIAGNOSE_CONTEXT_H
#define VERIFY_DIAGNOSE_CONTEXT_H

#include "cases/factors.h"
#include "diagnose/diagnose.h"

typedef struct {
    worker *worker; /* NULL for a saved output, which has no twins */
    const char *solver;
    call call;
    verdict verdict;
    trials trials;
    outcome seen; /* on reals if those fail too, since their values tell more */
} diagnosis_context;

/* Runs the call. True if it fails; close it either way. */
bool open_diagnosis_context(diagnosis_context *ctx, worker *w, const char *solver, const call *c);
void close_diagnosis_context(diagnosis_context *ctx);

/* A twin that is declined, or cannot be run, neither passes nor fails. */
verdict try_twin(const diagnosis_context *ctx, const call *twin);
verdict try_recipe(const diagnosis_context *ctx, const call *twin, recipe r);
static inline bool passes(const diagnosis_context *ctx, const call *twin) {
    return try_twin(ctx, twin) == PASS;
}
static inline bool fails(const diagnosis_context *ctx, const call *twin) {
    return is_failure(try_twin(ctx, twin));
}

/* A backend whose cache has too short a key can fail a twin only because it has seen the original.
 */
bool passes_in_a_fresh_process(worker *w, const call *c, const char *solver);

/* Always true. */
PRINTF_LIKE(4) bool conclude(diagnosis *d, fault f, int operand, const char *format, ...);

bool is_plain(const swb_tensor *t); /* packed, on unit axes too, and at no offset */
call with_plain(const call *c, int operand);

/* The one operand that is not plain, or NO_OPERAND. */
int only_odd_operand(const swb_problem *p);

/* history.c: faults that depend on something other than the call. */
bool explain_instability(worker *w, const test_case *c, const char *solver, diagnosis *d);
bool explain_threads(const diagnosis_context *ctx, diagnosis *d);

/* thresholds.c */
bool explain_fence(const diagnosis_context *ctx, diagnosis *d);
bool explain_index_overflow(const diagnosis_context *ctx, diagnosis *d);
bool explain_grid_limit(const diagnosis_context *ctx, diagnosis *d);
bool explain_alignment(const diagnosis_context *ctx, diagnosis *d);

/* precision.c */
bool explain_range(const diagnosis_context *ctx, diagnosis *d);
bool is_still_like_rounding(
    const diagnosis_context *ctx); /* of a failure that no fault has explained */
bool explain_precision(const diagnosis_context *ctx, diagnosis *d);
bool explain_small_values(const diagnosis_context *ctx, diagnosis *d);

/* quantized.c */
bool explain_packed_upload(const diagnosis_context *ctx, diagnosis *d);
bool explain_8_bit_activations(const diagnosis_context *ctx, diagnosis *d);

/* types.c */
bool explain_by_types(const diagnosis_context *ctx, diagnosis *d);

/* saturation.c */
bool explain_saturation(const diagnosis_context *ctx, diagnosis *d);

/* rivals.c */
bool explain_by_rivals(const diagnosis_context *ctx, diagnosis *d);

/* patterns.c */
bool explain_batch(const diagnosis_context *ctx, diagnosis *d);
bool explain_output_tail(const diagnosis_context *ctx, diagnosis *d);

/* padding.c */
bool are_errors_at_the_border(const diagnosis_context *ctx);
bool explain_padding(const diagnosis_context *ctx, diagnosis *d);

/* terms.c */
bool explain_by_probes(const diagnosis_context *ctx, diagnosis *d);

/* fills.c */
bool explain_bias_gradient(const diagnosis_context *ctx, diagnosis *d);
bool explain_by_layout(const diagnosis_context *ctx, diagnosis *d);
bool explain_by_fills(const diagnosis_context *ctx, diagnosis *d);

#endif
