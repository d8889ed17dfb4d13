/* AVX2 with FMA and F16C: a 6 x 16 tile fills 12 of the 16 registers. */
#include "cpu/isa/avx2.h"

#define KERNEL_TABLE sw_kernels_avx2
#define ISA_NAME "avx2"
#define TILE_VECTORS 2

#include "cpu/kernels/table.h"
