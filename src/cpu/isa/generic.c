/* The portable table. */
#include "cpu/isa/generic.h"

#define KERNEL_TABLE sw_kernels_generic
#define ISA_NAME "generic"
#define TILE_VECTORS 2

#include "cpu/kernels/table.h"
