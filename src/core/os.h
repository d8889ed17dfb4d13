/* All that the library asks of the operating system, beyond C11. */
#ifndef SW_CORE_OS_H
#define SW_CORE_OS_H

#include <stddef.h>

double sw_seconds(void);

/* A file of ours in the user's cache folder; empty if there is no such folder. */
void sw_cache_path(char *path, size_t size, const char *name);

/* Makes the folders that lead to a file, as far as it may. */
void sw_make_folders(char *path);

#endif
