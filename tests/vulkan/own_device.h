/* A device of a test's own, as a caller of the library would make it. */
#ifndef TESTS_VULKAN_OWN_DEVICE_H
#define TESTS_VULKAN_OWN_DEVICE_H

#include <stdbool.h>
#include <stridewise/vulkan.h>

enum { SKIPPED = 77 }; /* the exit status of a test that finds no device */

/* Sets the handles. `features` is the chain for VkDeviceCreateInfo, and may be NULL. */
bool open_own_device(sw_vulkan_device *native, uint32_t api_version, const void *features);
void close_own_device(const sw_vulkan_device *native);

#endif
