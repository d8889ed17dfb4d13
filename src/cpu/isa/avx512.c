/* AVX-512F: a 6 x 64 tile fills 24 of the 32 registers. */
#include "cpu/isa/avx512.h"

#define KERNEL_TABLE sw_kernels_avx512
#define ISA_NAME "avx512"
#define TILE_VECTORS 4

#include "cpu/kernels/table.h"
