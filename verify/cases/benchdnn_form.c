#include "cases/benchdnn_form.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IN, OUT, KERNEL, STRIDE, PAD, DILATION, KINDS };
enum { GROUPS = 3 * KINDS, BATCH, IN_CHANNELS, OUT_CHANNELS, KEY_COUNT, UNSET = -1 };

static const char *const keys[KEY_COUNT] = {"id", "od", "kd", "sd", "pd", "dd", "ih", "oh",
                                            "kh", "sh", "ph", "dh", "iw", "ow", "kw", "sw",
                                            "pw", "dw", "g",  "mb", "ic", "oc"};

/* The key that starts here and is followed by a digit, or -1. */
static int key_at(const char *s) {
    for (int i = 0; i < KEY_COUNT; i++)
        if (starts_with(s, keys[i]) && isdigit((unsigned char)s[strlen(keys[i])])) return i;
    return -1;
}

/* Two entries in a row, or one and the stump of another: not a word of ordinary prose. */
static bool looks_like_descriptor(const char *word) {
    int key = key_at(word);
    if (key < 0) return false;
    const char *next = word + strlen(keys[key]);
    next += strspn(next, "0123456789");
    next += *next == '_';
    return key_at(next) >= 0 || (key == BATCH && (*next == 'i' || *next == 'o'));
}

static bool read_entries(const char *word, int64_t value[KEY_COUNT], char **name, text *error) {
    for (int i = 0; i < KEY_COUNT; i++) value[i] = UNSET;
    const char *cursor = word;
    while (*cursor && *cursor != 'n') {
        int key = key_at(cursor);
        if (key < 0) return FAIL(error, "%s: expected a key and a number at '%s'", word, cursor);
        cursor += strlen(keys[key]);
        if (!scan_integer(&cursor, &value[key]) || value[key] >= INT64_C(1) << 56)
            return FAIL(error, "%s: %s overflows", word, keys[key]);
        cursor += *cursor == '_';
    }
    if (value[IN_CHANNELS] == UNSET || value[OUT_CHANNELS] == UNSET)
        return FAIL(error, "%s: ic and oc are required; is the line cut off?", word);
    if (!*cursor) return true;
    bool quoted = cursor[1] == '"';
    cursor += 1 + quoted;
    size_t length = strlen(cursor);
    if (quoted && (!length || cursor[length - 1] != '"'))
        return FAIL(error, "%s: the name has no closing quote; is the line cut off?", word);
    *name = copy_prefix(cursor, length - quoted);
    return true;
}

static bool axis_is_used(const int64_t *v) {
    return v[IN] > 0 || v[OUT] > 0 || v[KERNEL] > 0 || v[DILATION] > 0 || v[PAD] > 0 ||
           (v[STRIDE] != UNSET && v[STRIDE] != 1);
}

/* The output's extent decides, so the padding at the end is whatever it takes. */
static bool place_axis(swb_problem *p, int a, const int64_t *v, char letter, text *error) {
    if (v[IN] <= 0 || v[KERNEL] <= 0)
        return FAIL(error, "%c%c is missing or 0", v[IN] <= 0 ? 'i' : 'k', letter);
    if (v[STRIDE] == 0) return FAIL(error, "the stride s%c is 0; it must be 1 or more", letter);
    int64_t stride = p->stride[a] = larger(v[STRIDE], 1);
    p->dilation[a] = larger(v[DILATION], 0) + 1;
    p->kernel[a] = p->operand[SWB_W].extent[2 + a] = v[KERNEL];
    p->operand[SWB_X].extent[2 + a] = v[IN];
    int64_t window = window_extent(p, a), out = v[OUT], pad = larger(v[PAD], 0);
    if (out <= 0) {
        out = is_transposed(p) ? capped_product(v[IN] - 1, stride) + window - 2 * pad
                               : (v[IN] - window + 2 * pad) / stride + 1;
        if (out <= 0)
            return FAIL(error, "the kernel is larger than the input, so o%c is empty", letter);
    }
    int64_t total = is_transposed(p) ? capped_product(v[IN] - 1, stride) + window - out
                                     : capped_product(out - 1, stride) + window - v[IN];
    p->pad_before[a] = v[OUT] > 0 && v[PAD] == UNSET ? total / 2 : pad;
    p->pad_after[a] = total - p->pad_before[a];
    int64_t unread = p->pad_before[a] - p->pad_after[a];
    if (!is_transposed(p) && unread > 0 && unread < stride) p->pad_after[a] = p->pad_before[a];
    return true;
}

