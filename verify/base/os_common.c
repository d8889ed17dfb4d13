/* What POSIX and MinGW spell alike: folders and threads. */
#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

char *os_find_file(const char *folder, const char *prefix) {
    DIR *listing = opendir(folder);
    if (!listing) return NULL;
    char *best = NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!starts_with(entry->d_name, prefix)) continue;
        char *path = format_string("%s/%s", folder, entry->d_name);
        if (best && strlen(best) <= strlen(path)) {
            free(path);
        } else {
            free(best);
            best = path;
        }
    }
    closedir(listing);
    return best;
}

typedef struct {
    pthread_t thread;
    void (*body)(void *, int);
    void *argument;
    int index;
    bool started;
} thread_call;

static void *thread_main(void *argument) {
    const thread_call *call = argument;
    call->body(call->argument, call->index);
    return NULL;
}

void os_run_threads(int count, void (*body)(void *argument, int index), void *argument) {
    thread_call *calls = allocate(count, sizeof *calls);
    for (int i = 1; i < count; i++) {
        calls[i] = (thread_call){.body = body, .argument = argument, .index = i};
        calls[i].started = !pthread_create(&calls[i].thread, NULL, thread_main, &calls[i]);
    }
    body(argument, 0);
    for (int i = 1; i < count; i++)
        if (calls[i].started) pthread_join(calls[i].thread, NULL);
    free(calls);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void os_lock(void) { pthread_mutex_lock(&lock); }
void os_unlock(void) { pthread_mutex_unlock(&lock); }
