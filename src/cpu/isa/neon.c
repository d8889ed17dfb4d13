/* AArch64's NEON: a 6 x 16 tile fills 24 of the 32 registers. */
#include "cpu/isa/neon.h"

#define KERNEL_TABLE sw_kernels_neon
#define ISA_NAME "neon"
#define TILE_VECTORS 4

#include "cpu/kernels/table.h"
