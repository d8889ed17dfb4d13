/* Loading a GPU's module, and sharing its device between a context and its plans. */
#ifndef SW_GPU_MODULES_H
#define SW_GPU_MODULES_H

#include "gpu/device.h"

/* `name` is a module's, perhaps with a colon and a device's number. */
sw_status sw_open_device(const char *name, const void *native, sw_device **device, sw_error *error);

/* Both accept NULL. */
sw_device *sw_hold_device(sw_device *device);
void sw_drop_device(sw_device *device);

#endif
