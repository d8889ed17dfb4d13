/* Quantized weights in NEON with the dot product of signed bytes. */
#include "cpu/isa/neon_blocks.h"

#define BLOCK_TABLE sw_blocks_dotprod
#define BLOCKS_NAME "neon-dotprod"

#include "cpu/blocks/table.h"
