/* The lines of ONEDNN_VERBOSE, and of DNNL_VERBOSE and MKLDNN_VERBOSE before it. Their fields have
 * changed from release to release, so each word is known by its own shape and not by its place. */
#include <stdlib.h>

#include "forms/onednn_problem.h"
#include "forms/reader.h"

typedef struct {
    onednn_variant variant;
    const char *types[SWB_Y + 1], *strides[SWB_Y + 1];
    bool typeless, has_offset;
} verbose_line;

static const char *const tensor_names[] = {"src", "wei", "dst", "bia"};

/* Like next_word, but an empty field counts. */
static char *next_field(char **cursor, char separator) {
    char *field = *cursor, *end = strchr(field, separator);
    *cursor = end ? end + 1 : field + strlen(field);
    if (end) *end = 0;
    return field;
}

/* TYPE:FLAGS:KIND:TAG[:STRIDES]:EXTRA, where a matmul's bias ends in _maskN. */
static void read_tensor(char *cursor, swb_operand operand, verbose_line *v) {
    const char *mask = strstr(cursor, "_mask"), *type = next_field(&cursor, ':');
    const char *flags = next_field(&cursor, ':'), *kind = next_field(&cursor, ':');
    const char *tag = next_field(&cursor, ':'), *strides = next_field(&cursor, ':');
    if (operand == SWB_BIAS) {
        v->variant.value[DNN_BIAS_TYPE] = same_string(type, "undef") ? "" : type;
        if (mask) v->variant.value[DNN_BIAS_MASK] = mask + strlen("_mask");
        return;
    }
    v->types[operand] = type;
    v->has_offset |= strchr(flags, '0') != NULL;
    v->variant.value[DNN_X_TAG + operand] = same_string(kind, "blocked") ? tag : kind;
    /* The strides of a blocked tag step from block to block. */
    if (is_one_of(*strides, DIGITS) && !tag[strspn(tag, LOWER)]) v->strides[operand] = strides;
}

/* MKL-DNN 0.x prints fsrc:TAG, and no types. */
static void read_format(const char *tag, swb_operand operand, verbose_line *v) {
    v->typeless = true;
    if (operand == SWB_BIAS)
        v->variant.value[DNN_BIAS_TYPE] = same_string(tag, "undef") ? "" : "f32";
    else v->variant.value[DNN_X_TAG + operand] = tag;
    if (operand != SWB_BIAS) v->types[operand] = "f32";
}

/* Releases before 2.3 print all attributes as one word, each ended by a semicolon. */
static void read_old_attributes(char *word, verbose_line *v) {
    if (strstr(word, "scale")) v->variant.unknown_attribute = "attr-scales";
    if (strstr(word, "zero_points:")) v->variant.unknown_attribute = "attr-zero-points";
    char *post_ops = strstr(word, "post_ops:'");
    if (!post_ops) return;
    post_ops += strlen("post_ops:'");
    v->variant.value[DNN_POST_OPS] = next_field(&post_ops, '\'');
}

static void read_word(char *word, verbose_line *v) {
    if (starts_with(word, "attr-")) {
        const char *name = next_field(&word, ':');
        const int option = find_onednn_option(name);
        if (option >= 0) v->variant.value[option] = word;
        else if (!same_string(name, "attr-scratchpad") && !same_string(name, "attr-deterministic"))
            v->variant.unknown_attribute = name;
        return;
    }
    if (starts_with(word, "diff_")) word += strlen("diff_");
    const bool old = *word == 'f';
    const int operand = index_of_prefix(word + old, strcspn(word + old, ":_"), tensor_names, 4);
    if (operand < 0 || !word[old + 3]) read_old_attributes(word, v);
    else if (old) read_format(word + 5, (swb_operand)operand, v);
    else if (!starts_with(word + 4, "fused")) read_tensor(word + 4, (swb_operand)operand, v);
}

static bool collect_line(const char *problem, verbose_line *v, parsed_case_list *parsed,
                         text *error) {
    if (!v->types[SWB_X] || !v->types[SWB_W] || !v->types[SWB_Y])
        return FAIL(error, "this ONEDNN_VERBOSE line lacks src, wei or dst");
    text types = {0}, strides = {0};
    for (int o = SWB_X; o <= SWB_Y; o++) {
        text_add(&types, "%s%s", o ? ":" : "", v->types[o]);
        text_add(&strides, "%s%s", o ? ":" : "", v->strides[o] ? v->strides[o] : "");
    }
    v->variant.value[DNN_TYPES] = types.data;
    v->variant.value[DNN_STRIDES] = strides.data;
    if (v->typeless)
        record_note(parsed,
                    "MKL-DNN 0.x prints no types and no post-ops, so f32 and none are assumed");
    if (v->has_offset)
        record_note(parsed,
                    "oneDNN does not print how large a tensor's offset is, so 0 is assumed");
    const bool ok = collect_onednn_problem(problem, &v->variant, parsed, error);
    text_free(&types);
    text_free(&strides);
    return ok;
}

