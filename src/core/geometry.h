/* Reading a problem's strides, dilations and pads, and holding the operands' extents to them. */
#ifndef SW_CORE_GEOMETRY_H
#define SW_CORE_GEOMETRY_H

#include "core/conv.h"

/* Sets the axes, taps and pixels. The conv's op and the extents of its operands are known. */
sw_status sw_read_geometry(sw_conv *conv, const sw_problem *problem, int spatial, sw_error *error);

#endif
