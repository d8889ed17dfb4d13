#include <stdlib.h>
#include <string.h>

#include "core/os.h"
#include "gpu/modules.h"
#include "plan/solver.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_THREADS = 1024 };

static int default_threads(void) {
#ifdef _OPENMP
    return (int)sw_min(omp_get_max_threads(), MAX_THREADS);
#else
    return 1;
#endif
}

sw_status sw_context_create(const sw_context_options *given, sw_context **context,
                            sw_error *error) {
    if (!context) return SW_FAIL(error, SW_INVALID, "context is NULL");
    *context = NULL;
    sw_context_options options;
    sw_status status = SW_READ_STRUCT(&options, native, given, "options", error);
    if (status) return status;
    const bool on_gpu = options.device && strcmp(options.device, "cpu") != 0;
    if (options.native && !on_gpu)
        return SW_FAIL(error, SW_INVALID, "native is set, but the device is the CPU");
    if (options.threads < 0 || options.threads > MAX_THREADS)
        return SW_FAIL(error, SW_INVALID, "threads is %d, not in 0..%d", options.threads,
                       MAX_THREADS);
    const char *isa = options.isa ? options.isa : getenv("STRIDEWISE_ISA");
    const sw_kernels *kernels = sw_kernels_up_to(isa && *isa ? isa : NULL);
    if (!kernels)
        return SW_FAIL(error, SW_INVALID, "%s is '%s', not generic, avx2, avx512 or neon",
                       options.isa ? "isa" : "STRIDEWISE_ISA", isa);
    const char *find_db = options.find_db ? options.find_db : getenv("STRIDEWISE_FIND_DB");
    if (find_db && strlen(find_db) >= sizeof(*context)->find_db)
        return SW_FAIL(error, SW_INVALID, "%s is too long a path",
                       options.find_db ? "find_db" : "STRIDEWISE_FIND_DB");
    *context = malloc(sizeof **context);
    if (!*context) return SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for a context");
    **context = (sw_context){
        .kernels = kernels,
        .executor = {options.threads ? options.threads : default_threads(), options.parallel_for,
                     options.user},
    };
    if (find_db) memcpy((*context)->find_db, find_db, strlen(find_db) + 1);
    else sw_cache_path((*context)->find_db, sizeof(*context)->find_db, "find-db.txt");
    if (on_gpu) status = sw_open_device(options.device, options.native, &(*context)->device, error);
    if (status) {
        free(*context);
        *context = NULL;
    }
    return status;
}

void sw_context_destroy(sw_context *context) {
    if (context) sw_drop_device(context->device);
    free(context);
}

const char *sw_context_device(const sw_context *context) {
    return !context ? NULL : context->device ? context->device->description : "the CPU";
}
const char *sw_context_isa(const sw_context *context) {
    return context ? context->kernels->name : NULL;
}
const char *sw_context_find_db(const sw_context *context) {
    return context ? context->find_db : NULL;
}
int sw_context_threads(const sw_context *context) {
    return context ? context->executor.threads : 0;
}