static bool is_problem(const char *word) {
    return looks_like_descriptor(word) || looks_like_dimensions(word);
}

/* The time comes last, so only its comma shows that the problem is whole. */
static bool is_whole(const char *line) {
    for (const char *comma = line; (comma = strchr(comma, ',')); comma++)
        if (is_problem(comma + 1) && strchr(comma + 1, ',')) return true;
    return false;
}

/* People strip the time to count equal lines. A convolution still ends in its last padding. */
static bool lacks_only_the_time(const char *line) {
    const char *last = strrchr(line, ','), *pad = last ? strstr(last, "pw") : NULL;
    return pad && looks_like_descriptor(last + 1) && pad[2] && !pad[2 + strspn(pad + 2, DIGITS)];
}

static joint continues_line(const text *so_far, const char *next) {
    static const char *const words[] = {"src", "wei", "bia", "dst", "fwei", "fbia", "fdst", "attr"};
    if (is_whole(so_far->data) || strstr(next, "_verbose,") || !strpbrk(next, ",:")) return APART;
    if (lacks_only_the_time(so_far->data) && !is_one_of(*next, DIGITS ",")) return APART;
    const bool new_word = index_of_prefix(next, strcspn(next, ":_-"), words, COUNT_OF(words)) >= 0;
    return new_word ? WITH_SPACE : WITHOUT_SPACE;
}

/* The primitive's kind, on a line that runs or creates one; or NULL. */
static const char *find_kind(const char *line) {
    const char *action = strstr(line, ",exec,");
    if (!action) action = strstr(line, ",create");
    if (!action || starts_with(action, ",create:dispatch") || starts_with(action, ",create:check"))
        return NULL;
    const char *kind = strchr(action + 1, ',');
    if (kind && (starts_with(kind, ",cpu") || starts_with(kind, ",gpu")))
        kind = strchr(kind + 1, ',');
    return kind ? kind + 1 : "";
}

static void read_primitive(scanner *s, size_t start, const char *driver) {
    join_wrapped(s, start, continues_line);
    char *cursor = s->line.words.data + start, *word;
    verbose_line v = {.variant = variant_at(&(onednn_options){.driver = driver}, 0)};
    v.variant.from_verbose = true;
    v.variant.value[DNN_DIRECTION] = strstr(cursor, ",backward_data,") ? "BWD_D"
                                     : strstr(cursor, ",backward_")    ? "BWD_W"
                                                                       : "FWD_D";
    const bool whole = is_whole(cursor) || lacks_only_the_time(cursor),
               in_8_bits = strstr(cursor, "int8");
    while (whole && (word = next_word(&cursor, ", ")) && !is_problem(word)) read_word(word, &v);
    text error = {0};
    if (!whole || !word) report_damage(s, "this ONEDNN_VERBOSE line is cut off");
    else if (strlen(word) > LONGEST_CASE) report_too_long(s);
    else if (v.typeless && in_8_bits) record_left_out(s->found, "MKL-DNN 0.x in 8 bits");
    else if (!collect_line(word, &v, s->found, &error)) report_damage(s, "%s", error.data);
    text_free(&error);
}

void read_onednn_verbose(scanner *s) {
    static const char *const kinds[] = {"convolution", "deconvolution", "matmul"};
    static const char *const drivers[] = {"conv", "deconv", "matmul"};
    const char *marker = strstr(s->line.words.data, "dnn_verbose,");
    if (!marker) marker = strstr(s->line.words.data, "dnnl_verbose,");
    if (!marker) return;
    const char *kind = find_kind(marker);
    const size_t length = kind ? strspn(kind, WORD_CHARACTERS) : 0;
    const int ours = kind ? index_of_prefix(kind, length, kinds, COUNT_OF(kinds)) : -1;
    if (ours >= 0) read_primitive(s, (size_t)(kind - s->line.words.data), drivers[ours]);
    else if (kind && !kind[length]) report_damage(s, "this ONEDNN_VERBOSE line is cut off");
    else if (kind && strstr(marker, ",graph,")) record_other_op(s->found, "oneDNN graph");
    else if (kind)
        record_other_op(s->found, "oneDNN %.*s", (int)smaller((int64_t)length, 40), kind);
    else if (strstr(marker, ",create:") &&
             (strstr(marker, "convolution,") || strstr(marker, ",matmul,")))
        record_left_out(s->found, "of oneDNN's dispatch and check messages (we read the lines "
                                  "that create or run a primitive)");
    blank_line(s);
}
