/* benchdnn's options. A line of ONEDNN_VERBOSE is read by setting them too. */
#ifndef VERIFY_FORMS_ONEDNN_OPTIONS_H
#define VERIFY_FORMS_ONEDNN_OPTIONS_H

#include "base/string_map.h"
#include "base/text.h"

/* clang-format off */
typedef enum {
    DNN_DIRECTION, DNN_TYPES, DNN_BIAS_TYPE, DNN_BIAS_MASK, DNN_X_TAG, DNN_W_TAG, DNN_Y_TAG,
    DNN_STRIDES, DNN_BATCH, DNN_POST_OPS, DNN_FPMATH, DNN_ACCUMULATION,
    DNN_SCALES, DNN_OUTPUT_SCALE, DNN_ZERO_POINTS,
    /* The rest change the result in ways that no case can say. */
    DNN_DROPOUT, DNN_ROUNDING, DNN_REDUCTIONS,
    DNN_ENCODING, DNN_GROUPED, DNN_OLD_ATTRIBUTES, DNN_OPTION_COUNT
} onednn_option;
/* clang-format on */

extern const char *const onednn_option_names[DNN_OPTION_COUNT];
int find_onednn_option(const char *name); /* -1 if it is none of them */

/* The items of a comma list. An empty item stands for the default. */
typedef struct {
    char **items;
    int64_t count;
} option_list;

/* Holds each distinct list once, so that options can be copied freely. Zeroed, it is empty. */
typedef struct {
    string_map numbers;
    option_list *lists;
    int64_t count;
} option_pool;

option_list keep_list(option_pool *pool, const char *list);
void free_option_pool(option_pool *pool);

/* Zeroed, none is set. */
typedef struct {
    const char *driver;
    const char *unknown_attribute;
    option_list lists[DNN_OPTION_COUNT];
} onednn_options;

/* Their lists have to be of one pool. */
bool same_onednn_options(const onednn_options *a, const onednn_options *b);

/* One item of each list. No string is NULL. */
typedef struct {
    const char *driver, *unknown_attribute, *value[DNN_OPTION_COUNT];
    bool from_verbose; /* a layout that we cannot keep was oneDNN's choice, and gets only a note */
} onednn_variant;

/* The product of the lists' lengths, capped. */
int64_t count_variants(const onednn_options *o);
onednn_variant variant_at(const onednn_options *o, int64_t index);

#endif
