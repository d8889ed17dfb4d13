#include "core/os.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

bool sw_read_file_state(const char *path, sw_file_state *state) {
    struct _stat64 found;
    if (_stat64(path, &found)) return false;
    *state = (sw_file_state){found.st_size, found.st_mtime};
    return true;
}

/* The C runtime's append mode seeks and then writes, which two writers can interleave. */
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

void sw_replace_file(const char *path, const void *bytes, size_t count) {
    char partial[MAX_PATH];
    if (snprintf(partial, sizeof partial, "%s.%lu", path, GetCurrentThreadId()) >=
        (int)sizeof partial)
        return;
    FILE *file = fopen(partial, "wb");
    if (!file) return;
    const bool written = fwrite(bytes, 1, count, file) == count;
    if (fclose(file) || !written || !MoveFileExA(partial, path, MOVEFILE_REPLACE_EXISTING))
        remove(partial);
}

static bool is_in(const char *folder, const char *inner, const char *name, char *path,
                  size_t size) {
    snprintf(path, size, "%s\\%s%s", folder, inner, name);
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

/* A DLL is installed beside the programs, so the modules lie the same way from either. */
bool sw_find_module(char *path, size_t size, const char *name) {
    static const char marker = 0;
    const char *folder = getenv("STRIDEWISE_MODULES");
    if (folder && *folder) return is_in(folder, "", name, path, size);
    HMODULE ours = NULL;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                           GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       &marker, &ours);
    char holder[MAX_PATH];
    char *slash = GetModuleFileNameA(ours, holder, sizeof holder) ? strrchr(holder, '\\') : NULL;
    if (slash) *slash = 0;
    else memcpy(holder, ".", sizeof ".");
    return is_in(holder, SW_MODULES_FROM_PROGRAM "\\", name, path, size) ||
           is_in(holder, "", name, path, size);
}

void *sw_open_library(const char *path, const char **trouble) {
    static _Thread_local char message[MAX_PATH + 64];
    HMODULE library = LoadLibraryA(path);
    if (!library)
        snprintf(message, sizeof message, "cannot load %s: Windows error %lu", path,
                 GetLastError());
    *trouble = library ? NULL : message;
    return library;
}

void *sw_find_symbol(void *library, const char *name) {
    const FARPROC function = GetProcAddress(library, name);
    void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}
