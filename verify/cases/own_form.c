#include "cases/own_form.h"

#include <stdlib.h>
#include <string.h>

#include "cases/factors.h"

static const char *const policy_names[] = {"f16", "bf16", "tf32", "int8", "no-transform"};
static const char *const fence_names[] = {"none", "start", "end"};

enum { LARGEST_SCALE = 140, MAX_REPEATS = 100000, MAX_THREADS = 1024 };

bool is_own_key(const char *word, size_t length) {
    static const char *const settings[] = {"stride",  "dilation", "pad",     "kernel",  "groups",
                                           "act",     "policy",   "threads", "repeats", "x-scale",
                                           "w-scale", "seed",     "fence",   "data"};
    return index_of_prefix(word, length, operand_names, OPERAND_COUNT) >= 0 ||
           find_factor_key(word, length) >= 0 ||
           index_of_prefix(word, length, settings, COUNT_OF(settings)) >= 0;
}

bool parse_policy(const char *list, uint32_t *policy, text *error) {
    char *copy = copy_string(list), *cursor = copy;
    bool ok = true;
    for (const char *word; ok && (word = next_word(&cursor, ", "));) {
        int bit = index_of(word, policy_names, COUNT_OF(policy_names));
        if (bit >= 0) *policy |= 1U << bit;
        else if (strcmp(word, "f32") != 0)
            ok = FAIL(error, "policy '%s' is not f32, f16, bf16, tf32, int8 or no-transform", word);
    }
    free(copy);
    return ok;
}

/* Steps over the character if it is next. */
static bool skip(const char **cursor, char expected) {
    if (**cursor != expected) return false;
    ++*cursor;
    return true;
}

/* Reads [a,b,...]; -1 if it is malformed. */
static int scan_list(const char **cursor, int64_t values[SWB_MAX_RANK]) {
    int count = 0;
    if (**cursor != '[') return -1;
    do {
        ++*cursor;
        if (count == SWB_MAX_RANK || !scan_integer(cursor, &values[count++])) return -1;
    } while (**cursor == ',');
    if (**cursor != ']') return -1;
    ++*cursor;
    return count;
}

static bool scan_layout(const char **cursor, swb_tensor *t) {
    static const char *const packed[] = {"ncw", "nchw", "ncdhw", "packed"};
    static const char *const last[] = {"nwc", "nhwc", "ndhwc", "channels-last"};
    if (**cursor == '[') return scan_list(cursor, t->stride) == t->rank;
    size_t length = strcspn(*cursor, "+");
    char *name = copy_prefix(*cursor, length);
    bool is_last = index_of(name, last, COUNT_OF(last)) >= 0;
    bool known = is_last || index_of(name, packed, COUNT_OF(packed)) >= 0;
    free(name);
    *cursor += length;
    if (is_last) tensor_pack_channels_last(t);
    return known;
}

/* TYPE[extents]:layout+offset. `t` arrives with the extents that may be left out, if any. */
static bool parse_tensor(const char *name, const char *value, swb_tensor *t, text *error) {
    const char *cursor = value + strcspn(value, "[:+");
    char *word = copy_prefix(value, (size_t)(cursor - value));
    int type = find_type(word);
    free(word);
    if (type < 0)
        return FAIL(error,
                    "%s=%s: the type must be f32, f16, bf16, i8, u8, i32 or one of ggml's "
                    "quantized ones; a fork's needs --ggml",
                    name, value);
    t->type = (swb_type)type;
    if (*cursor == '[' || !t->rank) t->rank = scan_list(&cursor, t->extent);
    if (t->rank < 0)
        return FAIL(error, "%s=%s: expected up to 5 extents of 63 bits, as in f32[1,3,8,8]", name,
                    value);
    tensor_pack(t);
    if (skip(&cursor, ':') && !scan_layout(&cursor, t))
        return FAIL(error, "%s=%s: the layout must be nchw, nhwc or %d byte strides in brackets",
                    name, value, t->rank);
    if (skip(&cursor, '+') && !scan_integer(&cursor, &t->offset))
        return FAIL(error, "%s=%s: expected an offset in bytes after +", name, value);
    return !*cursor || FAIL(error, "%s=%s: unexpected '%s'", name, value, cursor);
}

/* One value for all axes, or one for each. If `after` is another array, a value may be
 * BEFORE:AFTER. */
