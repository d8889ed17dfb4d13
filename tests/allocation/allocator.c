#include "allocator.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __asm__("__interceptor_" name)
#else
#define REAL(name) __asm__("__libc_" name)
#endif
/* The loader allocates before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define REPLACES EARLY __attribute__((visibility("default")))

void *real_calloc(size_t count, size_t size) REAL("calloc");
void *real_malloc(size_t size) REAL("malloc");
void *real_memalign(size_t alignment, size_t size) REAL("memalign");
void *real_realloc(void *old, size_t size) REAL("realloc");
void real_free(void *memory) REAL("free");

enum { MOST_SEGMENTS = 16, MOST_LIVE = 256 };

static _Thread_local bool watching;
static struct { uintptr_t start, bytes; } code[MOST_SEGMENTS];
static void *live[MOST_LIVE];
static int segments, failing_request;
static allocations seen;

static int note_code(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    const char *name = strrchr(object->dlpi_name, '/');
    for (int i = 0; name && strstr(name, "libstridewise") && i < object->dlpi_phnum; i++) {
        if (!(object->dlpi_phdr[i].p_flags & PF_X) || segments == MOST_SEGMENTS) continue;
        code[segments].start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        code[segments++].bytes = object->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

void watch_allocations(int failing) {
    segments = 0;
    dl_iterate_phdr(note_code, NULL);
    seen = (allocations){0};
    failing_request = failing;
    watching = true;
}

allocations stop_watching(void) {
    watching = false;
    return seen;
}

EARLY static bool is_ours(const void *caller) {
    for (int i = 0; watching && i < segments; i++)
        if ((uintptr_t)caller - code[i].start < code[i].bytes) return true;
    return false;
}

EARLY static bool must_fail(const void *caller) {
    return is_ours(caller) && ++seen.requests == failing_request;
}

EARLY static void *note(const void *caller, void *memory) {
    if (!memory || !is_ours(caller)) return memory;
    if (seen.unfreed == MOST_LIVE) abort();
    return live[seen.unfreed++] = memory;
}

EARLY static void forget(const void *memory) {
    for (int i = 0; watching && i < seen.unfreed; i++)
        if (live[i] == memory) live[i] = live[--seen.unfreed];
}

#define CALLER __builtin_return_address(0)

REPLACES void *malloc(size_t size) {
    return must_fail(CALLER) ? NULL : note(CALLER, real_malloc(size));
}

REPLACES void *calloc(size_t nmemb, size_t size) {
    return must_fail(CALLER) ? NULL : note(CALLER, real_calloc(nmemb, size));
}

REPLACES void *aligned_alloc(size_t alignment, size_t size) {
    return must_fail(CALLER) ? NULL : note(CALLER, real_memalign(alignment, size));
}

REPLACES void *realloc(void *ptr, size_t size) {
    if (must_fail(CALLER)) return NULL;
    forget(ptr);
    return note(CALLER, real_realloc(ptr, size));
}

REPLACES void free(void *ptr) {
    forget(ptr);
    real_free(ptr);
}
