/* This file is built for the baseline instruction set. */
#include "cpu/isa/select.h"

#include <string.h>

extern const sw_kernels sw_kernels_generic, sw_kernels_avx2, sw_kernels_avx512, sw_kernels_neon;
extern const sw_block_kernels sw_blocks_generic, sw_blocks_avx2, sw_blocks_avx_vnni, sw_blocks_vnni,
    sw_blocks_dotprod, sw_blocks_i8mm;
extern const sw_word_kernels sw_words_generic_f32, sw_words_generic_bf16, sw_words_generic_int16,
    sw_words_generic_int8, sw_words_avx2_f32, sw_words_avx2_int16, sw_words_avx_vnni_int16,
    sw_words_avx_vnni_int8, sw_words_avx512_f32, sw_words_avx512_int16, sw_words_avx512_int8,
    sw_words_avx512_bf16, sw_words_avx512_slow_bf16, sw_words_neon_f32, sw_words_neon_int16,
    sw_words_dotprod_int8;

#ifdef __x86_64__
#include <cpuid.h>

/* A hypervisor can hide F16C while it shows AVX2. GCC has asked at start-up, which spares each
 * context a trap into the hypervisor. */
static bool has_f16c(void) {
#if __GNUC__ >= 11 && !defined(__clang__)
    return __builtin_cpu_supports("f16c");
#else
    unsigned a, b, features, d;
    return __get_cpuid(1, &a, &b, &features, &d) && features & bit_F16C;
#endif
}

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c();
}

static bool has_avx_vnni(void) {
#if __GNUC__ >= 11 && !defined(__clang__)
    return __builtin_cpu_supports("avxvnni");
#else
    unsigned features, b, c, d;
    return __get_cpuid_count(7, 1, &features, &b, &c, &d) && features & bit_AVXVNNI;
#endif
}

static bool has_avx512_vnni(const sw_kernels *kernels) {
    return kernels == &sw_kernels_avx512 && __builtin_cpu_supports("avx512vnni") &&
           __builtin_cpu_supports("avx512bw");
}

static const sw_word_kernels *x86_words(const sw_kernels *kernels, sw_word_format format) {
    const bool wide = kernels == &sw_kernels_avx512, bytes = format == SW_WORDS_INT8;
    if (format == SW_WORDS_F32) return wide ? &sw_words_avx512_f32 : &sw_words_avx2_f32;
    if (format == SW_WORDS_BF16) {
        if (!wide || !__builtin_cpu_supports("avx512bf16")) return NULL;
        return __builtin_cpu_is("amd") ? &sw_words_avx512_bf16 : &sw_words_avx512_slow_bf16;
    }
    if (has_avx512_vnni(kernels)) return bytes ? &sw_words_avx512_int8 : &sw_words_avx512_int16;
    if (has_avx_vnni()) return bytes ? &sw_words_avx_vnni_int8 : &sw_words_avx_vnni_int16;
    return bytes ? NULL : &sw_words_avx2_int16;
}
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static bool has_dotprod(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }
static bool has_i8mm(void) { return getauxval(AT_HWCAP2) & HWCAP2_I8MM; }
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>

static bool has_dotprod(void) { return true; }
static bool has_i8mm(void) {
    int has = 0;
    return !sysctlbyname("hw.optional.arm.FEAT_I8MM", &has, &(size_t){sizeof has}, NULL, 0) && has;
}
#elif defined(__aarch64__)
static bool has_dotprod(void) { return false; }
static bool has_i8mm(void) { return false; }
#endif

unsigned sw_cpu_model(void) {
#ifdef __x86_64__
    unsigned signature, b, c, d;
    if (__get_cpuid(1, &signature, &b, &c, &d)) return signature;
#endif
    return 0;
}

const sw_kernels *sw_kernels_up_to(const char *limit) {
    bool allow_avx512 = !limit || !strcmp(limit, "avx512");
    bool allow_avx2 = allow_avx512 || !strcmp(limit, "avx2");
    bool allow_neon = !limit || !strcmp(limit, "neon");
    if (!allow_avx2 && !allow_neon && strcmp(limit, "generic") != 0) return NULL;
#ifdef __x86_64__
    if (allow_avx2 && has_avx2())
        return allow_avx512 && __builtin_cpu_supports("avx512f") ? &sw_kernels_avx512
                                                                 : &sw_kernels_avx2;
#endif
#ifdef __aarch64__
    if (allow_neon) return &sw_kernels_neon;
#endif
    return &sw_kernels_generic;
}

const sw_block_kernels *sw_block_kernels_for(const sw_kernels *kernels) {
    if (kernels == &sw_kernels_generic) return &sw_blocks_generic;
#ifdef __x86_64__
    if (has_avx512_vnni(kernels)) return &sw_blocks_vnni;
    return has_avx_vnni() ? &sw_blocks_avx_vnni : &sw_blocks_avx2;
#elif defined(__aarch64__)
    if (!has_dotprod()) return &sw_blocks_generic;
    return has_i8mm() ? &sw_blocks_i8mm : &sw_blocks_dotprod;
#else
    return &sw_blocks_generic;
#endif
}

const sw_word_kernels *sw_word_kernels_for(const sw_kernels *kernels, sw_word_format format) {
    static const sw_word_kernels *const generic[SW_WORD_FORMATS] = {
        &sw_words_generic_f32, &sw_words_generic_bf16, &sw_words_generic_int16,
        &sw_words_generic_int8};
    if (kernels == &sw_kernels_generic) return generic[format];
#ifdef __x86_64__
    return x86_words(kernels, format);
#elif defined(__aarch64__)
    const sw_word_kernels *const neon[SW_WORD_FORMATS] = {
        &sw_words_neon_f32, NULL, &sw_words_neon_int16,
        has_dotprod() ? &sw_words_dotprod_int8 : NULL};
    return neon[format];
#else
    return NULL;
#endif
}
