/* From one of oneDNN's problem descriptors, under one variant of the options, to a case. */
#ifndef VERIFY_FORMS_ONEDNN_PROBLEM_H
#define VERIFY_FORMS_ONEDNN_PROBLEM_H

#include "cases/directions.h"
#include "forms/onednn_options.h"
#include "forms/parsed_case_list.h"

/* onednn_problem.c */

/* `word` is a descriptor of the variant's driver. False if it is damaged. */
bool collect_onednn_problem(const char *word, const onednn_variant *v, parsed_case_list *parsed,
                            text *error);

/* A problem on its way to being a case. */
typedef struct {
    const onednn_variant *variant;
    parsed_case_list *found;
    swb_problem problem;
    swb_type types[SWB_BIAS + 1];
    direction direction;
    const char *name; /* within the descriptor, with its quotes if it has any; or NULL */
    text foreign;     /* what we cannot check about it; the first such thing stays */
} onednn_draft;

PRINTF_LIKE(2) void leave_out(onednn_draft *d, const char *format, ...);
int find_onednn_type(const char *name); /* -1 if we lack it */

/* onednn_conv.c */

/* Two entries in a row, or one and the stump of another: not a word of ordinary prose. */
bool looks_like_descriptor(const char *word);
bool is_only_entries(const char *word); /* keys with their numbers, and perhaps a name */
bool draft_convolution(const char *word, onednn_draft *d, text *error);

/* onednn_matmul.c */

bool looks_like_dimensions(const char *word); /* it begins as 3x7:7x5 does */
bool draft_matmul(const char *word, onednn_draft *d, text *error);

/* onednn_layout.c */

/* oneDNN has weights as [groups,] outputs, inputs. Ours have the groups within their first axis,
 * which in a transposed convolution is the inputs. */
typedef struct {
    int64_t groups; /* 0 if oneDNN's tensor has no axis for them */
    bool inputs_first;
} onednn_axes;

/* False where strides cannot express the tag. */
bool apply_tag(swb_tensor *t, const char *tag, onednn_axes axes);

/* Gives x, w or y the variant's strides or tag. */
bool apply_layout(onednn_draft *d, swb_operand operand, swb_tensor *t, onednn_axes axes,
                  text *error);

/* onednn_attributes.c */

/* Adds a tensor that has y's extents on the axes in the mask and is broadcast along the others. */
void add_term(onednn_draft *d, swb_type type, int64_t mask, const char *tag);
void apply_attributes(onednn_draft *d);

/* onednn_quantization.c */

void apply_quantization(onednn_draft *d);

#endif
