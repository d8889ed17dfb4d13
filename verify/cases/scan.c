#include "cases/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/os.h"

#include "cases/ggml_form.h"
#include "cases/miopen_form.h"
#include "cases/own_form.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum { DEEPEST_BATCH = 32, LONGEST_WORD = 512 };

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* A colour code, or what is left of one after its escape character was lost. */
static size_t colour_length(const char *s) {
    static const char *const escapes[] = {"\033",  "^[",           "\\033",        "\\e",
                                          "\\x1b", "\xe2\x90\x9b", "\xef\xbf\xbd", ""};
    for (int i = 0; i < COUNT_OF(escapes); i++) {
        size_t length = strlen(escapes[i]);
        if (strncmp(s, escapes[i], length) != 0 || s[length] != '[') continue;
        size_t digits = strspn(s + length + 1, DIGITS ";");
        char final = s[length + 1 + digits];
        if (i == 0 ? isalpha((unsigned char) final) : final == 'm' && digits)
            return length + digits + 2;
    }
    return 0;
}

/* Undoes what terminals, browsers and word processors do to a line. */
static void add_cleaned(text *line, const char *from, const char *end) {
    static const char *const swaps[][2] = {{"\xc2\xa0", " "},
                                           {"\xe2\x80\xaf", " "},
                                           {"\xe2\x80\x8b", ""},
                                           {"\xe2\x80\x98", "'"},
                                           {"\xe2\x80\x99", "'"},
                                           {"\xe2\x80\x9c", "\""},
                                           {"\xe2\x80\x9d", "\""},
                                           {"\xe2\x80\x93", "-"},
                                           {"\xe2\x88\x92", "-"},
                                           {"\xe2\x80\x94", "--"},
                                           {"&quot;", "\""},
                                           {"\\_", "_"},
                                           {"\t", " "},
                                           {"\f", " "},
                                           {"\x1a", ""},
                                           {"\r", ""}};
    text_add_bytes(line, "", 0);
    while (from < end) {
        size_t plain = 0;
        while (from + plain < end && (is_word_character(from[plain]) || strchr(" ,=", from[plain])))
            plain++;
        text_add_bytes(line, from, plain);
        from += plain;
        if (from == end) break;
        size_t colour = colour_length(from);
        int swap = 0;
        while (swap < COUNT_OF(swaps) && !starts_with(from, swaps[swap][0])) swap++;
        if (colour) {
            from += colour;
        } else if (swap < COUNT_OF(swaps)) {
            text_add(line, "%s", swaps[swap][1]);
            from += strlen(swaps[swap][0]);
        } else {
            text_add_bytes(line, from++, 1);
        }
    }
    while (line->length && line->data[line->length - 1] == ' ') line->data[--line->length] = 0;
}

/* The last place that gives x a type, or else the line's start. */
static const char *last_typed_input(const char *line) {
    const char *last = line;
    for (const char *at = line; (at = strstr(at, "x=")); at++)
        if (at[2] == 'f' || starts_with(at, "x=bf") || starts_with(at, "x=i8") ||
            starts_with(at, "x=u8"))
            last = at;
    return last;
}

static const char *find_own_form(const char *line) {
    const char *input = last_typed_input(line);
    for (const char *at = line; *at; at++) {
        if (at > line && (is_word_character(at[-1]) || at[-1] == '-')) continue;
        for (int op = 0; op < OP_COUNT; op++) {
            if (!starts_with(at, op_names[op])) continue;
            const char *after = at + strlen(op_names[op]), *key = after + strspn(after, " ");
            size_t length = strspn(key, LOWER "-");
            bool keyed = key > after && length && *key != '-' && key[length] == '=';
            if (keyed && (at == line || key <= input)) return at;
        }
    }
    return NULL;
}

static bool scan_own_form(const char *start, harvest *h, text *error) {
    const size_t length = strcspn(start, "'\"`#|");
    if (length > LONGEST_CASE) return FAIL_TOO_LONG(error);
    char *form = copy_prefix(start, length);
    test_case c;
    bool ok = parse_own_form(form, &c, error);
    if (ok) harvest_case(h, c, NULL);
    free(form);
    return ok;
}