static bool parse_axes(const char *key, const char *value, int rank, int64_t *before,
                       int64_t *after, text *error) {
    const char *cursor = value;
    int64_t first[SWB_MAX_SPATIAL] = {0}, last[SWB_MAX_SPATIAL] = {0};
    int count = 0;
    bool ok;
    do {
        ok = count < SWB_MAX_SPATIAL && scan_integer(&cursor, &first[count]);
        if (ok) last[count] = first[count];
        if (ok && after != before && skip(&cursor, ':')) ok = scan_integer(&cursor, &last[count]);
        count++;
    } while (ok && skip(&cursor, ','));
    if (!ok || *cursor || (count != 1 && count != rank) || rank < 1)
        return FAIL(error, "%s=%s: expected one integer, or one for each of the %d spatial axes",
                    key, value, (int)larger(rank, 0));
    for (int a = 0; a < rank; a++) {
        before[a] = first[a % count];
        after[a] = last[a % count];
    }
    return true;
}

static bool parse_bounded(const char *key, const char *value, int low, int high, int *result,
                          text *error) {
    int64_t number;
    if (!parse_integer(value, &number) || number < low || number > high)
        return FAIL(error, "%s=%s: expected an integer from %d to %d", key, value, low, high);
    *result = (int)number;
    return true;
}

static bool sets_the_shape(int operand) { return operand <= SWB_W || operand == SWB_IDS; }

/* Where w holds the filters, their extents are the kernel. */
static bool takes_kernel(const swb_problem *p) {
    return has_window(p) && op_of(p)->filters != SWB_W;
}

static bool parse_setting(call *c, const char *key, const char *value, text *error) {
    swb_problem *p = &c->problem;
    int rank = spatial_rank(p);
    int64_t number;
    if (!strcmp(key, "stride")) return parse_axes(key, value, rank, p->stride, p->stride, error);
    if (!strcmp(key, "dilation"))
        return parse_axes(key, value, rank, p->dilation, p->dilation, error);
    if (!strcmp(key, "pad"))
        return parse_axes(key, value, rank, p->pad_before, p->pad_after, error);
    if (!strcmp(key, "kernel") && takes_kernel(p))
        return parse_axes(key, value, rank, p->kernel, p->kernel, error);
    if (!strcmp(key, "groups"))
        return parse_integer(value, &p->groups) || FAIL(error, "groups=%s: not an integer", value);
    if (!strcmp(key, "act")) return parse_activation(value, p, error);
    const int number_of_factor = find_factor_key(key, strlen(key));
    if (number_of_factor >= 0) return parse_factor(p, (factor_kind)number_of_factor, value, error);
    if (!strcmp(key, "policy")) return parse_policy(value, &p->policy, error);
    if (!strcmp(key, "threads"))
        return parse_bounded(key, value, 1, MAX_THREADS, &p->threads, error);
    if (!strcmp(key, "repeats"))
        return parse_bounded(key, value, 0, MAX_REPEATS, &c->repeats, error);
    if (!strcmp(key, "x-scale") || !strcmp(key, "w-scale"))
        return parse_bounded(key, value, -LARGEST_SCALE, LARGEST_SCALE,
                             *key == 'x' ? &c->x_scale : &c->w_scale, error);
    if (!strcmp(key, "seed")) {
        if (!parse_integer(value, &number) || number < 0)
            return FAIL(error, "seed=%s: expected an integer, 0 or more", value);
        c->seed = (uint64_t)number;
        return true;
    }
    if (!strcmp(key, "data")) {
        const int kind = index_of(value, data_names, DATA_KINDS);
        c->data = kind < 0 ? DATA_PLAIN : (data_kind)kind;
        return kind >= 0 ||
               FAIL(error, "data=%s: expected zeros, positive, negative, extreme or same-ids",
                    value);
    }
    if (strcmp(key, "fence") != 0) return FAIL(error, "%s has no key '%s'", op_name(p->op), key);
    int side = index_of(value, fence_names, COUNT_OF(fence_names));
    c->fence = side < 0 ? FENCE_NONE : (fence_side)side;
    return side >= 0 || FAIL(error, "fence=%s: expected start or end", value);
}

static swb_type usual_output_type(const swb_problem *p) {
    return is_integer(p->operand[SWB_X].type) ? SWB_I32 : SWB_F32;
}