static bool place_axes(swb_problem *p, const int64_t *value, text *error) {
    const int64_t *d = value, *h = d + KINDS, *w = h + KINDS;
    bool has_d = axis_is_used(d), has_h = axis_is_used(h), has_w = axis_is_used(w);
    if (has_d ? has_h != has_w : !has_h && !has_w)
        return FAIL(error, "the axes must be w, h, h and w, d, or all three");
    int rank = has_d ? 3 : has_h ? 2 : 1;
    const int64_t *axes[] = {d, has_h ? h : d, has_w ? w : has_h ? h : d};
    p->operand[SWB_X].rank = p->operand[SWB_W].rank = rank + 2;
    for (int a = 0; a < rank; a++) {
        const int64_t *v = axes[3 - rank + a];
        if (!place_axis(p, a, v, "dhw"[(v - value) / KINDS], error)) return false;
    }
    return true;
}

/* False for a blocked layout, which strides cannot express. */
static bool apply_tag(swb_tensor *t, const char *tag, bool grouped_weights) {
    static const char *const first[] = {"",    "any",  "abx",   "ncw",  "nchw",  "ncdhw",
                                        "oiw", "oihw", "oidhw", "goiw", "goihw", "goidhw"};
    static const char *const last[] = {"axb", "nwc", "nhwc", "ndhwc", "owi", "ohwi", "odhwi"};
    tensor_pack(t);
    if (index_of(tag, first, COUNT_OF(first)) >= 0) return true;
    if (index_of(tag, last, COUNT_OF(last)) >= 0) {
        tensor_pack_channels_last(t);
        return true;
    }
    if (grouped_weights && !starts_with(tag, "ab")) return false;
    tag += grouped_weights;
    int order[SWB_MAX_RANK] = {0}, taken = 0;
    for (int i = 0; i < t->rank && strlen(tag) == (size_t)t->rank; i++) {
        order[i] = tag[i] - 'a' - grouped_weights;
        if (order[i] >= 0 && order[i] < t->rank) taken |= 1 << order[i];
    }
    if (taken != (1 << t->rank) - 1) return false;
    tensor_pack_in_order(t, order);
    return true;
}

static bool read_types(const char *list, swb_type types[3]) {
    char *copy = copy_string(*list ? list : "f32"), *cursor = copy;
    int type = 0;
    for (int i = 0; i < 3 && type >= 0; i++) {
        const char *name = next_word(&cursor, ":");
        if (name) type = index_of(name, type_names, TYPE_COUNT);
        types[i] = (swb_type)type;
    }
    free(copy);
    return type >= 0;
}

static const char *foreign_part(const benchdnn_options *o, swb_type types[3]) {
    if (*o->driver && strcmp(o->driver, "conv") != 0 && strcmp(o->driver, "deconv") != 0)
        return o->driver;
    if (*o->refused) return o->refused;
    if (starts_with(o->direction, "BWD")) return o->direction;
    if (*o->bias_type && index_of(o->bias_type, type_names, TYPE_COUNT) < 0) return o->bias_type;
    return read_types(o->types, types) ? NULL : o->types;
}

static bool build_problem(const int64_t *value, const benchdnn_options *o, const swb_type *types,
                          swb_problem *p, text *error) {
    *p = blank_problem(strcmp(o->driver, "deconv") != 0 ? SWB_CONV : SWB_CONV_TRANSPOSE);
    swb_tensor *x = &p->operand[SWB_X], *w = &p->operand[SWB_W];
    int64_t inputs = value[IN_CHANNELS], outputs = value[OUT_CHANNELS], batch = 0;
    p->groups = value[GROUPS] == UNSET ? 1 : value[GROUPS];
    if (!p->groups || inputs % p->groups || outputs % p->groups)
        return FAIL(error,
                    "%" PRId64 " groups do not divide the %" PRId64 " input and %" PRId64
                    " output channels",
                    p->groups, inputs, outputs);
    if (*o->batch && !parse_integer(o->batch, &batch))
        return FAIL(error, "--mb=%s is not an integer", o->batch);
    *x = (swb_tensor){.type = types[0], .extent = {batch ? batch : value[BATCH], inputs}};
    if (x->extent[0] == UNSET && !batch) x->extent[0] = 2;
    *w = (swb_tensor){.type = types[1], .extent = {outputs, inputs / p->groups}};
    if (is_transposed(p))
        *w = (swb_tensor){.type = types[1], .extent = {inputs, outputs / p->groups}};
    if (!place_axes(p, value, error) || !add_output(p, types[2], error)) return false;
    /* benchdnn's own default direction has a bias, but a bare descriptor has none. */
    if (*o->direction ? !strcmp(o->direction, "FWD_B") : *o->driver) add_bias(p, SWB_F32);
    else if (*o->bias_type) add_bias(p, (swb_type)index_of(o->bias_type, type_names, TYPE_COUNT));
    return true;
}

