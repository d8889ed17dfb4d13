#include "context/modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/os.h"
#include "core/status.h"

#ifdef _WIN32
#define MODULE_SUFFIX ".dll"
#else
#define MODULE_SUFFIX ".so"
#endif

static const struct {
    const char *name, *needs;
} modules[] = {{"vulkan", "glslc and the Vulkan headers (Debian: glslc, libvulkan-dev)"},
               {"cuda", "nvcc, on Linux"},
               {"cuda-host", "a C++ compiler, and is never installed"}};

static bool is_number(const char *text, size_t max_digits) {
    return *text && !text[strspn(text, "0123456789")] && strlen(text) <= max_digits;
}

static sw_status load_module(const char *name, const char *needs, const sw_module **module,
                             sw_error *error) {
    char file[64], path[1024];
    snprintf(file, sizeof file, "libstridewise-%s" MODULE_SUFFIX, name);
    if (!sw_find_module(path, sizeof path, file))
        return SW_FAIL(error, SW_UNSUPPORTED,
                       "there is no %.120s. It is built where CMake finds %s", path, needs);
    const char *trouble;
    void *library = sw_open_library(path, &trouble);
    if (!library) return SW_FAIL(error, SW_UNSUPPORTED, "%s", trouble);
    const sw_module ours = SW_MODULE(NULL);
    *module = sw_find_symbol(library, "sw_gpu_module");
    if (!*module || memcmp(*module, &ours, offsetof(sw_module, open)) != 0)
        return SW_FAIL(error, SW_UNSUPPORTED, "%.200s is from another version of the library",
                       path);
    return SW_OK;
}

sw_status sw_open_module(const char *name, const void *native, sw_device **device,
                         sw_error *error) {
    const size_t length = strcspn(name, ":");
    const char *number = name[length] ? name + length + 1 : NULL;
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++) {
        if (strlen(modules[i].name) != length || strncmp(modules[i].name, name, length) != 0)
            continue;
        if (number && !is_number(number, 4))
            return SW_FAIL(error, SW_INVALID, "device '%s' needs a number after its colon", name);
        const sw_module *module;
        sw_status status = load_module(modules[i].name, modules[i].needs, &module, error);
        if (status) return status;
        return module->open(number ? (int)strtol(number, NULL, 10) : -1, native, device, error);
    }
    return SW_FAIL(error, SW_UNSUPPORTED, "device '%s' is not cpu, cuda or vulkan", name);
}
