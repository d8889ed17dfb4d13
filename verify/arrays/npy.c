#include "arrays/npy.h"

#include <stdlib.h>
#include <string.h>

#include "oracle/number.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_ALIGNMENT = 64 };

typedef struct {
    bool big_endian, fortran_order;
    char kind; /* f, i or u */

} storage;

bool is_npy(const text *bytes) {
    return bytes->length >= MAGIC_BYTES && !memcmp(bytes->data, magic, MAGIC_BYTES);
}

/* What follows a key of the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": \t");
}

static bool parse_type(const char *type, npy_array *array, storage *order, text *error) {
    order->big_endian = type[0] == '>';
    const char *kind = type + (type[0] && strchr("<>=|", type[0]));
    order->kind = kind[0];
    const char *sizes = kind[0] == 'f' ? "248" : kind[0] == 'i' || kind[0] == 'u' ? "1248" : "";
    if (!*sizes || !kind[1] || !strchr(sizes, kind[1]) || !kind[2] || !strchr("'\"", kind[2]))
        return FAIL(error,
                    "its type is '%.*s'; save it as float16, float32, float64 or an integer type",
                    (int)smaller((int64_t)strcspn(type, "'\""), 16), type);
    array->element_bytes = kind[1] - '0';
    return true;
}

static bool parse_shape(const char *cursor, npy_array *array, text *error) {
    if (*cursor++ != '(') return FAIL(error, "its header has no shape");
    array->count = 1;
    while (*(cursor += strspn(cursor, " ,L")) != ')') {
        int64_t extent;
        if (array->rank == NPY_MAX_RANK || !scan_integer(&cursor, &extent) || extent < 0)
            return FAIL(error, "the shape in its header is damaged");
        array->extent[array->rank++] = extent;
        array->count = capped_product(array->count, extent);
    }
    return true;
}

static bool parse_header(const char *header, npy_array *array, storage *order, text *error) {
    const char *type = value_of(header, "descr"), *fortran = value_of(header, "fortran_order");
    order->fortran_order = starts_with(fortran, "True");
    if (!type[0] || (!order->fortran_order && !starts_with(fortran, "False")))
        return FAIL(error, "its header is damaged");
    return parse_type(type, array, order, error) &&
           parse_shape(value_of(header, "shape"), array, error);
}

static double read_element(const char *from, int size, storage order) {
    char bytes[sizeof(double)] = {0};
    for (int i = 0; i < size; i++) bytes[i] = from[order.big_endian ? size - 1 - i : i];
    if (order.kind != 'f') {
        double whole = order.kind == 'i' && bytes[size - 1] & 0x80 ? -1 : 0;
        for (int i = size - 1; i >= 0; i--) whole = whole * 256 + (unsigned char)bytes[i];
        return whole;
    }
    if (size < 8) return read_number(size == 2 ? SWB_F16 : SWB_F32, bytes);
    double value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static int64_t fortran_position(const npy_array *array, int64_t element) {
    int64_t position = 0;
    for (int a = array->rank - 1; a >= 0; a--) {
        position = position * array->extent[a] + element % array->extent[a];
        element /= array->extent[a];
    }
    return position;
}

bool parse_npy(const text *bytes, npy_array *array, text *error) {
    *array = (npy_array){0};
    const unsigned char *data = (const unsigned char *)bytes->data;
    if (!bytes->length) return FAIL(error, "it is empty");
    if (starts_with(bytes->data, "PK"))
        return FAIL(
            error,
            "it is a zip archive, as savez and torch.save write; save one array with numpy.save");
    if (!is_npy(bytes)) return FAIL(error, "it does not begin as a .npy file does");
    if (bytes->length < MAGIC_BYTES + 6) return FAIL(error, "it is cut off in its header");
    int version = data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return FAIL(error, "its format version, %d, is unknown", version);
    size_t start = MAGIC_BYTES + (version == 1 ? 4 : 6), length = 0;
    for (size_t i = start; i-- > MAGIC_BYTES + 2;) length = length << 8 | data[i];
    if (length > bytes->length - start) return FAIL(error, "it is cut off in its header");
    char *header = copy_prefix(bytes->data + start, length);
    storage order = {0};
    bool good = parse_header(header, array, &order, error);
    free(header);
    if (!good) return false;
    start += length;
    int64_t held = (int64_t)(bytes->length - start),
            needed = capped_product(array->count, array->element_bytes);
    if (held != needed)
        return FAIL(error, "it %s: its shape needs %s bytes of data, and it has %s",
                    held < needed ? "is cut off" : "is too long", grouped(needed).digits,
                    grouped(held).digits);
    array->values = reallocate(NULL, array->count, sizeof(double));
    for (int64_t i = 0; i < array->count; i++) {
        int64_t position = order.fortran_order ? fortran_position(array, i) : i;
        array->values[i] = read_element(bytes->data + start + position * array->element_bytes,
                                        array->element_bytes, order);
    }
    return true;
}

void format_npy(text *out, const swb_tensor *t, const double *values) {
    const swb_type type = t->type == SWB_BF16 ? SWB_F32 : t->type;
    text header = {0};
    text_add(&header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
             type_bytes(type) == 1 ? '|' : '<', *type_name(type), (int)type_bytes(type));
    for (int a = 0; a < t->rank; a++)
        text_add(&header, "%" PRId64 ",%s", t->extent[a], a + 1 < t->rank ? " " : "");
    text_add(&header, "), }");
    while ((MAGIC_BYTES + 4 + header.length + 1) % HEADER_ALIGNMENT) text_add(&header, " ");
    text_add(&header, "\n");
    text_add_bytes(out, magic, MAGIC_BYTES);
    text_add_bytes(
        out, (const char[]){1, 0, (char)(header.length & 255), (char)(header.length >> 8)}, 4);
    text_add_bytes(out, header.data, header.length);
    text_free(&header);
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++) {
        char element[4];
        write_number(type, element, values[i]);
        text_add_bytes(out, element, (size_t)type_bytes(type));
    }
}
