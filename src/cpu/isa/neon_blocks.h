/* What the kernels on quantized weights share in NEON, with i8mm and without. */
#include "cpu/isa/neon.h"

#include "cpu/blocks/interface.h"
#include "cpu/kernels/template.h"

#define TUNING_COLUMN SW_INT8_DOTPROD
#define SIGNED_BYTES_ZERO 0

typedef uint8x16_t bytes;
typedef uint16x4_t half_lanes;

typedef struct {
    ivec total;
} dot_sum;

TEMPLATE bytes broadcast_v128(const void *from) { return vld1q_u8(from); }
TEMPLATE bytes load_v128s(const char *const rows[1], int offset) {
    return broadcast_v128(rows[0] + offset);
}
TEMPLATE half_lanes low_halves(bytes v) { return vreinterpret_u16_u8(vget_low_u8(v)); }
TEMPLATE bytes shuffle_bytes(bytes table, bytes index) { return vqtbl1q_u8(table, index); }

TEMPLATE void transpose_within_v128s(bytes v[4]) {
    vec lanes[] = {(vec)v[0], (vec)v[1], (vec)v[2], (vec)v[3]};
    vec_transpose(lanes);
    UNROLLED
    for (int i = 0; i < 4; i++) v[i] = (bytes)lanes[i];
}

TEMPLATE half_lanes join_halves(const uint64_t words[1]) { return vcreate_u16(words[0]); }
TEMPLATE vec widen_halves(half_lanes v) { return vcvt_f32_f16(vreinterpret_f16_u16(v)); }

TEMPLATE vec permute_floats(const float *table, ivec index) {
    return (vec)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table),
                           (bytes)(index * 0x04040404 + 0x03020100));
}

TEMPLATE void add_dot(dot_sum *sum, bytes w, bytes x, int index, int count, int largest_code) {
    (void)index, (void)count, (void)largest_code;
    sum->total = (ivec)vdotq_s32((int32x4_t)sum->total, (int8x16_t)w, (int8x16_t)x);
}
