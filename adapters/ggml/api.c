#include "ggml/api.h"

#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "ggml/types.h"

ggml_api ggml;

static char *find_library(const char *folder, const char *name) {
    static const char *const spellings[][2] = {
        {"lib", OS_MODULE_ENDING}, {"", OS_MODULE_ENDING}, {"lib", ".dylib"}};
    char *path = NULL;
    for (int i = 0; i < COUNT_OF(spellings) && !path; i++) {
        char *prefix = format_string("%s%s%s", spellings[i][0], name, spellings[i][1]);
        path = os_find_file(folder, prefix);
        free(prefix);
    }
    return path;
}

static void *open_named(const char *folder, const char *name, text *error) {
    char *path = find_library(folder, name);
    void *library = path ? os_open_library(path, error) : NULL;
    free(path);
    return library;
}

/* The folder itself, or the usual place in an installation or a build tree. */
static char *library_folder(const char *given) {
    static const char *const places[] = {"",           "/lib",         "/lib64",
                                         "/bin",       "/src",         "/build/bin",
                                         "/build/src", "/bin/Release", "/build/bin/Release"};
    for (int i = 0; i < COUNT_OF(places); i++) {
        char *folder = format_string("%s%s", given, places[i]),
             *path = find_library(folder, "ggml");
        bool found = path;
        free(path);
        if (found) return folder;
        free(folder);
    }
    return NULL;
}

static void *open_with_siblings(const char *folder, text *error) {
    /* A build that has been moved no longer finds the libraries beside it. */
    static const char *const siblings[] = {"ggml-cpu",    "ggml-blas",  "ggml-cuda", "ggml-hip",
                                           "ggml-vulkan", "ggml-metal", "ggml-rpc"};
    open_named(folder, "ggml-base", error);
    void *library = open_named(folder, "ggml", error);
    if (library) return library;
    for (int i = 0; i < COUNT_OF(siblings); i++) open_named(folder, siblings[i], error);
    return open_named(folder, "ggml", error);
}

void *open_ggml_base(const char *given) {
    char *folder = library_folder(given);
    text error = {0};
    void *library = folder ? open_named(folder, "ggml-base", &error) : NULL;
    text_free(&error);
    free(folder);
    return library;
}

static const char *bind_functions(void *library) {
#define SYMBOL(result, name, parameters) {"ggml_" #name, &ggml.name},
    const struct {
        const char *name;
        void *member;
    } required[] = {GGML_REQUIRED(SYMBOL)}, optional[] = {GGML_OPTIONAL(SYMBOL)};
    for (int i = 0; i < COUNT_OF(required); i++) {
        os_function *function = os_symbol(library, required[i].name);
        if (!function) return required[i].name;
        memcpy(required[i].member, &function, sizeof function);
    }
    for (int i = 0; i < COUNT_OF(optional); i++) {
        os_function *function = os_symbol(library, optional[i].name);
        memcpy(optional[i].member, &function, sizeof function);
    }
    /* Before the composite existed, its name belonged to the single op, with other arguments. */
    if (!ggml.conv_3d_direct) ggml.conv_3d = NULL;
    return NULL;
}

/* A ggml with backends linked in would not read GGML_BACKEND_PATH by itself. */
static void load_backends(const char *folder) {
    const char *plug_in = getenv("GGML_BACKEND_PATH");
    char *path = plug_in ? find_library(folder, "ggml") : NULL;
    if (path) os_share_library(path);
    free(path);
    if (!ggml.backend_dev_count() && ggml.backend_load_all_from_path)
        ggml.backend_load_all_from_path(folder);
    else if (plug_in && ggml.backend_load) ggml.backend_load(plug_in);
}

swb_status load_ggml(const char *given, swb_report *report) {
    if (!given[0])
        return ANSWER(report, SWB_FAILED, "say where ggml's libraries are, with --ggml DIR");
    char *folder = library_folder(given);
    if (!folder)
        return ANSWER(report, SWB_FAILED, "%.150s %s", given,
                      os_is_folder(given)
                          ? "holds no shared ggml library; build ggml with -DBUILD_SHARED_LIBS=ON"
                          : "is not a folder");
    os_default_variable("GGML_NO_BACKTRACE", "1");
    text error = {0};
    void *library = open_with_siblings(folder, &error);
    const char *missing = library ? bind_functions(library) : NULL;
    swb_status status =
        !library  ? ANSWER(report, SWB_FAILED, "%s", text_string(&error))
        : missing ? ANSWER(report, SWB_FAILED, "this ggml is too old: it lacks %s", missing)
                  : SWB_OK;
    if (!status) {
        load_backends(folder);
        list_ggml_types(library);
    }
    text_free(&error);
    free(folder);
    return status;
}
