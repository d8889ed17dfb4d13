/* Vectors of floats in AArch64's NEON. */
#include <arm_neon.h>
#include <stdbool.h>
#include <string.h>

#define LANES 4

typedef float32x4_t vec;

static inline vec vec_set(float value) { return vdupq_n_f32(value); }
static inline vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }

/* A NaN in x stays a NaN. */
static inline vec vec_at_least(vec x, vec low) { return vmaxq_f32(x, low); }
static inline vec vec_at_most(vec x, vec high) { return vminq_f32(x, high); }

static inline vec vec_load(const void *from) { return vreinterpretq_f32_u8(vld1q_u8(from)); }
static inline vec vec_load_once(const void *from) { return vec_load(from); }
static inline void vec_store(void *to, vec v) { vst1q_u8(to, vreinterpretq_u8_f32(v)); }

static inline vec vec_load_first(const void *from, int count) {
    if (count == LANES) return vec_load(from);
    float32x2_t pair = vdup_n_f32(0);
    float last = 0;
    if (count & 2) pair = vreinterpret_f32_u8(vld1_u8(from));
    if (count & 1) memcpy(&last, (const char *)from + (count & 2 ? 8 : 0), sizeof last);
    float32x2_t single = vset_lane_f32(last, vdup_n_f32(0), 0);
    return count & 2 ? vcombine_f32(pair, single) : vcombine_f32(single, pair);
}

static inline void vec_store_first(void *to, vec v, int count) {
    if (count == LANES) {
        vec_store(to, v);
        return;
    }
    const float last = count & 2 ? vgetq_lane_f32(v, 2) : vgetq_lane_f32(v, 0);
    if (count & 2) vst1_u8(to, vreinterpret_u8_f32(vget_low_f32(v)));
    if (count & 1) memcpy((char *)to + (count & 2 ? 8 : 0), &last, sizeof last);
}

static inline vec vec_load_f16(const char *from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)from)));
}

static inline void vec_store_f16(char *to, vec v) {
    vst1_u8((uint8_t *)to, vreinterpret_u8_f16(vcvt_f16_f32(v)));
}

/* The lowest byte of each lane. */
static inline void vec_store_bytes(char *to, vec v) {
    const uint8x8_t bytes = vqtbl1_u8(vreinterpretq_u8_f32(v), (uint8x8_t){0, 4, 8, 12});
    memcpy(to, &bytes, LANES);
}

static inline vec vec_load_bytes(const char *from, bool is_signed) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    const int16x8_t wider =
        is_signed ? vmovl_s8(vcreate_s8(word)) : vreinterpretq_s16_u16(vmovl_u8(vcreate_u8(word)));
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(wider)));
}

static inline vec vec_from_lane(vec v, int first) {
    const uint8x16_t bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vreinterpretq_f32_u8(
        vqtbl1q_u8(vreinterpretq_u8_f32(v), vaddq_u8(bytes, vdupq_n_u8((uint8_t)(4 * first)))));
}

/* Lane i gets lane i XOR swap. */
static inline vec vec_swap_lanes(vec v, int swap) {
    const uint8x16_t bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint8x16_t order = veorq_u8(bytes, vdupq_n_u8((uint8_t)(4 * swap)));
    return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(v), order));
}

static inline vec vec_evens(vec a, vec b) { return vuzp1q_f32(a, b); }
static inline vec vec_zip_low(vec a, vec b) { return vzip1q_f32(a, b); }
static inline vec vec_zip_high(vec a, vec b) { return vzip2q_f32(a, b); }

static inline void vec_transpose(vec v[LANES]) {
    vec low = vec_zip_low(v[0], v[2]), high = vec_zip_high(v[0], v[2]);
    vec low2 = vec_zip_low(v[1], v[3]), high2 = vec_zip_high(v[1], v[3]);
    v[0] = vec_zip_low(low, low2);
    v[1] = vec_zip_high(low, low2);
    v[2] = vec_zip_low(high, high2);
    v[3] = vec_zip_high(high, high2);
}
