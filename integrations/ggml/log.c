#include "log.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "bytes.h"

enum { BUCKETS = 4096 };

typedef struct seen {
    struct seen *next;
    uint64_t hash;
} seen;

/* Shared by all of a program's backends. */
static FILE *file;
static seen *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *open_log(const char *path) {
    if (!file) file = fopen(path, "a");
    return file ? NULL : strerror(errno);
}

static bool is_new(const problem *p) {
    const uint64_t hash = hash_bytes(p, sizeof *p, 0);
    seen **bucket = &buckets[hash % BUCKETS], *s;
    for (s = *bucket; s; s = s->next)
        if (s->hash == hash) return false;
    if ((s = malloc(sizeof *s))) {
        *s = (seen){*bucket, hash};
        *bucket = s;
    }
    return true;
}

static void print_list(const char *before, const int64_t *numbers, int count, const char *after) {
    for (int i = 0; i < count; i++) fprintf(file, "%s%" PRId64, i ? "," : before, numbers[i]);
    fputs(after, file);
}

static void print_operand(const char *name, const sw_layout *layout, const char *type) {
    const sw_layout packed = sw_layout_packed(layout->type, layout->rank, layout->extent);
    fprintf(file, " %s=%s", name, type);
    print_list("[", layout->extent, layout->rank, "]");
    if (memcmp(packed.stride, layout->stride, sizeof packed.stride) != 0)
        print_list(":[", layout->stride, layout->rank, "]");
}

static void print_problem(const problem *p) {
    static const char *const ops[] = {[SW_OP_CONV] = "conv",
                                      [SW_OP_IM2COL] = "im2col",
                                      [SW_OP_CONV_TRANSPOSE] = "conv-transpose",
                                      [SW_OP_COL2IM] = "col2im",
                                      [SW_OP_MATMUL] = "matmul",
                                      [SW_OP_MATMUL_ID] = "matmul-id"};
    static const char *const names[OPERANDS] = {"x", "w", "y", [IDS] = "ids"};
    fputs(ops[p->op], file);
    for (int o = 0; o < OPERANDS; o++)
        if (names[o] && p->layout[o].rank)
            print_operand(names[o], &p->layout[o],
                          o == W && is_matmul(p->op) ? ggml_type_name(p->weights)
                                                     : sw_type_name(p->layout[o].type));
    if (p->policy) fputs(" policy=int8", file);
    if (p->groups > 1) fprintf(file, " groups=%" PRId64, p->groups);
    if (!is_matmul(p->op)) {
        const int rank = p->layout[X].rank - 2;
        if (!p->layout[W].rank) print_list(" kernel=", p->kernel, rank, "");
        print_list(" stride=", p->stride, rank, "");
        if (p->dilation[0]) print_list(" dilation=", p->dilation, rank, "");
        for (int a = 0; a < rank; a++) {
            fprintf(file, "%s%" PRId64, a ? "," : " pad=", p->pad_before[a]);
            if (p->pad_after[a] != p->pad_before[a]) fprintf(file, ":%" PRId64, p->pad_after[a]);
        }
    }
    fputc('\n', file);
    fflush(file);
}

/* ggml allows a little more than our syntax can say, and one bad case would refuse the whole file.
 */
static bool can_be_said(const problem *p) {
    const sw_layout *x = &p->layout[X], *y = &p->layout[Y];
    return is_float(x->type) && is_float(y->type) &&
           (is_float(p->layout[W].type) || is_matmul(p->op)) &&
           (p->op != SW_OP_MATMUL_ID || x->extent[1] == 1 || x->extent[1] == y->extent[1]);
}

void log_problem(const problem *given, bool with_output_layout) {
    if (!file || !can_be_said(given)) return;
    problem p = *given;
    sw_layout *y = &p.layout[Y];
    if (!with_output_layout) *y = sw_layout_packed(y->type, y->rank, y->extent);
    pthread_mutex_lock(&lock);
    if (is_new(&p)) print_problem(&p);
    pthread_mutex_unlock(&lock);
}

void log_comment(const char *format, ...) {
    if (!file) return;
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    fputs("# ", file);
    vfprintf(file, format, arguments);
    fputc('\n', file);
    fflush(file);
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}