static bool starts_with_key(const char *s) {
    s += strspn(s, " ");
    size_t length = strspn(s, LOWER UPPER DIGITS "_");
    return length && s[length] == '=' && s[length + 1] != '=';
}

/* OP(parameters), or the two as neighbouring fields of test-backend-ops's csv or sql. */
static bool scan_ggml_case(const char *op, const char *after, harvest *h, text *error) {
    char closer = (char)(*after == '(' ? ')' : *after);
    const char *parameters = after + 1;
    if (*after == '"' || *after == '\'') {
        parameters += strspn(parameters, ", ");
        if (*parameters != closer || !starts_with_key(++parameters)) return true;
    } else if (*after != '(') {
        return true;
    }
    if (!is_ggml_op(op)) return !starts_with_key(parameters) || harvest_out_of_scope(h, "%s", op);
    const char *end = strchr(parameters, closer);
    if (end && end - parameters > LONGEST_CASE) return FAIL_TOO_LONG(error);
    if (!end)
        return FAIL(error, "%s: the closing parenthesis is missing; is the line cut off?", op);
    char *inside = copy_prefix(parameters, (size_t)(end - parameters));
    text cause = {0};
    bool ok = !strchr(inside, '=') || parse_ggml_case(op, inside, h, &cause) ||
              FAIL(error, "%s: %s", op, cause.data);
    text_free(&cause);
    free(inside);
    return ok;
}

static bool scan_ggml(const char *line, harvest *h, text *error) {
    for (const char *at = line; *at;) {
        size_t length = strspn(at, UPPER DIGITS "_");
        if (length > 1 && isupper((unsigned char)*at) &&
            (at == line || !is_word_character(at[-1]))) {
            char *op = copy_prefix(at, length);
            bool ok = scan_ggml_case(op, at + length, h, error);
            free(op);
            if (!ok) return false;
        }
        at += length ? length : 1;
    }
    return true;
}

/* `at` is where a base such as convfp16 would stand. Without flags it is only prose. */
static bool scan_miopen_base(const char *at, bool named, harvest *h, text *error) {
    at += strspn(at, " ");
    size_t length = strspn(at, LOWER UPPER DIGITS);
    const char *flag = at + length + strspn(at + length, " ");
    if (!length || flag == at + length || *flag != '-' || flag[1] == ' ') return true;
    char *base = copy_prefix(at, length);
    bool ok = is_miopen_base(base) ? parse_miopen_case(at, h, error)
                                   : !named || harvest_out_of_scope(h, "MIOpenDriver %s", base);
    free(base);
    return ok;
}

static bool scan_miopen(const char *line, harvest *h, text *error) {
    for (const char *at = line; (at = strstr(at, "MIOpenDriver"));) {
        at += strlen("MIOpenDriver");
        if (starts_with(at, ".exe")) at += strlen(".exe");
        if (!scan_miopen_base(at + strspn(at, "\"':"), true, h, error)) return false;
    }
    const char *ours = strstr(line, "stridewise conv");
    return scan_miopen_base(ours ? ours + strlen("stridewise") : line, false, h, error);
}

static bool scan_line(const char *line, benchdnn_state *state, harvest *h, text *error) {
    line += strspn(line, " ");
    /* A comment, unless it is a root prompt before a command. */
    if (*line == '#' && !starts_with(line, "# ./") && !starts_with(line, "# /") &&
        !starts_with(line, "##["))
        return true;
    line += strspn(line, "# ");
    const char *own = find_own_form(line), *verbose = strstr(line, "_verbose,");
    if (own) return scan_own_form(own, h, error);
    if (verbose) return parse_verbose_line(verbose, h, error);
    int64_t before = h->mentions;
    return scan_ggml(line, h, error) && scan_miopen(line, h, error) &&
           (h->mentions > before || parse_benchdnn_line(line, state, h, error));
}

