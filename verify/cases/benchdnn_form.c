#include "cases/benchdnn_form.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

static const char *const value_options[] = {"dir",  "dt",   "cfg",  "bia-dt",
                                            "stag", "wtag", "dtag", "mb"};

/* Each item of an option's comma list gives a case of its own. */
static bool expand_lists(const char *word, const benchdnn_options *given, harvest *h, text *error) {
    if (strlen(word) > LONGEST_CASE) return FAIL_TOO_LONG(error);
    benchdnn_options *pending = duplicate(given, 1, sizeof *given);
    int64_t count = 1, variants = 0;
    bool ok = true;
    while (ok && count) {
        benchdnn_options o = pending[--count], rest = o;
        char *lists[] = {o.direction, o.types, o.tag[0], o.tag[1], o.tag[2], o.batch, o.bias_type},
             *comma = NULL;
        int i = 0;
        while (i < COUNT_OF(lists) && !(comma = strchr(lists[i], ','))) i++;
        if (!comma) {
            ok = ++variants <= MOST_VARIANTS
                     ? parse_descriptor(word, &o, h, error)
                     : FAIL(error, "the options' lists make more than %d cases of one descriptor",
                            MOST_VARIANTS);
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

static void read_switch(const char *name, benchdnn_options *o) {
    static const char *const drivers[] = {"conv", "deconv", "pool",       "ip",  "bnorm",
                                          "lrn",  "gnorm",  "resampling", "rnn", "matmul"};
    benchdnn_options fresh = {0};
    bool is_driver = index_of(name, drivers, COUNT_OF(drivers)) >= 0;
    set_option(fresh.driver, is_driver ? name : o->driver);
    bool alike = !*o->driver || (ends_with(o->driver, "conv") && ends_with(name, "conv"));
    if ((is_driver && !alike) || !strcmp(name, "reset")) *o = fresh;
    else set_option(o->driver, fresh.driver);
}

static bool are_directions(const char *list) {
    static const char *const directions[] = {"FWD_B", "FWD_D", "FWD_I", "BWD_D", "BWD_W", "BWD_WB"};
    char *copy = copy_string(list), *cursor = copy;
    bool known = true;
    for (const char *word; (word = next_word(&cursor, ","));)
        known &= index_of(word, directions, COUNT_OF(directions)) >= 0;
    free(copy);
    return known;
}

/* Adds an option to the list, or takes it off. */
static void note_refusal(char list[OPTION_LENGTH], const char *name, bool in_force) {
    char *option = format_string("--%s", name), *cursor = list;
    text rest = {0};
    for (const char *word; (word = next_word(&cursor, " "));)
        if (strcmp(word, option) != 0) text_add(&rest, "%s%s", rest.length ? " " : "", word);
    if (in_force) text_add(&rest, "%s%s", rest.length ? " " : "", option);
    set_option(list, text_string(&rest));
    text_free(&rest);
    free(option);
}

/* By benchdnn's conventions, or because it exists. */
static bool names_a_batch_file(const char *value) {
    static const char *const kinds[] = {"shapes_", "set_", "option_", "harness_", "test_"};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(value, kinds[i])) return true;
    return os_exists(value);
}

/* Other programs have a --dir and a --batch too, so those count only where benchdnn is `evident`.
 */
static bool read_option(const char *name, const char *value, bool evident, benchdnn_state *state,
                        harvest *h, text *error) {
    benchdnn_options *o = &state->options;
    char *const targets[] = {o->direction, o->types,  o->types,  o->bias_type,
                             o->tag[0],    o->tag[1], o->tag[2], o->batch};
    if (!value) {
        read_switch(name, o);
        return true;
    }
    int option = index_of(name, value_options, COUNT_OF(value_options));
    if (option == 0 && !are_directions(value))
        return !(evident || starts_with(value, "FWD") || starts_with(value, "BWD")) ||
               FAIL(error, "--dir=%s is not FWD_B, FWD_D, FWD_I, BWD_D, BWD_W or BWD_WB", value);
    if (option >= 0 && strlen(value) >= OPTION_LENGTH)
        return !evident || FAIL(error, "--%s has more than %d characters", name, OPTION_LENGTH - 1);
    if (option >= 0) set_option(targets[option], strcmp(value, "undef") != 0 ? value : "");
    for (char *c = o->direction; *c; c++) *c = (char)toupper((unsigned char)*c);
    if (!strcmp(name, "batch") && (evident || names_a_batch_file(value)))
        return state->read_batch(value, state, h, error);
    bool changes_result = !strcmp(name, "strides") ||
                          (starts_with(name, "attr-") && strcmp(name, "attr-scratchpad") != 0);
    if (changes_result) note_refusal(o->refused, name, *value);
    return true;
}

bool set_benchdnn_option(const char *name, const char *value, benchdnn_state *state, harvest *h,
                         text *error) {
    if (!read_option(name, value, true, state, h, error)) return false;
    if (!value && !*state->options.direction) set_option(state->options.direction, "FWD_I");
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
        name && looks_like_descriptor(word) && !strchr(name + 2, '"') ? strchr(*cursor, '"') : NULL;
    if (closing) {
        word[strlen(word)] = ' ';
        *cursor = closing;
        next_word(cursor, " \t");
    }
    return word;
}

bool parse_benchdnn_line(const char *line, benchdnn_state *state, harvest *h, text *error) {
    /* A whole command stands alone, and its options end with it. */
    benchdnn_state of_command = {
        .file = state->file, .includer = state->includer, .read_batch = state->read_batch};
    if (strstr(line, "__REPRO") ||
        ((strstr(line, "benchdnn ") || strstr(line, "benchdnn.exe")) && strstr(line, " --")))
        state = &of_command;
    char *copy = copy_string(line), *cursor = copy;
    bool ok = true;
    for (char *word; ok && (word = next_token(&cursor)) && *word != '#';) {
        word = unwrap(word);
        if (starts_with(word, "--")) {
            char *value = strchr(word, '=');
            if (value) *value++ = 0;
            else if (index_of(word + 2, value_options, COUNT_OF(value_options)) >= 0 &&
                     cursor[strspn(cursor, " ")] != '-')
                value = next_token(&cursor);

            ok = read_option(word + 2, value, *state->options.driver || state->includer, state, h,
                             error);
        } else if (looks_like_descriptor(word)) {
            ok = expand_lists(word, &state->options, h, error);
        }
    }
    free(copy);
    return ok;
}

/* name:type:flags:kind:tag:..., or name_type:... in older releases. Only a plain tag is kept: what
 * oneDNN chose for itself was not the program's layout. */
static void read_verbose_tensor(char *word, benchdnn_options *o, text *types) {
    static const char *const names[] = {"src", "wei", "dst", "bia"};
    if (starts_with(word, "diff_")) word += strlen("diff_");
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
    bool ok = word && *cursor ? expand_lists(word, &o, h, error)
                              : FAIL(error, "this ONEDNN_VERBOSE line is cut off");
    text_free(&types);
    free(copy);
    return ok;
}
