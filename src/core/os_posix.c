#include "core/os.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/arithmetic.h"

double sw_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

size_t sw_l2_cache_size(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    return (size_t)sw_max(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
#else
    return 0;
#endif
}

void *sw_allocate_lines(size_t bytes) {
    return aligned_alloc(SW_LINE_BYTES, (bytes / SW_LINE_BYTES + 1) * SW_LINE_BYTES);
}

void sw_free_lines(void *memory) { free(memory); }

void sw_cache_path(char *path, size_t size, const char *name) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    int length = cache && *cache ? snprintf(path, size, "%s/stridewise/%s", cache, name)
                 : home && *home ? snprintf(path, size, "%s/.cache/stridewise/%s", home, name)
                                 : -1;
    if (length < 0 || (size_t)length >= size) *path = 0;
}

void sw_make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
}

bool sw_read_file_state(const char *path, sw_file_state *state) {
    struct stat found;
    if (stat(path, &found)) return false;
    *state = (sw_file_state){found.st_size, found.st_mtime};
    return true;
}

bool sw_append(const char *path, const char *bytes, size_t count) {
    FILE *file = fopen(path, "ab");
    const bool written = file && fwrite(bytes, 1, count, file) == count;
    return file && !fclose(file) && written;
}

static bool is_in(const char *folder, const char *place, const char *name, char *path,
                  size_t size) {
    struct stat about;
    snprintf(path, size, "%s/%s%s", folder, place, name);
    return !stat(path, &about);
}

static bool names_a_library(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *ending = strrchr(name, '.');
    return strstr(name, ".so.") || (ending && !strcmp(ending, ".so"));
}

bool sw_find_module(char *path, size_t size, const char *name) {
    static const char marker = 0;
    const char *folder = getenv("STRIDEWISE_MODULES");
    if (folder && *folder) return is_in(folder, "", name, path, size);
    /* For a program, the loader knows only the name that it was started by. */
    Dl_info ours;
    const bool library = dladdr(&marker, &ours) && names_a_library(ours.dli_fname);
    char holder[PATH_MAX];
    if (realpath(library ? ours.dli_fname : "/proc/self/exe", holder)) *strrchr(holder, '/') = 0;
    else memcpy(holder, ".", sizeof ".");
    return is_in(holder, library ? "stridewise/" : SW_MODULES_FROM_PROGRAM "/", name, path, size) ||
           is_in(holder, "", name, path, size);
}

void sw_replace_file(const char *path, const void *bytes, size_t count) {
    /* A user who wants no file may name a device, which must stay. */
    struct stat present;
    if (!stat(path, &present) && !S_ISREG(present.st_mode)) return;
    char partial[PATH_MAX];
    if (snprintf(partial, sizeof partial, "%s.XXXXXX", path) >= (int)sizeof partial) return;
    const int file = mkstemp(partial);
    if (file < 0) return;
    const bool written = write(file, bytes, count) == (ssize_t)count;
    if (close(file) || !written || rename(partial, path)) remove(partial);
}

void *sw_open_library(const char *path, const char **trouble) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *trouble = library ? NULL : dlerror();
    return library;
}

void *sw_find_symbol(void *library, const char *name) { return dlsym(library, name); }
