/* Replaces the process's allocator, to count and fail what the library and its modules ask for. */
#ifndef TESTS_ALLOCATION_ALLOCATOR_H
#define TESTS_ALLOCATION_ALLOCATOR_H

typedef struct {
    int requests, unfreed;
} allocations;

/* Watches this thread, in the modules that are loaded now. Requests count from 1; 0 fails none. */
void watch_allocations(int failing);
allocations stop_watching(void);

#endif
