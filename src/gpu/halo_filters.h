/* The host's side of the halo kernels that read packed filters, which is all but the depthwise one.
 * Each of these is a member of their sw_gpu_kernel. */
#ifndef SW_GPU_HALO_FILTERS_H
#define SW_GPU_HALO_FILTERS_H

#include "gpu/halo.h"

const char *sw_check_halo_tile(sw_plan *plan, uint32_t *config);
sw_gpu_schedule sw_schedule_halo(sw_launch *launch, const sw_gpu_limits *limits);
sw_status sw_pack_filters(sw_plan *plan, sw_contraction *c, sw_views *views, const uint32_t *config,
                          sw_error *error);
const char *sw_lay_out_halo(const sw_contraction *c, sw_launch *launch,
                            const sw_gpu_limits *limits);

/* The chunks of a slot, as prelude/halo_patch.glsl has them. */
static inline uint32_t sw_slot_chunks(const uint32_t *config) {
    return config[SW_HALO_STAGES] * 2 * SW_PARTS(config[SW_HALO_ELEMENT]) + 1;
}

/* `max_k` also keeps the sums short enough for a matrix unit that rounds them toward zero. */
#define SW_HALO_KERNEL(code, check, lay_out)                                                       \
    {                                                                                              \
        code, check, NULL, sw_threads_per_tile_output, sw_schedule_halo, 256, 16384,               \
            sw_pack_filters, lay_out, true                                                         \
    }

/* kernels/pack_filters.c. Its config is its threads, the element and the order. */
extern const sw_gpu_method sw_pack_filters_method;

#endif
