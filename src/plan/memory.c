/* Memory on a context's device. */
#include <string.h>

#include "core/os.h"
#include "plan/solver.h"

static sw_status make_address(const sw_context *context, const void *native, size_t bytes,
                              void **address, sw_error *error) {
    if (!context || !address)
        return SW_FAIL(error, SW_INVALID, "%s is NULL", address ? "context" : "address");
    *address = NULL;
    if (bytes < SW_TOO_LARGE && context->device)
        return context->device->allocate(context->device, native, bytes, address, error);
    if (bytes < SW_TOO_LARGE) *address = sw_allocate_lines(bytes);
    return *address ? SW_OK : SW_FAIL(error, SW_OUT_OF_MEMORY, "no memory for %zu bytes", bytes);
}

sw_status sw_allocate(const sw_context *context, size_t bytes, void **address, sw_error *error) {
    return make_address(context, NULL, bytes, address, error);
}

sw_status sw_wrap(const sw_context *context, const void *native, size_t bytes, void **address,
                  sw_error *error) {
    if (!native) return SW_FAIL(error, SW_INVALID, "native is NULL");
    if (context && !context->device)
        return SW_FAIL(error, SW_UNSUPPORTED, "the CPU takes pointers as they are");
    return make_address(context, native, bytes, address, error);
}

void sw_free(const sw_context *context, void *address) {
    if (!context || !address) return;
    if (context->device) context->device->release(context->device, address);
    else sw_free_lines(address);
}

static sw_status copy(const sw_context *context, void *to, const void *from, size_t bytes,
                      bool upload, sw_error *error) {
    const char *missing = !context         ? "context"
                          : bytes && !to   ? "to"
                          : bytes && !from ? "from"
                                           : NULL;
    if (missing) return SW_FAIL(error, SW_INVALID, "%s is NULL", missing);
    if (!bytes) return SW_OK;
    if (context->device)
        return context->device->copy(context->device, to, from, bytes, upload, error);
    memmove(to, from, bytes);
    return SW_OK;
}

sw_status sw_upload(const sw_context *context, void *to, const void *from, size_t bytes,
                    sw_error *error) {
    return copy(context, to, from, bytes, true, error);
}

sw_status sw_download(const sw_context *context, void *to, const void *from, size_t bytes,
                      sw_error *error) {
    return copy(context, to, from, bytes, false, error);
}
