#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fputs("Untrue: " #condition "\n", stderr), abort()))

/* The path of a file in memory that holds these bytes, until the next call. */
static inline const char *as_file(const uint8_t *data, size_t size) {
    static char path[32];
    static int file;
    if (!file) snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
    REQUIRE(!ftruncate(file, 0) && pwrite(file, data, size, 0) == (ssize_t)size);
    return path;
}

#endif
