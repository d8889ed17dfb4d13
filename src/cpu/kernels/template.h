/* What kernel bodies need beyond an instruction set's vector header, which comes first. */
#include <assert.h>

#include "core/arithmetic.h"
#include "core/element.h"
#include "cpu/kernels/interface.h"

/* A template's int arguments are constants at each call, so its loops unroll and its arrays become
 * registers. Sanitizer builds keep one copy: they would take minutes to compile otherwise. */
#ifdef SW_SMALL_KERNELS
#define TEMPLATE static __attribute__((unused))
#define UNROLLED
#else
#define TEMPLATE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif
#endif

/* A case of a switch that turns the size of a partial tile into a constant. One at or beyond the
 * full size compiles to nothing. */
#define PARTIAL_TILE(size, full, call)                                                             \
    case size:                                                                                     \
        if ((size) < (full)) {                                                                     \
            call;                                                                                  \
            return;                                                                                \
        }                                                                                          \
        break

/* Hides a variable's value from the optimizer, which would otherwise derive further variables from
 * a loop's counters, and run out of registers. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

#define VECTOR_BYTES ((int64_t)sizeof(vec))

typedef int32_t ivec __attribute__((vector_size(sizeof(vec))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

static inline vec vec_select(ivec mask, vec chosen, vec otherwise) {
    return (vec)((mask & (ivec)chosen) | (~mask & (ivec)otherwise));
}

static inline vec vec_abs(vec x) { return (vec)((ivec)x & 0x7fffffff); }

static inline vec vec_clamp(vec x, vec low, vec high) {
    return vec_at_most(vec_at_least(x, low), high);
}

/* The size of the next tile. The last two share what is left, since a thin tile cannot hide the
 * latency of its own sums. */
static inline int64_t next_tile(int64_t left, int64_t full) {
    return left <= full ? left : left < 2 * full ? (left + 1) / 2 : full;
}

typedef uint16_t halves __attribute__((vector_size(LANES * 2)));
typedef int16_t shorts __attribute__((vector_size(LANES * 2)));
typedef int8_t signed_bytes __attribute__((vector_size(LANES)));
typedef uint8_t unsigned_bytes __attribute__((vector_size(LANES)));

/* As sw_widen_e4m3. The shift leaves a copy of the sign where the exponent's top bit belongs. */
TEMPLATE vec load_e4m3(const char *from) {
    signed_bytes raw;
    memcpy(&raw, from, sizeof raw);
    halves bits = (halves) __builtin_convertvector(raw, shorts) << 7 & 0xbf80;
    bits |= ((bits & 0x3f80) + 0x80) & 0x4000;
    return vec_load_f16((const char *)&bits) * 256;
}

TEMPLATE vec load_as(sw_type type, const char *from) {
    if (type == SW_F8_E4M3) return load_e4m3(from);
    if (type == SW_F32) return vec_load(from);
    if (type == SW_F16) return vec_load_f16(from);
    if (type != SW_BF16) return vec_load_bytes(from, type == SW_I8);
    halves raw;
    memcpy(&raw, from, sizeof raw);
    return (vec)(__builtin_convertvector(raw, uvec) << 16);
}

/* For values within the range of their 8-bit type. Adding 1.5 * 2^23 rounds to even, and leaves the
 * integer in the low bits. A NaN becomes 0. */
TEMPLATE void store_rounded_bytes(char *to, vec v) {
    const ivec is_number = v <= vec_set(UINT8_MAX);
    vec_store_bytes(to, (vec)((ivec)(v + vec_set(0x1.8p23F)) & is_number));
}
