#include "host.h"

#include <stdarg.h>
#include <stdio.h>

#include "log.h"

enum { DEFAULT_CACHE_MIB = 512, LONGEST_BLOCK = 256 };

struct host host;

/* Prints to standard error and not to ggml's log, because many programs mute that log. */
bool refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("Stridewise is not loaded: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs(".\n", stderr);
    va_end(arguments);
    return false;
}

/* ggml changes its tables and numbers without changing GGML_BACKEND_API_VERSION. */
static bool is_the_ggml_built_for(void) {
    static const char advice[] = "Configure and build the program again, and then the plug-in";
    const char *version = ggml_version(), *commit = ggml_commit();
    const size_t digits = strspn(commit, "0123456789abcdef");
    if (strcspn(version, "-+") != strlen(HOST_VERSION) ||
        strncmp(version, HOST_VERSION, strlen(HOST_VERSION)) != 0)
        return refuse("it was built for ggml %s, and this program has ggml %s. %s", HOST_VERSION,
                      version, advice);
    if (*HOST_COMMIT && strncmp(commit, HOST_COMMIT, digits) != 0)
        return refuse("it was built for commit %.9s, and this program's ggml is from %s. %s",
                      HOST_COMMIT, commit, advice);
    if (strcmp(ggml_op_name(GGML_OP_CUSTOM), "CUSTOM") != 0)
        return refuse("this program's ggml %s has other ops than the one it was built for. %s",
                      version, advice);
    return true;
}

static bool read_settings(void) {
    const char *take = getenv("STRIDEWISE_GGML_TAKE"), *cap = getenv("STRIDEWISE_GGML_CACHE_MIB"),
               *log = getenv("STRIDEWISE_GGML_LOG");
    host.take_all = take && !strcmp(take, "all");
    if (take && *take && !host.take_all && strcmp(take, "faster") != 0)
        return refuse("STRIDEWISE_GGML_TAKE is '%s', not faster or all", take);
    if (cap && (cap[strspn(cap, "0123456789")] || strlen(cap) > 9))
        return refuse("STRIDEWISE_GGML_CACHE_MIB is '%s', not a whole number of MiB", cap);
    host.cache_bytes = (size_t)(cap && *cap ? strtoul(cap, NULL, 10) : DEFAULT_CACHE_MIB) << 20;
    const char *trouble = log && *log ? open_log(log) : NULL;
    return !trouble || refuse("STRIDEWISE_GGML_LOG is '%s': %s", log, trouble);
}

/* Types are matched by name and also by size, since a fork may have changed a type's blocks. */
static int find_type(enum ggml_type theirs) {
    const char *name = ggml_type_name(theirs);
    for (sw_type ours = 0; name && sw_type_name(ours); ours++) {
        const bool integer = ours == SW_I8 || ours == SW_U8 || ours == SW_I32;
        if (strcmp(name, sw_type_name(ours)) != 0 || integer) continue;
        const sw_layout row = sw_layout_packed(ours, 2, (int64_t[]){1, LONGEST_BLOCK});
        if ((size_t)row.stride[1] == ggml_type_size(theirs) &&
            row.stride[0] / row.stride[1] * ggml_blck_size(theirs) == LONGEST_BLOCK)
            return (int)ours;
    }
    return NO_TYPE;
}

bool meet_host(void) {
    host.was_asked = true;
    if (!is_the_ggml_built_for()) return false;
    host.cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    if (!host.cpu) return refuse("ggml's CPU backend is not loaded yet. Use GGML_BACKEND_PATH");
    sw_context *context;
    sw_error error = {.size = sizeof error};
    if (sw_context_create(NULL, &context, &error)) return refuse("%s", error.message);
    host.isa = sw_context_isa(context);
    host.loops = loops_for(host.isa);
    host.default_threads = sw_context_threads(context);
    sw_context_destroy(context);
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) host.type[type] = find_type(type);
    return read_settings();
}

any_function *cpu_function(const char *name) {
    return __extension__(any_function *)
        ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(host.cpu), name);
}

bool cpu_has_feature(const char *name) {
    ggml_backend_get_features_t list =
        (ggml_backend_get_features_t)cpu_function("ggml_backend_get_features");
    const struct ggml_backend_feature *f =
        list ? list(ggml_backend_dev_backend_reg(host.cpu)) : NULL;
    for (; f && f->name; f++)
        if (!strcmp(f->name, name)) return true;
    return false;
}