/* A batch file may break a line within an option or a descriptor, and indent the rest. */
static const char *join_words(text *line, const char *rest) {
    const char *next = rest + strspn(rest, " \t");
    size_t end = line->length, start;
    while (end && line->data[end - 1] == ' ') end--;
    for (start = end; start && line->data[start - 1] != ' '; start--)
        if (end - start > LONGEST_WORD) return rest;
    const char *word = line->data + start;
    bool in_option = starts_with(word, "--") && strchr(word, '='), attached = end == line->length;
    if (*next == '-' || !(in_option || looks_like_descriptor(word))) return rest;
    bool new_descriptor =
        looks_like_descriptor(next) && strstr(next, "ic") && (in_option || strstr(word, "ic"));
    if (new_descriptor || (!attached && !strchr(",=+:", line->data[end - 1]))) return rest;
    line->data[line->length = end] = 0;
    return next;
}

static bool scan_lines(const char *contents, const char *source, benchdnn_state *state, harvest *h,
                       text *error) {
    text line = {0}, cause = {0};
    int64_t number = 0, first = 1;
    bool ok = true;
    for (const char *at = contents; ok && *at;) {
        const char *end = at + strcspn(at, "\n");
        /* A shell prompts for the rest of a continued command with "> ". */
        if (line.length) at = join_words(&line, at + starts_with(at, "> "));
        const bool fits = line.length + (size_t)(end - at) <= LONGEST_LINE;
        if (fits) add_cleaned(&line, at, end);
        at = *end ? end + 1 : end;
        number++;
        if (fits && line.length && line.data[line.length - 1] == '\\') {
            line.data[--line.length] = 0;
            if (*at) continue;
        }
        ok = fits ? scan_line(line.data, state, h, &cause)
                  : FAIL(&cause, "the line is longer than %d MiB", LONGEST_LINE >> 20);
        if (!ok && source) (void)FAIL(error, "%s:%" PRId64 ": %s", source, first, cause.data);
        else if (!ok) (void)FAIL(error, "%s", cause.data);
        line.length = 0;
        first = number + 1;
    }
    text_free(&line);
    text_free(&cause);
    return ok;
}

static bool scan_contents_of(benchdnn_state *state, harvest *h, text *error) {
    text contents = {0};
    const char *source = strcmp(state->file, "-") != 0 ? state->file : "standard input";
    bool ok = read_text(state->file, &contents, error) &&
              scan_lines(contents.data, source, state, h, error);
    text_free(&contents);
    return ok;
}

/* As given, or else beside one of the files that led here. The caller frees it. */
static char *locate_batch(const char *name, const benchdnn_state *from) {
    char *path = copy_string(name);
    for (; from && !os_exists(path); from = from->includer) {
        const int folder = from->file ? folder_length(from->file) : -1;
        if (folder < 0) continue;
        free(path);
        path = format_string("%.*s/%s", folder, from->file, name);
    }
    if (os_exists(path)) return path;
    free(path);
    return NULL;
}

static bool read_batch(const char *name, benchdnn_state *from, harvest *h, text *error) {
    char *path = locate_batch(name, from);
    if (!path) return FAIL(error, "--batch=%s: there is no such file", name);
    benchdnn_state inner = {from->options, path, from, read_batch};
    int depth = 0;
    bool ok = true;
    for (const benchdnn_state *outer = from; outer && ok; outer = outer->includer)
        ok = (!same_string(outer->file, path) && ++depth < DEEPEST_BATCH) ||
             FAIL(error, "--batch=%s: the file includes itself", name);
    ok = ok && scan_contents_of(&inner, h, error);
    from->options = inner.options;
    free(path);
    return ok;
}

benchdnn_state fresh_scan(void) { return (benchdnn_state){.read_batch = read_batch}; }

bool scan_file(const char *path, const benchdnn_state *from, harvest *h, text *error) {
    benchdnn_state state = from ? *from : fresh_scan();
    state.file = path;
    return scan_contents_of(&state, h, error);
}

bool scan_argument(const char *argument, const benchdnn_state *from, harvest *h, text *error) {
    benchdnn_state state = from ? *from : fresh_scan();
    int64_t before = h->mentions;
    if (!scan_lines(argument, NULL, &state, h, error)) return false;
    return h->mentions > before ||
           FAIL(error, "'%s' is not a case in any of the four syntaxes (a file goes after -f)",
                argument);
}
