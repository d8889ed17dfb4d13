/* Reporting errors, and reading structs that an older or newer program filled in. */
#ifndef SW_CORE_STATUS_H
#define SW_CORE_STATUS_H

#include <stridewise/stridewise.h>

/* Evaluates to `status`, after writing the printf-style message. */
#define SW_FAIL(error, status, ...) (sw_set_message(error, __VA_ARGS__), (sw_status)(status))

/* To MinGW, printf means Microsoft's, whose formats are not C99's. */
#ifdef __MINGW32__
#define SW_PRINTF_LIKE(position) __attribute__((format(gnu_printf, position, (position) + 1)))
#else
#define SW_PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#endif

SW_PRINTF_LIKE(2) void sw_set_message(sw_error *error, const char *format, ...);

/* Copies a public struct into ours, with defaults for what it lacks. NULL gives all defaults.
 * `last` is the struct's last field in its first release, which no caller's can lack. */
#define SW_READ_STRUCT(ours, last, theirs, name, error)                                            \
    sw_read_struct(ours, sizeof *(ours), (size_t)((char *)(&(ours)->last + 1) - (char *)(ours)),   \
                   theirs, name, error)

sw_status sw_read_struct(void *ours, size_t our_size, size_t least, const void *theirs,
                         const char *name, sw_error *error);

/* For an enum's value that a later header may define. */
#define SW_UNKNOWN(error, prefix, what, value)                                                     \
    SW_FAIL(error, (int)(value) < 0 ? SW_INVALID : SW_UNSUPPORTED,                                 \
            "%s%s %d is unknown to version %s", prefix, what, (int)(value), SW_VERSION)

#endif
