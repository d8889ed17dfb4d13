/* Chooses a kernel table at run time. This file is built for the baseline instruction set. */
#include <string.h>

#include "cpu/kernels.h"

extern const sw_kernels sw_kernels_generic, sw_kernels_avx2, sw_kernels_avx512;

#ifdef __x86_64__
#include <cpuid.h>

static bool has_avx2(void) {
    unsigned a, b, c, d;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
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
    if (!allow_avx2 && strcmp(limit, "generic") != 0) return NULL;
#ifdef __x86_64__
    if (allow_avx2 && has_avx2())
        return allow_avx512 && __builtin_cpu_supports("avx512f") ? &sw_kernels_avx512
                                                                 : &sw_kernels_avx2;
#endif
    return &sw_kernels_generic;
}
