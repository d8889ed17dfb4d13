/* Builds one kernel table. A file of cpu/isa includes this after its vector header, and after it
 * has defined KERNEL_TABLE, ISA_NAME and TUNING_COLUMN. */
#include "cpu/kernels/interface.h"
#include "cpu/kernels/template.h"

SW_TILE_CONSTANTS(SW_F32_TUNING);
_Static_assert(tile_rows <= 8 && tile_vectors <= 4, "the micro-kernels have cases up to 8 by 4");

#include "cpu/kernels/simple_epilogue.h"

#include "cpu/kernels/activation.h"
#include "cpu/kernels/convert.h"
#include "cpu/kernels/copy.h"
#include "cpu/kernels/depthwise.h"
#include "cpu/kernels/dots.h"
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/lines.h"

#include "cpu/kernels/fft.h"
#include "cpu/kernels/filters.h"
#include "cpu/kernels/finish.h"
#include "cpu/kernels/winograd.h"

#include "cpu/kernels/depthwise_row.h"

const sw_kernels KERNEL_TABLE = {
    .name = ISA_NAME,
    .lanes = LANES,
    .tile_rows = tile_rows,
    .tuning = &sw_f32_tunings[TUNING_COLUMN],
    .panel = LANES * tile_vectors,
    .gemm_gather_a = gemm_gather_a,
    .gemm_gather_b = gemm_gather_b,
    .gemm_slabs = gemm_slabs,
    .dots =
        {[SW_F32] = dots_f32, [SW_F16] = dots_f16, [SW_BF16] = dots_bf16, [SW_F8_E4M3] = dots_e4m3},
    .depthwise = depthwise,
    .depthwise_row = depthwise_row,
    .transform = {{identity, identity},
                  {winograd_forward_4, winograd_inverse_4},
                  {winograd_forward_6, winograd_inverse_6},
                  {winograd_forward_8, winograd_inverse_8},
                  {fft_forward_8, fft_inverse_8},
                  {fft_forward_16, fft_inverse_16},
                  {fft_forward_32, fft_inverse_32},
                  {fft_forward_64, fft_inverse_64}},
    .copy = copy_rows,
    .copy_evens = copy_evens,
    .transpose = transpose,
    .widen_transposed = {[SW_F16] = transpose_f16, [SW_BF16] = transpose_bf16},
    .filter_points = filter_points,
    .zero = zero_rows,
    .widen = {[SW_F16] = widen_f16,
              [SW_BF16] = widen_bf16,
              [SW_F8_E4M3] = widen_e4m3,
              [SW_I8] = widen_i8,
              [SW_U8] = widen_u8},
    .narrow =
        {[SW_F16] = narrow_f16, [SW_BF16] = narrow_bf16, [SW_I8] = narrow_i8, [SW_U8] = narrow_u8},
    .shift_bytes = shift_bytes,
    .scale = scale_rows,
    .add_integers = add_integers,
    .finish = finish,
};
