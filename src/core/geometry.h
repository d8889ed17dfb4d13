/* Reading a problem's strides, dilations and pads, and holding the operands' extents to them. */
#ifndef SW_CORE_GEOMETRY_H
#define SW_CORE_GEOMETRY_H

#include "core/conv.h"

/* Whether this spatial axis or a later one has anything but the defaults. */
bool sw_has_geometry_from(const sw_problem *problem, int first);

/* Sets the axes, taps and pixels. The conv's op and the extents of its operands are known. */
sw_status sw_read_geometry(sw_conv *conv, const sw_problem *problem, int spatial, sw_error *error);

#endif