/* A weight gradient's kernel may be left to its y. */
static bool take_kernel_from_y(swb_problem *p, const char *y, text *error) {
    swb_tensor t = {0};
    if (!is_weight_gradient(p) || !y || y[strcspn(y, "[:")] != '[')
        return FAIL(error, "%s needs kernel=", op_name(p->op));
    if (!parse_tensor("y", y, &t, error)) return false;
    memcpy(p->kernel, t.extent + 2, (size_t)larger(t.rank - 2, 0) * sizeof *t.extent);
    return true;
}

static bool parse_outputs(swb_problem *p, const char *const given[OPERAND_COUNT], text *error) {
    if (!add_output(p, usual_output_type(p), error)) return false;
    p->residual_is_y = same_string(given[SWB_RESIDUAL], "y");
    if (given[SWB_Y] && !parse_tensor("y", given[SWB_Y], &p->operand[SWB_Y], error)) return false;
    if (!check_tensor(&p->operand[SWB_Y], "y", error)) return false;
    if (is_transposed(p)) absorb_output_padding(p);
    if (given[SWB_BIAS]) add_bias(p, SWB_F32);
    if (given[SWB_RESIDUAL])
        p->operand[SWB_RESIDUAL] =
            packed_tensor(SWB_F32, p->operand[SWB_Y].rank, p->operand[SWB_Y].extent);
    if (given[SWB_SCALE] || takes_slopes(p)) add_scale(p, SWB_F32);
    if (given[SWB_GATE]) add_gate(p, SWB_F32);
    for (int o = SWB_BIAS; o < OPERAND_COUNT; o++) {
        if (sets_the_shape(o)) continue;
        if (o == SWB_RESIDUAL && p->residual_is_y) p->operand[o] = p->operand[SWB_Y];
        else if (given[o] && !parse_tensor(operand_names[o], given[o], &p->operand[o], error))
            return false;
    }
    return check_problem(p, error);
}

/* words[0] is the op. Each later word has been cut at its '=', so its value follows it. */
static bool parse_call(char **words, int count, call *c, text *error) {
    int op = count ? find_op(words[0]) : -1;
    if (op < 0) return FAIL(error, "'%s' is not an op", count ? words[0] : "");
    *c = (call){.problem = blank_problem((swb_op)op)};
    const char *given[OPERAND_COUNT] = {0};
    bool has_kernel = false;
    for (int i = 1; i < count; i++) {
        char *equals = strchr(words[i], '=');
        if (!equals) return FAIL(error, "expected KEY=VALUE, not '%s'", words[i]);
        *equals = 0;
        if (index_of(words[i], (const char *const *)words + 1, i - 1) >= 0)
            return FAIL(error, "%s is given twice", words[i]);
        int operand = index_of(words[i], operand_names, OPERAND_COUNT);
        if (operand >= 0) given[operand] = equals + 1;
        has_kernel |= !strcmp(words[i], "kernel");
    }
    if (!given[SWB_X]) return FAIL(error, "x is missing");
    if (takes_kernel(&c->problem) && !has_kernel &&
        !take_kernel_from_y(&c->problem, given[SWB_Y], error))
        return false;
    for (int o = 0; o < OPERAND_COUNT; o++)
        if (given[o] && sets_the_shape(o) &&
            !parse_tensor(operand_names[o], given[o], &c->problem.operand[o], error))
            return false;
    for (int i = 1; i < count; i++)
        if (index_of(words[i], operand_names, OPERAND_COUNT) < 0 &&
            !parse_setting(c, words[i], words[i] + strlen(words[i]) + 1, error))
            return false;
    return parse_outputs(&c->problem, given, error);
}

static void drop_spaces_in_lists(char *line) {
    char *to = line, previous = 0;
    bool inside = false;
    for (const char *from = line; *from; from++) {
        if (*from == '[' || *from == ']') inside = *from == '[';
        if (*from == ' ' && inside && (strchr("[,", previous) || strchr("], ", from[1]))) continue;
        *to++ = previous = *from;
    }
    *to = 0;
}