static bool parse_descriptor(const char *word, const benchdnn_options *o, harvest *h, text *error) {
    swb_type types[3];
    const char *foreign = foreign_part(o, types);
    if (foreign) return harvest_out_of_scope(h, "benchdnn %s", foreign);
    int64_t value[KEY_COUNT];
    test_case c = {0};
    swb_problem *p = &c.now.problem;
    if (!read_entries(word, value, &c.name, error)) return false;
    text cause = {0};
    bool ok = build_problem(value, o, types, p, &cause);
    for (int i = SWB_X; ok && i <= SWB_Y; i++)
        if (!apply_tag(&p->operand[i], o->tag[i], i == SWB_W && value[GROUPS] != UNSET))
            foreign = o->tag[i];
    ok = (ok && check_problem(p, &cause)) || FAIL(error, "%s: %s", word, cause.data);
    text_free(&cause);
    c.given = copy_string(word);
    if (ok && !foreign) harvest_case(h, c, NULL);
    else free_case(&c);
    return ok && (!foreign || harvest_out_of_scope(h, "benchdnn in layout %s", foreign));
}

/* Each item of an option's comma list gives a case of its own. */
static bool expand_lists(const char *word, const benchdnn_options *given, harvest *h, text *error) {
    benchdnn_options *pending = duplicate(given, 1, sizeof *given);
    int64_t count = 1;
    bool ok = true;
    while (ok && count) {
        benchdnn_options o = pending[--count], rest = o;
        char *lists[] = {o.direction, o.types, o.tag[0], o.tag[1], o.tag[2], o.batch},
             *comma = NULL;
        int i = 0;
        while (i < COUNT_OF(lists) && !(comma = strchr(lists[i], ','))) i++;
        if (!comma) {
            ok = parse_descriptor(word, &o, h, error);
            continue;
        }
        memmove((char *)&rest + (lists[i] - (char *)&o), comma + 1, strlen(comma));
        *comma = 0;
        pending = reallocate(pending, count + 2, sizeof o);
        pending[count++] = rest;
        pending[count++] = o;
    }
    free(pending);
    return ok;
}

static void set_option(char option[OPTION_LENGTH], const char *value) {
    snprintf(option, OPTION_LENGTH, "%s", value);
}

static bool read_option(char *word, benchdnn_options *o, text *error) {
    static const char *const drivers[] = {"conv", "deconv", "pool",       "ip",  "bnorm",
                                          "lrn",  "gnorm",  "resampling", "rnn", "matmul"};
    static const char *const names[] = {"dir", "dt", "cfg", "bia-dt", "stag", "wtag", "dtag", "mb"};
    static const char *const directions[] = {"",      "FWD_B", "FWD_D", "FWD_I",
                                             "BWD_D", "BWD_W", "BWD_WB"};
    char *const targets[] = {o->direction, o->types,  o->types,  o->bias_type,
                             o->tag[0],    o->tag[1], o->tag[2], o->batch};
    char *name = word + 2, *value = strchr(name, '=');
    if (!value) {
        benchdnn_options fresh = {0};
        bool is_driver = index_of(name, drivers, COUNT_OF(drivers)) >= 0;
        set_option(fresh.driver, is_driver ? name : o->driver);
        if (is_driver || !strcmp(name, "reset")) *o = fresh;
        return true;
    }
    *value++ = 0;
    int option = index_of(name, names, COUNT_OF(names));
    if (option == 0 && *o->driver && !strchr(value, ',') &&
        index_of(value, directions, COUNT_OF(directions)) < 0)
        return FAIL(error, "--dir=%s is not a direction", value);
    if (option == 0 && !starts_with(value, "FWD") && !starts_with(value, "BWD")) value = "";
    if (option >= 0) set_option(targets[option], strcmp(value, "undef") != 0 ? value : "");
    if (!strcmp(name, "batch") && (*o->driver || strstr(value, "shapes_")))
        return FAIL(error, "--batch is not followed; pass %s with -f", value);
    bool changes_result = !strcmp(name, "strides") ||
                          (starts_with(name, "attr-") && strcmp(name, "attr-scratchpad") != 0);
    if (changes_result && *value) set_option(o->refused, word);
    else if (changes_result && !strcmp(o->refused, word)) *o->refused = 0;
    return true;
}

