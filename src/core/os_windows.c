#include "core/os.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <windows.h>

#include "core/arithmetic.h"

double sw_seconds(void) {
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return (double)now.QuadPart / (double)rate.QuadPart;
}

size_t sw_l2_cache_size(void) {
    DWORD bytes = 0;
    GetLogicalProcessorInformation(NULL, &bytes);
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION *list = malloc(bytes + 1);
    size_t size = 0;
    if (list && GetLogicalProcessorInformation(list, &bytes))
        for (size_t i = 0; i < bytes / sizeof *list && !size; i++)
            if (list[i].Relationship == RelationCache && list[i].Cache.Level == 2)
                size = list[i].Cache.Size;
    free(list);
    return size;
}

void *sw_allocate_lines(size_t bytes) { return _aligned_malloc(bytes + 1, SW_LINE_BYTES); }

void sw_free_lines(void *memory) { _aligned_free(memory); }

void sw_cache_path(char *path, size_t size, const char *name) {
    const char *cache = getenv("LOCALAPPDATA");
    int length = cache && *cache ? snprintf(path, size, "%s\\stridewise\\%s", cache, name) : -1;
    if (length < 0 || (size_t)length >= size) *path = 0;
}

void sw_make_folders(char *path) {
    for (char *slash = path; (slash = strpbrk(slash + 1, "/\\"));) {
        const char kept = *slash;
        *slash = 0;
        CreateDirectoryA(path, NULL);
        *slash = kept;
    }
}

/* The C runtime's append mode seeks and then writes, which two writers can interleave. */
bool sw_read_file_state(const char *path, sw_file_state *state) {
    struct _stat64 found;
    if (_stat64(path, &found)) return false;
    *state = (sw_file_state){found.st_size, found.st_mtime};
    return true;
}

bool sw_append(const char *path, const char *bytes, size_t count) {
    HANDLE file = CreateFileA(path, FILE_APPEND_DATA, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                              OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        errno = GetLastError() == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
        return false;
    }
    DWORD written = 0;
    WriteFile(file, bytes, (DWORD)count, &written, NULL);
    CloseHandle(file);
    if (written != count) errno = EIO;
    return written == count;
}
