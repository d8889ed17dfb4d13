/* Puts the types of backend.h and vulkan.h into an interface, where abidiff can see them. */
#include <stridewise/backend.h>
#include <stridewise/vulkan.h>

/* No interface names these. */
#define FIXED(name, value) _Static_assert((name) == (value), #name)
FIXED(SW_POLICY_F16, 1);
FIXED(SW_POLICY_BF16, 2);
FIXED(SW_POLICY_TF32, 4);
FIXED(SW_POLICY_INT8, 8);
FIXED(SW_POLICY_NO_TRANSFORM, 16);
FIXED(SWB_ALLOW_F16, 1);
FIXED(SWB_ALLOW_BF16, 2);
FIXED(SWB_ALLOW_TF32, 4);
FIXED(SWB_ALLOW_INT8, 8);
FIXED(SWB_NO_TRANSFORM, 16);
FIXED(SW_VULKAN_STORAGE_BUFFERS, 5);
FIXED(SW_VULKAN_UNIFORM_BUFFERS, 1);

void uses(const swb_backend *backend, const swb_operand *operand, const sw_vulkan_device *device,
          const sw_vulkan_stream *stream) {
    (void)backend;
    (void)operand;
    (void)device;
    (void)stream;
}
