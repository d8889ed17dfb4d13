/* A contraction that fits, as a kernel's 32-bit words. */
#ifndef SW_GPU_ENCODE_H
#define SW_GPU_ENCODE_H

#include "gpu/contraction.h"

/* Fills in all that does not depend on the kernel. */
void sw_encode(const sw_contraction *c, sw_launch *launch);

void sw_encode_divisor(uint32_t *words, uint32_t divisor);

#endif
