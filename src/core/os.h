/* All that the library asks of the operating system, beyond C11. */
#ifndef SW_CORE_OS_H
#define SW_CORE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

double sw_seconds(void);

/* In bytes, or 0 if the system does not say. */
size_t sw_l2_cache_size(void);

/* Aligned to a cache line; NULL if there is no memory. */
void *sw_allocate_lines(size_t bytes);
void sw_free_lines(void *memory);

/* A file of ours in the user's cache folder; empty if there is no such folder. */
void sw_cache_path(char *path, size_t size, const char *name);

/* Makes the folders that lead to a file, as far as it may. */
void sw_make_folders(char *path);

typedef struct {
    int64_t size, changed; /* in bytes, and in seconds as `time` gives them */
} sw_file_state;

/* False if there is no such file. */
bool sw_read_file_state(const char *path, sw_file_state *state);

/* Adds to the end of a file in one write. On failure errno says why. */
bool sw_append(const char *path, const char *bytes, size_t count);

/* The rest serves the GPU modules. */

/* Writes a new file and then renames it, so that no reader or other writer meets half of one. If
 * that fails, the old file stays. */
void sw_replace_file(const char *path, const void *bytes, size_t count);

/* Looks in STRIDEWISE_MODULES, or else around the library or the program that holds it. If the
 * module is nowhere, `path` is the last place that was tried. */
bool sw_find_module(char *path, size_t size, const char *name);

/* Libraries stay loaded: few GPU drivers survive being unloaded. */
void *sw_open_library(const char *path, const char **trouble);
void *sw_find_symbol(void *library, const char *name);

#endif
