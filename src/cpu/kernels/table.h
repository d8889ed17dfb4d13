/* Builds one kernel table. A file of cpu/isa includes this after it has defined KERNEL_TABLE,
 * ISA_NAME, LANES, TILE_VECTORS, the type vec and the vec_ functions. */
#include "core/arithmetic.h"
#include "core/element.h"
#include "cpu/kernels.h"

/* A template's int arguments are constants at each call, so its loops unroll and its arrays become
 * registers. Sanitizer builds keep one copy: they would take minutes to compile otherwise. */
#ifdef SW_SMALL_KERNELS
#define TEMPLATE static
#define UNROLLED
#else
#define TEMPLATE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 64")
#endif

#define VECTOR_BYTES ((int64_t)sizeof(vec))

#include "cpu/kernels/activation.h"
#include "cpu/kernels/copy.h"
#include "cpu/kernels/depthwise.h"
#include "cpu/kernels/gemm.h"

const sw_kernels KERNEL_TABLE = {
    .name = ISA_NAME,
    .lanes = LANES,
    .panel = LANES * TILE_VECTORS,
    .gemm_gather_a = gemm_gather_a,
    .gemm_gather_b = gemm_gather_b,
    .gemm_plain = gemm_plain,
    .depthwise = depthwise,
    .copy = copy_rows,
    .copy_evens = copy_evens,
    .transpose = transpose,
    .zero = zero_rows,
    .widen_f16 = widen_f16,
    .narrow_f16 = narrow_f16,
    .finish = finish,
};
