/* Checking a caller's layout. */
#ifndef SW_CORE_LAYOUT_H
#define SW_CORE_LAYOUT_H

#include <stridewise/stridewise.h>

/* Copies and checks a layout. Strides that address nothing (of unit axes, or of an empty operand)
 * become zero, so that no later product of them can overflow. */
sw_status sw_layout_read(sw_layout *layout, const sw_layout *given, const char *name,
                         sw_error *error);

sw_status sw_layout_check_writable(const sw_layout *layout, const char *name, sw_error *error);

int64_t sw_layout_elements(const sw_layout *layout);

#endif
