/* Finds our own form in a line. cases/own_form.c parses it. */
#include <stdlib.h>

#include "cases/own_form.h"
#include "forms/reader.h"

#define KEY_CHARACTERS LOWER "-"
#define CLOSERS "'\"`#|<;"
#define PUNCTUATION ",.:!?)*"

static size_t op_length(const char *word) {
    const size_t length = strspn(word, KEY_CHARACTERS DIGITS);
    const bool whole = !word[length] || word[length] == ' ';
    for (int op = 0; op < OP_COUNT && whole; op++)
        if (strlen(op_name((swb_op)op)) == length && starts_with(word, op_name((swb_op)op)))
            return length;
    return 0;
}

static bool is_assignment(const char *word) {
    const size_t length = strspn(word, KEY_CHARACTERS UPPER "_");
    return length && *word != '-' && word[length] == '=';
}

static bool starts_with_key(const char *word) {
    return is_assignment(word) && is_own_key(word, strcspn(word, "="));
}

static bool starts_call(const char *word) {
    return op_length(word) && is_assignment(skip_spaces(word + op_length(word)));
}

static bool starts_later_call(const char *word) {
    return starts_with(word, "then ") && starts_call(skip_spaces(word + strlen("then")));
}

/* A space within brackets does not end a word. */
static const char *word_end(const char *word) {
    for (bool inside = false; *word && !is_one_of(*word, CLOSERS) && (inside || *word != ' ');
         word++)
        if (is_one_of(*word, "[]")) inside = *word == '[';
    return word;
}

/* After "stride=1, ", a number or a policy is the next item, unless prose follows it. */
static bool continues_list(const char *word) {
    static const char *const policies[] = {"f16", "bf16", "tf32", "int8", "no-transform"};
    size_t length = strspn(word, KEY_CHARACTERS DIGITS ":");
    if (strspn(word, DIGITS ":-") != length &&
        index_of_prefix(word, length, policies, COUNT_OF(policies)) < 0)
        return false;
    const char *after = skip_spaces(word + length);
    return length && (!is_one_of(*after, LOWER UPPER) || is_assignment(after));
}

typedef struct {
    text form;        /* the case, without the punctuation of the prose round it */
    const char *rest; /* of the line */
    bool closed;      /* a quote or punctuation ended it */
} excerpt;

static excerpt take_case(const char *start) {
    excerpt e = {.rest = start};
    for (bool more = true; more;) {
        const char *word = e.rest, *end = word_end(word), *bare = end;
        while (bare > word && is_one_of(bare[-1], PUNCTUATION)) bare--;
        text_add_bytes(&e.form, word, (size_t)(bare - word));
        e.rest = skip_spaces(end);
        const bool comma = end == bare + 1 && *bare == ',';
        const bool in_list = comma && continues_list(e.rest);
        const bool after_then = starts_later_call(word);
        more = in_list || (comma && starts_with_key(e.rest)) ||
               (bare == end && (is_assignment(e.rest) || starts_later_call(e.rest) || after_then));
        if (more) text_add_bytes(&e.form, in_list ? "," : " ", 1);
        e.closed = bare < end || is_one_of(*e.rest, CLOSERS);
    }
    return e;
}

/* A layout, a type or a policy that a wrap has cut short is no value of its key. */
static bool is_whole_value(const char *word) {
    static const char *const names[] = {
        "nchw",          "nhwc",        "ncw",      "nwc",          "ncdhw", "ndhwc",     "packed",
        "channels-last", "tf32",        "int8",     "no-transform", "none",  "relu",      "silu",
        "gelu",          "clamp",       "start",    "end",          "y",     "plain",     "zeros",
        "positive",      "negative",    "extreme",  "same-ids",     "prelu", "gelu-tanh", "sigmoid",
        "tanh",          "hardsigmoid", "hardswish"};
    const char *end = word_end(word), *name = end;
    while (name > word && is_one_of(name[-1], WORD_CHARACTERS "-")) name--;
    char *last = copy_prefix(name, (size_t)(end - name));
    const bool whole = !is_one_of(*last, LOWER) || find_type(last) >= 0 ||
                       index_of(last, names, COUNT_OF(names)) >= 0;
    free(last);
    return whole && !is_one_of(end[-1], "=:");
}

/* A narrow terminal wraps anywhere, also within a key, a type or a number. */
static bool splits_a_word(const text *so_far, const char *next) {
    const char *last = last_word(so_far), *second = skip_spaces(word_end(next));
    const char *bracket = strrchr(so_far->data, '[');
    if (ends_with(last, ",") && continues_list(next)) return true;
    if (*next == '=') return is_own_key(last, strlen(last));
    if (bracket && !strchr(bracket, ']')) return is_one_of(*next, DIGITS ",]-");
    if (!strpbrk(last, "=]")) {
        char *glued = format_string("%s%s", last, next);
        const bool split = starts_with_key(glued) || starts_call(glued) || starts_later_call(glued);
        free(glued);
        return split;
    }
    if (is_assignment(next)) return false;
    if (!is_whole_value(last)) return is_one_of(*next, WORD_CHARACTERS "[-");
    return is_one_of(*next, ":+,[")
               ? is_one_of(next[1], DIGITS "[-nc") || continues_list(next + 1)
               : is_one_of(*next, DIGITS) &&
                     (is_one_of(last[strlen(last) - 1], ",+-") || starts_with_key(second));
}

static bool has_key(const char *form, const char *assignment) {
    char *key = format_string(" %.*s=", (int)strcspn(assignment, "="), assignment);
    for (const char *then; (then = strstr(form, " then "));) form = then + 1;
    const bool has = strstr(form, key);
    free(key);
    return has;
}

