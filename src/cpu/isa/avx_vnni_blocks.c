/* Quantized weights in AVX-VNNI, which multiplies unsigned bytes by signed ones in 256 bits. */
#include "cpu/isa/avx2_blocks.h"

#define BLOCK_TABLE sw_blocks_avx_vnni
#define BLOCKS_NAME "avx-vnni"
#define SIGNED_BYTES_ZERO 128

typedef struct {
    ivec total;
} dot_sum;

TEMPLATE void add_dot(dot_sum *sum, bytes w, bytes x, int index, int count, int largest_code) {
    (void)index, (void)count, (void)largest_code;
#ifdef __AVXVNNI__
    /* Given the intrinsic, GCC 12 copies each sum to another register and back. */
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum->total) : "x"(w), "x"(x));
#else
    sum->total = (ivec)_mm256_dpbusd_avx_epi32((__m256i)sum->total, (__m256i)w, (__m256i)x);
#endif
}

#include "cpu/blocks/table.h"
