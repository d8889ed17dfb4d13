#include "core/os.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

double sw_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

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

void sw_module_path(char *path, size_t size, const char *name) {
    static const char marker = 0;
    const char *folder = getenv("STRIDEWISE_MODULES");
    if (folder && *folder) {
        snprintf(path, size, "%s/%s", folder, name);
        return;
    }
    /* For a program, the loader knows only the name that it was started by. */
    Dl_info ours;
    const bool library = dladdr(&marker, &ours) && strstr(ours.dli_fname, ".so");
    char *holder = realpath(library ? ours.dli_fname : "/proc/self/exe", NULL);
    if (holder) *strrchr(holder, '/') = 0;
    snprintf(path, size, "%s/%s", holder ? holder : ".", name);
    free(holder);
}

bool sw_file_exists(const char *path) {
    struct stat about;
    return !stat(path, &about);
}

void *sw_open_library(const char *path, const char **trouble) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *trouble = library ? NULL : dlerror();
    return library;
}

void *sw_find_symbol(void *library, const char *name) { return dlsym(library, name); }