/* Logs print such lines as "y=0.53" and "seed=42" for reasons of their own. The next line belongs
 * to the case only if it adds to the problem, with a value of the kind that its key takes. */
static bool adds_to_case(const char *form, const char *next) {
    static const char *const named[] = {"act", "policy", "fence"};
    if (!starts_with_key(next) || has_key(form, next)) return false;
    const size_t length = strcspn(next, "=");
    const char *value = next + length + 1;
    if (starts_with(next, "seed=") || starts_with(next, "threads=")) return false;
    if (!*value) return true;
    if (index_of_prefix(next, length, operand_names, OPERAND_COUNT) < 0 &&
        index_of_prefix(next, length, named, COUNT_OF(named)) < 0)
        return is_one_of(*value, DIGITS "-");
    return is_one_of(*value, LOWER) && (!*word_end(value) || is_whole_value(next));
}

static joint continues_case(const text *so_far, const char *next) {
    excerpt e = take_case(so_far->data);
    text_free(&e.form);
    const char *last = last_word(so_far);
    /* The case must reach the end of the line, but for "then", its op or part of a word. */
    const char *unread = starts_with(e.rest, "then ") ? e.rest + strlen("then ") : e.rest;
    if (op_length(unread)) unread = skip_spaces(unread + op_length(unread));
    if (*e.rest && (e.closed || (*unread && unread != last))) return APART;
    if (same_string(e.rest, "then") && starts_call(next)) return WITH_SPACE;
    if (starts_call(next)) return APART;
    if (splits_a_word(so_far, next)) return WITHOUT_SPACE;
    const bool open = !e.closed || ends_with(last, ",");
    return open && (adds_to_case(so_far->data, next) || starts_later_call(next)) ? WITH_SPACE
                                                                                 : APART;
}

/* Whether the words after a case may have been meant as part of it. */
static bool is_stray(const char *word) {
    const size_t length = strcspn(word, " ");
    const char *next = skip_spaces(word + length), *key = word + strspn(word, "-");
    if (starts_with_key(next) || is_one_of(*word, "[:=")) return true;
    if (strspn(word, DIGITS ",") == length) return !*next;
    const bool is_key = is_own_key(key, strspn(key, KEY_CHARACTERS));
    return is_key && key == word && (!*next || is_one_of(*next, DIGITS "="));
}

/* The first of our keys in the prose after a case, before any further case. */
static const char *key_in_prose(const char *prose) {
    for (const char *word = prose; *word && word - prose < LONGEST_CASE && !starts_call(word);) {
        if (starts_with_key(word)) return word;
        word += strcspn(word, " (`'\"");
        word += strspn(word, " (`'\"");
    }
    return NULL;
}

static void note_key_below(scanner *s) {
    char *below = words_below(s);
    if (starts_with_key(below))
        note_line(s, "'%.*s' below this line was not taken as part of the case",
                  (int)smaller((int64_t)strcspn(below, " "), 40), below);
    free(below);
}

static void collect_excerpt(scanner *s, const excerpt *e) {
    const bool runs_on = *e->rest && !e->closed;
    const int word = (int)smaller((int64_t)strcspn(e->rest, " "), 40);
    text error = {0};
    test_case c;
    if (e->form.length > LONGEST_CASE) {
        report_too_long(s);
    } else if (runs_on && (!s->file || is_stray(e->rest))) {
        report_damage(s, "expected KEY=VALUE, not '%.*s'", word, e->rest);
    } else if (!parse_own_form(e->form.data, &c, &error)) {
        report_damage(s, "%s", text_string(&error));
    } else {
        add_parsed_case(s->found, c, NULL);
        const char *key = is_one_of(*e->rest, "#\"") ? NULL : key_in_prose(e->rest);
        if (key)
            note_line(s, "'%.*s' is not part of the case before it", (int)strcspn(key, " "), key);
        else if (runs_on && is_one_of(*e->rest, LOWER UPPER))
            note_line(s, "the case was taken to end before '%.*s'", word, e->rest);
        note_ellipsis(s, e->rest);
        if (!*e->rest) note_key_below(s);
    }
    text_free(&error);
}

/* Other programs print "conv stride=2" too, so within a line a case must give x a type. */
static bool has_typed_input(const char *form) {
    const char *x = starts_with(form, "x=") ? form : strstr(form, " x=");
    const char *type = x ? strchr(x, '=') + 1 : "";
    return *type == 'f' || starts_with(type, "bf") || starts_with(type, "i8") ||
           starts_with(type, "u8");
}

void read_own_cases(scanner *s) {
    const text *line = &s->line.words;
    const size_t indent = strspn(line->data, " ");
    for (size_t at = indent; line->data[at];) {
        const char *word = line->data + at;
        const size_t op = op_length(word);
        if (op && (starts_call(word) || word + op >= last_word(line) - 1))
            join_wrapped(s, at, continues_case);
        if (!op || !starts_call(word = line->data + at)) {
            at += strspn(word, WORD_CHARACTERS "-");
            at += strcspn(line->data + at, WORD_CHARACTERS "-");
            continue;
        }
        excerpt e = take_case(word);
        const size_t end = (size_t)(e.rest - line->data);
        if (has_typed_input(e.form.data) ||
            (at == indent && (!s->file || strchr(e.form.data, '[')))) {
            collect_excerpt(s, &e);
            blank(s, at, end);
            /* A line of our own jsonl repeats its case in other forms and sizes. */
            if (*line->data == '{' && strstr(line->data, "\"verdict\":")) blank_line(s);
        } else if (at == indent) {
            note_line(s, "no operand has a type and extents, so this is no case");
        }
        text_free(&e.form);
        at = end;
    }
    if (has_typed_input(line->data) && strstr(line->data, "] w="))
        note_line(s, "these operands have no op before them, so they are no case");
}
