/* Clocks, files, libraries and threads, on POSIX. */
#include "base/os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

double os_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void os_sleep(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

void os_keep_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

int os_pid(void) { return getpid(); }

int os_cores(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int64_t os_page_bytes(void) { return sysconf(_SC_PAGESIZE); }

int64_t os_memory_bytes(void) {
    int64_t bytes = sysconf(_SC_PHYS_PAGES) * os_page_bytes(), allowed;
    FILE *container = fopen("/sys/fs/cgroup/memory.max", "r");
    if (!container) return bytes;
    char line[32];
    const char *cursor = fgets(line, sizeof line, container);
    fclose(container);
    return cursor && scan_integer(&cursor, &allowed) && allowed < bytes ? allowed : bytes;
}

bool os_is_terminal(FILE *stream) { return isatty(fileno(stream)); }
bool os_exists(const char *path) { return !access(path, F_OK); }

bool os_is_folder(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool os_is_special_file(const char *path) {
    struct stat status;
    return !lstat(path, &status) && !S_ISREG(status.st_mode);
}

char *os_own_path(void) {
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : copy_string("stridewise");
}

void os_default_variable(const char *name, const char *value) { setenv(name, value, 0); }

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

void *os_open_library(const char *path, text *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) (void)FAIL(error, "%s", dlerror());
    return library;
}

void os_share_library(const char *path) { dlopen(path, RTLD_NOW | RTLD_GLOBAL); }

os_function *os_symbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    os_function *function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static atomic_bool interrupted;

static void note_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

void os_catch_interrupts(void) {
    /* A second Ctrl-C ends the tool at once. */
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool os_interrupted(void) { return interrupted; }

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