bool parse_own_form(const char *line, test_case *c, text *error) {
    *c = (test_case){0};
    char *copy = copy_string(line), *cursor = copy, **words = NULL;
    drop_spaces_in_lists(copy);
    int count = 0;
    bool ok = true;
    for (char *word; ok && (word = next_word(&cursor, " \t\n"));) {
        if (strcmp(word, "then") != 0) {
            words = grow(words, count, sizeof *words);
            words[count++] = word;
            continue;
        }
        c->earlier = reallocate(c->earlier, c->earlier_count + 1, sizeof(call));
        ok = parse_call(words, count, &c->earlier[c->earlier_count++], error);
        count = 0;
    }
    ok = ok && parse_call(words, count, &c->now, error);
    if (!ok) free_case(c);
    free(words);
    free(copy);
    return ok;
}

static bool identical_strides(const swb_tensor *a, const swb_tensor *b) {
    return !memcmp(a->stride, b->stride, (size_t)a->rank * sizeof *a->stride);
}

static void print_tensor(text *line, const swb_problem *p, swb_operand o) {
    const swb_tensor *t = &p->operand[o];
    swb_tensor packed = *t, last = *t;
    tensor_pack(&packed);
    tensor_pack_channels_last(&last);
    bool plain = identical_strides(t, &packed), by_name = plain || identical_strides(t, &last);
    if (o == SWB_Y && plain && t->type == usual_output_type(p) && !t->offset) return;
    text_add(line, " %s=%s", operand_names[o], type_name(t->type));
    if (sets_the_shape((int)o) || !by_name) text_add_list(line, t->extent, t->rank);
    if (!plain) text_add(line, by_name ? ":nhwc" : ":");
    if (!by_name) text_add_list(line, t->stride, t->rank);
    if (t->offset) text_add(line, "+%" PRId64, t->offset);
}

static void print_axes(text *line, const char *key, int rank, const int64_t *before,
                       const int64_t *after, int64_t usual) {
    bool uniform = true;
    for (int a = 1; a < rank; a++) uniform &= before[a] == before[0] && after[a] == after[0];
    if (!rank || (uniform && before[0] == usual && after[0] == usual)) return;
    text_add(line, " %s=", key);
    for (int a = 0; a < (uniform ? 1 : rank); a++) {
        text_add(line, "%s%" PRId64, a ? "," : "", before[a]);
        if (after[a] != before[a]) text_add(line, ":%" PRId64, after[a]);
    }
}

static void print_call(text *line, const call *c) {
    const swb_problem *p = &c->problem;
    int rank = spatial_rank(p);
    text_add(line, "%s", op_name(p->op));
    for (int o = 0; o < OPERAND_COUNT; o++) {
        if (o == SWB_RESIDUAL && p->residual_is_y) text_add(line, " residual=y");
        else if (p->operand[o].rank) print_tensor(line, p, (swb_operand)o);
    }
    if (takes_kernel(p)) print_axes(line, "kernel", rank, p->kernel, p->kernel, -1);
    if (p->groups != 1) text_add(line, " groups=%" PRId64, p->groups);
    print_axes(line, "stride", rank, p->stride, p->stride, 1);
    print_axes(line, "pad", rank, p->pad_before, p->pad_after, 0);
    print_axes(line, "dilation", rank, p->dilation, p->dilation, 1);
    if (p->activation) {
        text_add(line, " act=");
        print_activation(line, p);
    }
    print_factors(line, p);
    for (int bit = 0, listed = 0; bit < COUNT_OF(policy_names); bit++)
        if (p->policy >> bit & 1)
            text_add(line, "%s%s", listed++ ? "," : " policy=", policy_names[bit]);
    if (c->data) text_add(line, " data=%s", data_names[c->data]);
    if (c->x_scale) text_add(line, " x-scale=%d", c->x_scale);
    if (c->w_scale) text_add(line, " w-scale=%d", c->w_scale);
    if (p->threads) text_add(line, " threads=%d", p->threads);
    if (c->repeats) text_add(line, " repeats=%d", c->repeats);
    if (c->fence) text_add(line, " fence=%s", fence_names[c->fence]);
    if (c->seed) text_add(line, " seed=%" PRIu64, c->seed);
}

char *call_string(const call *c) { return case_string(&(test_case){.now = *c}); }

char *case_string(const test_case *c) {
    text line = {0};
    for (int i = 0; i < c->earlier_count; i++) {
        print_call(&line, &c->earlier[i]);
        text_add(&line, " then ");
    }
    print_call(&line, &c->now);
    return text_take(&line);
}
