#include "forms/onednn_problem.h"

#include <stdlib.h>

static const char *const type_names[] = {[SWB_F32] = "f32", [SWB_F16] = "f16", [SWB_BF16] = "bf16",
                                         [SWB_I8] = "s8",   [SWB_U8] = "u8",   [SWB_I32] = "s32"};

void leave_out(onednn_draft *d, const char *format, ...) {
    if (d->foreign.length) return;
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&d->foreign, format, arguments);
    va_end(arguments);
}

int find_onednn_type(const char *name) { return index_of(name, type_names, COUNT_OF(type_names)); }

/* One type or three, with colons between them as --dt has, or without as --cfg had. */
static bool read_operand_types(const char *cursor, swb_type *types) {
    int count = 0;
    while (*cursor && count < 3) {
        int type = 0;
        while (type < COUNT_OF(type_names) && !starts_with(cursor, type_names[type])) type++;
        if (type == COUNT_OF(type_names)) return false;
        types[count++] = (swb_type)type;
        cursor += strlen(type_names[type]);
        cursor += *cursor == ':';
    }
    if (count == 1) types[SWB_W] = types[SWB_Y] = types[SWB_X];
    return !*cursor && count != 2;
}

static void read_types(onednn_draft *d) {
    const char *operands = d->variant->value[DNN_TYPES], *bias = d->variant->value[DNN_BIAS_TYPE];
    const swb_type *t = d->types;
    const int bias_type = find_onednn_type(*bias ? bias : "f32");
    d->types[SWB_BIAS] = bias_type < 0 ? SWB_F32 : (swb_type)bias_type;
    if (!read_operand_types(operands, d->types)) leave_out(d, "%s", operands);
    if (bias_type < 0) leave_out(d, "with a bias of %s", bias);
    if (type_bytes(t[SWB_X]) == 1 && type_bytes(t[SWB_W]) == 1) {
        if (*d->variant->driver && !same_string(d->variant->driver, "conv"))
            leave_out(d, "%s in 8 bits", d->variant->driver);
        if (d->direction != FORWARD) leave_out(d, "backward in 8 bits");
    } else if (is_integer(t[SWB_X]) || is_integer(t[SWB_W]) || is_integer(t[SWB_Y])) {
        leave_out(d, "%s", operands);
    } else if (is_integer(t[SWB_BIAS])) {
        leave_out(d, "with a bias of %s", bias);
    }
}

static void refuse_options(onednn_draft *d) {
    const onednn_variant *v = d->variant;
    if (*v->unknown_attribute) leave_out(d, "--%s", v->unknown_attribute);
    for (int i = DNN_DROPOUT; i < DNN_OPTION_COUNT; i++)
        if (*v->value[i]) leave_out(d, "--%s", onednn_option_names[i]);
}

static bool take_name(const char *written, char **name, text *error) {
    if (!written) return true;
    const size_t quoted = *written == '"', length = strlen(written + quoted);
    if (quoted && (!length || written[length] != '"'))
        return FAIL(error, "the name has no closing quote; is the line cut off?");
    *name = copy_prefix(written + quoted, length - quoted);
    return true;
}

bool collect_onednn_problem(const char *word, const onednn_variant *v, parsed_case_list *parsed,
                            text *error) {
    static const char *const drivers[] = {"", "conv", "deconv", "matmul"};
    const char *program = v->from_verbose ? "oneDNN" : "benchdnn";
    const bool matmul = same_string(v->driver, "matmul");
    const char *passes = matmul ? "" : v->value[DNN_DIRECTION];
    parsed->descriptors++;
    if (index_of(v->driver, drivers, COUNT_OF(drivers)) < 0)
        return record_other_op(parsed, "%s %s", program, v->driver);
    onednn_draft d = {.variant = v,
                      .found = parsed,
                      .direction = starts_with(passes, "BWD_W") ? BACKWARD_WEIGHTS
                                   : starts_with(passes, "BWD") ? BACKWARD_DATA
                                                                : FORWARD};
    refuse_options(&d);
    read_types(&d);
    text cause = {0};
    char *name = NULL;
    bool ok = d.foreign.length || ((matmul ? draft_matmul : draft_convolution)(word, &d, &cause) &&
                                   take_name(d.name, &name, &cause));
    if (ok && !d.foreign.length) ok = check_problem(&d.problem, &cause);
    if (ok && !d.foreign.length) apply_quantization(&d);
    if (ok && !d.foreign.length) apply_attributes(&d);
    if (!ok) (void)FAIL(error, "%s: %s", word, text_string(&cause));
    else if (d.foreign.length) record_left_out(parsed, "%s %s", program, d.foreign.data);
    else add_parsed_directions(parsed, &d.problem, 1U << d.direction, word, name);
    free(name);
    text_free(&cause);
    text_free(&d.foreign);
    return ok;
}
