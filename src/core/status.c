#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_PLAUSIBLE_STRUCT = 4096 };

const char *sw_version(void) { return SW_VERSION; }

const char *sw_status_name(sw_status status) {
    switch (status) {
    case SW_OK: return "ok";
    case SW_INVALID: return "invalid";
    case SW_UNSUPPORTED: return "unsupported";
    case SW_OUT_OF_MEMORY: return "out of memory";
    case SW_DEVICE_FAILED: return "device failed";
    }
    return "unknown status";
}

void sw_set_message(sw_error *error, const char *format, ...) {
    if (!error) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

sw_status sw_read_struct(void *ours, size_t our_size, size_t least, const void *theirs,
                         const char *name, sw_error *error) {
    memset(ours, 0, our_size);
    if (!theirs) return SW_OK;
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < least || size > LARGEST_PLAUSIBLE_STRUCT)
        return SW_FAIL(error, SW_INVALID, "%s: size is %zu; set it to sizeof the struct", name,
                       size);
    for (size_t i = our_size; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return SW_FAIL(error, SW_UNSUPPORTED, "%s sets a field that version %s does not have",
                           name, SW_VERSION);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return SW_OK;
}
