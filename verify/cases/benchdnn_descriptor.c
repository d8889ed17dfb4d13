#include "cases/benchdnn_descriptor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cases/directions.h"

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

bool looks_like_descriptor(const char *word) {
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

/* An x stands for the axes that the tag does not name. */
static void spell_out(const char *tag, int rank, char letters[OPTION_LENGTH + SWB_MAX_RANK + 1]) {
    const size_t before = strcspn(tag, "x");
    memcpy(letters, tag, before);
    letters += before;
    for (int a = 0; a < rank && tag[before]; a++)
        if (!strchr(tag, 'a' + a)) *letters++ = (char)('a' + a);
    tag += before + (tag[before] != 0);
    memcpy(letters, tag, strlen(tag) + 1);
}

/* Weights are [groups,] outputs, inputs to oneDNN. Ours have the groups within their first axis,
 * which in a transposed convolution is the inputs. False where strides cannot express the tag. */
static bool apply_tag(swb_tensor *t, const char *tag, bool grouped, bool inputs_first) {
    static const struct {
        const char *names[9], *plain, *grouped;
    } synonyms[] = {
        {{"ncw", "nchw", "ncdhw", "oiw", "oihw", "oidhw", "goiw", "goihw", "goidhw"}, "abx", "abx"},
        {{"nwc", "nhwc", "ndhwc", "owi", "ohwi", "odhwi", "gowi", "gohwi", "axb"}, "axb", "abxc"},
        {{"iow", "iohw", "iodhw", "giow", "giohw", "giodhw"}, "bax", "acbx"},
        {{"wio", "hwio", "dhwio", "wigo", "hwigo", "dhwigo"}, "xba", "xcab"}};
    tensor_pack(t);
    if (!*tag || same_string(tag, "any")) return true;
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        for (int j = 0; j < COUNT_OF(synonyms[i].names); j++)
            if (same_string(tag, synonyms[i].names[j]))
                tag = grouped ? synonyms[i].grouped : synonyms[i].plain;
    char letters[OPTION_LENGTH + SWB_MAX_RANK + 1];
    spell_out(tag, t->rank + grouped, letters);
    if (strlen(letters) != (size_t)t->rank + grouped ||
        (grouped && !strstr(letters, inputs_first ? "ac" : "ab")))
        return false;
    int order[SWB_MAX_RANK + 1] = {0}, count = 0, taken = 0;
    for (const char *letter = letters; *letter; letter++) {
        int axis = *letter - 'a' - grouped;
        if (axis >= 0 && axis < t->rank)
            taken |= 1 << (order[count++] = axis ^ (axis < 2 && inputs_first));
    }
    if (taken != (1 << t->rank) - 1) return false;
    tensor_pack_in_order(t, order);
    return true;
}

/* The type that the text begins with, and the cursor after it; or -1. */
static int scan_type(const char **cursor) {
    static const char *const names[SCALAR_TYPES] = {"f32", "f16", "bf16", "s8", "u8", "s32"};
    for (int type = 0; type < SCALAR_TYPES; type++)
        if (starts_with(*cursor, names[type])) {
            *cursor += strlen(names[type]);
            return type;
        }
    return -1;
}

/* One type or three, with colons between them as --dt has, or without as --cfg had. The bias's is
 * the fourth. */
static const char *unknown_types(const benchdnn_options *o, swb_type types[4]) {
    const char *cursor = *o->types ? o->types : "f32";
    int count = 0;
    for (int type; count < 3 && (type = scan_type(&cursor)) >= 0; cursor += *cursor == ':')
        types[count++] = (swb_type)type;
    if (*cursor || count % 2 == 0) return o->types;
    if (count == 1) types[1] = types[2] = types[0];
    cursor = *o->bias_type ? o->bias_type : "f32";
    int bias = scan_type(&cursor);
    types[3] = (swb_type)bias;
    return bias < 0 || *cursor ? o->bias_type : NULL;
}

static direction direction_of(const benchdnn_options *o) {
    return starts_with(o->direction, "BWD_W") ? BACKWARD_WEIGHTS
           : starts_with(o->direction, "BWD") ? BACKWARD_DATA
                                              : FORWARD;
}

static const char *foreign_part(const benchdnn_options *o, swb_type types[4]) {
    bool transposed = !strcmp(o->driver, "deconv");
    if (*o->driver && strcmp(o->driver, "conv") != 0 && !transposed) return o->driver;
    if (*o->refused) return o->refused;
    const char *unknown = unknown_types(o, types);
    if (unknown) return unknown;
    if (type_bytes(types[0]) == 1 && type_bytes(types[1]) == 1)
        return transposed                   ? "deconv in 8 bits"
               : direction_of(o) != FORWARD ? "backward in 8 bits"
                                            : NULL;
    return is_integer(types[0]) || is_integer(types[1]) || is_integer(types[2]) ? o->types
           : is_integer(types[3])                                               ? o->bias_type
                                                                                : NULL;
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
    if (*o->batch && (!parse_integer(o->batch, &batch) || batch < 0))
        return FAIL(error, "--mb=%s is not a number of images", o->batch);
    *x = (swb_tensor){.type = types[0], .extent = {batch ? batch : value[BATCH], inputs}};
    if (x->extent[0] == UNSET && !batch) x->extent[0] = 2;
    *w = (swb_tensor){.type = types[1], .extent = {outputs, inputs / p->groups}};
    if (is_transposed(p))
        *w = (swb_tensor){.type = types[1], .extent = {inputs, outputs / p->groups}};
    if (!place_axes(p, value, error) || !add_output(p, types[2], error)) return false;
    /* benchdnn's own default direction has a bias, but a bare descriptor has none. */
    if (*o->direction ? ends_with(o->direction, "B") : *o->driver) add_bias(p, SWB_F32);
    else if (*o->bias_type && direction_of(o) != BACKWARD_DATA) add_bias(p, types[3]);
    return true;
}

bool parse_descriptor(const char *word, const benchdnn_options *o, harvest *h, text *error) {
    swb_type types[4];
    const char *foreign = foreign_part(o, types);
    h->descriptors++;
    if (foreign) return harvest_out_of_scope(h, "benchdnn %s", foreign);
    int64_t value[KEY_COUNT];
    char *name = NULL;
    if (!read_entries(word, value, &name, error)) return false;
    swb_problem p;
    text cause = {0};
    bool ok = build_problem(value, o, types, &p, &cause);
    for (int i = SWB_X; ok && i <= SWB_Y; i++)
        if (!apply_tag(&p.operand[i], o->tag[i], i == SWB_W && value[GROUPS] != UNSET,
                       i == SWB_W && is_transposed(&p)))
            foreign = o->tag[i];
    ok = (ok && check_problem(&p, &cause)) || FAIL(error, "%s: %s", word, cause.data);
    text_free(&cause);
    if (ok && foreign) harvest_out_of_scope(h, "benchdnn in layout %s", foreign);
    else if (ok) harvest_directions(h, &p, 1U << direction_of(o), word, name);
    free(name);
    return ok;
}