/* Sheds the quotes, brackets and punctuation that prose puts round a word. */
static char *unwrap(char *word) {
    bool quoted = *word == '"';
    word += strspn(word, "\"'`(");
    size_t length = strlen(word);
    bool named = strstr(word, "n\"") != NULL;
    while (length && (strchr("'`", word[length - 1]) ||
                      (strchr(".,;:)", word[length - 1]) && (named || !strchr(word, 'n')))))
        word[--length] = 0;
    if (quoted && length && word[length - 1] == '"' && (!named || word[length - 2] == '"'))
        word[length - 1] = 0;
    return word;
}

/* A name in quotes may hold spaces. */
static char *next_token(char **cursor) {
    char *word = next_word(cursor, " \t");
    const char *name = word ? strstr(word, "n\"") : NULL;
    char *closing =
        name && key_at(word) >= 0 && !strchr(name + 2, '"') ? strchr(*cursor, '"') : NULL;
    if (closing) {
        word[strlen(word)] = ' ';
        *cursor = closing;
        next_word(cursor, " \t");
    }
    return word;
}

bool parse_benchdnn_line(const char *line, benchdnn_options *options, harvest *h, text *error) {
    /* A whole command stands alone, and its options end with it. */
    benchdnn_options of_command = {0};
    if (strstr(line, "__REPRO") || (strstr(line, "benchdnn") && strstr(line, " --")))
        options = &of_command;
    char *copy = copy_string(line), *cursor = copy;
    bool ok = true;
    for (char *word; ok && (word = next_token(&cursor)) && *word != '#';) {
        word = unwrap(word);
        if (starts_with(word, "--")) ok = read_option(word, options, error);
        else if (looks_like_descriptor(word)) ok = expand_lists(word, options, h, error);
    }
    free(copy);
    return ok;
}

/* name:type:flags:kind:tag:..., or name_type:... in older releases. Only a plain tag is kept: what
 * oneDNN chose for itself was not the program's layout. */
static void read_verbose_tensor(char *word, benchdnn_options *o, text *types) {
    static const char *const names[] = {"src", "wei", "dst", "bia"};
    char *name = copy_prefix(word, strcspn(word, ":_"));
    int which = index_of(name, names, COUNT_OF(names));
    free(name);
    if (which < 0 || !word[3]) return;
    char *cursor = word + 4;
    const char *blocked = strstr(cursor, ":blocked:"), *type = next_word(&cursor, ":");
    if (!type) return;
    if (which == 3) {
        set_option(o->bias_type, strcmp(type, "undef") != 0 ? type : "");
        return;
    }
    text_add(types, "%s:", type);
    const char *tag = blocked ? blocked + strlen(":blocked:") : "";
    size_t length = strspn(tag, "abcdef");
    if ((tag[length] == ':' || !tag[length]) && (which != SWB_W || tag[0] == 'a'))
        snprintf(o->tag[which], OPTION_LENGTH, "%.*s", (int)length, tag);
}

bool parse_verbose_line(const char *line, harvest *h, text *error) {
    const char *kind = strstr(line, ",convolution,");
    if (!kind) kind = strstr(line, ",deconvolution,");
    if (!strstr(line, ",exec,") && !strstr(line, ",create")) return true;
    if (strstr(line, ",create:dispatch") || strstr(line, ",create:check")) return true;
    if (!kind) return harvest_out_of_scope(h, "other oneDNN primitives");
    benchdnn_options o = {.direction = "FWD_D"};
    set_option(o.driver, kind[1] == 'd' ? "deconv" : "conv");
    if (strstr(kind, ",backward_"))
        set_option(o.direction, strstr(kind, "_data,") ? "BWD_D" : "BWD_W");
    if (strstr(kind, "attr-post-ops") || strstr(kind, "scale") || strstr(kind, "attr-zero-points"))
        set_option(o.refused, "--attr");
    char *copy = copy_string(kind), *cursor = copy, *word;
    text types = {0};
    while ((word = next_word(&cursor, ", ")) && !looks_like_descriptor(word))
        read_verbose_tensor(word, &o, &types);
    set_option(o.types, text_string(&types));
    bool ok = word && *cursor ? parse_descriptor(word, &o, h, error)
                              : FAIL(error, "this ONEDNN_VERBOSE line is cut off");
    text_free(&types);
    free(copy);
    return ok;
}
