/* All that the library asks of the operating system, beyond C11. */
#ifndef SW_CORE_OS_H
#define SW_CORE_OS_H

#include <stdbool.h>
#include <stddef.h>

double sw_seconds(void);

/* A file of ours in the user's cache folder; empty if there is no such folder. */
void sw_cache_path(char *path, size_t size, const char *name);

/* Makes the folders that lead to a file, as far as it may. */
void sw_make_folders(char *path);

/* A file in STRIDEWISE_MODULES, or else beside the library or the program that holds it. */
void sw_module_path(char *path, size_t size, const char *name);
bool sw_file_exists(const char *path);

/* Libraries stay loaded: few GPU drivers survive being unloaded. */
void *sw_open_library(const char *path, const char **trouble);
void *sw_find_symbol(void *library, const char *name);

#endif
