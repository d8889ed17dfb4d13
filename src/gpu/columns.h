/* Putting a GEMM's x into the form that a kernel reads, in the workspace. Any type and any strides
 * end there. The rest of this file is what the kernels for quantized weights share on the host. */
#ifndef SW_GPU_COLUMNS_H
#define SW_GPU_COLUMNS_H

#include "gpu/kernel.h"

/* `form` is SW_GPU_I8, SW_GPU_F32, SW_GPU_F16 or SW_GPU_BF16; kernels/prepare_columns.c describes
 * each. K must be one axis. */
sw_status sw_prepare_columns(sw_plan *plan, sw_contraction *c, sw_views *views, uint32_t form,
                             sw_error *error);

/* Its config is its threads and the form. */
extern const sw_gpu_method sw_prepare_columns_method;

/* The reason that the int8 kernels decline a problem, or NULL. It sets the plan's roundings. */
const char *sw_check_int8(sw_plan *plan);

/* Allows SW_WIDE for quantized weights that are aligned as prelude/blocks.glsl needs. */
void sw_allow_wide_blocks(sw_launch *launch);

/* A thread's instructions to decode a group of w's type, roughly. */
double sw_decoding_cost(const sw_launch *launch, const sw_gpu_limits *limits);

/* Members of the sw_gpu_kernel of an int8 kernel for many columns, whose config begins with its
 * threads, TILE_M and TILE_N. `rate` is a thread's products in one instruction's time. */
const char *sw_check_int8_tile(sw_plan *plan, uint32_t *config);
sw_status sw_quantize_columns(sw_plan *plan, sw_contraction *c, sw_views *views,
                              const uint32_t *config, sw_error *error);
sw_gpu_schedule sw_schedule_int8_tiles(sw_launch *launch, const sw_gpu_limits *limits, double rate);

#endif
