#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

bool read_bytes(const char *path, text *contents, text *error) {
    FILE *file = strcmp(path, "-") != 0 ? fopen(path, "rb") : stdin;
    if (!file) return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    char block[1 << 16];
    text_add_bytes(contents, "", 0);
    for (size_t count; (count = fread(block, 1, sizeof block, file));)
        text_add_bytes(contents, block, count);
    int problem = ferror(file) ? errno : 0;
    if (file != stdin) fclose(file);
    return !problem || FAIL(error, "cannot read %s: %s", path, strerror(problem));
}

int utf8_length(const char *string) {
    const unsigned char *s = (const unsigned char *)string;
    if (s[0] < 0x80) return 1;
    int length = s[0] < 0xc2 ? 0 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : s[0] < 0xf5 ? 4 : 0;
    uint32_t code = s[0] & (0xffU >> (length + 1));
    for (int i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (s[i] & 0x3f);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool no_character = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
    return overlong || no_character || code > 0x10ffff ? 0 : length;
}

char *printable_copy(const char *string) {
    char *copy = copy_string(string);
    for (char *c = copy; c && *c;) {
        int length = utf8_length(c);
        if (!length) *c = '?';
        else if ((unsigned char)*c < ' ' || *c == 0x7f) *c = ' ';
        c += length ? length : 1;
    }
    return copy;
}

static void add_character(text *t, uint32_t code) {
    int length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char bytes[4];
    for (int i = length - 1; i > 0; i--, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(length == 1 ? code : (0xff00U >> length & 0xff) | code);
    text_add_bytes(t, bytes, (size_t)length);
}

typedef struct {
    size_t width;
    bool big_endian;
} encoding;

/* By the byte-order mark, or without one by where the first character has its zero bytes. */
static encoding detect_encoding(const text *raw) {
    const unsigned char *b = (const unsigned char *)raw->data;
    if (raw->length >= 4 && !b[2] && !b[3] && b[0]) return (encoding){4, false};
    if (raw->length >= 4 && !b[0] && !b[1] && b[3]) return (encoding){4, true};
    if (raw->length < 2) return (encoding){1, false};
    if ((b[0] == 0xff && b[1] == 0xfe) || (b[0] && !b[1])) return (encoding){2, false};
    if ((b[0] == 0xfe && b[1] == 0xff) || (!b[0] && b[1])) return (encoding){2, true};
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < raw->length; i++) zeros[i % 2] += !b[i];
    if (zeros[0] + zeros[1] > raw->length / 3) return (encoding){2, zeros[0] > zeros[1]};
    return (encoding){1, false};
}

static uint32_t unit_at(const text *raw, size_t at, encoding e) {
    uint32_t unit = 0;
    for (size_t i = 0; i < e.width; i++)
        unit = unit << 8 | (unsigned char)raw->data[at + (e.big_endian ? i : e.width - 1 - i)];
    return unit;
}

static uint32_t from_windows_1252(uint32_t byte) {
    static const uint32_t punctuation[] = {0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014};
    return byte >= 0x91 && byte <= 0x97 ? punctuation[byte - 0x91] : byte;
}

static void decode(const text *raw, text *decoded) {
    encoding e = detect_encoding(raw);
    text_add_bytes(decoded, "", 0);
    for (size_t at = 0; at + e.width <= raw->length; at += e.width) {
        uint32_t code = unit_at(raw, at, e);
        size_t length = e.width == 1 ? (size_t)utf8_length(raw->data + at) : 0;
        if (length > 1) {
            if (!starts_with(raw->data + at, "\xef\xbb\xbf"))
                text_add_bytes(decoded, raw->data + at, length);
            at += length - 1;
            continue;
        }
        if (e.width == 2 && code >> 10 == 0xd800 >> 10 && at + 4 <= raw->length &&
            unit_at(raw, at + 2, e) >> 10 == 0xdc00 >> 10) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10) + (unit_at(raw, at, e) & 0x3ff);
        }
        bool before_newline =
            at + 2 * e.width <= raw->length && unit_at(raw, at + e.width, e) == '\n';
        if (code == 0xfeff || (code == '\r' && before_newline)) continue;
        if (e.width == 1) code = from_windows_1252(code);
        add_character(decoded, code == '\r' ? '\n' : code > 0x10ffff ? '?' : code);
    }
}

bool read_text(const char *path, text *contents, text *error) {
    text raw = {0};
    bool ok = read_bytes(path, &raw, error);
    if (ok && (starts_with(raw.data, "\x1f\x8b") || starts_with(raw.data, "PK\3\4")))
        ok = FAIL(error, "%s is compressed; unpack it first", path);
    if (ok) decode(&raw, contents);
    text_free(&raw);
    if (!ok) return false;
    /* A log that was cut off by a crash often ends in zeros. */
    while (contents->length && !contents->data[contents->length - 1]) contents->length--;
    return strlen(contents->data) == contents->length ||
           FAIL(error, "%s is not a text file: it holds zero bytes", path);
}

int folder_length(const char *path) {
    int length = (int)strlen(path) - 1;
    while (length >= 0 && !strchr(OS_SLASHES, path[length])) length--;
    return length;
}

static char *draft_path(const char *path) { return format_string("%s.%d.part", path, os_pid()); }

bool check_writable(const char *path, text *error) {
    if (os_is_folder(path)) return FAIL(error, "cannot write %s: it is a folder", path);
    if (os_is_special_file(path)) return true;
    char *draft = draft_path(path);
    FILE *file = fopen(draft, "wb");
    bool ok = file || FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (file) {
        fclose(file);
        remove(draft);
    }
    free(draft);
    return ok;
}

bool write_file(const char *path, const char *bytes, size_t count, text *error) {
    bool in_place = os_is_special_file(path);
    char *draft = in_place ? copy_string(path) : draft_path(path);
    FILE *file = fopen(draft, "wb");
    bool ok = file && fwrite(bytes, 1, count, file) == count;
    if (file && fclose(file) != 0) ok = false;
    if (ok && !in_place) ok = os_replace_file(draft, path);
    if (!ok) ok = FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (!ok && !in_place) remove(draft);
    free(draft);
    return ok;
}
